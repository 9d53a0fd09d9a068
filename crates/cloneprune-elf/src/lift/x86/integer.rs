//! Instructions on the general registers.

use cloneprune_core::machine::{Nature, Operation, Span, Step};
use iced_x86::{Mnemonic as M, Register};

use super::flags::BELOW;
use super::{BP, Lifter, SP};

/// The accumulator and its upper half, at an operand's size.
fn accumulators(bytes: usize) -> [Register; 2] {
    match bytes {
        1 => [Register::AL, Register::AH],
        2 => [Register::AX, Register::DX],
        4 => [Register::EAX, Register::EDX],
        _ => [Register::RAX, Register::RDX],
    }
}

impl Lifter<'_> {
    pub fn integer(&mut self) -> Option<()> {
        let same_registers = self.register(0).is_some() && self.register(0) == self.register(1);
        match self.instruction.mnemonic() {
            M::Mov => {
                let value = self.read_sized(1, self.size(0)?)?;
                self.write(0, value)
            }
            M::Movzx => {
                let (from, to) = (self.read(1)?, self.work.constant(self.size(0)?, 0));
                self.work.copy(to.low(from.bytes()), from);
                self.write(0, to)
            }
            M::Movsx | M::Movsxd => {
                let from = self.read(1)?;
                self.extend_sign(self.register(0)?, from)
            }
            M::Cbw => self.extend_sign(Register::AX, super::AX.low(1)),
            M::Cwde => self.extend_sign(Register::EAX, super::AX.low(2)),
            M::Cdqe => self.extend_sign(Register::RAX, super::AX.low(4)),
            M::Cwd => self.spread_sign(2),
            M::Cdq => self.spread_sign(4),
            M::Cqo => self.spread_sign(8),
            M::Lea => {
                let sum = self.sum(self.size(0)?)?;
                self.write(0, sum)
            }
            M::Xchg if !same_registers => {
                let (first, second, saved) = (
                    self.read(0)?,
                    self.read(1)?,
                    self.work.temporary(self.size(0)?),
                );
                self.work.copy(saved, first);
                self.write(0, second)?;
                self.write(1, saved)
            }
            M::Push if self.instruction.stack_pointer_increment() == -8 => {
                let (value, address) = (self.read(0)?, self.work.offset(SP, -8));
                self.work.push(Step::Store {
                    address,
                    value,
                    alignment: 1,
                });
                self.work.copy(SP, address);
                Some(())
            }
            M::Pop => {
                let value = self.pop();
                self.write_register(self.register(0)?, value)
            }
            M::Leave if self.instruction.code() == iced_x86::Code::Leaveq => {
                self.work.copy(SP, BP);
                let value = self.pop();
                self.write_register(Register::RBP, value)
            }
            M::Xor | M::Sub if same_registers => {
                let zero = self.work.constant(self.size(0)?, 0);
                self.test(zero);
                self.write(0, zero)
            }
            M::Sbb if same_registers => {
                let mask = self.work.temporary(self.size(0)?);
                self.work.compute(
                    mask,
                    Operation::new("borrow", mask.bytes() as u64),
                    &[BELOW],
                    Nature::Pure,
                );
                self.set_flags(&[mask], false);
                self.write(0, mask)
            }
            M::Test if same_registers => self.read(0).map(|value| self.test(value)),
            M::Cmp => self
                .both_operands()
                .map(|[left, right]| self.compare(left, right)),
            M::And | M::Or | M::Xor | M::Test => self.logic(),
            M::Add | M::Sub | M::Inc | M::Dec => self.add_or_subtract(),
            M::Shl
                if self
                    .literal(1)
                    .is_some_and(|count| (1..=3).contains(&count)) =>
            {
                let (value, count) = (self.read(0)?, self.read(1)?);
                let result = self.shift_left(value, self.literal(1)? as u32);
                self.set_flags(&[value, count], false);
                self.write(0, result)
            }
            M::Mul | M::Imul | M::Div | M::Idiv if self.instruction.op_count() == 1 => {
                self.double_width()
            }
            M::Mulx => {
                let factors = [self.read(2)?, super::DX.low(self.size(0)?)];
                let [low, high] = self.halves(&factors, Nature::Pure);
                self.write(1, low)?;
                self.write(0, high)
            }
            _ if self.name.starts_with("cmov") => {
                let (condition, choices) = (self.condition()?, [self.read(1)?, self.read(0)?]);
                let chosen = self.work.produce(self.size(0)?, |to| Step::Select {
                    to,
                    condition,
                    choices,
                });
                self.write(0, chosen)
            }
            _ if self.name.starts_with("set") => {
                let (condition, choices) = (
                    self.condition()?,
                    [self.work.constant(1, 1), self.work.constant(1, 0)],
                );
                let chosen = self.work.produce(1, |to| Step::Select {
                    to,
                    condition,
                    choices,
                });
                self.write(0, chosen)
            }
            M::Imul if self.instruction.op_count() == 2 => {
                self.computation(self.name, true, Nature::Pure, 64)
            }
            M::Imul
            | M::Adc
            | M::Sbb
            | M::Neg
            | M::Not
            | M::Shl
            | M::Shr
            | M::Sar
            | M::Rol
            | M::Ror
            | M::Rcl
            | M::Rcr
            | M::Shld
            | M::Shrd
            | M::Shlx
            | M::Shrx
            | M::Sarx
            | M::Rorx
            | M::Bt
            | M::Btc
            | M::Btr
            | M::Bts
            | M::Bsf
            | M::Bsr
            | M::Tzcnt
            | M::Lzcnt
            | M::Popcnt
            | M::Bswap
            | M::Movbe
            | M::Andn
            | M::Bextr
            | M::Blsi
            | M::Blsr
            | M::Blsmsk
            | M::Bzhi
            | M::Pdep
            | M::Pext
            | M::Crc32
            | M::Adcx
            | M::Adox => self.computation(self.name, false, Nature::Pure, 64),
            _ => None,
        }
    }

    fn both_operands(&mut self) -> Option<[Span; 2]> {
        Some([self.read(0)?, self.read_sized(1, self.size(0)?)?])
    }

    fn pop(&mut self) -> Span {
        let value = self.work.produce(8, |to| Step::Load {
            to,
            address: SP,
            alignment: 1,
            constant: false,
        });
        self.work.push(Step::Offset {
            to: SP,
            from: SP,
            by: 8,
        });
        value
    }

    fn extend_sign(&mut self, register: Register, from: Span) -> Option<()> {
        let to = self.work.temporary(register.size());
        self.work
            .compute(to, Operation::new("movsx", 0), &[from], Nature::Pure);
        self.work.copy(to.low(from.bytes()), from);
        self.write_register(register, to)
    }

    fn spread_sign(&mut self, bytes: usize) -> Option<()> {
        let to = self.work.temporary(bytes);
        self.work.compute(
            to,
            Operation::new("sign", 0),
            &[super::AX.low(bytes)],
            Nature::Pure,
        );
        self.write_register(accumulators(bytes)[1], to)
    }

    fn logic(&mut self) -> Option<()> {
        let operands = self.both_operands()?;
        let result = self.work.temporary(operands[0].bytes());
        let is_test = self.name == "test";
        self.work.commute(
            result,
            Operation::new(if is_test { "and" } else { self.name }, 0),
            &operands,
            Nature::Pure,
        );
        self.test(result);
        if is_test {
            Some(())
        } else {
            self.write(0, result)
        }
    }

    fn add_or_subtract(&mut self) -> Option<()> {
        let (operands, amount) = match self.instruction.op_count() {
            1 => ([self.read(0)?, self.work.constant(1, 1)], Some(1)),
            _ => (self.both_operands()?, self.literal(1)),
        };
        let adds = matches!(self.name, "add" | "inc");
        let result = match (adds, amount) {
            (true, Some(amount)) => self.work.offset(operands[0], amount as i64),
            (false, Some(amount)) => self.work.offset(operands[0], amount.wrapping_neg() as i64),
            (true, None) => self.work.add(operands[0], operands[1]),
            (false, None) => {
                let result = self.work.temporary(operands[0].bytes());
                self.work
                    .compute(result, Operation::new("sub", 0), &operands, Nature::Pure);
                result
            }
        };
        match self.name {
            "sub" => self.compare(operands[0], operands[1]),
            name => self.set_flags(&operands, name == "add"),
        }
        self.set_zero_flag(result);
        self.write(0, result)
    }

    fn double_width(&mut self) -> Option<()> {
        let operand = self.read(0)?;
        let registers = accumulators(operand.bytes());
        let [low, high] = registers.map(super::operands::span_of);
        let results = match self.name.ends_with("div") {
            true => self.halves(&[operand, low?, high?], Nature::Trapping),
            false => self.halves(&[operand, low?], Nature::Pure),
        };
        self.set_flags(&results, false);
        self.write_register(registers[0], results[0])?;
        self.write_register(registers[1], results[1])
    }

    /// A product's two halves from two factors, or else a quotient and a remainder.
    fn halves(&mut self, inputs: &[Span], nature: Nature) -> [Span; 2] {
        [1, 2].map(|half| {
            let to = self.work.temporary(inputs[0].bytes());
            let operation = Operation::new(self.name, half << 32);
            self.work.push(Step::Compute {
                to,
                operation,
                inputs: inputs.to_vec(),
                commutes: inputs.len() == 2,
                nature,
            });
            to
        })
    }
}
