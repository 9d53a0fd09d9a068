#include "describe_symbol.h"

#include "describe_attribute.h"

namespace cloneprune {
namespace {

std::string attribute_arguments(tree arguments) {
  std::string text;
  for (; arguments && TREE_CODE(arguments) == TREE_LIST; arguments = TREE_CHAIN(arguments)) {
    tree value = TREE_VALUE(arguments);
    text += text.empty() ? "" : ",";
    if (value && TREE_CODE(value) == STRING_CST) {
      text += TREE_STRING_POINTER(value);
    } else if (value && (CONSTANT_CLASS_P(value) || TREE_CODE(value) == IDENTIFIER_NODE)) {
      char *printed = print_generic_expr_to_str(value);
      text += printed;
      free(printed);
    } else {
      text += "?";
    }
  }
  return text;
}

void describe_attributes(Json &out, tree attributes) {
  for (; attributes; attributes = TREE_CHAIN(attributes)) {
    std::string name = IDENTIFIER_POINTER(get_attribute_name(attributes));
    std::string arguments = attribute_arguments(TREE_VALUE(attributes));
    out.string(arguments.empty() ? name : name + "(" + arguments + ")");
  }
}

// GCC's own test is no use here: it takes every ifunc for interposable.
bool is_interposable(tree decl) {
  bool exported =
      flag_shlib && flag_semantic_interposition && DECL_VISIBILITY(decl) == VISIBILITY_DEFAULT;
  return TREE_PUBLIC(decl) && (DECL_WEAK(decl) || exported);
}

tree target_attribute(tree decl) {
  tree attribute = lookup_attribute("target_version", DECL_ATTRIBUTES(decl));
  return attribute ? attribute : lookup_attribute("target", DECL_ATTRIBUTES(decl));
}

void describe_origin(Json &out, cgraph_node *node) {
  tree origin = node->clone_of ? node->clone_of->decl : node->former_clone_of;
  if (!origin && node->split_part)
    origin = DECL_ORIGIN(node->decl);
  // An outlined OpenMP body is tied to its function by nothing but its name.
  const char *symbol = symbol_of(node->decl);
  const char *outlined = DECL_ARTIFICIAL(node->decl) ? strstr(symbol, "._omp_") : nullptr;
  if (outlined)
    out.string(std::string(symbol, outlined));
  else if (origin && origin != node->decl && DECL_ASSEMBLER_NAME_SET_P(origin))
    out.string(symbol_of(origin));
  else
    out.null();
}

// Looks through inlined calls too, since a version may have inlined another function's version.
void describe_called_versions(Json &out, cgraph_node *node) {
  for (cgraph_edge *call = node->callees; call; call = call->next_callee) {
    cgraph_node *callee = call->callee;
    if (DECL_FUNCTION_VERSIONED(callee->decl) || target_attribute(callee->decl) ||
        callee->ifunc_resolver)
      out.string(symbol_of(callee->decl));
    if (!call->inline_failed)
      describe_called_versions(out, callee);
  }
}

// With what it has inlined. A body that link-time optimisation has not read yet may hold anything.
bool may_use_floats(cgraph_node *node) {
  cgraph_node *holder = node;
  while (holder->clone_of && !DECL_STRUCT_FUNCTION(holder->decl))
    holder = holder->clone_of;
  function *fn = DECL_STRUCT_FUNCTION(holder->decl);
  if (!fn || !fn->gimple_df || !SSANAMES(fn))
    return true;
  for (tree name : *SSANAMES(fn))
    if (name && !SSA_NAME_IN_FREE_LIST(name) && FLOAT_TYPE_P(TREE_TYPE(name)))
      return true;
  for (cgraph_edge *call = node->callees; call; call = call->next_callee)
    if (!call->inline_failed && may_use_floats(call->callee))
      return true;
  return false;
}

void describe_versioning(Json &out, cgraph_node *node) {
  tree attribute = target_attribute(node->decl);
  cgraph_function_version_info *first = first_version(node);

  out.open_object().key("list").string(first ? symbol_of(first->this_node->decl) : nullptr);
  out.key("target").string(attribute ? attribute_arguments(TREE_VALUE(attribute)) : "default");
  out.key("isa").numbers(isa_bits(node->decl));
  describe_declaration(out.key("declaration"), node);
  describe_clone_list(out.key("clone_list"), node);
  out.key("in_other_partition").boolean(node->in_other_partition);
  out.key("may_use_floats").boolean(may_use_floats(node));
  describe_called_versions(out.key("called_versions").open_array(), node);
  out.close_array().close_object();
}

} // namespace

const char *symbol_of(tree decl) {
  return targetm.strip_name_encoding(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(decl)));
}

