//! What AArch64 instructions do, decoded by encoding class. An operation is its instruction word without the
//! register fields. SVE, atomic and system instructions are barriers.

mod integer;
mod memory;
mod vector;

use cloneprune_core::machine::{Condition, Nature, Operation, Span, Step, Work};

use super::Site;
use super::convention::{Calls, Convention};
use crate::decode::Kind;
use crate::decode::aarch64::bits;

const LINK: Span = Span::general(30);
const SP: Span = Span::general(31);

// The flags, held as the conditions that instructions test.
const EQUAL: Span = Span::FLAGS.piece(0);
const LOWER: Span = Span::FLAGS.piece(1);
const NEGATIVE: Span = Span::FLAGS.piece(2);
const OVERFLOW: Span = Span::FLAGS.piece(3);
const HIGHER: Span = Span::FLAGS.piece(4);
const LESS: Span = Span::FLAGS.piece(5);
const GREATER: Span = Span::FLAGS.piece(6);

// Where the register fields start.
const RD: u32 = 0;
const RN: u32 = 5;
const RA: u32 = 10;
const RM: u32 = 16;

pub(super) fn convention() -> Convention {
    let passed = |general| {
        (0..general)
            .map(Span::general)
            .chain((0..8).map(Span::vector))
    };
    Convention {
        stack_pointer: SP,
        preserved: (19..30)
            .map(Span::general)
            .chain([SP])
            .chain((8..16).map(|number| Span::vector(number).low(8)))
            .collect(),
        // With the address of a large result, and the static chain.
        arguments: passed(9).chain([Span::general(18)]).collect(),
        results: passed(8).collect(),
        general: (0..30).map(Span::general).collect(),
        link: Some(LINK),
        exception: vec![Span::general(0), Span::general(1)],
        register: |name| {
            let numbered = |prefix| {
                name.strip_prefix(prefix)?
                    .parse()
                    .ok()
                    .filter(|number| *number < 32)
            };
            let general = numbered("x")
                .map(Span::general)
                .or((name == "sp").then_some(SP));
            general
                .or_else(|| numbered("v").map(Span::vector))
                .map(Some)
        },
    }
}

struct Lifter<'a> {
    word: u32,
    site: &'a Site<'a>,
    work: &'a mut Work,
}

pub(super) fn lift(word: u32, site: &Site, calls: &Calls, work: &mut Work) -> Option<()> {
    let mut lifter = Lifter { word, site, work };
    match (site.decoded.kind, bits(word, 25, 4)) {
        (Kind::Branch, _) => lifter.branch(),
        (Kind::Call | Kind::Jump | Kind::IndirectJump | Kind::Return, _) => lifter.transfer(calls),
        (_, 0b1000 | 0b1001) => lifter.with_immediate(),
        (_, 0b0101 | 0b1101) => lifter.with_registers(),
        (_, 0b0100 | 0b0110 | 0b1100 | 0b1110) => lifter.memory(),
        (_, 0b0111 | 0b1111) => lifter.vector(),
        _ => lifter.hint(),
    }
}

