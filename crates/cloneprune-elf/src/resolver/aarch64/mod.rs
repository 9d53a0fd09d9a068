//! The AArch64 instructions that GCC's resolvers are made of, decoded by their encoding classes.

mod arithmetic;

use cloneprune_core::dispatch::SigningKey;
use object::elf;

use super::flags::Relation;
use super::machine::{Flow, Machine, Step, Stop};
use super::value::{Bits, Target, Value};
use crate::decode::aarch64::{bits, page, signed_bits};
use crate::image::{Place, Relocation};

/// In some operands this number means the zero register instead.
pub const STACK_POINTER: usize = 31;
const LINK: usize = 30;

const NOP: u32 = 0xd503_201f;
const BTI_C: u32 = 0xd503_245f;
const PACIASP: u32 = 0xd503_233f;
const PACIBSP: u32 = 0xd503_237f;
const AUTIASP: u32 = 0xd503_23bf;
const AUTIBSP: u32 = 0xd503_23ff;
const RET: u32 = 0xd65f_03c0;
const RETAA: u32 = 0xd65f_0bff;
const RETAB: u32 = 0xd65f_0fff;
const DSB_SY: u32 = 0xd503_3f9f;
const SB: u32 = 0xd503_30ff;

pub fn step(machine: &mut Machine, place: Place) -> Step<Flow> {
    let bytes = machine.image.bytes(place, 4).and_then(<[u8]>::first_chunk);
    let word = u32::from_le_bytes(*bytes.ok_or("runs past the end of its section")?);
    let relocation = machine.image.relocation_at(place).copied();
    let mut execution = Execution {
        machine,
        word,
        relocation,
        place,
    };
    let flow = execution.run()?;
    match execution.relocation {
        Some(_) => Err(odd_address()),
        None => Ok(flow),
    }
}

fn odd_address() -> Stop {
    "forms an address in a way that is not followed".into()
}

struct Execution<'a, 'b> {
    machine: &'a mut Machine<'b>,
    word: u32,
    /// Taken by the instruction that understands it.
    relocation: Option<Relocation>,
    place: Place,
}

impl Execution<'_, '_> {
    fn run(&mut self) -> Step<Flow> {
        let word = self.word;
        let is = |mask: u32, pattern: u32| word & mask == pattern;
        let conventions = &mut self.machine.findings.conventions;
        match word {
            NOP => self.machine.pad()?,
            BTI_C => conventions.landing_pad = true,
            PACIASP => conventions.signing_key = Some(SigningKey::A),
            PACIBSP => conventions.signing_key = Some(SigningKey::B),
            AUTIASP | AUTIBSP => {}
            RET | RETAA | RETAB => return self.leave(),
            _ if is(0xfc00_0000, 0x1400_0000) => return self.branch(true, 0, 26),
            _ if is(0xff00_0010, 0x5400_0000) => {
                let taken = self.condition(0)?;
                return self.branch(taken, 5, 19);
            }
            _ if is(0x7e00_0000, 0x3400_0000) => {
                let zero = self
                    .machine
                    .answers
                    .equal(&self.source(0).bits(), &Bits::constant(0))?;
                return self.branch(zero != self.flag(24), 5, 19);
            }
            _ if is(0x7e00_0000, 0x3600_0000) => {
                let bit = self.source(0).bits().0[self.field(31, 1) << 5 | self.field(19, 5)];
                return self.branch(self.machine.answers.is_set(bit)? == self.flag(24), 5, 14);
            }
            _ if is(0xfc00_0000, 0x9400_0000) => {
                let callee = Value::address(self.branch_target(0, 26)?);
                self.call(&callee)?;
            }
            _ if is(0xffff_fc1f, 0xd63f_0000) => {
                let callee = self.source(5);
                self.call(&callee)?;
            }
            _ if is(0x1f00_0000, 0x1000_0000) => self.form_address()?,
            _ if is(0x1f80_0000, 0x1100_0000) => self.add_immediate()?,
            _ if is(0x1f80_0000, 0x1200_0000) => {
                let mask = self.bit_mask().ok_or_else(|| self.stranger())?;
                self.logic(Bits::constant(mask).into(), true)?;
            }
            _ if is(0x1f80_0000, 0x1280_0000) => self.move_wide()?,
            _ if is(0x7f80_0000, 0x5300_0000) => self.move_field()?,
            _ if is(0x1f00_0000, 0x0a00_0000) => {
                let mut right = self.shifted_source()?;
                if self.flag(21) {
                    right = right.bits().inverted_if(true).into();
                }
                self.logic(right, false)?;
            }
            _ if is(0x7f20_0000, 0x6b00_0000) => {
                let (left, right) = (self.source(5), self.shifted_source()?);
                self.compare(left, right);
                self.set_register(0, Value::Unknown);
            }
            _ if is(0x7fe0_0410, 0x7a40_0000) => self.compare_conditionally()?,
            _ if is(0x3fe0_0800, 0x1a80_0000) => self.select()?,
            _ if is(0x3f80_0000, 0x3900_0000) => self.transfer_at_offset()?,
            _ if is(0x3fa0_0400, 0x3800_0400) => {
                let (bytes, offset) = (1 << self.field(30, 2), self.signed(12, 9));
                self.transfer_indexed(&[0], bytes, offset, self.flag(11), true)?;
            }
            _ if is(0xfe00_0000, 0xa800_0000) && self.field(23, 2) != 0 => {
                let offset = self.signed(15, 7) * 8;
                self.transfer_indexed(&[0, 10], 8, offset, self.flag(24), self.flag(23))?;
            }
            _ => return Err(self.stranger()),
        }
        Ok(Flow::To(self.place.plus(4)))
    }

