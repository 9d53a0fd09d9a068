//! The x86-64 instructions that GCC's resolvers are made of.

use iced_x86::{
    ConditionCode, ConstantOffsets, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic,
    OpKind, Register,
};
use object::elf;

use super::flags::{Flags, Logic, Relation};
use super::machine::{Flow, Machine, Step};
use super::value::{Bits, Target, Value};
use crate::image::{Place, Relocation};

pub const STACK_POINTER: usize = 4;
const RAX: usize = 0;
const RBP: usize = 5;
const CALL_CLOBBERED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
const INT3: u8 = 0xcc;
const ODD_ADDRESS: &str = "forms an address in a way that is not followed";

pub fn step(machine: &mut Machine, place: Place) -> Step<Flow> {
    let section = machine.image.section(place.section).data;
    let code = section.get(place.offset as usize..).unwrap_or_default();
    let mut decoder = Decoder::with_ip(64, code, place.offset, DecoderOptions::NONE);
    let instruction = decoder.decode();
    let fields = decoder.get_constant_offsets(&instruction);
    let relocations = machine
        .image
        .relocations_in(place, instruction.len() as u64);
    if relocations.len() > 1 {
        return Err(ODD_ADDRESS.into());
    }
    let relocation = relocations.first().copied();
    Execution {
        machine,
        instruction,
        fields,
        relocation,
        place,
    }
    .run()
}

struct Execution<'a, 'b> {
    machine: &'a mut Machine<'b>,
    instruction: Instruction,
    fields: ConstantOffsets,
    relocation: Option<Relocation>,
    place: Place,
}

impl Execution<'_, '_> {
    fn run(&mut self) -> Step<Flow> {
        let next = self.place.plus(self.instruction.len() as i64);
        let conditional = self.instruction.condition_code() != ConditionCode::None;
        match self.instruction.mnemonic() {
            Mnemonic::Ret if self.instruction.op_count() == 0 => {
                let barrier = self.machine.continues_with(self.place, next, &[INT3]);
                self.machine.findings.conventions.return_barrier |= barrier;
                return self.machine.leave(STACK_POINTER, RAX);
            }
            Mnemonic::Jmp if self.instruction.op0_kind() == OpKind::NearBranch64 => {
                return self.machine.jump(self.branch_target()?);
            }
            _ if self.instruction.is_jcc_short_or_near() => {
                if self.condition()? {
                    return self.machine.jump(self.branch_target()?);
                }
            }
            _ if conditional && self.instruction.flow_control() == FlowControl::Next => {
                self.select()?;
            }
            Mnemonic::Call => {
                let callee = self.read(0)?;
                self.machine.call(&callee, CALL_CLOBBERED.into_iter())?;
            }
            Mnemonic::Endbr64 => self.machine.findings.conventions.landing_pad = true,
            Mnemonic::Nop => self.machine.pad()?,
            Mnemonic::Push if self.width(0) == 64 => {
                let value = self.read(0)?;
                let top = self.machine.get(STACK_POINTER).plus(-8);
                self.machine.store(&top, 8, value)?;
                self.machine.set(STACK_POINTER, top);
            }
            Mnemonic::Pop if self.width(0) == 64 => {
                let value = self.pop(STACK_POINTER)?;
                self.write(value)?;
            }
            Mnemonic::Leave => {
                let value = self.pop(RBP)?;
                self.machine.set(RBP, value);
            }
            _ => self.compute()?,
        }
        Ok(Flow::To(next))
    }

