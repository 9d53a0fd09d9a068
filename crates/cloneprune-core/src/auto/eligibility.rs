//! Whether a function may be cloned at all, whatever it would gain.

use serde::Deserialize;

use super::work::{Asm, Op, Work};
use super::{Level, Refusal, refuse_if};
use crate::inline_asm;
use crate::reason::Reason;

/// Wider vectors travel in memory at the baseline, and in registers at higher levels.
const WIDEST_PORTABLE_VECTOR: u32 = 16;

/// The built-ins that save and restore every argument register, at the size that the baseline gives it.
const FORWARDERS: [&str; 3] = ["apply", "apply_args", "return"];

/// A larger function is left alone, and not even described: compiling it again would take minutes.
pub const MOST_STATEMENTS: usize = 200_000;

/// GCC's time for a vectorised clone grows with the square of its loops.
const MOST_LOOPS: usize = 500;

/// How a function is declared and compiled.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Conditions {
    pub statements: usize,
    pub optimize: u8,
    pub for_size: bool,
    pub cold: bool,
    pub freestanding: bool,
    pub live_patching: bool,
    pub copyable: bool,
    /// A label's address may outlive a call of the original, and lead a clone into it.
    pub takes_label_addresses: bool,
    /// The compiler knows constants behind its arguments. Once the original has stopped loading them, its callers
    /// stop storing them, and a clone that still loads them would read garbage.
    pub knows_callers_memory: bool,
    /// The compiler moves its loops into new functions, which would be cloned in turn without end.
    pub parallel_loops: bool,
    /// It calls `setjmp`, or is left or entered other than by a call and a return.
    pub jumps_oddly: bool,
    /// It has a version list or a `target` attribute.
    pub own_target: bool,
    /// The attribute or option that gives it an unusual prologue or calling convention.
    pub special_entry: Option<String>,
    /// The size of the widest vector among its parameters and result.
    pub vector_bytes: u32,
    /// The compiler may reorder arithmetic, or ignore NaNs, infinities or the sign of zero.
    pub loose_math: bool,
    /// Floating-point exceptions may trap.
    pub trapping_math: bool,
    /// The program may read the exception flags, as under `#pragma STDC FENV_ACCESS ON`.
    pub rounding_math: bool,
    /// Results depend on which values happen to stay in registers (x87).
    pub excess_precision: bool,
    /// It has loops that are marked for SIMD, where the compiler may reorder reductions.
    pub simd_loops: bool,
    /// The extensions that it is compiled for, and those that the user has forbidden.
    pub features: Vec<String>,
    pub turned_off: Vec<String>,
    /// The levels at which the compiler crashed on its clone, or gave an error.
    #[serde(skip)]
    pub failed_levels: Vec<Level>,
}

impl Conditions {
    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|name| name == feature)
    }

    pub fn forbids(&self, feature: &str) -> bool {
        self.turned_off.iter().any(|name| name == feature)
    }

    /// The highest level that it is compiled for already.
    pub fn own_level(&self) -> Option<Level> {
        Level::ALL
            .into_iter()
            .rev()
            .find(|level| level.features().iter().all(|feature| self.has(feature)))
    }
}

pub fn check_function(conditions: &Conditions, work: &Work) -> Result<(), Refusal> {
    let passed: u32 = work
        .steps()
        .filter(|step| matches!(step.op, Op::Call(_)))
        .map(|step| step.passed_vector_bytes)
        .max()
        .unwrap_or(0);
    let defines_symbol: bool =
        work.has(|op| matches!(op, Op::Asm(asm) if !inline_asm::is_self_contained(&asm.template)));
    let hides_registers: bool = work.has(|op| matches!(op, Op::Asm(asm) if may_disturb_clone(asm)));
    refuse_if([
        (
            conditions.optimize < 2,
            Reason::NotForSpeed,
            "compiled below -O2",
        ),
        (
            conditions.for_size,
            Reason::NotForSpeed,
            "compiled for size",
        ),
        (conditions.freestanding, Reason::Freestanding, ""),
        (conditions.live_patching, Reason::LivePatching, ""),
        (conditions.own_target, Reason::OwnTarget, ""),
        (
            !conditions.has("sse2") && !conditions.has("simd"),
            Reason::TurnedOff,
            "vector registers",
        ),
        (
            conditions.special_entry.is_some(),
            Reason::SpecialEntry,
            conditions.special_entry.as_deref().unwrap_or(""),
        ),
        (
            conditions.jumps_oddly,
            Reason::SpecialEntry,
            "setjmp or a jump between functions",
        ),
        (
            !conditions.copyable || conditions.takes_label_addresses,
            Reason::NotCopyable,
            "it is marked noclone or noipa, or takes its labels' addresses",
        ),
        (
            conditions.knows_callers_memory,
            Reason::NotCopyable,
            "it is specialised for constants in its callers' memory",
        ),
        (
            conditions.parallel_loops,
            Reason::NotCopyable,
            "-ftree-parallelize-loops",
        ),
        (conditions.cold, Reason::NotForSpeed, "cold"),
        (defines_symbol, Reason::AsmDefinesSymbol, ""),
        (hides_registers, Reason::AsmHidesRegisters, ""),
        (
            work.has(|op| matches!(op, Op::Call(name) if FORWARDERS.contains(&name.as_str()))),
            Reason::VectorAbi,
            "__builtin_apply forwards whole registers",
        ),
        (
            conditions.vector_bytes.max(passed) > WIDEST_PORTABLE_VECTOR,
            Reason::VectorAbi,
            "",
        ),
        (
            conditions.statements > MOST_STATEMENTS,
            Reason::TooLarge,
            "more than 200,000 statements",
        ),
        (
            work.loops.iter().flatten().count() > MOST_LOOPS,
            Reason::TooLarge,
            "more than 500 loops",
        ),
    ])
}

fn may_disturb_clone(asm: &Asm) -> bool {
    let lists_vectors: bool = (asm.clobbers.iter())
        .any(|name| inline_asm::is_vector_register(name))
        || (asm.constraints.iter()).any(|text| inline_asm::admits_further_vectors(text));
    // Without operands, every `%` begins a register's name.
    let template: String = if asm.constraints.is_empty() {
        asm.template.replace('%', " ")
    } else {
        asm.template.clone()
    };
    inline_asm::may_disturb_clone(&template)
        || (lists_vectors && !inline_asm::is_blank(&asm.template))
}

pub fn check_level(conditions: &Conditions, level: Level) -> Result<(), Refusal> {
    let forbidden: Option<&str> = level
        .features()
        .iter()
        .copied()
        .find(|feature| conditions.forbids(feature));
    refuse_if([
        (conditions.own_level() >= Some(level), Reason::HasLevel, ""),
        (
            conditions.failed_levels.contains(&level),
            Reason::NotCopyable,
            "the compiler fails on its clone",
        ),
        (
            forbidden.is_some(),
            Reason::TurnedOff,
            forbidden.unwrap_or(""),
        ),
    ])
}
