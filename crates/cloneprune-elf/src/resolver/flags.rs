//! Logic and comparisons on bits of which some come from the CPU data.

use cloneprune_core::dispatch::Test;

use super::machine::{Step, Stop};
use super::value::{Bit, Bits};

/// The last operation that set the flags. Operands have zeros above their width.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flags {
    Difference {
        operands: Box<(Bits, Bits)>,
        width: usize,
    },
    Logic {
        result: Box<Bits>,
        width: usize,
    },
    /// x86's `bt`, after which [`Relation::Below`] means that the bit is set.
    Carry(Bit),
    /// AArch64's N, Z, C and V, from the highest bit to the lowest.
    Literal(u32),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    Negative,
    Below,
    BelowOrEqual,
    Less,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    And,
    Or,
    Xor,
}

/// The outcomes that are assumed while one instruction runs.
#[derive(Clone, Copy)]
pub struct Answers<'a>(pub &'a [(Test, bool)]);

impl Answers<'_> {
    fn ask(self, test: Test) -> Step<bool> {
        let known = self.0.iter().find(|(asked, _)| *asked == test);
        known.map(|(_, answer)| *answer).ok_or(Stop::Fork(test))
    }

    pub fn is_set(self, bit: Bit) -> Step<bool> {
        match bit {
            Bit::Known(bit) => Ok(bit),
            Bit::Cpu { word, .. } if word.is_model() => {
                Err("computes with the number of the CPU's model".into())
            }
            Bit::Cpu {
                word,
                index,
                inverted,
            } => Ok(self.ask(Test::Feature { word, bit: index })? != inverted),
            Bit::Unknown => Err("depends on something other than libgcc's CPU data".into()),
        }
    }

    pub fn combine(self, logic: Logic, left: &Bits, right: &Bits) -> Step<Bits> {
        let mut result = Bits::UNKNOWN;
        for (index, bit) in result.0.iter_mut().enumerate() {
            let (known, other) = match (left.0[index], right.0[index]) {
                (Bit::Known(known), other) | (other, Bit::Known(known)) => (known, other),
                (Bit::Unknown, _) | (_, Bit::Unknown) => continue,
                (left, right) if left == right && logic != Logic::Xor => {
                    (logic == Logic::And, left)
                }
                (left, right) => (self.is_set(left)?, right),
            };
            *bit = match (logic, known) {
                (Logic::And, false) | (Logic::Or, true) => Bit::Known(known),
                (Logic::And, true) | (Logic::Or, false) => other,
                (Logic::Xor, _) => other.inverted_if(known),
            };
        }
        Ok(result)
    }

    pub fn equal(self, left: &Bits, right: &Bits) -> Step<bool> {
        for (model, number) in [(left, right), (right, left)] {
            if let Some(word) = model.as_model()
                && model.field(32, 64).as_constant() == Some(0)
                && let Some(Ok(value)) = number.as_constant().map(u32::try_from)
            {
                return self.ask(Test::Model { word, value });
            }
        }
        Ok(self.first_difference(left, right)?.is_none())
    }

    /// The highest bit at which two numbers differ, and whether it is set in the left one.
    fn first_difference(self, left: &Bits, right: &Bits) -> Step<Option<(usize, bool)>> {
        for index in (0..64).rev() {
            let bit = self.is_set(left.0[index])?;
            if bit != self.is_set(right.0[index])? {
                return Ok(Some((index, bit)));
            }
        }
        Ok(None)
    }

    pub fn holds(self, relation: Relation, flags: &Flags) -> Step<bool> {
        use Relation::{Below, BelowOrEqual, Equal, Less, LessOrEqual, Negative};
        let zero = Bits::constant(0);
        Ok(match (flags, relation) {
            (Flags::Difference { operands, .. }, Equal) => self.equal(&operands.0, &operands.1)?,
            (Flags::Difference { operands, width }, Below | BelowOrEqual | Less | LessOrEqual) => {
                let signed = matches!(relation, Less | LessOrEqual);
                match self.first_difference(&operands.0, &operands.1)? {
                    Some((index, in_left)) => in_left == (signed && index == width - 1),
                    None => matches!(relation, BelowOrEqual | LessOrEqual),
                }
            }
            (Flags::Logic { result, .. }, Equal) => self.equal(result, &zero)?,
            (Flags::Logic { result, width }, Negative | Less) => {
                self.is_set(result.0[width - 1])?
            }
            (Flags::Logic { result, width }, LessOrEqual) => {
                self.is_set(result.0[width - 1])? || self.equal(result, &zero)?
            }
            (Flags::Carry(bit), Below) => self.is_set(*bit)?,
            (Flags::Literal(nzcv), _) => {
                let [n, z, c, v] = [8, 4, 2, 1].map(|mask| nzcv & mask != 0);
                match relation {
                    Equal => z,
                    Negative => n,
                    Below => !c,
                    BelowOrEqual => !c || z,
                    Less => n != v,
                    LessOrEqual => z || n != v,
                }
            }
            _ => return Err("reads flags whose value is not known".into()),
        })
    }
}