    fn stranger(&self) -> Stop {
        format!(
            "holds an instruction that is not followed ({:#010x})",
            self.word
        )
        .into()
    }

    fn field(&self, start: u32, length: u32) -> usize {
        bits(self.word, start, length) as usize
    }

    fn signed(&self, start: u32, length: u32) -> i64 {
        signed_bits(self.word, start, length)
    }

    fn flag(&self, position: u32) -> bool {
        self.field(position, 1) == 1
    }

    fn width(&self) -> usize {
        if self.flag(31) { 64 } else { 32 }
    }

    /// The register that the field at `start` names, where 31 is zero.
    fn register(&mut self, start: u32) -> Value {
        match self.field(start, 5) {
            STACK_POINTER => Bits::constant(0).into(),
            register => self.machine.get(register),
        }
    }

    fn source(&mut self, start: u32) -> Value {
        self.register(start).truncated(self.width())
    }

    fn shifted_source(&mut self) -> Step<Value> {
        let (value, count) = (self.source(16), self.field(10, 6));
        Ok(match self.field(22, 2) {
            _ if count == 0 => value,
            0 => value.bits().shifted_left(count).into(),
            1 => value.bits().field(count, 64).into(),
            _ => return Err(self.stranger()),
        })
    }

    fn set_register(&mut self, start: u32, value: Value) {
        let register = self.field(start, 5);
        if register != STACK_POINTER {
            self.machine.set(register, value);
        }
    }

    fn set_result(&mut self, value: Value) {
        self.set_register(0, value.truncated(self.width()));
    }

    fn condition(&mut self, start: u32) -> Step<bool> {
        let (relation, wanted) = match self.field(start + 1, 3) {
            0 => (Relation::Equal, true),
            1 => (Relation::Below, false),
            2 => (Relation::Negative, true),
            4 => (Relation::BelowOrEqual, false),
            5 => (Relation::Less, false),
            6 => (Relation::LessOrEqual, false),
            _ => return Err(self.stranger()),
        };
        Ok(self.machine.holds(relation)? == (wanted != self.flag(start)))
    }

    fn take_relocation(&mut self) -> Option<(elf::RelocationType, Target)> {
        let entry = self.relocation.take()?;
        Some((entry.kind, Target::Symbol(entry.symbol, entry.addend)))
    }

    fn branch_target(&mut self, start: u32, length: u32) -> Step<Target> {
        match self.take_relocation() {
            Some((
                elf::R_AARCH64_CALL26
                | elf::R_AARCH64_JUMP26
                | elf::R_AARCH64_CONDBR19
                | elf::R_AARCH64_TSTBR14,
                target,
            )) => Ok(target),
            Some(_) => Err(odd_address()),
            None => Ok(Target::Place(
                self.place.plus(self.signed(start, length) * 4),
            )),
        }
    }

    fn branch(&mut self, taken: bool, start: u32, length: u32) -> Step<Flow> {
        let target = self.branch_target(start, length)?;
        self.machine.jump(if taken {
            target
        } else {
            Target::Place(self.place.plus(4))
        })
    }

