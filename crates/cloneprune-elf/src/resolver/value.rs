//! What a register or a stack slot may hold while a resolver is followed.

use std::array;

use cloneprune_core::dispatch::Word;

use crate::image::{Image, Place, SymbolId};

/// An address in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// As a relocation gives it, with an addend.
    Symbol(SymbolId, i64),
    Place(Place),
}

impl Target {
    /// `None` when the file does not define it.
    pub fn place(self, image: &Image) -> Option<Place> {
        match self {
            Self::Symbol(symbol, addend) => Some(image.symbol(symbol).place?.plus(addend)),
            Self::Place(place) => Some(image.settled(place)),
        }
    }

    fn plus(self, bytes: i64) -> Self {
        match self {
            Self::Symbol(symbol, addend) => Self::Symbol(symbol, addend.wrapping_add(bytes)),
            Self::Place(place) => Self::Place(place.plus(bytes)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bit {
    Known(bool),
    Cpu {
        word: Word,
        index: u8,
        inverted: bool,
    },
    Unknown,
}

impl Bit {
    pub const ZERO: Self = Self::Known(false);

    pub fn inverted_if(self, invert: bool) -> Self {
        match self {
            Self::Known(bit) => Self::Known(bit != invert),
            Self::Cpu {
                word,
                index,
                inverted,
            } => Self::Cpu {
                word,
                index,
                inverted: inverted != invert,
            },
            Self::Unknown => Self::Unknown,
        }
    }
}

/// The least significant is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits(pub [Bit; 64]);

impl Bits {
    pub const UNKNOWN: Self = Self([Bit::Unknown; 64]);

    pub fn constant(number: u64) -> Self {
        Self(array::from_fn(|index| Bit::Known(number >> index & 1 == 1)))
    }

    pub fn as_constant(&self) -> Option<u64> {
        self.0.iter().rev().try_fold(0, |number, bit| match bit {
            Bit::Known(bit) => Some(number << 1 | u64::from(*bit)),
            _ => None,
        })
    }

    /// The word, when the low 32 bits are a plain copy of one that names a CPU model.
    pub fn as_model(&self) -> Option<Word> {
        let Bit::Cpu { word, .. } = self.0[0] else {
            return None;
        };
        let copy = |index| Bit::Cpu {
            word,
            index,
            inverted: false,
        };
        (word.is_model() && (0..32).all(|index| self.0[usize::from(index)] == copy(index)))
            .then_some(word)
    }

    pub fn inverted_if(&self, invert: bool) -> Self {
        Self(self.0.map(|bit| bit.inverted_if(invert)))
    }

    /// The bits from `start` up to `end`, moved down, with zeros above them.
    pub fn field(&self, start: usize, end: usize) -> Self {
        Self(array::from_fn(|index| {
            if start + index < end {
                self.0[start + index]
            } else {
                Bit::ZERO
            }
        }))
    }

    /// With the bits from `start` up to `end` replaced by the low bits of `field`.
    pub fn with_field(&self, start: usize, end: usize, field: &Self) -> Self {
        Self(array::from_fn(|index| {
            if (start..end).contains(&index) {
                field.0[index - start]
            } else {
                self.0[index]
            }
        }))
    }

    pub fn shifted_left(&self, count: usize) -> Self {
        Self::constant(0).with_field(count, 64, self)
    }

    pub fn sign_extended(&self, width: usize) -> Self {
        Self([self.0[width - 1]; 64]).with_field(0, width, self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Bits(Box<Bits>),
    Address {
        target: Target,
        through_got: bool,
    },
    /// The address of the GOT's entry for a target.
    GotEntry(Target),
    /// The 4 KiB page of one of the two kinds of address above.
    Page {
        target: Target,
        of_got_entry: bool,
    },
    /// The stack pointer on entry, plus an offset.
    Stack(i64),
    /// What the numbered register held on entry.
    Entry(usize),
    Unknown,
}

impl From<Bits> for Value {
    fn from(bits: Bits) -> Self {
        Self::Bits(Box::new(bits))
    }
}

impl Value {
    pub fn address(target: Target) -> Self {
        Self::Address {
            target,
            through_got: false,
        }
    }

    pub fn bits(&self) -> Bits {
        match self {
            Self::Bits(bits) => **bits,
            _ => Bits::UNKNOWN,
        }
    }

    /// Its low bits, with zeros above them.
    pub fn truncated(self, width: usize) -> Self {
        if width == 64 {
            self
        } else {
            self.bits().field(0, width).into()
        }
    }

    pub fn plus(self, bytes: i64) -> Self {
        match self {
            _ if bytes == 0 => self,
            Self::Address {
                target,
                through_got,
            } => Self::Address {
                target: target.plus(bytes),
                through_got,
            },
            Self::Stack(offset) => Self::Stack(offset.wrapping_add(bytes)),
            _ => match self.bits().as_constant() {
                Some(number) => Bits::constant(number.wrapping_add_signed(bytes)).into(),
                None => Self::Unknown,
            },
        }
    }
}
