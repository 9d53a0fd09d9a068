#include "cloning.h"

#include "capture.h"
#include "describe_symbol.h"
#include "describe_work.h"
#include "engine.h"
#include "restart.h"

namespace cloneprune {
namespace {

// The function whose clones are being tried.
struct Trial {
  cgraph_node *original;
  cgraph_node *pristine;
  cgraph_node *clone;
  bool clone_kept;
} trial;

size_t allocated_for_clones;

// GCC's own create_version_clone_with_body would announce the copy to interprocedural passes,
// which are over by now and have freed what they need.
cgraph_node *copy_function(cgraph_node *node, const std::string &symbol) {
  tree decl = copy_node(node->decl);
  DECL_NAME(decl) = get_identifier(symbol.c_str());
  SET_DECL_ASSEMBLER_NAME(decl, DECL_NAME(decl));
  SET_DECL_RTL(decl, NULL_RTX);
  DECL_VIRTUAL_P(decl) = DECL_STATIC_CONSTRUCTOR(decl) = DECL_STATIC_DESTRUCTOR(decl) = false;

  cgraph_node *copy = node->create_version_clone(decl, vNULL, nullptr);
  // Were this record shared, callers would take the last clone's registers for the original's.
  copy->rtl = nullptr;
  tree_function_versioning(node->decl, decl, nullptr, nullptr, false, nullptr, nullptr);
  copy->make_decl_local();
  copy->local = copy->externally_visible = false;
  copy->lowered = copy->force_output = true;
  copy->frequency = node->frequency;
  copy->only_called_at_startup = node->only_called_at_startup;
  if (!node->implicit_section)
    copy->set_section(node->get_section());
  return copy;
}

// Takes a setting such as "fpeel-loops=1", "fvect-cost-model==dynamic" or "O=3".
void apply_setting(gcc_options &options, const std::string &setting) {
  size_t split = setting.rfind('=');
  std::string name = setting.substr(0, split), text = setting.substr(split + 1);
  int value = atoi(text.c_str());
  if (name == "O") {
    options.x_optimize = value;
    return;
  }
  size_t index = find_opt(name.c_str(), CL_COMMON);
  if (index >= cl_options_count || name != cl_options[index].opt_text + 1)
    return; // This release of GCC has no such option.
  if (cl_options[index].var_type == CLVC_ENUM)
    opt_enum_arg_to_value(index, text.c_str(), &value, CL_COMMON);
  set_option(&options, nullptr, index, value, nullptr, 0, UNKNOWN_LOCATION, nullptr);
}

// The order is the clone's symbol, its target, and its settings.
void configure(tree decl, const Reply &order) {
  tree original = trial.original->decl, inherited = DECL_FUNCTION_SPECIFIC_OPTIMIZATION(original);
  gcc_options options = global_options, given = global_options_set;
  cl_optimization_restore(&options, &given,
                          TREE_OPTIMIZATION(inherited ? inherited : optimization_default_node));
  for (size_t i = 2; i < order.size(); i++)
    apply_setting(options, order[i]);
  DECL_FUNCTION_SPECIFIC_OPTIMIZATION(decl) = build_optimization_node(&options, &given);

  // GCC 12 adds a target to the command line's, which at link time may not be the function's.
  tree command_line = target_option_default_node;
  DECL_FUNCTION_SPECIFIC_TARGET(decl) = DECL_FUNCTION_SPECIFIC_TARGET(original);
  if (DECL_FUNCTION_SPECIFIC_TARGET(original))
    target_option_default_node = DECL_FUNCTION_SPECIFIC_TARGET(original);
  tree target = build_tree_list(NULL_TREE, build_string(order[1].size() + 1, order[1].c_str()));
  change_only_extensions(decl, [=] {
    targetm.target_option.valid_attribute_p(decl, get_identifier("target"), target, 0);
  });
  target_option_default_node = command_line;
}

cgraph_node *make_clone(const Reply &order) {
  // The copy is laid out for the target that it inherits, so the target is set beforehand.
  configure(trial.pristine->decl, order);
  cgraph_node *clone = copy_function(trial.pristine, order[0]);
  tree decl = clone->decl;
  if (tree group = trial.original->get_comdat_group())
    clone->set_comdat_group(group);
  // The original's patch area runs ahead of the guard, so a second one would fire twice.
  tree none = build_tree_list(NULL_TREE, integer_zero_node);
  DECL_ATTRIBUTES(decl) =
      tree_cons(get_identifier("patchable_function_entry"), none, DECL_ATTRIBUTES(decl));
  return clone;
}

// GCC collects no garbage until its heap is large, so clones would add all of theirs to the peak.
// While this lives, a small heap grows little further than it would have without any clone.
class TighterHeap {
public:
  TighterHeap() {
    size_t kilobytes_without_clones = (start_ - allocated_for_clones) / 1024;
    if (kilobytes_without_clones < size_t(least_kilobytes_)) {
      param_ggc_min_heapsize = kilobytes_without_clones / 2; // Much of that was freed by hand.
      param_ggc_min_expand = 40;
    }
  }
  ~TighterHeap() {
    allocated_for_clones += timevar_ggc_mem_total - start_;
    param_ggc_min_heapsize = least_kilobytes_;
    param_ggc_min_expand = growth_percent_;
  }

private:
  size_t start_ = timevar_ggc_mem_total;
  int least_kilobytes_ = param_ggc_min_heapsize, growth_percent_ = param_ggc_min_expand;
};

// Runs inside the original's cgraph_node::expand, whose state is set aside meanwhile.
void compile_quietly(cgraph_node *clone) {
  bool was_inhibited = warnings_inhibited();
  warnings_inhibited() = true;
  bitmap_obstack_release(&reg_obstack);
  clone->expand();
  bitmap_obstack_initialize(&reg_obstack);
  warnings_inhibited() = was_inhibited;
}

// A cheap question, which spares the description of most functions.
bool is_in_table(cgraph_node *node) {
  auto add_name = [](cgraph_node *alias, void *names) {
    static_cast<Json *>(names)->string(symbol_of(alias->decl));
    return false;
  };
  Json names;
  node->call_for_symbol_and_aliases(add_name, &names.open_array(), true);
  return !ask_engine("look_up", names.close_array()).empty();
}

void before_function(void *, void *) {
  if (trial.original || !is_capturing() || symtab->state != EXPANSION || seen_error())
    return;
  cgraph_node *node = cgraph_node::get(cfun->decl);
  if (has_argument("table") && !is_in_table(node))
    return;
  Json candidate;
  describe_symbol(candidate.open_object().key("function").open_object(), node);
  describe_conditions(candidate.close_object(), cfun);
  static const size_t most_statements = std::stoul(ask_engine("most_statements", Json()).at(0));
  if (count_statements(cfun) <= most_statements)
    describe_work(candidate.key("work"), cfun);
  if (!ask_engine("consider", candidate.close_object()).empty())
    trial = {node, copy_function(node, "cloneprune pristine"), nullptr, false};
}

void after_function(void *, void *) {
  if (!trial.original || trial.clone)
    return;
  pop_cfun(); // The original is finished, and GCC allows for its being popped early.

  // Callers must not rely on what GCC learnt from the original's body, as a clone may run instead.
  // The clones of a recursive function are among those callers.
  cgraph_rtl_info *known = cgraph_node::rtl_info(trial.original->decl), unused = {};
  cgraph_rtl_info &info = known ? *known : unused, learnt = info;
  SET_HARD_REG_SET(info.function_used_regs);
  info.preferred_incoming_stack_boundary = 0;

  TighterHeap heap;
  bool any_kept = false;
  for (Reply order; !seen_error() && !(order = ask_engine("next", Json())).empty();) {
    begin_clone(order[0]);
    trial.clone = make_clone(order);
    compile_quietly(trial.clone);
    end_clone();
    any_kept |= trial.clone_kept;
    if (!trial.clone_kept)
      trial.clone->remove();
  }
  if (!any_kept)
    info = learnt;
  trial.pristine->remove();
  trial = {};
}

// Link-time optimisation remembers attributes, but not -ffreestanding.
void mark_freestanding(void *, void *) {
  cgraph_node *node;
  for (unsigned i = 1; flag_generate_lto && i < save_decoded_options_count; i++)
    if (!strcmp(save_decoded_options[i].orig_option_with_args_text, "-ffreestanding"))
      FOR_EACH_DEFINED_FUNCTION(node) {
        DECL_ATTRIBUTES(node->decl) = tree_cons(get_identifier("cloneprune freestanding"),
                                                NULL_TREE, DECL_ATTRIBUTES(node->decl));
      }
}

} // namespace

void register_cloning(const char *plugin) {
  register_callback(plugin, PLUGIN_ALL_IPA_PASSES_START, mark_freestanding, nullptr);
  register_callback(plugin, PLUGIN_ALL_PASSES_START, before_function, nullptr);
  register_callback(plugin, PLUGIN_ALL_PASSES_END, after_function, nullptr);
}

bool passes_judgement(function *fn) {
  if (!trial.original)
    return true;
  Json work;
  describe_work(work, fn);
  trial.clone_kept = !ask_engine(trial.clone ? "judge" : "baseline", work).empty();
  return !trial.clone || trial.clone_kept;
}

} // namespace cloneprune