    fn compute(&mut self) -> Step<()> {
        let width = self.width(0);
        let mnemonic = self.instruction.mnemonic();
        match mnemonic {
            // An absolute address fills the whole register, since the linker checks that it fits.
            Mnemonic::Mov if width == 32 && self.instruction.op1_kind() == OpKind::Immediate32 => {
                let value = self.read(1)?;
                match self.instruction.op0_kind() {
                    OpKind::Register => self
                        .machine
                        .set(number(self.instruction.op0_register())?, value),
                    _ => self.write(value)?,
                }
            }
            Mnemonic::Mov | Mnemonic::Movzx => {
                let value = self.read(1)?;
                self.write(value)?;
            }
            Mnemonic::Xchg if width >= 32 && self.instruction.op0_kind() == OpKind::Register => {
                let (first, second) = (self.read(0)?, self.read(1)?);
                self.write(second)?;
                self.machine
                    .set(number(self.instruction.op1_register())?, first);
            }
            Mnemonic::Lea => {
                let address = self.address()?;
                self.write(address)?;
            }
            Mnemonic::Not => {
                let bits = self.read(0)?.bits();
                self.write(bits.inverted_if(true).into())?;
            }
            Mnemonic::Sub if self.reads_canary() => {
                let operands = Box::new((self.bits(0)?, self.bits(1)?));
                self.write(Value::Unknown)?;
                self.machine
                    .set_flags(Flags::Difference { operands, width });
            }
            Mnemonic::Add | Mnemonic::Sub => {
                let amount = self.constant(1)? as i64;
                let sign = if mnemonic == Mnemonic::Add { 1 } else { -1 };
                let sum = self.read(0)?.plus(amount.wrapping_mul(sign));
                self.write(sum)?;
                self.machine.set_flags(Flags::Unknown);
            }
            Mnemonic::Shl | Mnemonic::Shr | Mnemonic::Sar => {
                let count = self.constant(1)? as usize % width.max(32);
                let bits = self.read(0)?.bits();
                let shifted = match mnemonic {
                    Mnemonic::Shl => bits.shifted_left(count),
                    Mnemonic::Shr => bits.field(count, width),
                    _ => bits
                        .sign_extended(width)
                        .field(count, 64)
                        .sign_extended(64 - count),
                };
                self.write(shifted.into())?;
                self.machine.set_flags(Flags::Unknown);
            }
            Mnemonic::And | Mnemonic::Test => self.logic(Logic::And)?,
            Mnemonic::Or => self.logic(Logic::Or)?,
            Mnemonic::Xor => self.logic(Logic::Xor)?,
            Mnemonic::Cmp => {
                let operands = Box::new((self.bits(0)?, self.bits(1)?));
                self.machine
                    .set_flags(Flags::Difference { operands, width });
            }
            Mnemonic::Bt if self.instruction.op1_kind() == OpKind::Immediate8 => {
                let bit = self.bits(0)?.0[self.constant(1)? as usize % width];
                self.machine.set_flags(Flags::Carry(bit));
            }
            _ => return Err(self.stranger().into()),
        }
        Ok(())
    }

    fn reads_canary(&self) -> bool {
        const CANARY_OFFSET: u64 = 40;
        let instruction = &self.instruction;
        self.machine.findings.choice_only
            && instruction.segment_prefix() == Register::FS
            && (instruction.memory_base(), instruction.memory_index())
                == (Register::None, Register::None)
            && instruction.memory_displacement64() == CANARY_OFFSET
    }

    fn stranger(&self) -> String {
        let mnemonic = format!("{:?}", self.instruction.mnemonic()).to_lowercase();
        format!("holds an instruction that is not followed ({mnemonic})")
    }

    fn logic(&mut self, logic: Logic) -> Step<()> {
        let instruction = self.instruction;
        let clears = logic == Logic::Xor
            && instruction.op0_kind() == OpKind::Register
            && instruction.op0_register() == instruction.op1_register();
        let result = if clears {
            Bits::constant(0)
        } else {
            self.machine
                .answers
                .combine(logic, &self.bits(0)?, &self.bits(1)?)?
        };
        if instruction.mnemonic() != Mnemonic::Test {
            self.write(result.into())?;
        }
        let (result, width) = (Box::new(result), self.width(0));
        self.machine.set_flags(Flags::Logic { result, width });
        Ok(())
    }

    /// `setcc` and `cmovcc`.
    fn select(&mut self) -> Step<()> {
        let holds = self.condition()?;
        let value = match self.instruction.op_count() {
            1 => Bits::constant(holds.into()).into(),
            2 => self.read(holds.into())?,
            _ => return Err(self.stranger().into()),
        };
        self.write(value)
    }

    fn condition(&mut self) -> Step<bool> {
        let (relation, wanted) = match self.instruction.condition_code() {
            ConditionCode::e => (Relation::Equal, true),
            ConditionCode::ne => (Relation::Equal, false),
            ConditionCode::s => (Relation::Negative, true),
            ConditionCode::ns => (Relation::Negative, false),
            ConditionCode::b => (Relation::Below, true),
            ConditionCode::ae => (Relation::Below, false),
            ConditionCode::be => (Relation::BelowOrEqual, true),
            ConditionCode::a => (Relation::BelowOrEqual, false),
            ConditionCode::l => (Relation::Less, true),
            ConditionCode::ge => (Relation::Less, false),
            ConditionCode::le => (Relation::LessOrEqual, true),
            ConditionCode::g => (Relation::LessOrEqual, false),
            _ => return Err(self.stranger().into()),
        };
        Ok(self.machine.holds(relation)? == wanted)
    }

    /// Pops the slot that `register` points to.
    fn pop(&mut self, register: usize) -> Step<Value> {
        let top = self.machine.get(register);
        let value = self.machine.load(&top, 8)?;
        self.machine.set(STACK_POINTER, top.plus(8));
        Ok(value)
    }

