//! The last look at a clone's instructions, and the finishing touches to them.

use bstr::ByteSlice;

use super::guard::x86_64_guard_bytes;
use super::line::{Line, first_operand};

/// Pads each part of an x86-64 clone, so that all other code keeps its place within its cache lines.
///
/// Moving an interpreter's loop by 32 bytes can cost 5%. With this, code that was not cloned runs as in
/// the plain build. One clone of each function makes up for the `guard_tests` of its original.
pub fn pad_clone(text: &[u8], symbol: &str, guard_tests: usize) -> Vec<u8> {
    let mut out: Vec<u8> = Vec::with_capacity(text.len());
    for raw in text.lines_with_terminator() {
        out.extend_from_slice(raw);
        if let Line::Directive {
            name: b".size",
            operands,
        } = Line::parse(raw)
        {
            let (part, guard) = match first_operand(operands).strip_prefix(symbol.as_bytes()) {
                Some(b"") => ("", x86_64_guard_bytes(guard_tests)),
                Some(b".cold") => (".cold", 0),
                _ => continue,
            };
            // `.skip` would warn when there is nothing to add.
            out.extend(format!("\t.fill\t({symbol}{part}-.-{guard})&63, 1, 0xcc\n").bytes());
        }
    }
    out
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

/// An instruction of the clone whose results may be new, as the original has none of its kind.
pub fn new_inexact_instruction(original: &[u8], clone: &[u8]) -> Option<String> {
    const KINDS: [&[&str]; 4] = [
        &[
            "fmadd", "fmsub", "fnmadd", "fnmsub", "fmla", "fmls", "fnmla", "fnmls", "fmad", "fmsb",
            "fnmad", "fnmsb", "fcmla",
        ],
        &["rcp", "frecpe"],
        &["rsqrt", "frsqrte"],
        // These saturate where the baseline wraps. C allows both, but programs count on the wrapping.
        &["cvttss2u", "cvttsd2u", "cvttps2u", "cvttpd2u"],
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
