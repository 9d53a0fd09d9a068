//! Source lines from a file's DWARF line tables.

use std::sync::OnceLock;

use cloneprune_core::source::SourceLine;
use gimli::{AttributeValue, DebugLine, DebugLineOffset, DebugLineStr, EndianSlice, LittleEndian};

use crate::layout::Layout;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// Reads the tables when the first line is asked for.
pub(crate) struct LazyLines<'a> {
    layout: &'a Layout<'a>,
    lines: OnceLock<Lines>,
}

impl<'a> LazyLines<'a> {
    pub fn new(layout: &'a Layout<'a>) -> Self {
        Self {
            layout,
            lines: OnceLock::new(),
        }
    }

    /// The line of an address in the function that starts at `function`.
    pub fn find(&self, function: u64, address: u64) -> Option<SourceLine> {
        self.lines
            .get_or_init(|| Lines::read(self.layout))
            .find(function, address)
    }
}

#[derive(Default)]
struct Lines {
    files: Vec<String>,
    /// By address. A row without a line ends a sequence.
    rows: Vec<Row>,
}

struct Row {
    address: u64,
    file: usize,
    line: Option<u32>,
}

impl Lines {
    /// Lines only adorn a report, so tables that are missing or broken just give fewer.
    pub fn read(layout: &Layout) -> Self {
        let section = |name| {
            layout
                .section_named(name)
                .and_then(|id| layout.relocated(id))
                .unwrap_or_default()
        };
        let (programs, strings) = (section(".debug_line"), section(".debug_line_str"));
        let mut lines = Self::default();
        let mut offset = 0;
        while let Ok(length) = lines.read_program(&programs, &strings, offset) {
            offset += length;
        }
        lines
            .rows
            .sort_by_key(|row| (row.address, row.line.is_some()));
        lines
    }

    fn read_program(
        &mut self,
        programs: &[u8],
        strings: &[u8],
        offset: usize,
    ) -> gimli::Result<usize> {
        let program = DebugLine::new(programs, LittleEndian).program(
            DebugLineOffset(offset),
            8,
            None,
            None,
        )?;
        let header = program.header();
        let length = header.unit_length() + usize::from(header.format().initial_length_size());
        let text = |value: AttributeValue<Slice>| match value {
            AttributeValue::String(text) => Some(text.to_string_lossy().into_owned()),
            AttributeValue::DebugLineStrRef(offset) => {
                let text = DebugLineStr::new(strings, LittleEndian)
                    .get_str(offset)
                    .ok()?;
                Some(text.to_string_lossy().into_owned())
            }
            _ => None,
        };
        let (first_file, count) = (self.files.len(), header.file_names().len() as u64);
        self.files.extend((0..=count).map(|index| {
            let path = header.file(index).and_then(|file| {
                // Directory 0 is the one in which the compiler ran, so its files keep the names that it was given.
                let directory = file
                    .directory(header)
                    .filter(|_| file.directory_index() != 0)
                    .and_then(text);
                Some(
                    std::path::Path::new(&directory.unwrap_or_default())
                        .join(text(file.path_name())?),
                )
            });
            path.unwrap_or_default().to_string_lossy().into_owned()
        }));
        let mut rows = program.rows();
        while let Some((_, row)) = rows.next_row()? {
            self.rows.push(Row {
                address: row.address(),
                file: first_file + row.file_index().min(count) as usize,
                line: row
                    .line()
                    .filter(|_| !row.end_sequence())
                    .map(|line| line.get() as u32),
            });
        }
        Ok(length)
    }

    /// Prefers the function's own file: the line of an inlined intrinsic's header helps nobody.
    pub fn find(&self, function: u64, address: u64) -> Option<SourceLine> {
        let start = self.rows.partition_point(|row| row.address < function);
        let own_file = self.rows[start..]
            .iter()
            .find(|row| row.line.is_some())?
            .file;
        let before = &self.rows[..self.rows.partition_point(|row| row.address <= address)];
        let mut sequence = before.iter().rev().take_while(|row| row.line.is_some());
        let row = sequence
            .clone()
            .find(|row| row.file == own_file)
            .or_else(|| sequence.next())?;
        Some(SourceLine {
            file: self.files[row.file].clone(),
            line: row.line?,
        })
    }
}
