//! Says what each instruction does, in the core's steps. Whatever is not modelled exactly becomes a barrier.

mod aarch64;
mod convention;
mod x86;

use cloneprune_core::arch::Arch;
use cloneprune_core::machine::{Flow, Instruction, Span, Step, Target, Work};

use crate::decode::{Decoded, Kind, Native};
use crate::facts::FunctionFacts;
use convention::Calls;

/// An instruction of a body.
pub(crate) struct Site<'a> {
    pub instruction: &'a Instruction,
    pub decoded: &'a Decoded,
    /// For a call or jump by name, the names of what it reaches.
    pub callee: Option<Vec<&'a str>>,
}

impl Site<'_> {
    /// The value of the field that a reference fills, if there is one in this slot.
    fn reference(&self, work: &mut Work, slot: usize, bytes: usize) -> Option<Span> {
        self.instruction.references[slot]
            .map(|_| work.produce(bytes, |to| Step::Reference { to, slot }))
    }

    fn reads_constant(&self) -> bool {
        self.instruction.references[0]
            .is_some_and(|reference| matches!(reference.target, Target::Constant(_)))
    }

    /// Whether the steps account for all that it refers to.
    fn is_covered_by(&self, steps: &[Step]) -> bool {
        let covers = |step: &Step, wanted| match step {
            Step::Reference { slot, .. } => *slot == wanted,
            step => matches!(step, Step::Call(_) | Step::Leave(_)),
        };
        (0..2).all(|slot| {
            self.instruction.references[slot].is_none()
                || steps.iter().any(|step| covers(step, slot))
        })
    }
}

/// `sites` has `None` for the end of a part. Fails for control flow that is not modelled.
pub(crate) fn lift<'a>(
    arch: Arch,
    facts: Option<&FunctionFacts>,
    sites: impl Iterator<Item = Option<Site<'a>>>,
) -> Option<Work> {
    let convention = match arch {
        Arch::X86_64 => x86::convention(),
        Arch::Aarch64 => aarch64::convention(),
    };
    let mut work = Work::with_room_for(sites.size_hint().0);
    work.preserved = convention.preserved.clone();
    work.exception = convention.exception.clone();
    let calls = Calls::new(convention, facts);
    for site in sites {
        if let Some(site) = site.filter(|site| !matches!(site.instruction.flow, Flow::Jump(_))) {
            // A call of a label of its own, or a conditional jump to another function.
            if matches!(site.instruction.flow, Flow::Branch(_))
                != (site.decoded.kind == Kind::Branch)
            {
                return None;
            }
            let lifted = match &site.decoded.native {
                Native::X86(instruction) => x86::lift(instruction, &site, &calls, &mut work),
                Native::Aarch64(word) => aarch64::lift(*word, &site, &calls, &mut work),
            };
            if lifted.is_none() || !site.is_covered_by(work.unfinished()) {
                if site.instruction.flow != Flow::Next {
                    return None;
                }
                work.restart_instruction();
                work.push(Step::Barrier);
            }
        }
        work.end_instruction();
    }
    Some(work)
}
