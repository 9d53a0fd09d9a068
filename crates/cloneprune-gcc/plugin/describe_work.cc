#include "describe_work.h"

#include "describe_symbol.h"

namespace cloneprune {
namespace {

// As [is floating point, bits of an element, lanes, is scalable].
void describe_shape(Json &out, tree type) {
  bool vector = VECTOR_TYPE_P(type);
  tree element = vector || TREE_CODE(type) == COMPLEX_TYPE ? TREE_TYPE(type) : type;
  tree bits = TYPE_SIZE(element);
  poly_uint64 lanes = vector ? TYPE_VECTOR_SUBPARTS(type) : poly_uint64(1);
  out.open_array().boolean(SCALAR_FLOAT_TYPE_P(element));
  out.number(bits && tree_fits_uhwi_p(bits) ? tree_to_uhwi(bits) : 0);
  out.number(constant_lower_bound(lanes)).boolean(!lanes.is_constant()).close_array();
}

// Whether an operand is a part of a read-only object, or its address.
bool is_table(tree operand) {
  tree base =
      get_base_address(TREE_CODE(operand) == ADDR_EXPR ? TREE_OPERAND(operand, 0) : operand);
  return base && (TREE_CODE(base) == STRING_CST || (VAR_P(base) && TREE_READONLY(base)));
}

// An SSA name's number, a constant's text, or null for other memory and addresses.
void describe_input(Json &out, tree operand) {
  if (TREE_CODE(operand) == SSA_NAME) {
    out.number(SSA_NAME_VERSION(operand));
    return;
  }
  tree element = TREE_CODE(operand) == VECTOR_CST ? uniform_vector_p(operand) : operand;
  if (element && TREE_CODE(element) == REAL_CST) {
    char text[64];
    real_to_hexadecimal(text, TREE_REAL_CST_PTR(element), sizeof text, 0, 1);
    out.string(text);
  } else if (element && tree_fits_shwi_p(element)) {
    out.string(std::to_string(tree_to_shwi(element)));
  } else if (is_table(operand)) {
    out.string("table");
  } else {
    out.string(CONSTANT_CLASS_P(operand) ? "?" : nullptr);
  }
}

// The widest vector in a value of this type, in bytes.
unsigned widest_vector(tree type) {
  if (VECTOR_TYPE_P(type))
    return MAX(int_size_in_bytes(type), 0);
  if (TREE_CODE(type) == ARRAY_TYPE)
    return widest_vector(TREE_TYPE(type));
  unsigned widest = 0;
  if (RECORD_OR_UNION_TYPE_P(type))
    for (tree field = TYPE_FIELDS(type); field; field = DECL_CHAIN(field))
      if (TREE_CODE(field) == FIELD_DECL)
        widest = std::max(widest, widest_vector(TREE_TYPE(field)));
  return widest;
}

// Early passes pick instructions for the original's target, and an extension may withdraw one.
bool lacks_instruction(gcall *call) {
  tree result = gimple_call_lhs(call);
  return direct_internal_fn_p(gimple_call_internal_fn(call)) && result &&
         (INTEGRAL_TYPE_P(TREE_TYPE(result)) || SCALAR_FLOAT_TYPE_P(TREE_TYPE(result))) &&
         !direct_internal_fn_supported_p(call, OPTIMIZE_FOR_SPEED);
}

// Writes the kind and name of a call.
void describe_callee(Json &out, gcall *call) {
  tree callee = gimple_call_fndecl(call);
  if (gimple_call_internal_p(call))
    out.string(lacks_instruction(call) ? "unsupported" : "internal")
        .key("op")
        .string(internal_fn_name(gimple_call_internal_fn(call)));
  else if (callee && fndecl_built_in_p(callee) && DECL_NAME(callee))
    out.string(fndecl_built_in_p(callee, BUILT_IN_MD) ? "intrinsic" : "builtin")
        .key("op")
        .string(IDENTIFIER_POINTER(DECL_NAME(callee)));
  else
    out.string("call").key("op").string(callee ? symbol_of(callee) : "");
}

void describe_assembly(Json &out, gasm *assembly) {
  out.string("asm").key("op").string(gimple_asm_string(assembly)).key("constraints").open_array();
  auto add_constraint = [&](tree operand) {
    out.string(TREE_STRING_POINTER(TREE_VALUE(TREE_PURPOSE(operand))));
  };
  for (unsigned i = 0; i < gimple_asm_noutputs(assembly); i++)
    add_constraint(gimple_asm_output_op(assembly, i));
  for (unsigned i = 0; i < gimple_asm_ninputs(assembly); i++)
    add_constraint(gimple_asm_input_op(assembly, i));
  out.close_array().key("clobbers").open_array();
  for (unsigned i = 0; i < gimple_asm_nclobbers(assembly); i++)
    out.string(TREE_STRING_POINTER(TREE_VALUE(gimple_asm_clobber_op(assembly, i))));
  out.close_array();
}

// Writes the kind and name of the operation, and returns its inputs.
std::vector<tree> describe_operation(Json &out, gimple *statement) {
  std::vector<tree> inputs;
  out.key("kind");
  if (auto *call = dyn_cast<gcall *>(statement)) {
    describe_callee(out, call);
    tree result = gimple_call_internal_p(call) ? NULL_TREE : gimple_call_return_type(call);
    if (gimple_call_internal_p(call, IFN_VA_ARG)) // The second argument points to the type fetched.
      result = TREE_TYPE(TREE_TYPE(gimple_call_arg(call, 1)));
    unsigned widest = result ? widest_vector(result) : 0;
    for (unsigned i = 0; i < gimple_call_num_args(call); i++) {
      inputs.push_back(gimple_call_arg(call, i));
      widest = std::max(widest, widest_vector(TREE_TYPE(inputs.back())));
    }
    out.key("vector_bytes").number(widest);
    if (gimple_call_lhs(call) && replacement_internal_fn(call) != IFN_LAST)
      out.key("is_instruction").boolean(true);
  } else if (auto *phi = dyn_cast<gphi *>(statement)) {
    out.string("phi");
    for (unsigned i = 0; i < gimple_phi_num_args(phi); i++)
      inputs.push_back(gimple_phi_arg_def(phi, i));
  } else if (auto *branch = dyn_cast<gcond *>(statement)) {
    out.string("branch").key("op").string(get_tree_code_name(gimple_cond_code(branch)));
    inputs = {gimple_cond_lhs(branch), gimple_cond_rhs(branch)};
  } else if (auto *assembly = dyn_cast<gasm *>(statement)) {
    describe_assembly(out, assembly);
  } else if (is_gimple_assign(statement)) {
    tree source = gimple_assign_rhs1(statement);
    out.string("assign").key("op").string(get_tree_code_name(gimple_assign_rhs_code(statement)));
    ssa_op_iter uses;
    tree address;
    if (gimple_assign_load_p(statement))
      FOR_EACH_SSA_TREE_OPERAND(address, statement, uses, SSA_OP_USE)
        inputs.push_back(address);
    else if (TREE_CODE(source) == CONSTRUCTOR)
      for (unsigned i = 0; i < CONSTRUCTOR_NELTS(source); i++)
        inputs.push_back(CONSTRUCTOR_ELT(source, i)->value);
    else if (handled_component_p(source) || COMPARISON_CLASS_P(source))
      inputs.push_back(TREE_OPERAND(source, 0));
    else
      inputs.push_back(source);
    for (unsigned i = 2; i < gimple_num_ops(statement); i++)
      inputs.push_back(gimple_op(statement, i));
    if (gimple_assign_load_p(statement) && is_table(source))
      inputs.push_back(source);
  } else {
    out.string("other").key("op").string(gimple_code_name[gimple_code(statement)]);
  }
  return inputs;
}

void describe_statement(Json &out, gimple *statement) {
  std::vector<tree> inputs = describe_operation(out.open_object(), statement);
  out.key("inputs").open_array();
  for (tree input : inputs)
    describe_input(out, input);
  out.close_array();

  // A masked store has no result; the vector that it stores is among its last arguments.
  tree result = gimple_get_lhs(statement), shaped = result;
  for (size_t i = inputs.size(); !shaped && i > 0; i--)
    if (VECTOR_TYPE_P(TREE_TYPE(inputs[i - 1])))
      shaped = inputs[i - 1];
  if (shaped)
    describe_shape(out.key("shape"), TREE_TYPE(shaped));
  if (!inputs.empty())
    describe_shape(out.key("input_shape"), TREE_TYPE(inputs.front()));
  if (result && TREE_CODE(result) == SSA_NAME)
    out.key("result").number(SSA_NAME_VERSION(result));
  if (result && TREE_CODE(TREE_TYPE(result)) == COMPLEX_TYPE)
    out.key("complex").boolean(true);
  if (result && gimple_assign_cast_p(statement) && TYPE_UNSIGNED(TREE_TYPE(result)))
    out.key("unsigned").boolean(true);
  if (gimple_assign_load_p(statement))
    out.key("loads").boolean(true);
  if (gimple_store_p(statement))
    out.key("stores").boolean(true);
  tree accessed = gimple_assign_load_p(statement) ? gimple_assign_rhs1(statement) : result;
  tree base = accessed ? get_base_address(accessed) : NULL_TREE;
  if (base && VAR_P(base) && auto_var_p(base))
    out.key("local")
        .open_array()
        .number(DECL_UID(base))
        .number(int_size_in_bytes(TREE_TYPE(base)))
        .close_array();
  if (gimple_has_volatile_ops(statement))
    out.key("volatile").boolean(true);
  out.key("place").number(LOCATION_LOCUS(gimple_location(statement))).close_object();
}

bool does_nothing(gimple *statement) {
  return is_gimple_debug(statement) || gimple_clobber_p(statement) || gimple_nop_p(statement) ||
         gimple_code(statement) == GIMPLE_LABEL || gimple_code(statement) == GIMPLE_PREDICT;
}

double runs_per_call(profile_count count, function *fn) {
  return count.to_sreal_scale(ENTRY_BLOCK_PTR_FOR_FN(fn)->count).to_double();
}

void describe_block(Json &out, basic_block block, function *fn) {
  out.open_object().key("runs").number(runs_per_call(block->count, fn));
  out.key("in_loop").number(block->loop_father ? block->loop_father->num : 0);
  out.key("heads_loop").boolean(block->loop_father && block->loop_father->header == block);
  basic_block latch = block->loop_father ? block->loop_father->latch : nullptr;
  out.key("runs_every_pass")
      .boolean(latch && loop_outer(block->loop_father) &&
               dominated_by_p(CDI_DOMINATORS, latch, block));
  unsigned exits = 0;
  for (edge outgoing : block->succs)
    exits += block->loop_father && !flow_bb_inside_loop_p(block->loop_father, outgoing->dest);
  out.key("exits").number(exits).key("statements").open_array();
  for (gphi_iterator at = gsi_start_phis(block); !gsi_end_p(at); gsi_next(&at))
    if (!virtual_operand_p(gimple_phi_result(at.phi())))
      describe_statement(out, at.phi());
  for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
    if (!does_nothing(gsi_stmt(at)))
      describe_statement(out, gsi_stmt(at));
  out.close_array().close_object();
}

void describe_loop(Json &out, loop_p loop, function *fn) {
  if (!loop || !loop->header || !loop_outer(loop)) {
    out.null();
    return;
  }
  double entries = 0;
  for (edge incoming : loop->header->preds)
    if (!flow_bb_inside_loop_p(loop, incoming->src))
      entries += runs_per_call(incoming->count(), fn);
  out.open_object().key("parent").number(loop_outer(loop)->num).key("entries").number(entries);
  out.key("runs").number(runs_per_call(loop->header->count, fn));
  HOST_WIDE_INT repeats = get_likely_max_loop_iterations_int(loop);
  if (repeats >= 0 || loop->any_upper_bound)
    out.key("most_repeats").number(repeats >= 0 ? repeats : HOST_WIDE_INT_MAX);
  out.close_object();
}

bool takes_label_addresses(function *fn) {
  basic_block block;
  FOR_EACH_BB_FN(block, fn) {
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      if (auto *label = dyn_cast<glabel *>(gsi_stmt(at));
          label && FORCED_LABEL(gimple_label_label(label)))
        return true;
  }
  return false;
}

// The optimisation options that the user set, by flag or attribute, and those that shape the entry.
void describe_options(Json &out) {
  out.key("given").open_object();
  for (unsigned i = 0; i < cl_options_count; i++) {
    const cl_option &option = cl_options[i];
    bool is_int =
        option.var_type == CLVC_INTEGER ? !option.cl_host_wide_int : option.var_type == CLVC_ENUM;
    void *given =
        option.flags & CL_OPTIMIZATION ? option_flag_var(i, &global_options_set) : nullptr;
    if (is_int && given && *static_cast<char *>(given))
      out.key(option.opt_text).boolean(option_enabled(i, ~0U, &global_options) != 0);
  }
  out.close_object().key("profiling").boolean(profile_flag);
  out.key("split_stack").boolean(flag_split_stack);
}

} // namespace

size_t count_statements(function *fn) {
  size_t count = 0;
  basic_block block;
  FOR_EACH_BB_FN(block, fn) {
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      count += !does_nothing(gsi_stmt(at));
  }
  return count;
}

void describe_work(Json &out, function *fn) {
  basic_block block;
  out.open_object().key("blocks").open_array();
  bool had_dominators = dom_info_available_p(CDI_DOMINATORS);
  if (!had_dominators)
    calculate_dominance_info(CDI_DOMINATORS);
  FOR_EACH_BB_FN(block, fn)
    describe_block(out, block, fn);
  if (!had_dominators) // GCC's passes find the function as they left it.
    free_dominance_info(CDI_DOMINATORS);
  out.close_array().key("loops").open_array();
  for (unsigned i = 0; i < number_of_loops(fn); i++)
    describe_loop(out, get_loop(fn, i), fn);
  out.close_array().close_object();
}

void describe_conditions(Json &out, function *fn) {
  tree decl = fn->decl;
  unsigned widest = widest_vector(TREE_TYPE(DECL_RESULT(decl)));
  for (tree parameter = DECL_ARGUMENTS(decl); parameter; parameter = DECL_CHAIN(parameter))
    widest = std::max(widest, widest_vector(TREE_TYPE(parameter)));
  describe_options(out);
  out.key("conditions").open_object().key("vector_bytes").number(widest);
  out.key("statements").number(count_statements(fn));
  out.key("knows_callers_memory").boolean(knows_callers_memory(cgraph_node::get(decl)));
  out.key("copyable").boolean(tree_versionable_function_p(decl));
  out.key("takes_label_addresses").boolean(takes_label_addresses(fn));
  out.key("jumps_oddly").boolean(fn->calls_setjmp || fn->calls_eh_return || fn->has_nonlocal_label);
  out.key("cold").boolean(cgraph_node::get(decl)->frequency == NODE_FREQUENCY_UNLIKELY_EXECUTED);
  out.key("simd_loops").boolean(fn->has_force_vectorize_loops || fn->has_simduid_loops);
  out.key("optimize").number(optimize).key("for_size").boolean(optimize_size);
  out.key("parallel_loops").boolean(flag_tree_parallelize_loops > 1);
  out.key("live_patching").boolean(flag_live_patching);
  out.key("excess_precision").boolean(has_excess_precision());
  out.key("trapping_math").boolean(flag_trapping_math);
  out.key("rounding_math").boolean(flag_rounding_math);
  out.key("loose_math")
      .boolean(flag_unsafe_math_optimizations || flag_associative_math || flag_reciprocal_math ||
               flag_finite_math_only || !flag_signed_zeros);
  for (bool turned_off : {false, true}) {
    out.key(turned_off ? "turned_off" : "features").open_array();
    for (const Feature &feature : current_features())
      if (turned_off ? feature.turned_off : feature.enabled)
        out.string(feature.name);
    out.close_array();
  }
  out.close_object();
}

} // namespace cloneprune
