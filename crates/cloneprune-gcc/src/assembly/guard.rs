//! The guard that sends a call on to a clone.

use std::fmt::Write;

use bstr::ByteSlice;
use cloneprune_core::arch::Arch;
use cloneprune_core::auto::Level;

use super::Dialect;
use super::line::{Line, landing_pad};

/// The byte that holds the CPU's level. It is zero until the constructor in `level_detector` has run.
const LEVEL_BYTE: &str = "__cloneprune_level";

/// A compare with the level byte, and a long jump.
const X86_64_TEST_BYTES: usize = 13;

/// Defines the level byte and the constructor that sets it. The linker keeps one constructor for each binary.
pub fn level_detector(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => include_str!("detect_x86_64.s"),
        Arch::Aarch64 => include_str!("detect_aarch64.s"),
    }
}

/// Where a function's guard goes: ahead of its prologue, but behind its landing pad and patch area.
pub struct GuardPlace<'a> {
    symbol: &'a str,
    before: &'a [u8],
    after: &'a [u8],
    behind_pad: bool,
}

impl<'a> GuardPlace<'a> {
    pub fn find(text: &'a [u8], symbol: &'a str, mut patch_nops: u32) -> Option<Self> {
        let mut lines = text.lines_with_terminator().scan(0, |end, raw| {
            *end += raw.len();
            Some((Line::parse(raw), *end))
        });
        let (_, mut offset) = lines.find(|(line, _)| *line == Line::Label(symbol.as_bytes()))?;
        let mut behind_pad: bool = false;
        for (line, end) in lines {
            match line {
                Line::Directive { name, .. } if is_frame_heading(name) => {}
                // Frame tables and debug information take the function to begin here.
                Line::Label(name) if name.starts_with(b".LFB") => {}
                _ if line.is_landing_pad() && !behind_pad => behind_pad = true,
                Line::Instruction {
                    mnemonic: b"nop", ..
                } if patch_nops > 0 => patch_nops -= 1,
                // A numbered label may head a loop, which must not take the guard in.
                Line::Label([b'.', b'L', b'0'..=b'9', ..])
                | Line::Instruction { .. }
                | Line::InlineAssembly { begins: true } => break,
                _ => continue,
            }
            offset = end;
        }
        let (before, after) = text.split_at(offset);
        (patch_nops == 0).then_some(Self {
            symbol,
            before,
            after,
            behind_pad,
        })
    }

    /// Returns the function's text with its guard. `levels` run from the lowest to the highest.
    pub fn fill(&self, levels: &[Level], dialect: Dialect) -> Vec<u8> {
        let pad: &str = if self.behind_pad {
            ""
        } else {
            landing_pad(self.after)
        };
        let guard: String = match dialect.arch {
            Arch::X86_64 => x86_64_guard(self.symbol, levels, dialect),
            Arch::Aarch64 => aarch64_guard(self.symbol, levels, dialect),
        };
        [self.before, pad.as_bytes(), guard.as_bytes(), self.after].concat()
    }
}

fn is_frame_heading(directive: &[u8]) -> bool {
    matches!(
        directive,
        b".cfi_startproc" | b".cfi_personality" | b".cfi_lsda" | b".cfi_b_key_frame"
    )
}

/// A guard fills whole units of function alignment, so that the loops behind it stay aligned as they were.
pub fn x86_64_guard_bytes(tests: usize) -> usize {
    (X86_64_TEST_BYTES * tests).next_multiple_of(16)
}

/// Changes only the flags, and in the large model r11, which carries no argument.
fn x86_64_guard(symbol: &str, levels: &[Level], dialect: Dialect) -> String {
    let mut guard = String::from(if dialect.intel_syntax {
        "\t.att_syntax\n"
    } else {
        ""
    });
    let mut byte: String = format!("{LEVEL_BYTE}(%rip)");
    if dialect.large_model {
        // The byte may lie further away than a displacement reaches, so the distance stands in the code.
        let label: String = format!(".Lcloneprune_distance_{symbol}");
        let _ = write!(
            guard,
            "\tjmp\t{label}+8\n{label}:\n\t.quad\t{LEVEL_BYTE}-.\n\tleaq\t{label}(%rip), %r11\n\taddq\t(%r11), %r11\n"
        );
        byte = "(%r11)".to_owned();
    }
    for level in levels.iter().rev() {
        let _ = write!(
            guard,
            "\tcmpb\t${}, {byte}\n\t{{disp32}} jae\t{}\n",
            level.rank(),
            level.clone_symbol(symbol)
        );
    }
    let _ = writeln!(
        guard,
        "\t.nops\t{}",
        x86_64_guard_bytes(levels.len()) - X86_64_TEST_BYTES * levels.len()
    );
    guard
        + if dialect.intel_syntax {
            "\t.intel_syntax noprefix\n"
        } else {
            ""
        }
}

/// Changes only the flags and x16. Each clone is reached by `b`, as conditional branches span only 1 MB.
fn aarch64_guard(symbol: &str, levels: &[Level], dialect: Dialect) -> String {
    let mut guard: String = if dialect.large_model {
        let parts = [
            ("movz", "g3"),
            ("movk", "g2_nc"),
            ("movk", "g1_nc"),
            ("movk", "g0_nc"),
        ];
        parts
            .map(|(mnemonic, part)| format!("\t{mnemonic}\tx16, #:abs_{part}:{LEVEL_BYTE}\n"))
            .concat()
            + "\tldrb\tw16, [x16]\n"
    } else {
        format!("\tadrp\tx16, {LEVEL_BYTE}\n\tldrb\tw16, [x16, #:lo12:{LEVEL_BYTE}]\n")
    };
    for level in levels.iter().rev() {
        let _ = write!(
            guard,
            "\tcmp\tw16, {}\n\tb.lo\t.+8\n\tb\t{}\n",
            level.rank(),
            level.clone_symbol(symbol)
        );
    }
    guard
}
