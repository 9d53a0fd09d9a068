//! The registers, flags and stack frame of one path through a resolver.

use std::ops::Range;

use cloneprune_core::dispatch::{Choice, Conventions, CpuData, Test, Word, init_function};

use super::NotUnderstood;
use super::flags::{Answers, Flags, Relation};
use super::value::{Bit, Bits, Target, Value};
use crate::decode;
use crate::image::{Image, Place};

const REGISTERS: usize = 32;
const FLAGS: usize = REGISTERS;
const FRAME: usize = REGISTERS + 1;
/// Beyond the end of each of libgcc's variables.
const CPU_DATA_BYTES: i64 = 64;
const MAX_STACK_SLOTS: usize = 64;

pub type Step<T> = Result<T, Stop>;

/// Why an instruction did not finish.
pub enum Stop {
    /// It needs the outcome of a test.
    Fork(Test),
    Lost(NotUnderstood),
}

impl From<&str> for Stop {
    fn from(words: &str) -> Self {
        Self::Lost(words.into())
    }
}

impl From<String> for Stop {
    fn from(words: String) -> Self {
        Self::Lost(NotUnderstood(words))
    }
}

pub enum Flow {
    To(Place),
    Return(Choice<Target>),
}

/// A set of registers, the flags and the frame, as bits.
pub type Locations = u64;

#[derive(Clone)]
pub struct State {
    registers: Vec<Value>,
    flags: Flags,
    frame: Vec<(Range<i64>, Value)>,
}

impl State {
    pub fn on_entry(stack_pointer: usize) -> Self {
        let mut registers: Vec<_> = (0..REGISTERS).map(Value::Entry).collect();
        registers[stack_pointer] = Value::Stack(0);
        Self {
            registers,
            flags: Flags::Unknown,
            frame: Vec::new(),
        }
    }

    pub fn agrees_with(&self, other: &Self, on: Locations) -> bool {
        let ignored = |location: usize| on >> location & 1 == 0;
        (0..REGISTERS).all(|r| ignored(r) || self.registers[r] == other.registers[r])
            && (ignored(FLAGS) || self.flags == other.flags)
            && (ignored(FRAME) || self.frame == other.frame)
    }
}

/// What holds for all paths.
#[derive(Default)]
pub struct Findings {
    pub conventions: Conventions,
    /// Paths part only over the CPU data, which is read only after this.
    pub initialised: bool,
    /// Set where only its choice matters, so that a stack protector and room for patches can be passed over.
    pub choice_only: bool,
}

/// Runs one instruction, and notes what it reads and writes. An instruction asks all its questions
/// before it changes anything, so that it can be run again with the answers.
pub struct Machine<'a> {
    pub image: &'a Image<'a>,
    pub answers: Answers<'a>,
    pub findings: &'a mut Findings,
    pub state: &'a mut State,
    pub read: Locations,
    pub written: Locations,
}

