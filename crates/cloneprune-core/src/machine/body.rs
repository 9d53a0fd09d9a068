//! A function's instructions, free of addresses, label numbers and padding.

use std::collections::BTreeMap;

use super::CalleePair;

/// The same for every name of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// Stands for something that only the decoder can read. Tokens are equal exactly when their things are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Token(pub u32);

#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The hot part, then the cold. Each ends in a [`Flow::End`].
    pub instructions: Vec<Instruction>,
    /// Each jump table's targets, in the order of the tables' first use.
    pub tables: Vec<Vec<usize>>,
    /// How it takes part in unwinding: its personality, and whether it has unwind data and an exception table.
    pub personality: Token,
    /// The operations that describe its frame, each with the instruction that it precedes.
    pub frame: Token,
    /// The number of volatile accesses, atomics and barriers, if known.
    pub ordered_accesses: Option<u32>,
    /// Sorted phrases for what its instructions do not show, such as attributes.
    pub traits: Vec<String>,
    /// How many of its instructions need each extension above the baseline.
    pub extensions: BTreeMap<&'static str, u32>,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Instruction {
    /// Its bytes, without any field that depends on where things lie.
    pub encoding: u128,
    pub flow: Flow,
    /// What its address field and its immediate refer to.
    pub references: [Option<Reference>; 2],
    pub handler: Handler,
    /// Lets the decoder find it again. Never compared.
    pub address: u64,
    /// The most specific extension that it needs.
    pub extension: Option<&'static str>,
    /// The width of its widest fixed-size vector, or zero.
    pub vector_bits: u16,
}

/// Targets are indices into the body's instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    #[default]
    Next,
    Jump(usize),
    /// To its target, or on to the next instruction.
    Branch(usize),
    Call,
    /// A return, or a jump to another function.
    Leave,
    /// A jump through a register or memory.
    Indirect,
    /// Not an instruction: the end of a part, which no correct run reaches.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// How the field is computed from the target.
    pub relocation: u32,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Matches only itself.
    Exact(Token),
    /// The same, and what lies there never changes while the program runs.
    Constant(Token),
    /// A called function that nothing can interpose. It also matches an equal function of its family.
    Callee { function: FunctionId, family: usize },
    /// One of the body's own jump tables.
    Table(usize),
    /// The instruction from which a jump table's entries count.
    TableBase(usize),
}

/// What happens when an exception comes out of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handler {
    pub landing_pad: Option<usize>,
    /// The cleanups and the types to catch, in order, or that the program ends.
    pub actions: Token,
}

impl Instruction {
    /// Notes in `callees` what the match rests on. `index` is that of `other`.
    pub(super) fn refers_like(
        &self,
        other: &Self,
        index: usize,
        callees: &mut Vec<CalleePair>,
    ) -> bool {
        let mut pairs = self.references.iter().zip(&other.references);
        pairs.all(|pair| match pair {
            (ours, theirs) if ours == theirs => true,
            (Some(ours), Some(theirs)) => match (ours.target, theirs.target) {
                (
                    Target::Callee {
                        function: first,
                        family,
                    },
                    Target::Callee {
                        function: second,
                        family: other_family,
                    },
                ) if family == other_family => {
                    callees.push(CalleePair {
                        callees: [first, second],
                        call: index,
                    });
                    true
                }
                _ => false,
            },
            _ => false,
        })
    }
}
