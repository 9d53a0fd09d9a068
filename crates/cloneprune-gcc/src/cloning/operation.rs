//! Sorts GCC's tree codes, internal functions and built-ins into the core's operations.
//!
//! This is the list of exact operations: a name that is missing here becomes `Op::Other` or `Op::Call`,
//! which a clone may not add.

use cloneprune_core::auto::work::{Asm, FloatUse, Op};
use serde::Deserialize;

use super::subject::Statement;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Assign,
    Phi,
    Branch,
    Call,
    /// A function that GCC knows, such as `memcpy` or `sqrt`.
    Builtin,
    /// One of the target's own built-ins.
    Intrinsic,
    Internal,
    /// An internal function for which the target has no instruction, and which GCC cannot expand otherwise.
    Unsupported,
    Asm,
    #[default]
    Other,
}

/// Also drops the mask and the fallback value from the inputs of a predicated operation.
pub fn classify(statement: &mut Statement) -> Op {
    let name: String = std::mem::take(&mut statement.op);
    let is_float: bool = statement.shape.is_float || statement.input_shape.is_float;
    let known: Option<Op> = match statement.kind {
        Kind::Assign if statement.stores => Some(Op::Store),
        Kind::Assign if statement.loads => Some(Op::Load),
        Kind::Assign
            if statement.complex && is_float && matches!(&*name, "mult_expr" | "rdiv_expr") =>
        {
            Some(Op::MathCall("complex product".to_owned()))
        }
        Kind::Assign => tree_code(&name, is_float),
        Kind::Phi => Some(Op::Join),
        Kind::Branch => Some(Op::Branch),
        Kind::Call | Kind::Unsupported => return Op::Call(name),
        Kind::Asm => Some(Op::Asm(Asm {
            template: name.clone(),
            constraints: std::mem::take(&mut statement.constraints),
            clobbers: std::mem::take(&mut statement.clobbers),
        })),
        Kind::Builtin => return builtin(name.trim_start_matches("__builtin_"), statement),
        Kind::Intrinsic => intrinsic(&name),
        Kind::Internal => match name
            .strip_prefix("COND_")
            .filter(|_| statement.inputs.len() > 2)
        {
            Some(plain) => {
                statement.inputs.pop();
                statement.inputs.remove(0);
                internal(plain)
            }
            None => internal(&name),
        },
        Kind::Other => None,
    };
    known.unwrap_or(Op::Other(name))
}

pub fn float_use(statement: &Statement) -> Option<FloatUse> {
    if !statement.input_shape.is_float {
        return None;
    }
    match statement.op.strip_suffix("_expr")? {
        "unlt" | "unle" | "ungt" | "unge" | "uneq" => Some(FloatUse::QuietTest),
        "lt" | "le" | "gt" | "ge" | "ltgt" => Some(FloatUse::LoudTest),
        "fix_trunc" if statement.unsigned => Some(FloatUse::ToUnsigned),
        "fix_trunc" => Some(FloatUse::ToSigned),
        _ => None,
    }
}

fn tree_code(name: &str, is_float: bool) -> Option<Op> {
    let changes_width: bool = name.starts_with("vec_unpack") || name.starts_with("vec_pack");
    Some(match name.trim_end_matches("_expr") {
        _ if changes_width => {
            if is_float {
                Op::Convert
            } else {
                Op::Shuffle
            }
        }
        "ssa_name" | "integer_cst" | "real_cst" | "vector_cst" | "complex_cst" | "view_convert"
        | "paren" | "realpart" | "imagpart" | "complex" => Op::Copy,
        "vec_perm" | "bit_insert" => Op::Shuffle,
        "bit_field_ref" => Op::Extract,
        "constructor" | "vec_duplicate" => Op::Build,
        "plus" | "pointer_plus" => Op::Add,
        "minus" | "pointer_diff" => Op::Subtract,
        "mult" => Op::Multiply,
        "rdiv" | "trunc_div" | "trunc_mod" => Op::Divide,
        "negate" | "abs" => Op::Sign,
        "nop" | "convert" | "float" | "fix_trunc" => Op::Convert,
        "lt" | "le" | "gt" | "ge" | "eq" | "ne" | "unlt" | "unle" | "ungt" | "unge" | "uneq"
        | "ltgt" | "ordered" | "unordered" => Op::Compare,
        "cond" | "vec_cond" => Op::Select,
        "min" | "max" => Op::MinMax,
        "lshift" | "rshift" => Op::Shift,
        _ => return None,
    })
}

