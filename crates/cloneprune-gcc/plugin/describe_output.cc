#include "describe_output.h"

#include "describe_symbol.h"

namespace cloneprune {
namespace {

// Writes each hard register in `x`, with the bytes of it that are in use.
void describe_registers(Json &out, const_rtx x) {
  subrtx_iterator::array_type stack;
  FOR_EACH_SUBRTX(part, stack, x, ALL) {
    if (!*part || !REG_P(*part))
      continue;
    unsigned bytes = constant_lower_bound(GET_MODE_SIZE(GET_MODE(*part))) / REG_NREGS(*part);
    if (!bytes || !GET_MODE_SIZE(GET_MODE(*part)).is_constant())
      bytes = 256; // The widest that a scalable vector can be.
    for (unsigned number = REGNO(*part); number < END_REGNO(*part); number++)
      out.open_array()
          .string(HARD_REGISTER_NUM_P(number) ? reg_names[number] : "?")
          .number(bytes)
          .close_array();
  }
}

void describe_call(Json &out, rtx_insn *insn) {
  rtx call = nullptr;
  out.open_object().key("results").open_array();
  subrtx_var_iterator::array_type stack;
  FOR_EACH_SUBRTX_VAR(part, stack, PATTERN(insn), ALL) {
    if (*part && GET_CODE(*part) == SET && GET_CODE(SET_SRC(*part)) == CALL)
      describe_registers(out, SET_DEST(*part));
    if (*part && GET_CODE(*part) == CALL)
      call = *part;
  }
  out.close_array().key("arguments").open_array();
  for (rtx use = CALL_INSN_FUNCTION_USAGE(insn); use; use = XEXP(use, 1))
    if (GET_CODE(XEXP(use, 0)) == USE && REG_P(XEXP(XEXP(use, 0), 0)))
      describe_registers(out, XEXP(use, 0));
  rtx callee = call && MEM_P(XEXP(call, 0)) ? XEXP(XEXP(call, 0), 0) : nullptr;
  bool direct = callee && GET_CODE(callee) == SYMBOL_REF;
  tree named = callee ? MEM_EXPR(XEXP(call, 0)) : NULL_TREE;
  cgraph_node *node =
      named && TREE_CODE(named) == FUNCTION_DECL ? cgraph_node::get(named) : nullptr;
  out.close_array().key("reaches");
  out.string(node ? symbol_of(node->ultimate_alias_target()->decl) : nullptr).key("callee");
  out.string(direct ? targetm.strip_name_encoding(XSTR(callee, 0)) : nullptr).close_object();
}

std::string label_name(const_rtx label) { return ".L" + std::to_string(CODE_LABEL_NUMBER(label)); }

void describe_jump_table(Json &out, rtx_jump_table_data *table) {
  rtvec targets = table->get_labels();
  out.open_object().key("label").string(label_name(prev_nonnote_nondebug_insn(table)));
  out.key("targets").open_array();
  for (int i = 0; i < GET_NUM_ELEM(targets); i++)
    out.string(label_name(XEXP(RTVEC_ELT(targets, i), 0)));
  out.close_array().close_object();
}

// Adds the insn's inline assembly to `templates`, and returns its count of ordered accesses.
unsigned scan_pattern(rtx_insn *insn, Json &templates) {
  unsigned ordered = 0;
  rtx pattern = PATTERN(insn), operands = extract_asm_operands(pattern);
  if (GET_CODE(pattern) == PARALLEL && GET_CODE(XVECEXP(pattern, 0, 0)) == ASM_INPUT)
    pattern = XVECEXP(pattern, 0, 0);
  if (operands || GET_CODE(pattern) == ASM_INPUT) {
    templates.string(operands ? ASM_OPERANDS_TEMPLATE(operands) : XSTR(pattern, 0));
    ordered++;
  }
  subrtx_iterator::array_type stack;
  FOR_EACH_SUBRTX(part, stack, pattern, ALL)
    ordered += *part && MEM_P(*part) && MEM_VOLATILE_P(*part);
  return ordered;
}

// What callers compiled later will believe, through -fipa-ra and -fipa-stack-alignment.
void describe_caller_view(Json &out) {
  cgraph_rtl_info *info = cgraph_node::rtl_info(cfun->decl);
  unsigned needed = MAX(crtl->preferred_stack_boundary, crtl->stack_alignment_needed);
  out.key("stack_boundary").number(MIN(needed, unsigned(PREFERRED_STACK_BOUNDARY)));
  if (!info || !decl_binds_to_current_def_p(cfun->decl))
    return;
  std::vector<uint64_t> clobbers(FIRST_PSEUDO_REGISTER / 64 + 1);
  for (unsigned number = 0; number < FIRST_PSEUDO_REGISTER; number++)
    if (TEST_HARD_REG_BIT(info->function_used_regs, number))
      clobbers[number / 64] |= uint64_t(1) << number % 64;
  out.key("clobbers").numbers(clobbers);
}

// GCC keeps the true figure only under -fstack-usage.
uint64_t frame_bytes() {
  uint64_t bytes = constant_lower_bound(get_frame_size() + crtl->outgoing_args_size);
  for (unsigned number = 0; number < FIRST_PSEUDO_REGISTER; number++)
    if (df_regs_ever_live_p(number) && !crtl->abi->clobbers_full_reg_p(number))
      bytes += UNITS_PER_WORD;
  // The return address, and what aligning the stack may waste.
  return bytes + UNITS_PER_WORD +
         (crtl->stack_realign_needed ? crtl->stack_alignment_needed / BITS_PER_UNIT : 0);
}

} // namespace

void describe_output(Json &out, size_t start, size_t end) {
  Json calls, tables, templates;
  unsigned ordered = 0;
  for (Json *list : {&calls, &tables, &templates})
    list->open_array();
  for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn)) {
    if (auto *table = dyn_cast<rtx_jump_table_data *>(insn))
      describe_jump_table(tables, table);
    if (CALL_P(insn))
      describe_call(calls, insn);
    if (NONDEBUG_INSN_P(insn))
      ordered += scan_pattern(insn, templates);
  }

  out.open_object().key("text").open_object();
  out.key("start").number(start).key("end").number(end).close_object();
  out.key("calls").raw(calls.close_array().text());
  out.key("jump_tables").raw(tables.close_array().text());
  out.key("inline_asm").raw(templates.close_array().text());
  out.key("ordered_accesses").number(ordered).key("results").open_array();
  if (crtl->return_rtx)
    describe_registers(out, crtl->return_rtx);
  out.close_array().key("non_call_exceptions").boolean(cfun->can_throw_non_call_exceptions);
  out.key("labels_escape")
      .boolean(!vec_safe_is_empty(forced_labels) || nonlocal_goto_handler_labels ||
               cfun->has_nonlocal_label || cfun->has_forced_label_in_static);
  out.key("patch_area").open_array().number(crtl->patch_area_entry);
  out.number(crtl->patch_area_size - crtl->patch_area_entry).close_array();
  describe_caller_view(out.key("frame_bytes").number(frame_bytes()));
  out.close_object();
}

} // namespace cloneprune
