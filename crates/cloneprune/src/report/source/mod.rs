//! The user's source files, read while the compiler's folder is the current one.

mod site;
mod tokens;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use cloneprune_core::source::SourceLine;
use cloneprune_gcc::protocol::Position;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::model::{Excerpt, Region, Report};
pub use site::{Finder, Site};
use tokens::Token;

const LARGEST_FILE: u64 = 64 << 20;
const MOST_EXCERPT_LINES: usize = 80;
/// Generated code may be one line. The limit keeps work and reports linear in its length.
const MOST_QUOTED_BYTES: usize = 16 << 10;
const MOST_TOKENS_SEARCHED: usize = 2000;

/// Whole lines of a file, and the part of them that matters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quote {
    /// Absolute, so that units which were compiled in different folders agree.
    pub file: String,
    pub line: u32,
    /// Empty where the file cannot be read.
    pub text: String,
    pub span: Range<usize>,
}

impl Quote {
    /// Where its span starts, in a form that sorts.
    pub fn start(&self) -> (&str, u32, usize) {
        (&self.file, self.line, self.span.start)
    }

    pub fn region(&self, range: &Range<usize>) -> Region {
        let point = |offset: usize| {
            let before: &str = self.text.get(..offset).unwrap_or_default();
            let column: usize = before
                .rsplit('\n')
                .next()
                .unwrap_or_default()
                .chars()
                .count();
            (
                self.line + before.matches('\n').count() as u32,
                column as u32 + 1,
            )
        };
        let ((line, column), (end_line, end_column)) = (point(range.start), point(range.end));
        Region {
            file: shortened(Path::new(&self.file)),
            line,
            column,
            end_line,
            end_column,
        }
    }
}

/// Relative to the current folder, if it is within that.
pub fn shortened(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}

impl Report {
    /// Quotes each function's source, where this machine has it.
    pub fn read_excerpts(&mut self) {
        let mut sources = Sources::default();
        let groups = self
            .groups
            .iter()
            .map(|group| (group.symbol.as_ref(), &group.location));
        let cloned = self.candidates.iter().filter(|each| each.is_cloned());
        self.excerpts = groups
            .chain(cloned.map(|each| (Some(&each.symbol), &each.location)))
            .filter_map(|(symbol, location)| sources.excerpt(symbol?, location.as_ref()?))
            .collect();
    }
}

#[derive(Default)]
pub struct Sources {
    files: FxHashMap<String, Rc<File>>,
}

impl Sources {
    /// The function that is declared at `location`, or its start if it is long.
    fn excerpt(&mut self, symbol: &str, location: &SourceLine) -> Option<Excerpt> {
        let file: Rc<File> = self.open(&location.file);
        let name: usize = file.token_at(location.line, 0)?;
        let head: Range<usize> = file.declaration_around(name);
        let last: usize = match file.spelling(head.end) {
            "{" => file.closing(head.end, "{", "}").unwrap_or(usize::MAX),
            _ => name,
        };
        let is_near = |token: &Token| {
            file.line_of(token.range.start) < location.line as usize + MOST_EXCERPT_LINES
        };
        let end: usize = file
            .tokens
            .partition_point(is_near)
            .min(last.saturating_add(1));
        let quote: Quote = file.quote(head.start..end)?;
        Some(Excerpt {
            symbol: symbol.to_owned(),
            location: location.clone(),
            first_line: quote.line,
            text: quote.text,
        })
    }

    /// The word at `position`, or just its place.
    pub fn word(&mut self, position: &Position) -> Quote {
        let file: Rc<File> = self.open(&position.file);
        let word = file.token_at(position.line, position.column);
        word.and_then(|word| file.quote(word..word + 1))
            .unwrap_or_else(|| Quote {
                file: file.path.clone(),
                line: position.line,
                ..Quote::default()
            })
    }

    fn open(&mut self, path: &str) -> Rc<File> {
        let file = self.files.entry(path.to_owned());
        Rc::clone(file.or_insert_with(|| Rc::new(File::read(path))))
    }
}

struct File {
    path: String,
    text: String,
    line_starts: Vec<usize>,
    tokens: Vec<Token>,
}

impl File {
    /// One that cannot be read is empty.
    fn read(path: &str) -> Self {
        // A `#line` directive may name anything, a pipe included.
        let is_plain =
            fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE);
        let bytes: Vec<u8> = is_plain
            .then(|| fs::read(path).ok())
            .flatten()
            .unwrap_or_default();
        let text: String = String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .to_owned();
        let later_lines = text.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            path: fs::canonicalize(path).map_or(path.to_owned(), |path| path.display().to_string()),
            line_starts: [0].into_iter().chain(later_lines).collect(),
            tokens: tokens::split(&text),
            text,
        }
    }

    /// Empty past either end.
    fn spelling(&self, token: usize) -> &str {
        self.tokens
            .get(token)
            .map_or("", |token| &self.text[token.range.clone()])
    }

    fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The first token of the line at or after the column.
    fn token_at(&self, line: u32, column: u32) -> Option<usize> {
        let line_start: usize = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        let offset: usize = line_start + column.saturating_sub(1) as usize;
        let token: usize = self
            .tokens
            .partition_point(|token| token.range.end <= offset);
        (self.line_of(self.tokens.get(token)?.range.start) == line as usize).then_some(token)
    }

    /// The tokens from the end of what comes before to the body or the semicolon.
    fn declaration_around(&self, name: usize) -> Range<usize> {
        let is_code = |token: &usize| !self.tokens[*token].in_directive;
        let is_within =
            |token: &usize| !(is_code(token) && matches!(self.spelling(*token), ";" | "{" | "}"));
        let before = (0..name)
            .rev()
            .take(MOST_TOKENS_SEARCHED)
            .take_while(is_within);
        let after = (name..self.tokens.len())
            .take(MOST_TOKENS_SEARCHED)
            .take_while(is_within);
        before.filter(is_code).last().unwrap_or(name)..name + after.count()
    }

    fn closing(&self, opening: usize, open: &str, close: &str) -> Option<usize> {
        let mut depth: i32 = 0;
        (opening..self.tokens.len())
            .take(MOST_TOKENS_SEARCHED)
            .find(|&token| {
                depth += i32::from(self.spelling(token) == open)
                    - i32::from(self.spelling(token) == close);
                depth == 0
            })
    }

    fn bytes_of(&self, tokens: &Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].range.start..self.tokens[tokens.end - 1].range.end
    }

    fn quote(&self, tokens: Range<usize>) -> Option<Quote> {
        let bytes: Range<usize> = self.bytes_of(&tokens);
        let line: usize = self.line_of(bytes.start);
        let start: usize = self.line_starts[line - 1];
        let next_line = self.line_starts.get(self.line_of(bytes.end - 1));
        let text: &str = &self.text[start..*next_line.unwrap_or(&self.text.len())];
        (text.len() <= MOST_QUOTED_BYTES).then(|| Quote {
            file: self.path.clone(),
            line: line as u32,
            text: text.to_owned(),
            span: bytes.start - start..bytes.end - start,
        })
    }
}
