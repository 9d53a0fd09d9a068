//! The classes "data processing, immediate" and "data processing, register".

use cloneprune_core::machine::{Nature, Operation, Span, Step};

use super::{EQUAL, GREATER, HIGHER, LESS, LOWER, Lifter, RA, RD, RM, RN};

impl Lifter<'_> {
    pub fn with_immediate(&mut self) -> Option<()> {
        let size = self.size();
        match self.bits(23, 3) {
            // adr and adrp.
            0b000 | 0b001 => {
                let address = self.site.reference(self.work, 0, 8)?;
                self.write(RD, address);
            }
            0b010 => self.add_immediate()?,
            0b100 => {
                let source = self.read(RN, size);
                let result = self.pure("logic", &[RD, RN], &[source], false);
                if self.bits(29, 2) == 0b11 {
                    self.test(result);
                    self.write(RD, result);
                } else {
                    self.write_or_sp(RD, result);
                }
            }
            0b101 => {
                let value = u64::from(self.bits(5, 16)) << (16 * self.bits(21, 2));
                let result = match self.bits(29, 2) {
                    0b00 => self.work.constant(size, !value),
                    0b10 => self.work.constant(size, value),
                    _ => {
                        let old = self.read(RD, size);
                        self.compute(
                            size,
                            self.operation("movk", &[RD]),
                            &[old],
                            false,
                            Nature::Incidental,
                        )
                    }
                };
                self.write(RD, result);
            }
            0b110 => {
                // A field that ends in the low half, such as that of `sxtw`, needs no more of its source.
                let mut inputs = vec![self.read(RN, if self.bits(10, 6) < 32 { 4 } else { 8 })];
                if self.bits(29, 2) == 0b01 {
                    inputs.push(self.read(RD, size));
                }
                let result = self.pure("bitfield", &[RD, RN], &inputs, false);
                self.write(RD, result);
            }
            0b111 if self.bits(29, 2) == 0 => self.binary("extr", false),
            _ => return None,
        }
        Some(())
    }

    fn pure(
        &mut self,
        name: &'static str,
        fields: &[u32],
        inputs: &[Span],
        commutes: bool,
    ) -> Span {
        self.compute(
            self.size(),
            self.operation(name, fields),
            inputs,
            commutes,
            Nature::Pure,
        )
    }

    fn binary(&mut self, name: &'static str, commutes: bool) {
        let inputs = [RN, RM].map(|field| self.read(field, self.size()));
        let result = self.pure(name, &[RD, RN, RM], &inputs, commutes);
        self.write(RD, result);
    }

    fn add_immediate(&mut self) -> Option<()> {
        let left = self.read_or_sp(RN, self.size());
        let (subtracts, sets_flags) = (self.bit(30), self.bit(29));
        let amount = i64::from(self.bits(10, 12)) << (12 * self.bits(22, 1));
        let result = match self.site.reference(self.work, 0, self.size()) {
            Some(_) if subtracts || sets_flags => return None,
            Some(reference) => self.work.add(left, reference),
            None => self
                .work
                .offset(left, if subtracts { -amount } else { amount }),
        };
        if sets_flags {
            let right = self.work.constant(self.size(), amount as u64);
            self.set_flags(left, right);
            self.write(RD, result);
        } else {
            self.write_or_sp(RD, result);
        }
        Some(())
    }

    /// Sets the flags as a logical operation does.
    fn test(&mut self, result: Span) {
        let operation = Operation::new("test", 0);
        self.work
            .compute(Span::FLAGS, operation, &[result], Nature::Incidental);
    }

    /// Those of an addition or a subtraction.
    fn set_flags(&mut self, left: Span, right: Span) {
        let named = |name| Operation::new(name, 0);
        if !self.bit(30) {
            return self.work.commute(
                Span::FLAGS,
                named("cmn"),
                &[left, right],
                Nature::Incidental,
            );
        }
        self.work
            .compare(left, right, [EQUAL, LOWER, HIGHER, LESS, GREATER]);
    }

    pub fn with_registers(&mut self) -> Option<()> {
        let size = self.size();
        match (self.bit(28), self.bits(21, 4)) {
            (false, 0b0000..=0b0111) => self.logic(),
            (false, _) => self.add_register(),
            // adc and sbc.
            (true, 0b0000) if self.bits(10, 6) == 0 => {
                let inputs = [self.read(RN, size), self.read(RM, size), LOWER];
                let result = self.pure("adc", &[RD, RN, RM], &inputs, !self.bit(30));
                if self.bit(29) {
                    self.work.compute(
                        Span::FLAGS,
                        self.operation("adc flags", &[RD, RN, RM]),
                        &inputs,
                        Nature::Incidental,
                    );
                }
                self.write(RD, result);
            }
            (true, 0b0010) => self.conditional_compare()?,
            (true, 0b0100) => {
                let (condition, chosen, mut other) = (
                    self.condition(12)?,
                    self.read(RN, size),
                    self.read(RM, size),
                );
                // csinv and csneg invert the second choice; csinc and csneg add one to it.
                if self.bit(30) {
                    other = self.compute(
                        size,
                        Operation::new("not", 0),
                        &[other],
                        false,
                        Nature::Incidental,
                    );
                }
                other = self.work.offset(other, self.bits(10, 1).into());
                let result = self.work.produce(size, |to| Step::Select {
                    to,
                    condition,
                    choices: [chosen, other],
                });
                self.write(RD, result);
            }
            // Division, which never traps, variable shifts and CRCs.
            (true, 0b0110)
                if self.bits(29, 2) == 0
                    && matches!(self.bits(10, 6), 2 | 3 | 8..=11 | 16..=23) =>
            {
                self.binary("two sources", false)
            }
            // Reversals, and counts of bits.
            (true, 0b0110) if self.bits(29, 2) == 0b10 && self.bits(RM, 5) == 0 => {
                let source = self.read(RN, size);
                let result = self.pure("one source", &[RD, RN], &[source], false);
                self.write(RD, result);
            }
            (true, 0b1000..=0b1111) if matches!(self.bits(21, 3), 0 | 1 | 2 | 5 | 6) => {
                let factor_size = if self.bit(21) { 4 } else { size };
                let inputs = [
                    self.read(RN, factor_size),
                    self.read(RM, factor_size),
                    self.read(RA, size),
                ];
                let result = self.pure("multiply", &[RD, RN, RM, RA], &inputs, true);
                self.write(RD, result);
            }
            _ => return None,
        }
        Some(())
    }

    fn shifted_operand(&mut self) -> Span {
        let value = self.read(RM, self.size());
        match self.bits(10, 6) {
            0 => value,
            count => {
                let operation = Operation::new("shift", (self.bits(22, 2) << 6 | count).into());
                self.compute(self.size(), operation, &[value], false, Nature::Incidental)
            }
        }
    }

    fn logic(&mut self) {
        let (opcode, inverts) = (self.bits(29, 2), self.bit(21));
        let right = self.shifted_operand();
        let is_move = opcode == 0b01 && !inverts && self.bits(RN, 5) == 31;
        if is_move {
            return self.write(RD, right);
        }
        let inputs = [self.read(RN, self.size()), right];
        let operation = Operation::new(
            ["and", "orr", "eor", "and"][opcode as usize],
            inverts.into(),
        );
        let result = self.compute(self.size(), operation, &inputs, !inverts, Nature::Pure);
        if opcode == 0b11 {
            self.test(result);
        }
        self.write(RD, result);
    }

    /// The second register, extended as bits 13 to 15 say and then shifted.
    pub fn extended_operand(&mut self, bytes: usize, shift: u32) -> Span {
        let value = self.read(RM, bytes.min(1 << self.bits(13, 2)));
        if value.bytes() == bytes && shift == 0 {
            return value;
        }
        let operation = Operation::new(
            "extend",
            (bytes as u64) << 8 | u64::from(self.bits(13, 3) << 3 | shift),
        );
        self.compute(bytes, operation, &[value], false, Nature::Incidental)
    }

    fn add_register(&mut self) {
        let (size, extends, sets_flags) = (self.size(), self.bit(21), self.bit(29));
        let (left, right) = match extends {
            true => (
                self.read_or_sp(RN, size),
                self.extended_operand(size, self.bits(10, 3)),
            ),
            false => (self.read(RN, size), self.shifted_operand()),
        };
        let result = match self.bit(30) {
            true => self.compute(
                size,
                Operation::new("sub", 0),
                &[left, right],
                false,
                Nature::Incidental,
            ),
            false => self.work.add(left, right),
        };
        if sets_flags {
            self.set_flags(left, right);
        }
        if extends && !sets_flags {
            self.write_or_sp(RD, result)
        } else {
            self.write(RD, result)
        }
    }

    fn conditional_compare(&mut self) -> Option<()> {
        let condition = self.condition(12)?;
        let right = match self.bit(11) {
            true => self.work.constant(self.size(), self.bits(RM, 5).into()),
            false => self.read(RM, self.size()),
        };
        let detail =
            (self.bits(30, 1) << 5 | u32::from(condition.negated) << 4 | self.bits(0, 4)).into();
        let inputs = [self.read(RN, self.size()), right, condition.truth];
        self.work.compute(
            Span::FLAGS,
            Operation::new("ccmp", detail),
            &inputs,
            Nature::Pure,
        );
        Some(())
    }
}
