//! Lines of styled text. Everything is written through here, so that a control character in a
//! user's name or path can neither start a line nor reach the terminal.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use cloneprune_core::source::SourceLine;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// A longer cell pushes its own row out of line, rather than widening all rows.
const WIDEST_COLUMN: usize = 32;

pub type Cell = (Style, String);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

#[derive(Default)]
pub struct Page {
    text: String,
}

impl Page {
    pub fn line(&mut self, depth: usize, spans: &[(Style, &str)]) {
        self.text.extend(std::iter::repeat_n("  ", depth));
        for (style, span) in spans {
            let _ = write!(self.text, "{style}{}{style:#}", printable(span));
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    /// A line in one style.
    pub fn say(&mut self, depth: usize, style: Style, text: &str) {
        self.line(depth, &[(style, text)]);
    }

    /// Starts a paragraph. `label` must be our own words, since it is at the start of a line.
    pub fn heading(&mut self, style: Style, label: &str, rest: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.line(0, &[(style.bold(), label), (BOLD, rest)]);
    }

    /// A paragraph that is styled already, and whose maker has made the user's text printable.
    pub fn block(&mut self, block: &str) {
        let gap: &str = if self.text.is_empty() { "" } else { "\n" };
        let _ = writeln!(self.text, "{gap}{block}");
    }

    /// Columns that are empty in every row are left out.
    pub fn table<const N: usize>(&mut self, depth: usize, aligns: [Align; N], rows: &[[Cell; N]]) {
        let widths: [usize; N] = std::array::from_fn(|column| {
            let widths = rows.iter().map(|row| row[column].1.chars().count());
            widths.max().unwrap_or(0).min(WIDEST_COLUMN)
        });
        for row in rows {
            let used: usize = row
                .iter()
                .rposition(|(_, text)| !text.is_empty())
                .map_or(0, |last| last + 1);
            let padded: Vec<(Style, String)> = (0..used)
                .filter(|&column| widths[column] > 0)
                .map(|column| {
                    let ((style, text), width) = (&row[column], widths[column]);
                    (
                        *style,
                        match aligns[column] {
                            Align::Right => format!("{text:>width$}"),
                            Align::Left if column + 1 < used => format!("{text:<width$}"),
                            Align::Left => text.clone(),
                        },
                    )
                })
                .collect();
            let spans = padded
                .iter()
                .flat_map(|(style, text)| [(*style, text.as_str()), (PLAIN, "  ")]);
            self.line(depth, &spans.collect::<Vec<_>>());
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            printable.extend(character.escape_default());
        } else {
            printable.push(character);
        }
    }
    printable
}

/// Unicode's line separators and changes of direction are no safer than ASCII's controls.
pub fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// "1 byte", "2 bytes".
pub fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let ending: &str = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// Empty where it is not known.
pub fn size(bytes: Option<u64>) -> String {
    bytes.map(|bytes| count(bytes, "byte")).unwrap_or_default()
}

/// The source line, or else the file that was compiled.
pub fn place_or(location: Option<&SourceLine>, file: &str) -> String {
    location.map_or_else(|| file.to_owned(), place)
}

pub fn place(location: &SourceLine) -> String {
    format!("{}:{}", location.file, location.line)
}