impl Machine<'_> {
    pub fn get(&mut self, register: usize) -> Value {
        self.read |= 1 << register;
        self.state.registers[register].clone()
    }

    pub fn set(&mut self, register: usize, value: Value) {
        self.written |= 1 << register;
        self.state.registers[register] = value;
    }

    pub fn set_flags(&mut self, flags: Flags) {
        self.written |= 1 << FLAGS;
        self.state.flags = flags;
    }

    pub fn holds(&mut self, relation: Relation) -> Step<bool> {
        self.read |= 1 << FLAGS;
        self.answers.holds(relation, &self.state.flags)
    }

    pub fn load(&mut self, address: &Value, bytes: usize) -> Step<Value> {
        let address = &self.as_address(address.clone());
        if let Value::Address {
            target: Target::Place(place),
            ..
        } = *address
            && let Some(slot) = self
                .image
                .slot(self.image.settled(place))
                .filter(|_| bytes == 8)
        {
            let target = match self.image.target_of(&slot) {
                Some(place) => Target::Place(place),
                None => Target::Symbol(slot.symbol, slot.addend),
            };
            return Ok(Value::Address {
                target,
                through_got: true,
            });
        }
        match *address {
            Value::GotEntry(target) if bytes == 8 => Ok(Value::Address {
                target,
                through_got: true,
            }),
            Value::Address { target, .. } if self.is_stack_guard(target) => Ok(Self::canary()),
            Value::Stack(offset) => {
                self.read |= 1 << FRAME;
                let wanted = offset..offset.saturating_add(bytes as i64);
                let slot = self.state.frame.iter().find(|(range, _)| *range == wanted);
                Ok(slot
                    .map_or(Value::Unknown, |(_, value)| value.clone())
                    .truncated(bytes * 8))
            }
            Value::Address {
                target,
                through_got,
            } if self.findings.initialised => {
                self.findings.conventions.data_through_got |= through_got;
                let bits = self.cpu_data(target, bytes);
                Ok(bits
                    .ok_or("reads memory other than libgcc's CPU data")?
                    .into())
            }
            _ => Err("reads memory other than libgcc's CPU data".into()),
        }
    }

    /// Any number will do, since it is only compared with a copy of itself.
    pub fn canary() -> Value {
        Bits::constant(0).into()
    }

    fn is_stack_guard(&self, target: Target) -> bool {
        const GUARD: &str = "__stack_chk_guard";
        self.findings.choice_only
            && matches!(self.by_symbol(target, &[GUARD]), Target::Symbol(symbol, 0)
                if self.image.symbol(symbol).name == GUARD.as_bytes())
    }

    /// A linked file may hold an address as a plain number.
    fn as_address(&self, value: Value) -> Value {
        match &value {
            Value::Bits(bits) if self.image.is_linked() => match bits.as_constant() {
                Some(number) => Value::address(Target::Place(self.image.place_at(number))),
                None => value,
            },
            _ => value,
        }
    }

    /// A place of a linked file as a relocation would have given it: from the nearest of these symbols.
    fn by_symbol(&self, target: Target, names: &[&str]) -> Target {
        let (Target::Place(place), true) = (target, self.image.is_linked()) else {
            return target;
        };
        let place = self.image.settled(place);
        let nearest = names.iter().filter_map(|name| {
            let symbol = self.image.symbol_named(name)?;
            let start = self
                .image
                .symbol(symbol)
                .place
                .filter(|start| start.section == place.section)?;
            let offset = place.offset.checked_sub(start.offset)?;
            (offset < self.image.symbol(symbol).size).then_some((symbol, offset as i64))
        });
        let imported = || Some((decode::imported_at(self.image, place)?, 0));
        let found = nearest.min_by_key(|(_, offset)| *offset).or_else(imported);
        found.map_or(target, |(symbol, offset)| Target::Symbol(symbol, offset))
    }

    fn cpu_data(&self, target: Target, bytes: usize) -> Option<Bits> {
        let target = self.by_symbol(target, &CpuData::ALL.map(CpuData::symbol));
        let Target::Symbol(symbol, offset @ 0..CPU_DATA_BYTES) = target else {
            return None;
        };
        let name = self.image.symbol(symbol).name;
        let data = CpuData::ALL
            .into_iter()
            .find(|data| data.symbol().as_bytes() == name)?;
        let mut bits = Bits::constant(0);
        for (position, bit) in (0..).zip(bits.0.get_mut(..bytes * 8)?) {
            let byte = offset as u8 + position / 8;
            let within = byte % data.word_bytes();
            *bit = Bit::Cpu {
                word: Word {
                    data,
                    offset: byte - within,
                },
                index: within * 8 + position % 8,
                inverted: false,
            };
        }
        Some(bits)
    }

    pub fn store(&mut self, address: &Value, bytes: usize, value: Value) -> Step<()> {
        let range = match *address {
            Value::Stack(offset) if offset <= -(bytes as i64) => offset..offset + bytes as i64,
            _ => return Err("writes to memory outside its own frame".into()),
        };
        self.read |= 1 << FRAME;
        let frame = &mut self.state.frame;
        frame.retain(|(slot, _)| slot.end <= range.start || range.end <= slot.start);
        if frame.len() == MAX_STACK_SLOTS {
            return Err("has too large a frame".into());
        }
        frame.push((range, value));
        Ok(())
    }

    /// Allows only the call that fills in the CPU data.
    pub fn call(&mut self, callee: &Value, clobbered: impl Iterator<Item = usize>) -> Step<()> {
        const STRANGER: &str = "calls a function other than libgcc's";
        let Value::Address {
            target,
            through_got,
        } = self.as_address(callee.clone())
        else {
            return Err(STRANGER.into());
        };
        let Target::Symbol(symbol, 0) = self.by_symbol(target, &[init_function(self.image.arch())])
        else {
            return Err(STRANGER.into());
        };
        let name = self.image.symbol(symbol).name;
        if name != init_function(self.image.arch()).as_bytes() || self.findings.initialised {
            return Err(format!("calls {}", String::from_utf8_lossy(name)).into());
        }
        self.findings.initialised = true;
        self.findings.conventions.init_through_got = through_got;
        clobbered.for_each(|register| self.set(register, Value::Unknown));
        self.set_flags(Flags::Unknown);
        Ok(())
    }

    /// Allows the assembler's padding, which never comes before the call. Room for patches does.
    pub fn pad(&self) -> Step<()> {
        if self.findings.initialised || self.findings.choice_only {
            Ok(())
        } else {
            Err("has room reserved for patching".into())
        }
    }

    /// Whether the function that holds the instruction at `place` goes on with `bytes` at `next`.
    pub fn continues_with(&self, place: Place, next: Place, bytes: &[u8]) -> bool {
        self.image.bytes(next, bytes.len() as u64) == Some(bytes)
            && self
                .image
                .symbol_covering(place)
                .is_some_and(|function| self.image.symbol_covering(next) == Some(function))
    }

    pub fn leave(&mut self, stack_pointer: usize, result: usize) -> Step<Flow> {
        if !self.findings.initialised {
            return Err("does not ask libgcc about the CPU".into());
        }
        let result = self.get(result);
        match (self.get(stack_pointer), self.as_address(result)) {
            (
                Value::Stack(0),
                Value::Address {
                    target,
                    through_got,
                },
            ) => Ok(Flow::Return(Choice {
                version: target,
                through_got,
            })),
            (Value::Stack(0), _) => Err("returns something other than a known address".into()),
            _ => Err("returns with its frame still in place".into()),
        }
    }

    pub fn jump(&self, target: Target) -> Step<Flow> {
        let place = target.place(self.image).ok_or("jumps out of the file")?;
        Ok(Flow::To(place))
    }
}