fn internal(name: &str) -> Option<Op> {
    Some(
        match name.trim_start_matches("MASK_").trim_start_matches("LEN_") {
            "LOAD" | "LOAD_LANES" => Op::Load,
            "STORE" | "STORE_LANES" => Op::Store,
            "GATHER_LOAD" | "SCATTER_STORE" => Op::Gather,
            "VEC_SET" | "VEC_SHL_INSERT" => Op::Shuffle,
            "VEC_EXTRACT" | "EXTRACT_LAST" | "FOLD_EXTRACT_LAST" => Op::Extract,
            "DEFERRED_INIT" => Op::Copy,
            // It receives a value by the calling convention, as a call does.
            "VA_ARG" => Op::Call("va_arg".to_owned()),
            "ADD" | "VEC_ADDSUB" => Op::Add,
            "SUB" => Op::Subtract,
            "MUL" => Op::Multiply,
            "RDIV" => Op::Divide,
            "SQRT" => Op::SquareRoot,
            "FMA" | "FMS" | "FNMA" | "FNMS" => Op::Fused,
            "FOLD_LEFT_PLUS" => Op::OrderedSum,
            "NEG" | "COPYSIGN" | "XORSIGN" => Op::Sign,
            "FLOOR" | "CEIL" | "TRUNC" | "RINT" | "NEARBYINT" | "ROUND" | "ROUNDEVEN" => Op::Round,
            "IRINT" | "LRINT" | "LLRINT" | "LROUND" | "LFLOOR" | "LCEIL" => Op::Convert,
            "VCOND" | "VCONDU" | "VCONDEQ" | "VCOND_MASK" => Op::Select,
            "FMIN" | "FMAX" => Op::MinMax,
            "POPCOUNT" => Op::PopCount,
            "CLZ" => Op::LeadingZeros,
            "GOMP_SIMD_LANE" | "GOMP_SIMD_VF" => Op::SimdLane,
            _ => return None,
        },
    )
}

/// The x86 built-ins that the vectoriser itself uses.
fn intrinsic(name: &str) -> Option<Op> {
    let name: &str = name.strip_prefix("__builtin_ia32_")?;
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    if starts_with(&["gather", "scatter"]) {
        Some(Op::Gather)
    } else if starts_with(&["floorp", "ceilp", "truncp", "rintp"]) {
        Some(Op::Round)
    } else {
        starts_with(&["cvtps2dq", "vec_pack_sfix"]).then_some(Op::Convert)
    }
}

fn builtin(name: &str, statement: &Statement) -> Op {
    // Names end in f or l for float and long double, and in l or ll for long integers.
    let is = |stems: &[&str]| {
        stems
            .iter()
            .any(|stem| matches!(name.strip_prefix(stem), Some("" | "f" | "l" | "ll")))
    };
    if is(&["popcount"]) {
        Op::PopCount
    } else if is(&["clz"]) {
        Op::LeadingZeros
    } else if is(&["floor", "ceil", "trunc", "rint", "nearbyint"]) {
        Op::Round
    } else if is(&["sqrt"]) {
        Op::SquareRoot
    } else if is(&["fmin", "fmax"]) && statement.is_instruction {
        Op::MinMax
    } else if is(&["fabs", "copysign"]) {
        Op::Sign
    } else if is(&[
        "memset",
        "memcpy",
        "memmove",
        "memcmp",
        "memcmp_eq",
        "strlen",
    ]) {
        Op::Helper(name.trim_end_matches("_eq").to_owned())
    } else if is(&[
        "unreachable",
        "expect",
        "assume_aligned",
        "constant_p",
        "object_size",
        "dynamic_object_size",
    ]) {
        Op::Copy
    } else if is(&[
        "ctz",
        "ffs",
        "parity",
        "bswap16",
        "bswap32",
        "bswap64",
        "prefetch",
        "trap",
        "unreachable_trap",
        "stack_save",
        "stack_restore",
        "alloca_with_align",
        "lrint",
        "llrint",
        "irint",
        "lround",
        "round",
        "fmin",
        "fmax",
    ]) {
        Op::Other(name.to_owned())
    } else if statement.shape.is_float || statement.input_shape.is_float {
        Op::MathCall(name.to_owned())
    } else {
        Op::Call(name.to_owned())
    }
}
