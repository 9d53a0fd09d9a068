// GCC's headers in the order that they need, and every test of GCC's version or target.
#pragma once

// System headers come first: GCC's own poison names that they use.
#include <spawn.h>
#include <sys/mman.h>
#include <string_view>
#include <sys/socket.h>
#include <sys/wait.h>
#include <tuple>

#define INCLUDE_ALGORITHM
#define INCLUDE_MAP
#define INCLUDE_MEMORY
#define INCLUDE_SET
#define INCLUDE_STRING
#define INCLUDE_VECTOR

// clang-format off
#include "gcc-plugin.h"
#include "plugin-version.h"
#include "backend.h"
#include "target.h"
#include "rtl.h"
#include "tree.h"
#include "gimple.h"
#include "tree-pass.h"
#include "context.h"
#include "cgraph.h"
#include "cfgloop.h"
#include "ssa.h"
#include "gimple-iterator.h"
#include "gimple-pretty-print.h"
#include "stringpool.h"
#include "attribs.h"
#include "memmodel.h"
#include "emit-rtl.h"
#include "rtl-iter.h"
#include "regs.h"
#include "df.h"
#include "function-abi.h"
#include "output.h"
#include "opts.h"
#include "toplev.h"
#include "diagnostic.h"
#include "internal-fn.h"
#include "tree-inline.h"
#include "varasm.h"
#include "regset.h"
#include "sreal.h"
#include "alias.h"
#include "builtins.h"
#include "except.h"
#include "tree-cfg.h"
#include "tree-eh.h"
#include "cpplib.h"
#if GCCPLUGIN_VERSION_MAJOR >= 14
#include "alloc-pool.h"
#include "symbol-summary.h"
#include "value-range.h"
#include "ipa-cp.h"
#include "ipa-prop.h"
#endif
// clang-format on

#if defined(OPTION_MASK_ISA_AVX2)
// Their header is not installed.
extern unsigned ix86_default_incoming_stack_boundary, ix86_user_incoming_stack_boundary;
#endif

