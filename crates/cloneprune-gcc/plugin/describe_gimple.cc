#include "describe_gimple.h"

#include "describe_symbol.h"
#include "describe_tree.h"

namespace cloneprune {
namespace {

class BodyWriter {
public:
  BodyWriter(Json &out, function *fn) : out_(out), fn_(fn) {}

  void body() {
    out_.open_object().key("signature");
    signature();
    out_.key("entry").number(single_succ(ENTRY_BLOCK_PTR_FOR_FN(fn_))->index);
    out_.key("blocks").open_array();
    basic_block each;
    FOR_EACH_BB_FN(each, fn_)
      block(each);
    out_.close_array().key("regions").open_array();
    for (unsigned i = 0; i < vec_safe_length(fn_->eh->region_array); i++)
      region((*fn_->eh->region_array)[i]);
    out_.close_array().key("locals").open_array();
    // A declaration may add further locals.
    for (size_t i = 0; i < locals_.size(); i++)
      item().declaration(locals_[i]).write(out_, declaration_text(locals_[i]));
    out_.close_array().close_object();
  }

private:
  Item item() { return Item(fn_, locals_); }

  static std::string declaration_text(tree local) {
    return printed(TREE_TYPE(local)) + " " + printed(local);
  }

  void signature() {
    tree decl = fn_->decl;
    Item form = item();
    form.operand(DECL_RESULT(decl)).operand(fn_->static_chain_decl);
    std::string parameters;
    for (tree parameter = DECL_ARGUMENTS(decl); parameter; parameter = DECL_CHAIN(parameter)) {
      form.operand(parameter);
      parameters += (parameters.empty() ? "" : ", ") + printed(TREE_TYPE(parameter));
    }
    form.word("variable-arguments", stdarg_p(TREE_TYPE(decl)));
    form.word("const", TREE_READONLY(decl)).word("pure", DECL_PURE_P(decl));
    form.word("noreturn", TREE_THIS_VOLATILE(decl));
    // The other options are the unit's, the target's, or spelled in an `optimize` attribute.
    form.word("optimisation-level", opt_for_fn(decl, optimize));
    form.word("optimisation-level", opt_for_fn(decl, optimize_size));
    form.operand(DECL_FUNCTION_PERSONALITY(decl));
    form.write(out_, printed(TREE_TYPE(DECL_RESULT(decl))) + " (" + parameters + ")");
  }

  void block(basic_block block) {
    out_.open_object().key("number").number(block->index);
    if (loops_for_fn(fn_) && block->loop_father && block->loop_father->header == block)
      loop_hints(block->loop_father);
    out_.key("phis").open_array();
    for (gphi_iterator at = gsi_start_phis(block); !gsi_end_p(at); gsi_next(&at))
      if (!virtual_operand_p(gimple_phi_result(at.phi())))
        phi(at.phi());
    out_.close_array().key("statements").open_array();
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      if (!is_gimple_debug(gsi_stmt(at)) && gimple_code(gsi_stmt(at)) != GIMPLE_LABEL)
        statement(gsi_stmt(at));
    out_.close_array().key("edges").open_array();
    // The other flags are left over from analyses.
    constexpr int kinds = EDGE_TRUE_VALUE | EDGE_FALSE_VALUE | EDGE_COMPLEX;
    for (edge leaving : block->succs) {
      out_.open_array().string(std::to_string(leaving->flags & kinds));
      out_.number(leaving->dest->index).close_array();
    }
    out_.close_array().close_object();
  }

  void loop_hints(class loop *loop) {
    if (!loop->safelen && !loop->simdlen && !loop->unroll)
      return;
    Item form = item();
    form.word("safelen", loop->safelen).word("simdlen", loop->simdlen).word("unroll", loop->unroll);
    form.write(out_.key("loop_hints"), "safelen " + std::to_string(loop->safelen) + ", simdlen " +
                                           std::to_string(loop->simdlen) + ", unroll " +
                                           std::to_string(loop->unroll));
  }

  void phi(gphi *phi) {
    out_.open_object().key("text").string(printed(phi));
    out_.key("result").number(locals_.number(gimple_phi_result(phi)));
    out_.key("arguments").open_array();
    for (unsigned i = 0; i < gimple_phi_num_args(phi); i++) {
      out_.open_array().number(gimple_phi_arg_edge(phi, i)->src->index);
      item().operand(gimple_phi_arg_def(phi, i)).write(out_, "");
      out_.close_array();
    }
    out_.close_array().close_object();
  }