cgraph_function_version_info *first_version(cgraph_node *node) {
  cgraph_function_version_info *first = node->function_version();
  while (first && first->prev)
    first = first->prev;
  return first;
}

bool is_anonymous_table(tree variable) {
  return DECL_ARTIFICIAL(variable) && DECL_IGNORED_P(variable) && TREE_READONLY(variable) &&
         !TREE_PUBLIC(variable) && !TREE_ADDRESSABLE(variable);
}

bool is_dispatcher(symtab_node *node) {
  if (!node->ifunc_resolver || !node->alias || !node->definition)
    return false;
  tree resolver = node->get_alias_target()->decl;
  return DECL_ARTIFICIAL(resolver) && strstr(symbol_of(resolver), ".resolver");
}

// Link-time optimisation forgets GCC's own mark, but not which functions a resolver refers to.
bool is_version(cgraph_node *node) {
  ipa_ref *use, *alias;
  for (unsigned i = 0; in_lto_p && node->iterate_referring(i, use); i++)
    FOR_EACH_ALIAS(use->referring, alias)
      if (use->use == IPA_REF_ADDR && is_dispatcher(alias->referring))
        return true;
  return DECL_FUNCTION_VERSIONED(node->decl);
}

void describe_location(Json &out, location_t location) {
  expanded_location place = expand_location(location);
  if (!place.file)
    out.null();
  else
    out.open_object().key("file").string(place.file).key("line").number(place.line).close_object();
}

void describe_symbol(Json &out, cgraph_node *node) {
  tree decl = node->decl, group = node->get_comdat_group();
  out.key("symbol").string(symbol_of(decl));
  describe_location(out.key("location"), DECL_SOURCE_LOCATION(decl));
  describe_origin(out.key("copy_of"), node);
  if (is_version(node))
    describe_versioning(out.key("versioning"), node);
  out.key("public").boolean(TREE_PUBLIC(decl));
  // All definitions of an inline function are alike, so it does not matter which one is used.
  out.key("interposable").boolean(!DECL_COMDAT(decl) && is_interposable(decl));
  out.key("called_indirectly").boolean(node->address_taken || DECL_VIRTUAL_P(decl));
  out.key("comdat_group").string(group ? IDENTIFIER_POINTER(group) : nullptr);
  out.key("owed").boolean(node->forced_by_abi || node->force_output);
  out.key("attributes").open_array();
  describe_attributes(out, DECL_ATTRIBUTES(decl));
  describe_attributes(out, TYPE_ATTRIBUTES(TREE_TYPE(decl)));
  out.close_array();
}

void describe_dispatchers(Json &out) {
  cgraph_node *node;
  out.open_array();
  FOR_EACH_DEFINED_FUNCTION(node) {
    if (!is_dispatcher(node))
      continue;
    cgraph_node *resolver = node->get_alias_target();
    out.open_object().key("symbol").string(symbol_of(node->decl));
    out.key("resolver").string(symbol_of(resolver->decl));
    out.key("nothrow").boolean(TREE_NOTHROW(node->decl));
    out.key("versions").open_array();
    ipa_ref *reference;
    for (unsigned i = 0; resolver->iterate_reference(i, reference); i++)
      if (is_a<cgraph_node *>(reference->referred))
        out.string(symbol_of(reference->referred->decl));
    out.close_array().close_object();
  }
  out.close_array();
}

void describe_anonymous_tables(Json &out) {
  varpool_node *table;
  out.open_array();
  FOR_EACH_DEFINED_VARIABLE(table) {
    if (is_anonymous_table(table->decl))
      out.string(symbol_of(table->decl));
  }
  out.close_array();
}

} // namespace cloneprune
