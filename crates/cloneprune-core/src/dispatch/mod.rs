//! What a resolver decides, apart from the instructions that it decides with.
//!
//! GCC builds a resolver as a list: the first version whose tests all pass wins. The optimiser then
//! threads, reorders and if-converts it. [`Dispatch::branch`] turns any such tree of tests back into a
//! list without redundant arms or tests, so one source gives one list at every optimisation level, and
//! each version's condition can be read off its arm.

mod condition;
mod list;
mod reduce;
#[cfg(test)]
mod tests;

pub use condition::{Condition, CpuData, Test, Word};
pub use list::{Arm, Dispatch};
pub(crate) use reduce::isa_is_what_is_tested;

use crate::arch::Arch;

/// All that is needed to write a resolver again. `V` names a version: by default, its index in the group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolver<V = usize> {
    pub arch: Arch,
    pub dispatch: Dispatch<Choice<V>>,
    pub conventions: Conventions,
}

/// An address that a resolver returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice<V = usize> {
    pub version: V,
    pub through_got: bool,
}

/// What the compiler's options made a resolver do besides choosing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conventions {
    /// It opens with `endbr64` or `bti c`.
    pub landing_pad: bool,
    /// The key with which it signs its return address.
    pub signing_key: Option<SigningKey>,
    /// An instruction after its return stops straight-line speculation.
    pub return_barrier: bool,
    pub init_through_got: bool,
    pub data_through_got: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SigningKey {
    A,
    B,
}

/// The function of libgcc that fills in the CPU data.
pub fn init_function(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => "__cpu_indicator_init",
        Arch::Aarch64 => "__init_cpu_features_resolver",
    }
}
