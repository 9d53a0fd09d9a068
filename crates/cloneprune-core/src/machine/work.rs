//! What a body's instructions do, as steps over locations.
//!
//! Each register is split into independent pieces: bits 0-8, 8-16, 16-32, 32-64 and so on to 512. So a copy of
//! any width moves pieces, zero extension writes constants, and a write that keeps the upper lanes needs no
//! rule of its own. Flags are held as the conditions that they answer, so that `cmp a,b` leaves in "below"
//! the very value that `cmp b,a` leaves in "above".

use std::cell::OnceCell;
use std::collections::BTreeSet;

/// Consecutive locations, which hold the pieces of one value from the lowest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    first: u16,
    count: u16,
}

impl Span {
    /// Memory and all other state outside the registers, as the chain of effects that made it.
    pub const WORLD: Self = Self::new(0, 1);
    /// The rounding mode and whatever else steers floating-point operations.
    pub const FLOAT_CONTROL: Self = Self::new(1, 1);
    pub const FLAGS: Self = Self::new(2, 8);
    /// Where an indirect call or jump goes. Like a temporary, it lives for one instruction.
    pub const TARGET: Self = Self::new(Self::vector(32).first, 4);

    pub(super) const LASTING: usize = Self::TARGET.first as usize;
    pub(super) const LOCATIONS: usize = Self::LASTING + 256;

    const fn new(first: u16, count: u16) -> Self {
        Self { first, count }
    }

    /// One of 40 registers of 8 bytes.
    pub const fn general(number: usize) -> Self {
        Self::new(10 + 4 * number as u16, 4)
    }

    /// One of 32 registers of 64 bytes.
    pub const fn vector(number: usize) -> Self {
        Self::new(Self::general(40).first + 7 * number as u16, 7)
    }

    /// The fewest pieces that hold so many low bytes, or all.
    #[inline]
    pub fn low(self, bytes: usize) -> Self {
        Self::new(self.first, pieces(bytes).min(self.count))
    }

    /// What `low` leaves.
    #[inline]
    pub fn above(self, bytes: usize) -> Self {
        let low = self.low(bytes).count;
        Self::new(self.first + low, self.count - low)
    }

    pub const fn piece(self, index: u16) -> Self {
        Self::new(self.first + index, 1)
    }

    /// Meaningful for a span that starts at a value's lowest piece.
    pub fn bytes(self) -> usize {
        (1 << self.count) / 2
    }

    pub(super) fn range(self) -> std::ops::Range<usize> {
        usize::from(self.first)..usize::from(self.first + self.count)
    }
}

#[inline]
fn pieces(bytes: usize) -> u16 {
    bytes.next_power_of_two().ilog2() as u16 + 1
}

/// A function of its inputs. Two are the same function exactly when they are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operation {
    pub name: &'static str,
    pub detail: u64,
}

const EQUAL: Operation = Operation::new("equal", 0);

impl Operation {
    pub const fn new(name: &'static str, detail: u64) -> Self {
        Self { name, detail }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Matters only through its result.
    Pure,
    /// The same, and a by-product such as a flag, which two spellings of one operation need not share.
    Incidental,
    /// Reads the floating-point control and may raise a flag, so both bodies must run it between the same calls.
    Float,
    /// May trap, so both bodies must run it between the same effects.
    Trapping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    /// One piece.
    pub truth: Span,
    pub negated: bool,
}

/// Control passes to code that is not compared.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub operation: Operation,
    /// What that code may read.
    pub reads: Vec<Span>,
    /// What it may read too, unless either body has [`Work::narrow_vectors`].
    pub upper_lanes: Vec<Span>,
    /// What a call writes for certain.
    pub results: Vec<Span>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Copy {
        to: Span,
        from: Span,
    },
    /// Pieces above 64 bits become zero.
    Constant {
        to: Span,
        bits: u64,
    },
    /// The value of the instruction's reference in this slot.
    Reference {
        to: Span,
        slot: usize,
    },
    /// Wrapping addition of at most 64 bits.
    Add {
        to: Span,
        terms: [Span; 2],
    },
    Offset {
        to: Span,
        from: Span,
        by: i64,
    },
    /// `commutes` lets the first two inputs change places.
    Compute {
        to: Span,
        operation: Operation,
        inputs: Vec<Span>,
        commutes: bool,
        nature: Nature,
    },
    /// The first choice if the condition holds.
    Select {
        to: Span,
        condition: Condition,
        choices: [Span; 2],
    },
    /// `alignment` is what the instruction faults without. A `constant` load reads what never changes.
    Load {
        to: Span,
        address: Span,
        alignment: u8,
        constant: bool,
    },
    Store {
        address: Span,
        value: Span,
        alignment: u8,
    },
    /// Changes the world.
    Effect {
        operation: Operation,
        inputs: Vec<Span>,
    },

