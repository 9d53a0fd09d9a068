//! The instructions that compute, compare and choose.

use super::{Execution, STACK_POINTER};
use crate::resolver::flags::{Flags, Logic};
use crate::resolver::machine::Step;
use crate::resolver::value::{Bits, Value};

impl Execution<'_, '_> {
    /// `add`, `sub` and `cmp` with a constant.
    pub(super) fn add_immediate(&mut self) -> Step<()> {
        let amount = (self.field(10, 12) as i64) << (12 * self.field(22, 1));
        let (subtracts, destination) = (self.flag(30), self.field(0, 5));
        if !self.flag(29) {
            let sum = self.base_plus(if subtracts { -amount } else { amount })?;
            self.machine.set(destination, sum.truncated(self.width()));
        } else if subtracts && destination == STACK_POINTER {
            let left = self.machine.get(self.field(5, 5));
            self.compare(left, Bits::constant(amount as u64).into());
        } else {
            return Err(self.stranger());
        }
        Ok(())
    }

    pub(super) fn compare(&mut self, left: Value, right: Value) {
        let width = self.width();
        let operands = Box::new((left.bits().field(0, width), right.bits().field(0, width)));
        self.machine
            .set_flags(Flags::Difference { operands, width });
    }

    pub(super) fn compare_conditionally(&mut self) -> Step<()> {
        if self.condition(12)? {
            let right = if self.flag(11) {
                Bits::constant(self.field(16, 5) as u64).into()
            } else {
                self.source(16)
            };
            let left = self.source(5);
            self.compare(left, right);
        } else {
            self.machine
                .set_flags(Flags::Literal(self.field(0, 4) as u32));
        }
        Ok(())
    }

    /// The constant of a logical instruction: a rotated run of ones, repeated.
    pub(super) fn bit_mask(&self) -> Option<u64> {
        let (ones, rotation) = (self.field(10, 6), self.field(16, 6));
        let period = 1 << (self.field(22, 1) << 6 | !ones & 63).checked_ilog2()?;
        let set = (0..64).filter(|bit| (bit + rotation) % period <= ones % period);
        Some(set.fold(0, |mask, bit| mask | 1 << bit))
    }

    pub(super) fn logic(&mut self, right: Value, immediate: bool) -> Step<()> {
        let (operation, width) = (self.field(29, 2), self.width());
        let logic = [Logic::And, Logic::Or, Logic::Xor, Logic::And][operation];
        if immediate && operation != 3 && self.field(0, 5) == STACK_POINTER {
            return Err(self.stranger());
        }
        // `mov` is an `orr` with zero, and may copy an address.
        if logic == Logic::Or && self.field(5, 5) == STACK_POINTER {
            self.set_result(right);
            return Ok(());
        }
        let result = self
            .machine
            .answers
            .combine(logic, &self.source(5).bits(), &right.bits())?;
        self.set_result(result.into());
        if operation == 3 {
            let result = Box::new(result.field(0, width));
            self.machine.set_flags(Flags::Logic { result, width });
        }
        Ok(())
    }

    /// `movn`, `movz` and `movk`.
    pub(super) fn move_wide(&mut self) -> Step<()> {
        let (part, start) = (
            Bits::constant(self.field(5, 16) as u64),
            self.field(21, 2) * 16,
        );
        let bits = match self.field(29, 2) {
            0 => part.shifted_left(start).inverted_if(true),
            2 => part.shifted_left(start),
            3 => self.source(0).bits().with_field(start, start + 16, &part),
            _ => return Err(self.stranger()),
        };
        self.set_result(bits.into());
        Ok(())
    }

    /// `ubfm`, which is also `ubfx`, `lsl` and `lsr`.
    pub(super) fn move_field(&mut self) -> Step<()> {
        let (rotation, top) = (self.field(16, 6), self.field(10, 6));
        let bits = self.source(5).bits();
        let moved = if rotation <= top {
            bits.field(rotation, top + 1)
        } else {
            let count = self
                .width()
                .checked_sub(rotation)
                .ok_or_else(|| self.stranger())?;
            bits.field(0, top + 1).shifted_left(count)
        };
        self.set_result(moved.into());
        Ok(())
    }

    /// `csel`, `csinc` and `csinv`.
    pub(super) fn select(&mut self) -> Step<()> {
        let value = match (self.condition(12)?, self.flag(30), self.flag(10)) {
            (true, _, _) => self.source(5),
            (false, false, increments) => self.source(16).plus(increments.into()),
            (false, true, false) => self.source(16).bits().inverted_if(true).into(),
            (false, true, true) => return Err(self.stranger()),
        };
        self.set_result(value);
        Ok(())
    }
}