namespace cloneprune {

// An extension as `target` attributes spell it.
struct Feature {
  const char *name;
  bool enabled;
  bool turned_off;
};

inline cl_target_option *target_options_of(tree decl) {
  tree options = DECL_FUNCTION_SPECIFIC_TARGET(decl);
  return TREE_TARGET_OPTION(options ? options : target_option_default_node);
}

#if defined(OPTION_MASK_ISA_AVX2)

inline const char *architecture() { return TARGET_LP64 ? "x86_64" : nullptr; }
inline bool uses_intel_syntax() { return ix86_asm_dialect == ASM_INTEL; }
inline bool uses_large_model() { return ix86_cmodel == CM_LARGE || ix86_cmodel == CM_LARGE_PIC; }
inline bool has_excess_precision() { return (ix86_fpmath & FPMATH_387) != 0; }

inline std::vector<uint64_t> isa_bits(tree decl) {
  const cl_target_option *options = target_options_of(decl);
  return {uint64_t(options->x_ix86_isa_flags), uint64_t(options->x_ix86_isa_flags2)};
}

// For a `target` attribute GCC works all target options out afresh. It forgets some, such as -mabi=
// and -mstackrealign, and at link time one function's stack boundaries become every function's.
template <class Change> void change_only_extensions(tree decl, Change change) {
  auto boundaries =
      std::tie(ix86_preferred_stack_boundary, ix86_incoming_stack_boundary,
               ix86_default_incoming_stack_boundary, ix86_user_incoming_stack_boundary);
  std::tuple<unsigned, unsigned, unsigned, unsigned> kept_boundaries = boundaries;
  cl_target_option kept = *target_options_of(decl);
  change();
  boundaries = kept_boundaries;

  const cl_target_option *changed = target_options_of(decl);
  kept.x_ix86_isa_flags = changed->x_ix86_isa_flags;
  kept.x_ix86_isa_flags2 = changed->x_ix86_isa_flags2;
  kept.x_ix86_move_max = changed->x_ix86_move_max;
#if GCCPLUGIN_VERSION_MAJOR < 16
  kept.x_ix86_store_max = changed->x_ix86_store_max;
#endif
  gcc_options options = global_options, given = global_options_set;
  cl_target_option_restore(&options, &given, &kept);
  DECL_FUNCTION_SPECIFIC_TARGET(decl) = build_target_option_node(&options, &given);
}

inline std::vector<Feature> current_features() {
#define CLONEPRUNE_FEATURE(name, id)                                                               \
  {                                                                                                \
    name, (ix86_isa_flags & OPTION_MASK_ISA_##id) != 0,                                            \
        (ix86_isa_flags_explicit & ~ix86_isa_flags & OPTION_MASK_ISA_##id) != 0                    \
  }
  return {CLONEPRUNE_FEATURE("sse2", SSE2),
          CLONEPRUNE_FEATURE("sse4.2", SSE4_2),
          CLONEPRUNE_FEATURE("popcnt", POPCNT),
          CLONEPRUNE_FEATURE("avx2", AVX2),
          CLONEPRUNE_FEATURE("bmi", BMI),
          CLONEPRUNE_FEATURE("bmi2", BMI2),
          CLONEPRUNE_FEATURE("lzcnt", LZCNT),
          CLONEPRUNE_FEATURE("f16c", F16C),
          CLONEPRUNE_FEATURE("fma", FMA),
          CLONEPRUNE_FEATURE("avx512f", AVX512F),
          CLONEPRUNE_FEATURE("avx512vl", AVX512VL),
          CLONEPRUNE_FEATURE("avx512bw", AVX512BW),
          CLONEPRUNE_FEATURE("avx512dq", AVX512DQ),
          CLONEPRUNE_FEATURE("avx512cd", AVX512CD),
          {"movbe", (ix86_isa_flags2 & OPTION_MASK_ISA2_MOVBE) != 0,
           (ix86_isa_flags2_explicit & ~ix86_isa_flags2 & OPTION_MASK_ISA2_MOVBE) != 0}};
#undef CLONEPRUNE_FEATURE
}

// Enough of a function's extensions to tell which level its target has reached.
inline std::vector<Feature> landmark_features(tree decl) {
  auto feature = [=](const char *name, uint64_t mask) {
    return Feature{name, (isa_bits(decl)[0] & mask) != 0, false};
  };
  return {feature("sse3", OPTION_MASK_ISA_SSE3),     feature("ssse3", OPTION_MASK_ISA_SSSE3),
          feature("sse4.2", OPTION_MASK_ISA_SSE4_2), feature("avx", OPTION_MASK_ISA_AVX),
          feature("avx2", OPTION_MASK_ISA_AVX2),     feature("avx512vl", OPTION_MASK_ISA_AVX512VL)};
}

#else

inline const char *architecture() { return TARGET_ILP32 || TARGET_BIG_END ? nullptr : "aarch64"; }
inline bool uses_intel_syntax() { return false; }
inline bool uses_large_model() { return aarch64_cmodel == AARCH64_CMODEL_LARGE; }
inline bool has_excess_precision() { return false; }

inline std::vector<uint64_t> isa_bits(tree decl) {
  const cl_target_option *options = target_options_of(decl);
#if GCCPLUGIN_VERSION_MAJOR >= 15
  return {options->x_aarch64_isa_flags_0, options->x_aarch64_isa_flags_1};
#else
  return {options->x_aarch64_isa_flags};
#endif
}

template <class Change> void change_only_extensions(tree, Change change) { change(); }

inline std::vector<Feature> current_features() {
  return {{"simd", bool(TARGET_SIMD), !TARGET_SIMD},
          {"sve", bool(TARGET_SVE), false},
          {"sve2", bool(TARGET_SVE2), false},
          {"fixed vector length", aarch64_sve_vg.is_constant(), false}};
}

inline std::vector<Feature> landmark_features(tree) { return {}; }

#endif

// Older releases put such constants into the body before it is copied.
inline bool knows_callers_memory([[maybe_unused]] cgraph_node *node) {
#if GCCPLUGIN_VERSION_MAJOR >= 14
  ipcp_transformation *known = ipcp_get_transformation_summary(node);
  return known && !vec_safe_is_empty(known->m_agg_values);
#else
  return false;
#endif
}

inline bool &warnings_inhibited() {
#if GCCPLUGIN_VERSION_MAJOR >= 14
  return global_dc->m_inhibit_warnings;
#else
  return global_dc->dc_inhibit_warnings;
#endif
}

} // namespace cloneprune