    fn call(&mut self, callee: &Value) -> Step<()> {
        self.machine.call(callee, (2..=18).chain([LINK]))?;
        for register in [0, 1] {
            if self.machine.get(register) != Value::Entry(register) {
                return Err("does not pass its arguments on to libgcc".into());
            }
            self.machine.set(register, Value::Unknown);
        }
        Ok(())
    }

    fn leave(&mut self) -> Step<Flow> {
        if self.machine.get(LINK) != Value::Entry(LINK) {
            return Err("does not return to its caller".into());
        }
        let barrier = [DSB_SY, SB].iter().any(|word| {
            self.machine
                .continues_with(self.place, self.place.plus(4), &word.to_le_bytes())
        });
        self.machine.findings.conventions.return_barrier |= barrier;
        self.machine.leave(STACK_POINTER, 0)
    }

    /// `adrp` and `adr`.
    fn form_address(&mut self) -> Step<()> {
        let value = match self.take_relocation() {
            Some((elf::R_AARCH64_ADR_PREL_PG_HI21, target)) => Value::Page {
                target,
                of_got_entry: false,
            },
            Some((elf::R_AARCH64_ADR_GOT_PAGE, target)) => Value::Page {
                target,
                of_got_entry: true,
            },
            Some((elf::R_AARCH64_ADR_PREL_LO21, target)) => Value::address(target),
            None if !self.flag(31) => {
                let offset = self.signed(5, 19) << 2 | self.field(29, 2) as i64;
                Value::address(Target::Place(self.place.plus(offset)))
            }
            None if self.machine.image.is_linked() => {
                let image = self.machine.image;
                let page = page(self.word, image.address_of(self.place)).ok_or_else(odd_address)?;
                Value::address(Target::Place(image.place_at(page)))
            }
            _ => return Err(odd_address()),
        };
        self.set_register(0, value);
        Ok(())
    }

    /// The base register plus an offset, which a relocation may supply as the rest of a page's address.
    fn base_plus(&mut self, offset: i64) -> Step<Value> {
        let base = self.machine.get(self.field(5, 5));
        let Some((kind, wanted)) = self.take_relocation() else {
            return Ok(base.plus(offset));
        };
        let Value::Page {
            target,
            of_got_entry,
        } = base
        else {
            return Err(odd_address());
        };
        let is_got = matches!(target, Target::Symbol(symbol, 0)
            if self.machine.image.symbol(symbol).name == b"_GLOBAL_OFFSET_TABLE_");
        match kind {
            elf::R_AARCH64_ADD_ABS_LO12_NC
            | elf::R_AARCH64_LDST8_ABS_LO12_NC
            | elf::R_AARCH64_LDST16_ABS_LO12_NC
            | elf::R_AARCH64_LDST32_ABS_LO12_NC
            | elf::R_AARCH64_LDST64_ABS_LO12_NC
                if target == wanted && !of_got_entry =>
            {
                Ok(Value::address(target))
            }
            elf::R_AARCH64_LD64_GOT_LO12_NC if target == wanted && of_got_entry => {
                Ok(Value::GotEntry(target))
            }
            elf::R_AARCH64_LD64_GOTPAGE_LO15 if is_got && !of_got_entry => {
                Ok(Value::GotEntry(wanted))
            }
            _ => Err(odd_address()),
        }
    }

    fn transfer(&mut self, register_field: u32, address: &Value, bytes: usize) -> Step<()> {
        if self.flag(22) {
            let value = self.machine.load(address, bytes)?;
            self.set_register(register_field, value);
            Ok(())
        } else {
            let value = self.register(register_field);
            self.machine.store(address, bytes, value)
        }
    }

    fn transfer_at_offset(&mut self) -> Step<()> {
        let bytes = 1 << self.field(30, 2);
        let address = self.base_plus((self.field(10, 12) * bytes) as i64)?;
        self.transfer(0, &address, bytes)
    }

    fn transfer_indexed(
        &mut self,
        register_fields: &[u32],
        bytes: usize,
        offset: i64,
        adds_first: bool,
        writes_back: bool,
    ) -> Step<()> {
        let base = self.machine.get(self.field(5, 5));
        let mut address = base.clone().plus(if adds_first { offset } else { 0 });
        for &field in register_fields {
            self.transfer(field, &address, bytes)?;
            address = address.plus(bytes as i64);
        }
        if writes_back {
            self.machine.set(self.field(5, 5), base.plus(offset));
        }
        Ok(())
    }
}
