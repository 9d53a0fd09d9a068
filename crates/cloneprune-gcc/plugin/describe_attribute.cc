#include "describe_attribute.h"

#include "describe_symbol.h"

// The link-time compiler has no preprocessor.
extern cpp_reader *parse_in __attribute__((weak));
extern cpp_callbacks *cpp_get_callbacks(cpp_reader *) __attribute__((weak));

namespace cloneprune {
namespace {

bool watching;
std::multimap<int, location_t> declarations;
std::map<int, std::vector<std::string>> clone_lists;
std::vector<std::string> macro_uses;
void (*earlier_on_macro)(cpp_reader *, location_t, cpp_hashnode *);

void describe_position(Json &out, expanded_location place) {
  out.open_object().key("file").string(place.file ? place.file : "");
  out.key("line").number(place.line).key("column").number(place.column).close_object();
}

bool is_clones_keyword(const cpp_token &token) {
  if (token.type != CPP_NAME)
    return false;
  const char *name = reinterpret_cast<const char *>(NODE_NAME(token.val.node.node));
  return !strcmp(name, "target_clones") || !strcmp(name, "__target_clones__");
}

void on_macro(cpp_reader *reader, location_t use, cpp_hashnode *node) {
  if (earlier_on_macro)
    earlier_on_macro(reader, use, node);
  const cpp_macro *macro = cpp_user_macro_p(node) ? node->value.macro : nullptr;
  if (!macro || macro->kind != cmk_macro)
    return;
  const cpp_token *end = macro->exp.tokens + macro->count;
  for (const cpp_token *token = macro->exp.tokens; token != end; token++) {
    if (!is_clones_keyword(*token))
      continue;
    const cpp_token *stop = std::find_if(token, end, [](const cpp_token &next) {
      return next.type == CPP_CLOSE_PAREN || next.type == CPP_MACRO_ARG;
    });
    Json out;
    out.open_object().key("name").string(reinterpret_cast<const char *>(NODE_NAME(node)));
    out.key("takes_list").boolean(stop != end && stop->type == CPP_MACRO_ARG);
    describe_position(out.key("keyword"), expand_location(token->src_loc));
    describe_position(out.key("spelled"), expand_location(linemap_resolve_location(
                                              line_table, use, LRK_SPELLING_LOCATION, nullptr)));
    describe_position(out.key("expanded"), expand_location(use));
    macro_uses.push_back(out.close_object().text());
  }
}

void on_declaration(void *data, void *) {
  tree decl = static_cast<tree>(data);
  if (decl && TREE_CODE(decl) == FUNCTION_DECL &&
      lookup_attribute("target_clones", DECL_ATTRIBUTES(decl)))
    declarations.emplace(DECL_UID(decl), DECL_SOURCE_LOCATION(decl));
}

// GCC 16 takes the attribute away when it makes the versions, which all have one origin.
void before_versioning(void *, void *) {
  cgraph_node *node;
  FOR_EACH_DEFINED_FUNCTION(node) {
    tree attribute = lookup_attribute("target_clones", DECL_ATTRIBUTES(node->decl));
    if (!attribute)
      continue;
    std::vector<std::string> &list = clone_lists[DECL_UID(DECL_ORIGIN(node->decl))];
    list.clear();
    for (tree each = TREE_VALUE(attribute); each; each = TREE_CHAIN(each))
      if (TREE_CODE(TREE_VALUE(each)) == STRING_CST)
        list.push_back(TREE_STRING_POINTER(TREE_VALUE(each)));
  }
}

bool may_throw(cgraph_node *node) {
  for (cgraph_edge *call = node->indirect_calls; call; call = call->next_callee)
    if (call->can_throw_external)
      return true;
  for (cgraph_edge *call = node->callees; call; call = call->next_callee)
    if (call->can_throw_external && !TREE_NOTHROW(call->callee->decl) &&
        (call->inline_failed || may_throw(call->callee)))
      return true;
  return false;
}

// How many versions of the function its resolver tries after this one.
void describe_rank(Json &out, cgraph_node *node) {
  cgraph_function_version_info *version = first_version(node);
  if (!version) {
    out.null();
    return;
  }
  int rank = 0;
  for (; version; version = version->next)
    rank += targetm.compare_version_priority(node->decl, version->this_node->decl) > 0;
  out.number(rank);
}

} // namespace

void watch_attributes(const char *plugin) {
  watching = true;
  if (&parse_in && parse_in) {
    cpp_callbacks *callbacks = cpp_get_callbacks(parse_in);
    earlier_on_macro = callbacks->used;
    callbacks->used = on_macro;
  }
  register_callback(plugin, PLUGIN_FINISH_DECL, on_declaration, nullptr);
}

void remember_clone_lists(const char *plugin) {
  register_callback(plugin, PLUGIN_ALL_IPA_PASSES_START, before_versioning, nullptr);
}

void describe_clone_list(Json &out, cgraph_node *node) {
  out.open_array();
  for (const std::string &string : clone_lists[DECL_UID(DECL_ORIGIN(node->decl))])
    out.string(string);
  out.close_array();
}

void describe_declaration(Json &out, cgraph_node *node) {
  // Later on, asking for a rank would disturb the options of the function being compiled.
  if (!watching || symtab->state == EXPANSION) {
    out.null();
    return;
  }
  tree decl = node->decl;
  out.open_object().key("positions").open_array();
  describe_position(out, expand_location(DECL_SOURCE_LOCATION(decl)));
  for (auto [each, end] = declarations.equal_range(DECL_UID(decl)); each != end; ++each)
    describe_position(out, expand_location(each->second));

  out.close_array().key("features").open_array();
  for (const Feature &feature : landmark_features(decl))
    if (feature.enabled)
      out.string(feature.name);
  describe_rank(out.close_array().key("rank"), node);
  out.key("may_throw")
      .boolean(opt_for_fn(decl, flag_exceptions) && !TREE_NOTHROW(decl) && may_throw(node));
  out.close_object();
}

void describe_clone_macros(Json &out) {
  out.open_array();
  for (const std::string &use : macro_uses)
    out.raw(use);
  out.close_array();
}

} // namespace cloneprune