    fn width(&self, operand: u32) -> usize {
        8 * match self.instruction.op_kind(operand) {
            OpKind::Register => self.instruction.op_register(operand).size(),
            _ => self.instruction.memory_size().size(),
        }
    }

    /// An operand, cut to the width of the first.
    fn bits(&mut self, operand: u32) -> Step<Bits> {
        Ok(self.read(operand)?.bits().field(0, self.width(0)))
    }

    fn constant(&mut self, operand: u32) -> Step<u64> {
        let constant = self.read(operand)?.bits().as_constant();
        Ok(constant.ok_or_else(|| self.stranger())?)
    }

    fn read(&mut self, operand: u32) -> Step<Value> {
        let width = self.width(operand);
        match self.instruction.op_kind(operand) {
            OpKind::Register => {
                let register = self.instruction.op_register(operand);
                let value = self.machine.get(number(register)?);
                Ok(match lowest_bit(register) {
                    0 => value.truncated(width),
                    start => value.bits().field(start, start + width).into(),
                })
            }
            OpKind::Memory if self.reads_canary() => Ok(Machine::canary()),
            OpKind::Memory => {
                let address = self.address()?;
                self.machine.load(&address, width / 8)
            }
            OpKind::NearBranch64 => Ok(Value::address(self.branch_target()?)),
            _ => match self.relocation_of(self.fields.immediate_offset()) {
                Some(Relocation {
                    kind: elf::R_X86_64_32 | elf::R_X86_64_32S,
                    symbol,
                    addend,
                    ..
                }) => Ok(Value::address(Target::Symbol(symbol, addend))),
                Some(_) => Err(ODD_ADDRESS.into()),
                None => {
                    let number = self.instruction.try_immediate(operand);
                    Ok(Bits::constant(number.map_err(|_| self.stranger())?).into())
                }
            },
        }
    }

    fn write(&mut self, value: Value) -> Step<()> {
        let width = self.width(0);
        if self.instruction.op0_kind() != OpKind::Register {
            let address = self.address()?;
            return self.machine.store(&address, width / 8, value);
        }
        let register = self.instruction.op0_register();
        let whole = if width >= 32 {
            value.truncated(width)
        } else {
            let (old, start) = (
                self.machine.get(number(register)?).bits(),
                lowest_bit(register),
            );
            old.with_field(start, start + width, &value.bits()).into()
        };
        self.machine.set(number(register)?, whole);
        Ok(())
    }

    fn relocation_of(&self, field: usize) -> Option<Relocation> {
        self.relocation
            .filter(|entry| entry.offset - self.place.offset == field as u64)
    }

    /// What a relocated field means, when the CPU adds it to the next instruction's address.
    fn relative(&self, relocation: Relocation) -> Target {
        let distance = self.instruction.next_ip().wrapping_sub(relocation.offset) as i64;
        Target::Symbol(relocation.symbol, relocation.addend.wrapping_add(distance))
    }

    fn branch_target(&self) -> Step<Target> {
        match self.relocation {
            Some(entry) if matches!(entry.kind, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32) => {
                Ok(self.relative(entry))
            }
            Some(_) => Err(ODD_ADDRESS.into()),
            None => Ok(Target::Place(Place {
                offset: self.instruction.near_branch64(),
                ..self.place
            })),
        }
    }

    fn address(&mut self) -> Step<Value> {
        let instruction = self.instruction;
        if instruction.has_segment_prefix() {
            return Err("reads thread-local memory, as a stack protector does".into());
        }
        let displacement = instruction.memory_displacement64();
        let relocation = self.relocation_of(self.fields.displacement_offset());
        match (
            instruction.memory_base(),
            instruction.memory_index(),
            relocation,
        ) {
            (Register::RIP, _, None) => Ok(Value::address(Target::Place(Place {
                offset: displacement,
                ..self.place
            }))),
            (Register::RIP, _, Some(entry)) => match entry.kind {
                elf::R_X86_64_PC32 => Ok(Value::address(self.relative(entry))),
                elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                    Ok(Value::GotEntry(self.relative(entry)))
                }
                _ => Err(ODD_ADDRESS.into()),
            },
            (Register::None, Register::None, None) => Ok(Bits::constant(displacement).into()),
            (base, Register::None, None) if base.is_gpr64() => {
                Ok(self.machine.get(base.number()).plus(displacement as i64))
            }
            _ => Err(ODD_ADDRESS.into()),
        }
    }
}

fn number(register: Register) -> Step<usize> {
    if register.is_gpr() {
        Ok(register.full_register().number())
    } else {
        Err("uses a register that is not a general one".into())
    }
}

fn lowest_bit(register: Register) -> usize {
    match register {
        Register::AH | Register::BH | Register::CH | Register::DH => 8,
        _ => 0,
    }
}