  void statement(gimple *statement) {
    Item form = item();
    form.word("statement", gimple_code_name[gimple_code(statement)]);
    switch (gimple_code(statement)) {
    case GIMPLE_CALL:
      call(form, as_a<gcall *>(statement));
      break;
    case GIMPLE_ASM: {
      gasm *assembly = as_a<gasm *>(statement);
      const char *text = gimple_asm_string(assembly);
      form.bytes("template", text, strlen(text)).word("flags", statement->subcode);
      form.word("outputs", gimple_asm_noutputs(assembly));
      form.word("inputs", gimple_asm_ninputs(assembly));
      operands(form, statement);
      break;
    }
    case GIMPLE_ASSIGN:
    case GIMPLE_COND:
      form.word("operation", get_tree_code_name(tree_code(statement->subcode)));
      form.word("temporality", statement->nontemporal_move);
      operands(form, statement);
      break;
    case GIMPLE_GOTO:
    case GIMPLE_NOP:
    case GIMPLE_PREDICT:
    case GIMPLE_RETURN:
    case GIMPLE_SWITCH:
      operands(form, statement);
      break;
    default:
      form.reference("opaque", gimple_code_name[gimple_code(statement)]);
    }
    if (int pad = lookup_stmt_eh_lp_fn(fn_, statement))
      form.reference("region", get_eh_region_from_lp_number_fn(fn_, pad)->index);
    form.write(out_, printed(statement));
  }

  static void operands(Item &form, gimple *statement) {
    for (unsigned i = 0; i < gimple_num_ops(statement); i++)
      form.access(gimple_op(statement, i));
  }

  static void call(Item &form, gcall *call) {
    if (gimple_call_internal_p(call))
      form.word("callee", internal_fn_name(gimple_call_internal_fn(call)));
    else if (tree callee = gimple_call_fndecl(call))
      form.reference("callee", symbol_of(callee));
    else
      form.operand(gimple_call_fn(call));
    form.word("flags", call->subcode).type(gimple_call_fntype(call));
    form.access(gimple_call_lhs(call)).operand(gimple_call_chain(call));

    bool takes_regions = gimple_call_builtin_p(call, BUILT_IN_EH_POINTER) ||
                         gimple_call_builtin_p(call, BUILT_IN_EH_FILTER) ||
                         gimple_call_builtin_p(call, BUILT_IN_EH_COPY_VALUES);
    for (unsigned i = 0; i < gimple_call_num_args(call); i++) {
      tree argument = gimple_call_arg(call, i);
      if (takes_regions && tree_fits_uhwi_p(argument))
        form.reference("region", tree_to_uhwi(argument));
      else
        form.access(argument);
    }
  }

  void region(eh_region region) {
    if (!region) {
      out_.null();
      return;
    }
    Item form = item();
    std::string text;
    form.word("kind", region->type);
    switch (region->type) {
    case ERT_CLEANUP:
      text = "cleanup";
      break;
    case ERT_TRY:
      text = "try";
      for (eh_catch handler = region->u.eh_try.first_catch; handler; handler = handler->next_catch)
        text += " catch " + exception_types(form, handler->type_list);
      break;
    case ERT_ALLOWED_EXCEPTIONS:
      text = "throw " + exception_types(form, region->u.allowed.type_list);
      break;
    case ERT_MUST_NOT_THROW:
      text = "must not throw";
      form.operand(region->u.must_not_throw.failure_decl);
      break;
    }
    if (region->outer)
      form.reference("region", region->outer->index);
    form.write(out_, text);
  }

  // Link-time optimisation has replaced the types by the addresses of their descriptors.
  static std::string exception_types(Item &form, tree list) {
    std::string text;
    form.word("types", list_length(list));
    for (; list; list = TREE_CHAIN(list)) {
      tree type = TREE_VALUE(list);
      if (type && TYPE_P(type))
        form.exact_type(type);
      else
        form.operand(type);
      text += (text.empty() ? "" : ", ") + printed(type);
    }
    return "(" + text + ")";
  }

  Json &out_;
  function *fn_;
  Locals locals_;
};

} // namespace

void describe_gimple(Json &out, function *fn) { BodyWriter(out, fn).body(); }

} // namespace cloneprune
