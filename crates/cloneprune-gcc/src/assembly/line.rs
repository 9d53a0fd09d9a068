//! One line of GCC's assembly. GCC prints one statement a line; inline assembly need not.

use bstr::ByteSlice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    Label(&'a [u8]),
    Directive {
        name: &'a [u8],
        operands: &'a [u8],
    },
    Instruction {
        mnemonic: &'a [u8],
        operands: &'a [u8],
    },
    /// `#APP` or `#NO_APP`, which stand around inline assembly.
    InlineAssembly {
        begins: bool,
    },
    Comment,
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a [u8]) -> Self {
        let line: &[u8] = line.trim_ascii();
        let word_end: usize = line.find_byteset(b" \t").unwrap_or(line.len());
        let (word, operands) = (&line[..word_end], line[word_end..].trim_ascii());
        match word {
            b"#APP" => Self::InlineAssembly { begins: true },
            b"#NO_APP" => Self::InlineAssembly { begins: false },
            [] | [b'#', ..] | [b'/', b'/', ..] => Self::Comment,
            [name @ .., b':'] if operands.is_empty() => Self::Label(unquoted(name)),
            [b'.', ..] if !word.ends_with(b":") => Self::Directive {
                name: word,
                operands,
            },
            _ => Self::Instruction {
                mnemonic: word,
                operands,
            },
        }
    }

    /// Whether its only purpose is to let an indirect call enter here.
    pub fn is_landing_pad(self) -> bool {
        match self {
            Self::Instruction {
                mnemonic: b"hint",
                operands,
            } => matches!(first_operand(operands), b"34" | b"38"),
            Self::Instruction { mnemonic, .. } => matches!(mnemonic, b"endbr64" | b"bti"),
            _ => false,
        }
    }

    /// The symbol that the line calls or jumps to directly.
    pub fn direct_target(self) -> Option<&'a [u8]> {
        let Self::Instruction {
            mnemonic: b"call" | b"jmp" | b"bl" | b"b",
            operands,
        } = self
        else {
            return None;
        };
        let operand: &[u8] = operands.fields_with(char::is_whitespace).next()?;
        let symbol: &[u8] = unquoted(operand.strip_suffix(b"@PLT").unwrap_or(operand));
        is_plain_symbol(symbol).then_some(symbol)
    }
}

/// The instruction that lets an indirect call enter a function, if this one's text opens with any.
pub fn landing_pad(function_text: &[u8]) -> &'static str {
    let first = function_text
        .lines()
        .map(Line::parse)
        .find_map(|line| match line {
            Line::Instruction { mnemonic, operands } if mnemonic != b"nop" => {
                Some((mnemonic, first_operand(operands)))
            }
            _ => None,
        });
    match first {
        Some((b"endbr64", _)) => "\tendbr64\n",
        // Signing the return address (hints 25 and 27) serves as a landing pad too.
        Some((b"bti" | b"paciasp" | b"pacibsp", _) | (b"hint", b"34" | b"38" | b"25" | b"27")) => {
            "\thint\t34 // bti c\n"
        }
        _ => "",
    }
}

pub fn is_symbol_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

/// Whether a symbol is one word to the assembler, and so can be found and printed without quoting.
pub fn is_plain_symbol(symbol: impl AsRef<[u8]>) -> bool {
    let symbol: &[u8] = symbol.as_ref();
    symbol
        .first()
        .is_some_and(|first| !first.is_ascii_digit() && *first != b'$')
        && symbol.iter().copied().all(is_symbol_byte)
}

/// Whether quotes among a directive's operands stand around symbols, rather than around text.
pub fn takes_symbols(directive: &[u8]) -> bool {
    matches!(
        directive,
        b".set"
            | b".type"
            | b".size"
            | b".globl"
            | b".weak"
            | b".hidden"
            | b".protected"
            | b".internal"
            | b".quad"
            | b".long"
    )
}

/// The first of a directive's operands, without its quotes.
pub fn first_operand(operands: &[u8]) -> &[u8] {
    unquoted(&operands[..operands.find_byteset(b", \t").unwrap_or(operands.len())])
}

/// GCC 16 quotes symbols in Intel syntax.
fn unquoted(symbol: &[u8]) -> &[u8] {
    match symbol {
        [b'"', name @ .., b'"'] => name,
        name => name,
    }
}

/// The word that follows `key` among a directive's operands.
pub fn word_after<'a>(operands: &'a [u8], key: &str) -> Option<&'a [u8]> {
    operands
        .fields_with(char::is_whitespace)
        .skip_while(|word| *word != key.as_bytes())
        .nth(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_that_shares_its_line_is_code() {
        assert!(matches!(
            Line::parse(b"1:\tcall\tmcount\n"),
            Line::Instruction { .. }
        ));
        assert_eq!(Line::parse(b".L4:\n"), Line::Label(b".L4"));
    }

    #[test]
    fn only_direct_transfers_have_a_target() {
        let target = |text: &'static str| Line::parse(text.as_bytes()).direct_target();
        assert_eq!(target("\tcall\tf.avx2@PLT\t# 9"), Some(&b"f.avx2"[..]));
        assert_eq!(target("\tbl\tf"), Some(&b"f"[..]));
        assert_eq!(target("\tcall\t\"f\"@PLT"), Some(&b"f"[..]));
        assert_eq!(target("\tcall\t*f@GOTPCREL(%rip)"), None);
        assert_eq!(target("\tleaq\tf(%rip), %rax"), None);
    }
}
