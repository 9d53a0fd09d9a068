// The plugin's entry point: where it hooks into GCC. It describes functions and carries out what
// the engine decides, and decides nothing itself.

#include "capture.h"
#include "cloning.h"
#include "describe_attribute.h"
#include "dump.h"
#include "engine.h"
#include "partition.h"
#include "unit.h"

namespace cloneprune {
namespace {

// A pass that runs one plain function.
template <class Base> class Hook : public Base {
public:
  using Action = unsigned (*)(function *);
  Hook(opt_pass_type type, const char *name, Action action)
      : Base({type, name, OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0}, g), action_(action) {}
  unsigned execute(function *fn) override { return action_(fn); }

private:
  Action action_;
};

opt_pass *named_pass;
void (*gcc_file_start)();
void (*gcc_file_end)();

unsigned discard(function *fn) {
  TREE_ASM_WRITTEN(fn->decl) = true;
  return TODO_discard_function;
}

unsigned after_ipa(function *) {
  if (is_capturing())
    survey_unit(named_pass);
  return 0;
}

unsigned before_optimising(function *fn) { return is_skipped(fn) ? discard(fn) : 0; }

unsigned after_optimising(function *fn) {
  if (!passes_judgement(fn))
    return discard(fn);
  record_optimised(fn);
  return 0;
}

unsigned before_printing(function *) {
  record_text_start();
  return 0;
}

unsigned after_printing(function *fn) {
  record_text_end(fn);
  return 0;
}

void insert_pass(const char *plugin, opt_pass *pass, pass_positioning_ops side,
                 const char *anchor) {
  register_pass_info info = {pass, anchor, 1, side};
  register_callback(plugin, PLUGIN_PASS_MANAGER_SETUP, nullptr, &info);
}

void insert_passes(const char *plugin) {
  using GimpleHook = Hook<gimple_opt_pass>;
  using RtlHook = Hook<rtl_opt_pass>;
  named_pass = new GimpleHook(GIMPLE_PASS, "cloneprune", after_optimising);
  insert_pass(plugin, make_partition_pass(), PASS_POS_INSERT_AFTER, "comdats");
  insert_pass(plugin, new Hook<simple_ipa_opt_pass>(SIMPLE_IPA_PASS, "*survey", after_ipa),
              PASS_POS_INSERT_AFTER, "simdclone");
  insert_pass(plugin, new GimpleHook(GIMPLE_PASS, "*skip", before_optimising),
              PASS_POS_INSERT_BEFORE, "ehdisp");
  insert_pass(plugin, named_pass, PASS_POS_INSERT_AFTER, "optimized");
  insert_pass(plugin, new RtlHook(RTL_PASS, "*text_start", before_printing), PASS_POS_INSERT_BEFORE,
              "final");
  insert_pass(plugin, new RtlHook(RTL_PASS, "*text_end", after_printing), PASS_POS_INSERT_AFTER,
              "final");
}

// No plugin event comes before the first line of assembly or after the last; these two hooks do.
void wrap_assembly_file() {
  gcc_file_start = targetm.asm_out.file_start;
  gcc_file_end = targetm.asm_out.file_end;
  targetm.asm_out.file_start = [] {
    if (architecture() && !flag_wpa)
      begin_capture();
    gcc_file_start();
  };
  targetm.asm_out.file_end = [] {
    gcc_file_end();
    finish_unit();
  };
}

// Keeps the cache's path out of DW_AT_producer and other records of the command line.
void forget_own_options(const char *plugin_path) {
  auto is_ours = [=](const cl_decoded_option &option) {
    return (option.opt_index == OPT_fplugin_ && !strcmp(option.arg, plugin_path)) ||
           (option.opt_index == OPT_fplugin_arg_ && startswith(option.arg, "cloneprune-")) ||
           option.opt_index == OPT_iplugindir_;
  };
  cl_decoded_option *end = save_decoded_options + save_decoded_options_count;
  save_decoded_options_count =
      std::remove_if(save_decoded_options, end, is_ours) - save_decoded_options;
}

} // namespace
} // namespace cloneprune

__attribute__((visibility("default"))) int plugin_is_GPL_compatible;

__attribute__((visibility("default"))) int plugin_init(plugin_name_args *plugin,
                                                       plugin_gcc_version *running) {
  using namespace cloneprune;
  if (strcmp(running->basever, gcc_version.basever)) {
    error("the cloneprune plugin was built for GCC %s; run %<cloneprune flags%> for this compiler",
          gcc_version.basever);
    return 1;
  }
  remember_arguments(plugin);
  forget_own_options(plugin->full_name);
  wrap_assembly_file();
  insert_passes(plugin->base_name);
  remember_clone_lists(plugin->base_name);
  if (has_argument("report"))
    watch_attributes(plugin->base_name);
  if (has_argument("dump"))
    request_dump(named_pass);
  if (has_argument("auto"))
    register_cloning(plugin->base_name);
  return 0;
}
