//! Reading and writing an instruction's operands.

use cloneprune_core::machine::{Nature, Operation, Span, Step};
use iced_x86::{EncodingKind, OpKind, Register};

use super::{FIRST_MASK, Lifter};

pub(super) fn span_of(register: Register) -> Option<Span> {
    let whole = if register.is_gpr() {
        Span::general(register.full_register().number())
    } else if register.is_vector_register() {
        Span::vector(register.number())
    } else if register.is_k() {
        Span::general(FIRST_MASK + register.number())
    } else {
        return None;
    };
    let is_high_byte = matches!(
        register,
        Register::AH | Register::CH | Register::DH | Register::BH
    );
    Some(if is_high_byte {
        whole.piece(1)
    } else {
        whole.low(register.size())
    })
}

impl Lifter<'_> {
    pub fn registers(&self) -> impl Iterator<Item = Register> {
        (0..self.instruction.op_count()).filter_map(|operand| self.register(operand))
    }

    pub fn register(&self, operand: u32) -> Option<Register> {
        let is_register = operand < self.instruction.op_count()
            && self.instruction.op_kind(operand) == OpKind::Register;
        is_register.then(|| self.instruction.op_register(operand))
    }

    pub fn has_memory_operand(&self) -> bool {
        self.instruction
            .op_kinds()
            .any(|kind| kind == OpKind::Memory)
    }

    pub fn is_legacy(&self) -> bool {
        self.instruction.encoding() == EncodingKind::Legacy
    }

    /// `None` for an immediate, and for memory of a size that no pieces add up to.
    pub fn size(&self, operand: u32) -> Option<usize> {
        let size = match self.instruction.op_kind(operand) {
            OpKind::Register => self.instruction.op_register(operand).size(),
            OpKind::Memory => self.instruction.memory_size().size(),
            _ => 0,
        };
        (size.is_power_of_two() && size <= 64).then_some(size)
    }

    /// The value of an immediate that no relocation fills.
    pub fn literal(&self, operand: u32) -> Option<u64> {
        self.instruction
            .try_immediate(operand)
            .ok()
            .filter(|_| self.site.instruction.references[1].is_none())
    }

    pub fn read(&mut self, operand: u32) -> Option<Span> {
        self.read_sized(operand, 8)
    }

    /// `bytes` is the size that an immediate gets.
    pub fn read_sized(&mut self, operand: u32, bytes: usize) -> Option<Span> {
        match self.instruction.op_kind(operand) {
            OpKind::Register => span_of(self.instruction.op_register(operand)),
            OpKind::Memory => {
                let (size, address, alignment) =
                    (self.size(operand)?, self.address()?, self.alignment());
                let constant =
                    self.site.reads_constant() && self.instruction.is_ip_rel_memory_operand();
                Some(self.work.produce(size, |to| Step::Load {
                    to,
                    address,
                    alignment,
                    constant,
                }))
            }
            _ => {
                let bits = self.instruction.try_immediate(operand).ok()?;
                self.site
                    .reference(self.work, 1, bytes)
                    .or_else(|| Some(self.work.constant(bytes, bits)))
            }
        }
    }

    pub fn write(&mut self, operand: u32, value: Span) -> Option<()> {
        if let Some(register) = self.register(operand) {
            return self.write_register(register, value);
        }
        self.size(operand).filter(|size| *size == value.bytes())?;
        let (address, alignment) = (self.address()?, self.alignment());
        self.work.push(Step::Store {
            address,
            value,
            alignment,
        });
        Some(())
    }

    pub fn write_register(&mut self, register: Register, value: Span) -> Option<()> {
        let span = span_of(register).filter(|span| span.bytes() == value.bytes())?;
        self.work.copy(span, value);
        if register.is_gpr32() || (register.is_vector_register() && !self.is_legacy()) {
            self.work
                .clear(span_of(register.full_register())?.above(register.size()));
        }
        Some(())
    }

    pub fn address(&mut self) -> Option<Span> {
        let address = self.sum(8)?;
        let segment = self.instruction.memory_segment();
        if !matches!(segment, Register::FS | Register::GS) {
            return Some(address);
        }
        let to = self.work.temporary(8);
        self.work.compute(
            to,
            Operation::new("segment", segment as u64),
            &[address, Span::FLOAT_CONTROL],
            Nature::Incidental,
        );
        Some(to)
    }

    /// The low bytes of base, scaled index and displacement together.
    pub fn sum(&mut self, bytes: usize) -> Option<Span> {
        let instruction = self.instruction;
        let reference = self.site.reference(self.work, 0, bytes);
        if instruction.memory_base() == Register::RIP {
            return reference;
        }
        let term = |register: Register| match register {
            Register::None => Some(None),
            _ => span_of(register)
                .filter(|_| register.is_gpr64())
                .map(|span| Some(span.low(bytes))),
        };
        let (base, index) = (
            term(instruction.memory_base())?,
            term(instruction.memory_index())?,
        );
        let index =
            index.map(|index| self.shift_left(index, instruction.memory_index_scale().ilog2()));
        let displacement = instruction.memory_displacement64();
        Some(
            match [base, index, reference]
                .into_iter()
                .flatten()
                .reduce(|sum, term| self.work.add(sum, term))
            {
                Some(sum) if displacement == 0 => sum,
                Some(sum) => self.work.offset(sum, displacement as i64),
                None => self.work.constant(bytes, displacement),
            },
        )
    }

    pub fn shift_left(&mut self, value: Span, count: u32) -> Span {
        match count {
            0 => value,
            1 => self.work.add(value, value),
            _ => {
                let to = self.work.temporary(value.bytes());
                self.work.compute(
                    to,
                    Operation::new("shift left", count.into()),
                    &[value],
                    Nature::Incidental,
                );
                to
            }
        }
    }

    /// The alignment without which the access faults. The compiler lays out the stack and static data itself,
    /// so there it never asks for more than it gave.
    fn alignment(&self) -> u8 {
        let size = self.instruction.memory_size().size();
        let is_local = self.site.decoded.pointers[0].is_some_and(|pointer| pointer.place.is_some());
        let laid_out = self.instruction.memory_index() == Register::None
            && match self.instruction.memory_base() {
                Register::RSP => true,
                Register::RIP | Register::None => is_local,
                _ => false,
            };
        let demanded = match self.name {
            "movups" | "movupd" | "movdqu" | "lddqu" => false,
            "movaps" | "movapd" | "movdqa" | "movdqa32" | "movdqa64" => true,
            _ => self.is_legacy() && size == 16,
        };
        if demanded && !laid_out { size as u8 } else { 1 }
    }
}
