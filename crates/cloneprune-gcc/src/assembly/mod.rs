//! The assembly that GCC prints: reading its lines, rewriting it, and assembling a scratch copy.

mod architecture;
mod clone;
mod guard;
mod line;
mod removal;
mod rewrite;
mod scratch;

pub use architecture::{drop_repeated_architectures, extend_architecture};
pub use clone::{finish_clone, new_inexact_instruction, pad_clone};
pub use guard::{GuardPlace, level_detector};
pub use line::is_plain_symbol;
pub use rewrite::{Rewrite, RewriteError};
pub use scratch::{AssembleError, assemble, assembler_has_own_target};

use bstr::ByteSlice;
use cloneprune_core::arch::Arch;

/// How a unit's assembly is spelled, which any text that we add must follow.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Dialect {
    pub arch: Arch,
    pub intel_syntax: bool,
    pub large_model: bool,
}

/// Whether a function's text has CFI directives, so that instructions added to it need them too.
pub fn has_cfi(function_text: &[u8]) -> bool {
    function_text.contains_str("\t.cfi_startproc")
}

/// The body of a function that only passes control on. It has a landing pad if `like` has one.
pub fn jump_to(symbol: &str, like: &[u8], dialect: Dialect) -> String {
    let pad: &str = line::landing_pad(like);
    match dialect.arch {
        Arch::X86_64 => format!("{pad}\tjmp\t{symbol}@PLT\n"),
        Arch::Aarch64 => format!("{pad}\tb\t{symbol}\n"),
    }
}
