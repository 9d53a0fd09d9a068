//! Splits C and C++ into just enough tokens to find an attribute and the ends of a function.

use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Token {
    pub range: Range<usize>,
    pub in_directive: bool,
}

/// Words, literals and single marks, without comments.
pub fn split(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let (mut start, mut in_directive) = (0, false);
    while let Some(first) = text[start..].chars().next() {
        let rest: &str = &text[start..];
        let (length, is_token) = match first {
            '/' if rest.starts_with("//") => (rest.find('\n').unwrap_or(rest.len()), false),
            '/' if rest.starts_with("/*") => (past(rest, 2, "*/"), false),
            '\\' => (past(rest, 1, "\n"), false),
            '"' | '\'' => (quoted(rest, first), true),
            _ if is_in_word(first) => (word(rest), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        in_directive = first == '#' || (in_directive && first != '\n');
        let range: Range<usize> = start..start + length;
        start = range.end;
        if is_token {
            tokens.push(Token {
                range,
                in_directive,
            });
        }
    }
    tokens
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn past(text: &str, from: usize, end: &str) -> usize {
    text[from..]
        .find(end)
        .map_or(text.len(), |at| from + at + end.len())
}

/// A name, a number with its separators, or a raw string.
fn word(text: &str) -> usize {
    let is_number: bool = text.starts_with(|first: char| first.is_ascii_digit());
    let end = text.find(|next: char| !(is_in_word(next) || (is_number && next == '\'')));
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    let raw = rest
        .strip_prefix('"')
        .filter(|_| ["R", "LR", "uR", "UR", "u8R"].contains(&word));
    match raw.and_then(|raw| raw.split_once('(')) {
        Some((delimiter, _)) => past(text, word.len(), &format!("){delimiter}\"")),
        None => word.len(),
    }
}

/// A lone quote, as in `#error don't`, reaches only to the end of its line.
fn quoted(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '\n' => return at,
            _ if character == quote => return at + 1,
            _ => {}
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_in_literals_comments_and_directives_are_not_code() {
        let text =
            "#define A { \\\n }\n#error don't\nf(1'0,'{',\"\\\"}\",R\"x(\"})x\") /* { */ // }\n;";
        let tokens: Vec<Token> = split(text);
        let code = tokens.iter().filter(|token| !token.in_directive);
        let code: Vec<&str> = code.map(|token| &text[token.range.clone()]).collect();
        assert_eq!(
            code.join(" "),
            "f ( 1'0 , '{' , \"\\\"}\" , R\"x(\"})x\" ) ;"
        );
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_split_in_order(text in "[R\"'()/*\\\\#é1 \n]{0,30}") {
            let tokens: Vec<Token> = split(&text);
            assert!(tokens.is_sorted_by(|left, right| left.range.end <= right.range.start));
        }
    }
}