    // Each of the rest is its instruction's last step.
    Branch(Condition),
    Call(Box<Transfer>),
    Leave(Box<Transfer>),
    /// A jump to [`Span::TARGET`]: through a jump table, or else a tail call.
    Indirect(Box<Transfer>),
    /// An instruction that is not modelled. It needs the same encoding and an equal state in both bodies.
    Barrier,
}

#[derive(Clone, Debug, Default)]
pub struct Work {
    steps: Vec<Step>,
    /// For each instruction, one past its last step.
    ends: Vec<usize>,
    temporaries: u16,
    named: OnceCell<Vec<bool>>,
    /// What every call leaves as it was.
    pub preserved: Vec<Span>,
    /// What the unwinder hands to a landing pad.
    pub exception: Vec<Span>,
    /// Set where the code shows that its calling convention has no vectors wider than 128 bits.
    pub narrow_vectors: bool,
}

impl Work {
    pub fn with_room_for(instructions: usize) -> Self {
        const USUAL_STEPS: usize = 6;
        Self {
            steps: Vec::with_capacity(USUAL_STEPS * instructions),
            ends: Vec::with_capacity(instructions),
            ..Self::default()
        }
    }

    #[inline]
    pub fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// Room for a value until the end of the instruction.
    #[inline]
    pub fn temporary(&mut self, bytes: usize) -> Span {
        let span = Span::new(
            Span::TARGET.first + Span::TARGET.count + self.temporaries,
            pieces(bytes),
        );
        self.temporaries += span.count;
        span
    }

    pub fn end_instruction(&mut self) {
        self.ends.push(self.steps.len());
        self.temporaries = 0;
    }

    /// Drops the steps of the instruction that is being written.
    pub fn restart_instruction(&mut self) {
        self.steps.truncate(self.ends.last().copied().unwrap_or(0));
    }

    /// The steps of the instruction that is being written.
    pub fn unfinished(&self) -> &[Step] {
        &self.steps[self.ends.last().copied().unwrap_or(0)..]
    }

    pub fn copy(&mut self, to: Span, from: Span) {
        debug_assert_eq!(to.count, from.count);
        self.push(Step::Copy { to, from });
    }

    pub fn clear(&mut self, to: Span) {
        self.push(Step::Constant { to, bits: 0 });
    }

    pub fn constant(&mut self, bytes: usize, bits: u64) -> Span {
        self.produce(bytes, |to| Step::Constant { to, bits })
    }

    pub fn add(&mut self, first: Span, second: Span) -> Span {
        self.produce(first.bytes(), |to| Step::Add {
            to,
            terms: [first, second],
        })
    }

    pub fn offset(&mut self, from: Span, by: i64) -> Span {
        self.produce(from.bytes(), |to| Step::Offset { to, from, by })
    }

    pub fn compute(&mut self, to: Span, operation: Operation, inputs: &[Span], nature: Nature) {
        self.push(Step::Compute {
            to,
            operation,
            inputs: inputs.to_vec(),
            commutes: false,
            nature,
        });
    }

