#include "describe_tree.h"

#include "describe_symbol.h"

namespace cloneprune {
namespace {

bool goes_by_contents(tree variable) {
  return is_anonymous_table(variable) && ctor_for_folding(variable) != error_mark_node;
}

// Equal texts of a unit get one number, so that a long constant is not spelled out at each use.
size_t number_of(std::string_view text) {
  static std::map<std::string, size_t, std::less<>> numbers;
  auto known = numbers.find(text);
  return (known != numbers.end() ? known : numbers.emplace(text, numbers.size()).first)->second;
}

// While this lives, GCC's printer sees only the start of each long string in a statement.
class ShortStrings {
public:
  explicit ShortStrings(gimple *statement) {
    for (unsigned i = 0; i < gimple_num_ops(statement); i++)
      walk_tree(gimple_op_ptr(statement, i), shorten, this, nullptr);
    if (auto *phi = dyn_cast<gphi *>(statement))
      for (unsigned i = 0; i < gimple_phi_num_args(phi); i++)
        walk_tree(gimple_phi_arg_def_ptr(phi, i), shorten, this, nullptr);
  }
  ~ShortStrings() {
    for (auto [string, length] : lengths_)
      TREE_STRING_LENGTH(string) = length;
  }

private:
  static tree shorten(tree *node, int *, void *self) {
    constexpr int most_bytes = 1000;
    if (TREE_CODE(*node) == STRING_CST && TREE_STRING_LENGTH(*node) > most_bytes) {
      static_cast<ShortStrings *>(self)->lengths_[*node] = TREE_STRING_LENGTH(*node);
      TREE_STRING_LENGTH(*node) = most_bytes;
    }
    return NULL_TREE;
  }

