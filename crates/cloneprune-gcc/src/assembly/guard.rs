//! The guard that sends a call on to a clone, and the finishing touches to the clone itself.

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

/// Defines the level byte and the constructor that sets it. The linker keeps one copy for each binary.
pub fn level_detector(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => include_str!("detect_x86_64.s"),
        Arch::Aarch64 => include_str!("detect_aarch64.s"),
    }
}

/// Returns a function's text with a guard ahead of its prologue, but behind its landing pad and patch area.
/// `levels` run from the lowest to the highest.
pub fn add_guard(
    text: &[u8],
    symbol: &str,
    levels: &[Level],
    patch_nops: u32,
    dialect: Dialect,
) -> Option<Vec<u8>> {
    let (offset, behind_pad) = guard_offset(text, symbol, patch_nops)?;
    let pad: &str = if behind_pad {
        ""
    } else {
        landing_pad(&text[offset..])
    };
    let guard: String = match dialect.arch {
        Arch::X86_64 => x86_64_guard(symbol, levels, dialect),
        Arch::Aarch64 => aarch64_guard(symbol, levels, dialect),
    };
    Some(
        [
            &text[..offset],
            pad.as_bytes(),
            guard.as_bytes(),
            &text[offset..],
        ]
        .concat(),
    )
}

pub fn can_guard(text: &[u8], symbol: &str, patch_nops: u32) -> bool {
    guard_offset(text, symbol, patch_nops).is_some()
}

/// Where the guard goes, and whether a landing pad stands before that.
fn guard_offset(text: &[u8], symbol: &str, mut patch_nops: u32) -> Option<(usize, bool)> {
    let mut found: Option<(usize, bool)> = None;
    let mut end: usize = 0;
    for raw in text.lines_with_terminator() {
        end += raw.len();
        found = match (found, Line::parse(raw)) {
            (None, Line::Label(name)) if name == symbol.as_bytes() => Some((end, false)),
            (None, _) => None,
            (Some((_, padded)), Line::Directive { name, .. }) if is_frame_heading(name) => {
                Some((end, padded))
            }
            (Some((_, false)), line) if line.is_landing_pad() => Some((end, true)),
            (
                Some((_, padded)),
                Line::Instruction {
                    mnemonic: b"nop", ..
                },
            ) if patch_nops > 0 => {
                patch_nops -= 1;
                Some((end, padded))
            }
            // A numbered label may head a loop, which must not take the guard in.
            (
                _,
                Line::Label([b'.', b'L', b'0'..=b'9', ..])
                | Line::Instruction { .. }
                | Line::InlineAssembly { begins: true },
            ) => break,
            _ => found,
        };
    }
    found.filter(|_| patch_nops == 0)
}

fn is_frame_heading(directive: &[u8]) -> bool {
    matches!(
        directive,
        b".cfi_startproc" | b".cfi_personality" | b".cfi_lsda" | b".cfi_b_key_frame"
    )
}

/// A guard fills whole units of function alignment, so that the loops behind it stay aligned as they were.
fn x86_64_guard_bytes(tests: usize) -> usize {
    (X86_64_TEST_BYTES * tests).next_multiple_of(16)
}

/// Pads each part of an x86-64 clone, so that all other code keeps its place within its cache lines.
///
/// Moving an interpreter's loop by 32 bytes can cost 5%. With this, code that was not cloned runs as in
/// the plain build. One clone of each function makes up for the `guard_tests` of its original.
pub fn pad_clone(text: &[u8], symbol: &str, guard_tests: usize) -> Vec<u8> {
    let parts: [(String, usize); 2] = [
        (symbol.to_owned(), x86_64_guard_bytes(guard_tests)),
        (format!("{symbol}.cold"), 0),
    ];
    parts
        .into_iter()
        .fold(text.to_vec(), |text, (part, guard)| {
            let end: String = format!("\t.size\t{part}, .-{part}\n");
            text.replace(&end, format!("{end}\t.skip\t({part}-.-{guard})&63, 0xcc\n"))
        })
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

/// Returns a clone's text with direct calls redirected as `shortcut` says, and no demand on alignment.
///
/// The original may have coped with data that is less aligned than its type claims, as when `malloc`
/// provides a 32-byte vector. The unaligned moves cost nothing on aligned data.
pub fn finish_clone(text: &[u8], shortcut: impl Fn(&str) -> Option<String>) -> Vec<u8> {
    const ALIGNED_MOVES: [(&str, &str); 3] = [
        ("movdqa", "movdqu"),
        ("movaps", "movups"),
        ("movapd", "movupd"),
    ];
    let mut out: Vec<u8> = Vec::with_capacity(text.len());
    let mut is_inline: bool = false;
    for raw in text.lines_with_terminator() {
        let line = Line::parse(raw);
        let changed: Option<Vec<u8>> = match line {
            Line::InlineAssembly { begins } => {
                is_inline = begins;
                None
            }
            Line::Instruction { mnemonic, operands } if !is_inline => match line.direct_target() {
                Some(callee) => (callee.to_str().ok().and_then(&shortcut))
                    .map(|clone| [b"\t", mnemonic, b"\t", clone.as_bytes(), b"\n"].concat()),
                None => (ALIGNED_MOVES.into_iter())
                    .find(|(aligned, _)| {
                        mnemonic.contains_str(aligned) && operands.find_byteset(b"([").is_some()
                    })
                    .map(|(aligned, unaligned)| raw.replacen(aligned, unaligned, 1)),
            },
            _ => None,
        };
        out.extend_from_slice(changed.as_deref().unwrap_or(raw));
    }
    out
}

/// An instruction of the clone that fuses or estimates, where the original has none of its kind.
pub fn new_inexact_instruction(original: &[u8], clone: &[u8]) -> Option<String> {
    const KINDS: [&[&str]; 3] = [
        &[
            "fmadd", "fmsub", "fnmadd", "fnmsub", "fmla", "fmls", "fnmla", "fnmls", "fmad", "fmsb",
            "fnmad", "fnmsb", "fcmla",
        ],
        &["rcp", "frecpe"],
        &["rsqrt", "frsqrte"],
    ];
    let find = |text: &[u8], kind: &[&str]| {
        text.lines().find_map(|raw| match Line::parse(raw) {
            Line::Instruction { mnemonic, .. } => {
                let stem: &[u8] = mnemonic.strip_prefix(b"v").unwrap_or(mnemonic);
                kind.iter()
                    .any(|prefix| stem.starts_with_str(prefix))
                    .then(|| mnemonic.to_str_lossy().into_owned())
            }
            _ => None,
        })
    };
    KINDS
        .into_iter()
        .find_map(|kind| find(clone, kind).filter(|_| find(original, kind).is_none()))
}
