//! Writes the body of a resolver as assembly text, to stand in place of the one that GCC printed.
//!
//! Each arm loads its version's address, makes its tests, and leaves if they pass. The last address loaded
//! is the fallback's, so there is one return, and no frame is left by the time of the first test.

mod aarch64;
mod x86_64;

use std::fmt::Display;

use cloneprune_core::arch::Arch;
use cloneprune_core::dispatch::Resolver;
use cloneprune_core::group::Group;

use crate::assembly::is_plain_symbol;

/// What the surrounding unit demands of the text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Keeps labels apart: different for each resolver of a unit.
    pub number: usize,
    /// Whether the text stands between `.cfi_startproc` and `.cfi_endproc`.
    pub cfi: bool,
    /// Whether the unit is in `.intel_syntax noprefix`.
    pub intel_syntax: bool,
}

/// Instructions, private labels and CFI adjustments, in whole lines.
pub fn print(resolver: &Resolver, group: &Group, style: Style) -> String {
    let mut text = Text {
        lines: String::new(),
        style,
    };
    match resolver.arch {
        Arch::X86_64 => x86_64::print(&mut text, resolver, group),
        Arch::Aarch64 => aarch64::print(&mut text, resolver, group),
    }
    text.lines
}

struct Text {
    lines: String,
    style: Style,
}

impl Text {
    fn line(&mut self, statement: impl Display) {
        self.lines += &format!("\t{statement}\n");
    }

    fn cfi(&mut self, directive: &str) {
        if self.style.cfi {
            self.line(format_args!(".cfi_{directive}"));
        }
    }

    fn label(&self, name: impl Display) -> String {
        format!(".Lcloneprune_resolver{}_{name}", self.style.number)
    }

    fn define(&mut self, label: &str) {
        self.lines += &format!("{label}:\n");
    }
}

/// A name from the symbol table, as the assembler reads it in an operand.
fn operand(symbol: &str) -> String {
    if is_plain_symbol(symbol) {
        symbol.to_owned()
    } else {
        format!("\"{}\"", symbol.replace('\\', "\\\\").replace('"', "\\\""))
    }
}