  std::map<tree, int> lengths_;
};

} // namespace

size_t Locals::number(tree local) {
  auto entry = numbers_.emplace(local, size());
  if (entry.second)
    in_order_.push_back(local);
  return entry.first->second;
}

Item &Item::word(const char *aspect, const std::string &value) {
  form_.append(aspect).append("=").append(value).append(" ");
  return *this;
}

Item &Item::word(const char *aspect, HOST_WIDE_INT value) {
  return word(aspect, std::to_string(value));
}

Item &Item::bytes(const char *aspect, const char *start, size_t length) {
  return word(aspect, number_of({start, length}));
}

Item &Item::reference(const char *kind, size_t number) {
  references_.open_object().key(kind).number(number).close_object();
  return word("operands", kind);
}

Item &Item::reference(const char *kind, const char *name) {
  references_.open_object().key(kind).string(name).close_object();
  return word("operands", kind);
}

void Item::write(Json &out, const std::string &text) {
  out.open_object().key("text").string(text).key("form").string(form_);
  out.key("references").raw(references_.close_array().text()).close_object();
}

Item &Item::exact_type(tree type) {
  type = TYPE_MAIN_VARIANT(type);
  return word("type", TYPE_UID(TYPE_CANONICAL(type) ? TYPE_CANONICAL(type) : type));
}

// Types that GIMPLE converts between without a statement are written alike.
Item &Item::type(tree type) {
  if (!type)
    return word("type", "none");
  if (INTEGRAL_TYPE_P(type))
    return word("type", (TYPE_UNSIGNED(type) ? "u" : "i") + std::to_string(TYPE_PRECISION(type)));
  if (SCALAR_FLOAT_TYPE_P(type))
    return word("type", GET_MODE_NAME(TYPE_MODE(type)));
  if (POINTER_TYPE_P(type))
    return word("type", "pointer" + std::to_string(TYPE_ADDR_SPACE(TREE_TYPE(type))));

  word("type", get_tree_code_name(TREE_CODE(type)));
  switch (TREE_CODE(type)) {
  case VECTOR_TYPE:
  case ARRAY_TYPE:
  case COMPLEX_TYPE:
    // A size that is computed at run time shows in the statements that compute it.
    if (TYPE_SIZE(type) && poly_int_tree_p(TYPE_SIZE(type)))
      for (const auto &coefficient : wi::to_poly_offset(TYPE_SIZE(type)).force_shwi().coeffs)
        word("size", coefficient);
    return this->type(TREE_TYPE(type));
  case FUNCTION_TYPE:
  case METHOD_TYPE:
    word("parameters", list_length(TYPE_ARG_TYPES(type)));
    for (tree parameter = TYPE_ARG_TYPES(type); parameter; parameter = TREE_CHAIN(parameter))
      this->type(TREE_VALUE(parameter));
    for (tree attribute = TYPE_ATTRIBUTES(type); attribute; attribute = TREE_CHAIN(attribute))
      word("attributes", IDENTIFIER_POINTER(get_attribute_name(attribute)));
    return this->type(TREE_TYPE(type));
  default:
    return variably_modified_type_p(type, fn_->decl) ? *this : exact_type(type);
  }
}

Item &Item::operand(tree operand) {
  if (!operand)
    return word("operands", "none");
  if (TREE_CODE(operand) == SSA_NAME) {
    tree variable = SSA_NAME_VAR(operand);
    bool is_passed_in = SSA_NAME_IS_DEFAULT_DEF(operand) && variable && !VAR_P(variable);
    return reference("local", locals_.number(is_passed_in ? variable : operand));
  }
  word("operation", get_tree_code_name(TREE_CODE(operand)));
  if (CONSTANT_CLASS_P(operand)) {
    constant(operand);
  } else if (DECL_P(operand)) {
    declared(operand);
  } else if (EXPR_P(operand)) {
    expression(operand);
  } else if (TREE_CODE(operand) == TREE_LIST) {
    // An operand of inline assembly: its name and constraint, or just a label's name. The template
    // uses numbers by now, so names are left out.
    tree purpose = TREE_PURPOSE(operand);
    this->operand(purpose && TREE_CODE(purpose) == TREE_LIST ? TREE_VALUE(purpose) : NULL_TREE);
    access(TREE_VALUE(operand));
  } else if (TREE_CODE(operand) == CONSTRUCTOR) {
    type(TREE_TYPE(operand)).word("clobber", TREE_CLOBBER_P(operand));
    word("elements", CONSTRUCTOR_NELTS(operand));
    for (unsigned i = 0; i < CONSTRUCTOR_NELTS(operand); i++)
      this->operand(CONSTRUCTOR_ELT(operand, i)->index).operand(CONSTRUCTOR_ELT(operand, i)->value);
  } else {
    reference("opaque", get_tree_code_name(TREE_CODE(operand)));
  }
  return *this;
}

void Item::constant(tree value) {
  type(TREE_TYPE(value));
  switch (TREE_CODE(value)) {
  case INTEGER_CST:
    for (int i = 0; i < TREE_INT_CST_NUNITS(value); i++)
      word("value", TREE_INT_CST_ELT(value, i));
    break;
  case POLY_INT_CST:
    for (int i = 0; i < NUM_POLY_INT_COEFFS; i++)
      operand(POLY_INT_CST_COEFF(value, i));
    break;
  case REAL_CST: {
    long bits[4] = {};
    real_to_target(bits, TREE_REAL_CST_PTR(value), TYPE_MODE(TREE_TYPE(value)));
    for (long part : bits)
      word("value", part);
    break;
  }
  case COMPLEX_CST:
    operand(TREE_REALPART(value)).operand(TREE_IMAGPART(value));
    break;
  case VECTOR_CST:
    word("value", VECTOR_CST_NPATTERNS(value)).word("value", VECTOR_CST_NELTS_PER_PATTERN(value));
    for (unsigned i = 0; i < vector_cst_encoded_nelts(value); i++)
      operand(VECTOR_CST_ENCODED_ELT(value, i));
    break;
  case STRING_CST:
    bytes("value", TREE_STRING_POINTER(value), TREE_STRING_LENGTH(value));
    break;
  default:
    reference("opaque", get_tree_code_name(TREE_CODE(value)));
  }
}

void Item::declared(tree decl) {
  if (TREE_CODE(decl) == FUNCTION_DECL) {
    reference("address", symbol_of(decl));
  } else if (TREE_CODE(decl) == FIELD_DECL) {
    // An offset that is computed at run time is an operand of the reference.
    tree offset = DECL_FIELD_OFFSET(decl), size = DECL_SIZE(decl);
    word("offset", tree_fits_shwi_p(offset) ? int_bit_position(decl) : -1);
    word("size", tree_fits_shwi_p(size) ? tree_to_shwi(size) : -1);
  } else if (TREE_CODE(decl) == CONST_DECL) {
    operand(DECL_INITIAL(decl));
  } else if (TREE_CODE(decl) == LABEL_DECL && DECL_CONTEXT(decl) == fn_->decl &&
             LABEL_DECL_UID(decl) >= 0 && label_to_block(fn_, decl)) {
    reference("block", label_to_block(fn_, decl)->index);
  } else if (VAR_P(decl) ? !is_global_var(decl) || goes_by_contents(decl)
                         : TREE_CODE(decl) != LABEL_DECL) {
    reference("local", locals_.number(decl));
  } else {
    // Asking for a variable's symbol would give it one early, and change the object file.
    word("variable", DECL_UID(decl));
  }
}

void Item::expression(tree expression) {
  type(TREE_TYPE(expression)).word("operands", TREE_OPERAND_LENGTH(expression));
  bool is_indirect = TREE_CODE(expression) == MEM_REF || TREE_CODE(expression) == TARGET_MEM_REF;
  if (is_indirect && MR_DEPENDENCE_CLIQUE(expression)) {
    size_t clique = size_t(MR_DEPENDENCE_CLIQUE(expression)) << 16;
    reference("dependence", clique)
        .reference("dependence", clique | MR_DEPENDENCE_BASE(expression));
  }
  for (int i = 0; i < TREE_OPERAND_LENGTH(expression); i++)
    operand(TREE_OPERAND(expression, i));
}

Item &Item::access(tree operand) {
  this->operand(operand);
  if (operand && (REFERENCE_CLASS_P(operand) || VAR_P(operand))) {
    word("volatility", TREE_THIS_VOLATILE(operand));
    word("byte-order", reverse_storage_order_for_component_p(operand));
    tree base = get_base_address(operand);
    if (base && TREE_CODE(base) != SSA_NAME &&
        !variably_modified_type_p(TREE_TYPE(base), fn_->decl))
      word("alias-set", get_alias_set(operand)).word("alias-set", get_alias_set(base));
    // A global's alignment is its own, and grows when a function that is compiled later wants more.
    if (base && !(VAR_P(base) && is_global_var(base)))
      word("alignment", get_object_alignment(operand));
  }
  return *this;
}

// A table that refers to nothing is read once, however many functions it was inlined into.
Item &Item::contents(tree table) {
  static std::map<unsigned, size_t> numbers;
  if (!numbers.count(DECL_UID(table))) {
    Item whole(fn_, locals_);
    whole.operand(ctor_for_folding(table));
    if (whole.references_.close_array().text() != "[]")
      return operand(ctor_for_folding(table));
    numbers[DECL_UID(table)] = number_of(whole.form_);
  }
  return word("value", numbers[DECL_UID(table)]);
}

Item &Item::declaration(tree local) {
  word("kind", get_tree_code_name(TREE_CODE(local))).type(TREE_TYPE(local));
  if (TREE_CODE(local) == SSA_NAME)
    return word("definition", SSA_NAME_IS_DEFAULT_DEF(local));
  word("volatility", TREE_THIS_VOLATILE(local));
  if (!VAR_P(local))
    return word("restrict", TYPE_RESTRICT(TREE_TYPE(local)))
        .word("passing-by-reference", DECL_BY_REFERENCE(local));
  if (is_global_var(local))
    return contents(local);
  word("alignment", DECL_ALIGN(local));
  return word("register", DECL_HARD_REGISTER(local) ? decode_reg_name(symbol_of(local)) : -1);
}

std::string printed(tree node) {
  pretty_printer printer;
  dump_generic_node(&printer, node, 0, TDF_SLIM | TDF_NOUID, false);
  return pp_formatted_text(&printer);
}

std::string printed(gimple *statement) {
  ShortStrings shortened(statement);
  pretty_printer printer;
  pp_gimple_stmt_1(&printer, statement, 0, TDF_SLIM | TDF_NOUID);
  return pp_formatted_text(&printer);
}

} // namespace cloneprune
