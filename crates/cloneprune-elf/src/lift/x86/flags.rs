//! The flags, held as the eight conditions that instructions test.

use cloneprune_core::machine::{Condition, Nature, Operation, Span};
use iced_x86::{ConditionCode, RflagsBits as Bits};

use super::Lifter;

const OVERFLOW: Span = Span::FLAGS.piece(0);
pub(super) const BELOW: Span = Span::FLAGS.piece(1);
pub(super) const EQUAL: Span = Span::FLAGS.piece(2);
const ABOVE: Span = Span::FLAGS.piece(3);
const SIGN: Span = Span::FLAGS.piece(4);
pub(super) const PARITY: Span = Span::FLAGS.piece(5);
const LESS: Span = Span::FLAGS.piece(6);
const GREATER: Span = Span::FLAGS.piece(7);

/// Each condition with the flags that decide it.
const CONDITIONS: [(Span, u32); 8] = [
    (OVERFLOW, Bits::OF),
    (BELOW, Bits::CF),
    (EQUAL, Bits::ZF),
    (SIGN, Bits::SF),
    (PARITY, Bits::PF),
    (ABOVE, Bits::CF | Bits::ZF),
    (LESS, Bits::SF | Bits::OF),
    (GREATER, Bits::ZF | Bits::SF | Bits::OF),
];
const ALL: u32 = Bits::OF | Bits::CF | Bits::ZF | Bits::SF | Bits::PF;

/// The conditions that are single flags among these.
pub(super) fn spans(flags: u32) -> impl Iterator<Item = Span> {
    CONDITIONS[..5]
        .iter()
        .filter(move |(_, flag)| flags & flag != 0)
        .map(|(span, _)| *span)
}

impl Lifter<'_> {
    pub fn condition(&self) -> Option<Condition> {
        use ConditionCode as C;
        let code = self.instruction.condition_code();
        let truth = match code {
            C::o | C::no => OVERFLOW,
            C::b | C::ae => BELOW,
            C::e | C::ne => EQUAL,
            C::a | C::be => ABOVE,
            C::s | C::ns => SIGN,
            C::p | C::np => PARITY,
            C::l | C::ge => LESS,
            C::g | C::le => GREATER,
            C::None => return None,
        };
        Some(Condition {
            truth,
            negated: matches!(
                code,
                C::no | C::ae | C::ne | C::be | C::ns | C::np | C::ge | C::le
            ),
        })
    }

    pub fn compare(&mut self, left: Span, right: Span) {
        self.work
            .compare(left, right, [EQUAL, BELOW, ABOVE, LESS, GREATER]);
    }

    /// The flags of a logical operation, which are those of comparing its result with zero.
    pub fn test(&mut self, result: Span) {
        let zero = self.work.constant(result.bytes(), 0);
        self.compare(result, zero);
    }

    /// After arithmetic, whichever instruction did it.
    pub fn set_zero_flag(&mut self, result: Span) {
        self.work.is_zero(EQUAL, result);
    }

    /// Makes the flags that the instruction changes functions of its inputs.
    pub fn set_flags(&mut self, inputs: &[Span], commutes: bool) {
        let changed = self.instruction.rflags_modified() & ALL;
        if changed == 0 {
            return;
        }
        let outcome = self.work.temporary(128);
        let operation = Operation::new(self.name, u64::MAX);
        match commutes {
            true => self
                .work
                .commute(outcome, operation, inputs, Nature::Incidental),
            false => self
                .work
                .compute(outcome, operation, inputs, Nature::Incidental),
        }
        // A shift by zero changes no flag, and a flag that is left undefined may keep its value.
        let by_register = self.register(self.instruction.op_count().saturating_sub(1))
            == Some(iced_x86::Register::CL);
        let is_shift = matches!(
            self.name,
            "shl" | "sal" | "shr" | "sar" | "rol" | "ror" | "rcl" | "rcr" | "shld" | "shrd"
        );
        let certain = if by_register && is_shift {
            0
        } else {
            changed & !self.instruction.rflags_undefined()
        };
        if certain == ALL {
            return self.work.copy(Span::FLAGS, outcome);
        }
        // Conditions of several flags come first, while the single flags are still the old ones.
        for (index, (condition, flags)) in CONDITIONS
            .into_iter()
            .enumerate()
            .rev()
            .filter(|(_, (_, flags))| flags & changed != 0)
        {
            let inputs: Vec<_> = [outcome.piece(0)]
                .into_iter()
                .chain(spans(flags & !certain))
                .collect();
            self.work.compute(
                condition,
                Operation::new("condition", index as u64),
                &inputs,
                Nature::Incidental,
            );
        }
    }
}