    /// As `compute`, for an operation whose first two inputs may change places.
    pub fn commute(&mut self, to: Span, operation: Operation, inputs: &[Span], nature: Nature) {
        self.push(Step::Compute {
            to,
            operation,
            inputs: inputs.to_vec(),
            commutes: true,
            nature,
        });
    }

    /// Sets all the flags as subtracting does. The pieces named are those for equal, for unsigned below and
    /// above, and for signed less and greater.
    pub fn compare(
        &mut self,
        left: Span,
        right: Span,
        [equal, below, above, less, greater]: [Span; 5],
    ) {
        self.compute(
            Span::FLAGS,
            Operation::new("compare", 0),
            &[left, right],
            Nature::Incidental,
        );
        self.commute(equal, EQUAL, &[left, right], Nature::Incidental);
        for (name, lower, higher) in [("below", below, above), ("less", less, greater)] {
            self.compute(
                lower,
                Operation::new(name, 0),
                &[left, right],
                Nature::Incidental,
            );
            self.compute(
                higher,
                Operation::new(name, 0),
                &[right, left],
                Nature::Incidental,
            );
        }
    }

    pub fn is_zero(&mut self, truth: Span, value: Span) {
        let zero = self.constant(value.bytes(), 0);
        self.commute(truth, EQUAL, &[value, zero], Nature::Incidental);
    }

    /// A step whose result goes to a new temporary.
    pub fn produce(&mut self, bytes: usize, step: impl FnOnce(Span) -> Step) -> Span {
        let to = self.temporary(bytes);
        self.push(step(to));
        to
    }

    pub(crate) fn steps_of(&self, instruction: usize) -> &[Step] {
        let start = instruction
            .checked_sub(1)
            .map_or(0, |before| self.ends[before]);
        &self.steps[start..self.ends[instruction]]
    }

    /// By location: whether a step names it. For work that is complete.
    pub(super) fn named(&self) -> &[bool] {
        self.named.get_or_init(|| {
            let mut named = vec![false; Span::LOCATIONS];
            for step in &self.steps {
                step.visit_spans(|span| named[span.range()].fill(true));
            }
            named
        })
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Bodies that do the same work have the same set, so it picks the pairs that are worth a proof.
    pub(crate) fn operations(&self) -> BTreeSet<Operation> {
        let mut operations = BTreeSet::new();
        // Collecting would first sort all the repeats.
        operations.extend(self.steps.iter().filter_map(Step::essence));
        operations
    }
}

impl Step {
    /// The operation of a step that is more than a copy, an address or a by-product.
    pub(crate) fn essence(&self) -> Option<Operation> {
        match self {
            Self::Compute {
                nature: Nature::Incidental,
                ..
            } => None,
            Self::Compute { operation, .. } | Self::Effect { operation, .. } => Some(*operation),
            Self::Store { value, .. } => Some(Operation::new("store", value.bytes() as u64)),
            _ => None,
        }
    }

    /// The spans that it names, but for those of a transfer, which treats both bodies alike.
    pub(super) fn visit_spans(&self, visit: impl FnMut(Span)) {
        let (fixed, listed): (&[Span], &[Span]) = match self {
            Self::Copy { to, from } | Self::Offset { to, from, .. } => (&[*to, *from], &[]),
            Self::Constant { to, .. } | Self::Reference { to, .. } => (&[*to], &[]),
            Self::Add { to, terms } => (&[*to], terms),
            Self::Compute { to, inputs, .. } => (&[*to], inputs),
            Self::Select {
                to,
                condition,
                choices,
            } => (&[*to, condition.truth], choices),
            Self::Load { to, address, .. } => (&[*to, *address], &[]),
            Self::Store { address, value, .. } => (&[*address, *value], &[]),
            Self::Effect { inputs, .. } => (&[], inputs),
            Self::Branch(condition) => (&[condition.truth], &[]),
            Self::Call(_) | Self::Leave(_) | Self::Indirect(_) | Self::Barrier => (&[], &[]),
        };
        fixed.iter().chain(listed).copied().for_each(visit);
    }
}
