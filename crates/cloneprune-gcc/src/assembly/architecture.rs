//! Lets an AArch64 assembler take a clone's instructions, and forget nothing that it took before.
//!
//! GCC prints `.arch` ahead of a clone and again behind it. Each undoes what inline assembly has turned on for the
//! rest of the unit, as `asm(".arch_extension crc")` does. So a clone only adds its extension, which then stays on.

use bstr::ByteSlice;
use cloneprune_core::auto::Level;

use super::line::Line;

/// Returns a clone's text with its `.arch` turned into an addition.
pub fn extend_architecture(clone: &[u8], level: Level) -> Vec<u8> {
    let addition: String = format!("\t.arch_extension {}\n", level.name());
    replace_architectures(clone, |_, _| addition.as_bytes())
}

/// Returns a unit's text without each `.arch` that only returns from a clone's.
pub fn drop_repeated_architectures(unit: &[u8]) -> Vec<u8> {
    let mut current: &[u8] = b"";
    replace_architectures(unit, |raw, architecture| {
        let is_repeated: bool = std::mem::replace(&mut current, architecture) == architecture;
        if is_repeated { b"" } else { raw }
    })
}

/// `replace` takes each line in which GCC itself sets the architecture, and its operand.
fn replace_architectures<'a>(
    text: &'a [u8],
    mut replace: impl FnMut(&'a [u8], &'a [u8]) -> &'a [u8],
) -> Vec<u8> {
    let mut out: Vec<u8> = Vec::with_capacity(text.len());
    let mut is_inline: bool = false;
    for raw in text.lines_with_terminator() {
        out.extend_from_slice(match Line::parse(raw) {
            Line::InlineAssembly { begins } => {
                is_inline = begins;
                raw
            }
            Line::Directive {
                name: b".arch",
                operands,
            } if !is_inline => replace(raw, operands),
            _ => raw,
        });
    }
    out
}
