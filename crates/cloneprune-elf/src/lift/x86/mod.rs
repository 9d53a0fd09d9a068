//! What x86-64 instructions do. The x87 and MMX registers count as part of the world, so their instructions
//! are effects, and keep their order.

mod flags;
mod generic;
mod integer;
mod operands;
mod vector;

use std::sync::LazyLock;

use cloneprune_core::machine::{Operation, Span, Step, Work};
use iced_x86::{EncodingKind, Instruction, Mnemonic};

use super::Site;
use super::convention::{Calls, Convention};
use crate::decode::Kind;

const AX: Span = Span::general(0);
const DX: Span = Span::general(2);
const SP: Span = Span::general(4);
const BP: Span = Span::general(5);
/// The mask registers follow the general ones.
const FIRST_MASK: usize = 32;

/// System V's. Microsoft's passes arguments in fewer registers, and a function that follows it says so in its traits.
pub(super) fn convention() -> Convention {
    let general = |numbers: &[usize]| {
        numbers
            .iter()
            .copied()
            .map(Span::general)
            .collect::<Vec<_>>()
    };
    let vectors = |count| (0..count).map(Span::vector).collect();
    Convention {
        stack_pointer: SP,
        preserved: general(&[3, 4, 5, 12, 13, 14, 15]),
        // With the count of vector arguments, and the static chain.
        arguments: [general(&[7, 6, 2, 1, 8, 9, 0, 10]), vectors(8)].concat(),
        results: [vec![AX, DX], vectors(2)].concat(),
        general: (0..16).map(Span::general).collect(),
        link: None,
        exception: vec![AX, DX],
        register: register_named,
    }
}

fn register_named(name: &str) -> Option<Option<Span>> {
    if name.starts_with("st") || name.starts_with("mm") {
        return Some(None);
    }
    let numbered = |prefix| {
        name.strip_prefix(prefix)?
            .parse()
            .ok()
            .filter(|number| *number < 32)
    };
    let old = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"]
        .iter()
        .position(|old| *old == name);
    let general = old.or_else(|| numbered("r")).map(Span::general);
    general
        .or_else(|| numbered("xmm").map(Span::vector))
        .map(Some)
}

struct Lifter<'a> {
    instruction: &'a Instruction,
    site: &'a Site<'a>,
    work: &'a mut Work,
    /// The mnemonic, without the `v` of the VEX and EVEX spellings.
    name: &'static str,
}

pub(super) fn lift(
    instruction: &Instruction,
    site: &Site,
    calls: &Calls,
    work: &mut Work,
) -> Option<()> {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        Mnemonic::values()
            .map(|mnemonic| format!("{mnemonic:?}").to_lowercase())
            .collect()
    });
    let mut name = NAMES[instruction.mnemonic() as usize].as_str();
    if instruction.encoding() != EncodingKind::Legacy {
        name = name.strip_prefix('v').unwrap_or(name);
    }
    let mut lifter = Lifter {
        instruction,
        site,
        work,
        name,
    };
    if matches!(site.decoded.kind, Kind::Plain | Kind::Nop) {
        lifter.plain()
    } else {
        lifter.control(calls)
    }
}

impl Lifter<'_> {
    fn plain(&mut self) -> Option<()> {
        if self.has_fixed_registers() {
            self.with_fixed_registers()
        } else if self.is_effect() {
            self.effect()
        } else if self
            .registers()
            .any(|register| register.is_vector_register() || register.is_k())
            || self.name == "zeroupper"
        {
            self.vector()
        } else {
            self.integer()
        }
    }

    fn control(&mut self, calls: &Calls) -> Option<()> {
        let instruction = self.instruction;
        if instruction.is_jcc_short_or_near() {
            self.work.push(Step::Branch(self.condition()?));
            return Some(());
        }
        let detail = match instruction.mnemonic() {
            Mnemonic::Ret if instruction.op_count() == 0 => 0,
            Mnemonic::Call | Mnemonic::Jmp if self.site.decoded.direct => 0,
            Mnemonic::Call | Mnemonic::Jmp
                if instruction.is_call_near_indirect() || instruction.is_jmp_near_indirect() =>
            {
                let target = self.read(0)?;
                self.work.copy(Span::TARGET, target);
                // The prefix `notrack` is that of a segment.
                1 + instruction.segment_prefix() as u64
            }
            _ => return None,
        };
        let step = calls.step(
            self.site,
            Operation::new(self.name, detail),
            self.name == "ret",
        );
        self.work.push(step);
        Some(())
    }
}
