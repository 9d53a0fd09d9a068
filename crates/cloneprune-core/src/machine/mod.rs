//! Machine code in a form that no architecture owns, and the two ways to compare it.
//!
//! A [`Body`] is a function's instructions without their addresses, which is enough to tell whether two
//! functions are identical. Its [`Work`] says what each instruction does, to tell whether they do the same work.

mod body;
mod execute;
pub(crate) mod identical;
mod join;
pub(crate) mod same_work;
mod values;
mod work;

pub use body::{Body, Flow, FunctionId, Handler, Instruction, Reference, Target, Token};
pub use work::{Condition, Nature, Operation, Span, Step, Transfer, Work};

/// Two calls that match only if their callees do, which the caller of a comparison has to establish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CalleePair {
    pub callees: [FunctionId; 2],
    /// The call's index in the second body.
    pub call: usize,
}

/// Why two bodies do not match. Pairs hold the survivor's part first, then that of the version to remove.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Difference {
    Instructions([usize; 2]),
    Handlers([usize; 2]),
    /// The same instructions read or write memory, but the survivor's demand an aligned address.
    Alignment([usize; 2]),
    /// The call at this index in the second body leads to a function that differs.
    Callee(usize),
    JumpTables,
    Unwinding,
    OrderedAccesses,
    /// A trait that only one of them has.
    Trait(String),
    /// The proof of same work ran past its limits.
    TooIntricate,
    /// One of them has too many instructions for that proof to be tried.
    TooLong,
    /// One of them could not be decoded.
    Unreadable,
}