impl Lifter<'_> {
    fn bits(&self, low: u32, count: u32) -> u32 {
        bits(self.word, low, count)
    }

    fn bit(&self, position: u32) -> bool {
        self.bits(position, 1) == 1
    }

    /// The operand size of an integer instruction.
    fn size(&self) -> usize {
        if self.bit(31) { 8 } else { 4 }
    }

    fn operation(&self, name: &'static str, register_fields: &[u32]) -> Operation {
        let word = register_fields
            .iter()
            .fold(self.site.decoded.encoding as u32, |word, field| {
                word & !(31 << field)
            });
        Operation::new(name, word.into())
    }

    /// Where number 31 is the stack pointer.
    fn read_or_sp(&self, field: u32, bytes: usize) -> Span {
        Span::general(self.bits(field, 5) as usize).low(bytes)
    }

    /// Where number 31 is zero.
    fn read(&mut self, field: u32, bytes: usize) -> Span {
        if self.bits(field, 5) == 31 {
            self.work.constant(bytes, 0)
        } else {
            self.read_or_sp(field, bytes)
        }
    }

    fn write_or_sp(&mut self, field: u32, value: Span) {
        self.write_whole(Span::general(self.bits(field, 5) as usize), value);
    }

    fn write(&mut self, field: u32, value: Span) {
        if self.bits(field, 5) != 31 {
            self.write_or_sp(field, value);
        }
    }

    fn vector_register(&self, field: u32) -> Span {
        Span::vector(self.bits(field, 5) as usize)
    }

    /// Every write fills the rest of its register with zeros.
    fn write_whole(&mut self, register: Span, value: Span) {
        self.work.copy(register.low(value.bytes()), value);
        self.work.clear(register.above(value.bytes()));
    }

    fn compute(
        &mut self,
        bytes: usize,
        operation: Operation,
        inputs: &[Span],
        commutes: bool,
        nature: Nature,
    ) -> Span {
        self.work.produce(bytes, |to| Step::Compute {
            to,
            operation,
            inputs: inputs.to_vec(),
            commutes,
            nature,
        })
    }

    /// `None` for "always".
    fn condition(&self, field: u32) -> Option<Condition> {
        let conditions = [
            (EQUAL, false),
            (LOWER, true),
            (NEGATIVE, false),
            (OVERFLOW, false),
            (HIGHER, false),
            (LESS, true),
            (GREATER, false),
        ];
        let (truth, negated) = *conditions.get(self.bits(field + 1, 3) as usize)?;
        Some(Condition {
            truth,
            negated: negated != self.bit(field),
        })
    }

    fn branch(&mut self) -> Option<()> {
        let truth = match self.bits(24, 7) {
            0b101_0100 => {
                self.work.push(Step::Branch(self.condition(0)?));
                return Some(());
            }
            0b011_0100 | 0b011_0101 => {
                let (truth, value) = (self.work.temporary(1), self.read(RD, self.size()));
                self.work.is_zero(truth, value);
                truth
            }
            0b011_0110 | 0b011_0111 => {
                let (value, bit) = (
                    self.read(RD, self.size()),
                    self.bits(31, 1) << 5 | self.bits(19, 5),
                );
                self.compute(
                    1,
                    Operation::new("bit is clear", bit.into()),
                    &[value],
                    false,
                    Nature::Pure,
                )
            }
            _ => return None,
        };
        self.work.push(Step::Branch(Condition {
            truth,
            negated: self.bit(24),
        }));
        Some(())
    }

    fn transfer(&mut self, calls: &Calls) -> Option<()> {
        let is_return = self.site.decoded.kind == Kind::Return;
        let operation = match self.word {
            // ret, retaa and retab, which read only the link register and the stack pointer.
            0xd65f_03c0 | 0xd65f_0bff | 0xd65f_0fff => self.operation("ret", &[]),
            _ if self.site.decoded.direct => self.operation("b", &[]),
            _ if self.word & 0xffdf_fc1f == 0xd61f_0000 => {
                let target = self.read(RN, 8);
                self.work.copy(Span::TARGET, target);
                // A branch target of the kind `bti c` accepts a jump only through x16 or x17.
                let through_scratch = !self.bit(21) && matches!(self.bits(RN, 5), 16 | 17);
                Operation::new(
                    "br",
                    u64::from(self.bit(21)) << 1 | u64::from(through_scratch),
                )
            }
            _ => return None,
        };
        self.work.push(calls.step(self.site, operation, is_return));
        Some(())
    }

    fn hint(&mut self) -> Option<()> {
        let operation = self.operation("hint", &[]);
        match self.word {
            // paciasp, pacibsp, autiasp and autibsp.
            0xd503_233f | 0xd503_237f | 0xd503_23bf | 0xd503_23ff => {
                self.work
                    .compute(LINK, operation, &[LINK, SP], Nature::Pure)
            }
            // nop, yield, bti, and the memory barriers.
            word if word == 0xd503_201f
                || word == 0xd503_203f
                || word & !0xc0 == 0xd503_241f
                || word & !0xf00 == 0xd503_30bf =>
            {
                self.work.push(Step::Effect {
                    operation,
                    inputs: Vec::new(),
                });
            }
            _ => return None,
        }
        Some(())
    }
}
