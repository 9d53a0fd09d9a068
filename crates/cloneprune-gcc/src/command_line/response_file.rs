//! `@FILE` arguments, read as libiberty reads them.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// GCC gives up after this many files, which is how it notices a cycle.
const MOST_FILES: usize = 2000;

/// Replaces each `@FILE` by its words. One that cannot be read stays, for GCC to complain about.
pub fn expand(words: &[OsString]) -> Vec<OsString> {
    let mut pending: Vec<OsString> = words.iter().rev().cloned().collect();
    let mut expanded = Vec::with_capacity(words.len());
    let mut files = 0;
    while let Some(word) = pending.pop() {
        match contents(&word) {
            Some(_) if files == MOST_FILES => return words.to_vec(),
            Some(text) => {
                files += 1;
                pending.extend(split(&text).into_iter().rev());
            }
            None => expanded.push(word),
        }
    }
    expanded
}

/// The text of a response file that holds exactly these words.
pub fn quote(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

fn contents(word: &OsStr) -> Option<Vec<u8>> {
    let path = Path::new(OsStr::from_bytes(word.as_bytes().strip_prefix(b"@")?));
    // Reading a pipe would take its contents away from the compiler.
    path.is_file().then(|| fs::read(path).ok())?
}

fn split(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut open_quote = None;
    let mut bytes = text.iter().copied().take_while(|&byte| byte != 0);
    while let Some(byte) = bytes.next() {
        match (byte, open_quote) {
            (b'\\', _) => word.get_or_insert_default().extend(bytes.next()),
            (_, Some(quote)) if byte == quote => open_quote = None,
            (b'"' | b'\'', None) => {
                open_quote = Some(byte);
                word.get_or_insert_default();
            }
            (b' ' | b'\t'..=b'\r', None) => words.extend(word.take().map(OsString::from_vec)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn quotes_and_backslashes_join_words() {
        let words = split(b" -c 'a b'.c\n-DX=\\\"y\\\" \"\" \t");
        assert_eq!(words, ["-c", "a b.c", "-DX=\"y\"", ""]);
    }

    #[test]
    fn a_cycle_is_left_to_the_compiler() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let word = format!("@{}", file.path().display());
        fs::write(&file, format!("-c {word}")).unwrap();
        assert_eq!(expand(&[word.clone().into()]), [word.as_str()]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn quoting_round_trips(words in prop::collection::vec(prop::collection::vec(1u8.., 0..12), 0..6)) {
            let words: Vec<OsString> = words.into_iter().map(OsString::from_vec).collect();
            prop_assert_eq!(split(&quote(&words)), words);
        }
    }
}
