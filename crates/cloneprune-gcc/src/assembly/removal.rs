//! Takes a function's code out of its text.
//!
//! The text cannot simply be cut, because GCC printed the rest of the unit on the strength of it.
//! These stay: constants that the function was first to use, `.file` and `.arch` directives, changes
//! of section, and every private label and view number, which debug information refers to. The labels
//! end up on one address, so debuggers see an empty function and pass over it.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::line::{Line, first_operand, word_after};
use crate::protocol::JumpTable;

/// What takes the place of the function's code.
#[derive(Clone, Copy)]
pub enum Filling<'a> {
    /// Nothing. The function's COMDAT group is not declared, as an empty one could displace a full one.
    Nothing,
    /// These instructions, under the function's symbol, in its section and group.
    Code(&'a str),
}

#[derive(Default)]
pub struct Remains {
    pub text: Vec<u8>,
    /// The directives that gave the function's symbol its binding and visibility.
    pub linkage: Vec<u8>,
    /// The last `is_stmt` that a dropped `.loc` set, which later ones inherit.
    pub is_stmt: Option<u8>,
    /// The labels that no longer have code between them.
    pub dead_labels: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Code,
    /// Data that serves this function alone: its exception table, its entry in a list of patch sites.
    OwnData,
    /// Data that others may use, but for the function's jump tables.
    SharedData,
}

pub fn hollow_out(text: &[u8], symbol: &str, tables: &[JumpTable], filling: Filling) -> Remains {
    let mut hollow = Hollow {
        symbol: symbol.as_bytes(),
        filling,
        remains: Remains::default(),
        stage: Stage::BeforeSymbol,
        padding: Vec::new(),
        in_jump_table: false,
    };
    let tables: FxHashSet<&[u8]> = tables.iter().map(|table| table.label.as_bytes()).collect();
    let lines: Vec<(Line, &[u8])> = text
        .lines_with_terminator()
        .map(|raw| (Line::parse(raw), raw))
        .collect();
    for stretch in lines.chunk_by(|_, (next, _)| section_of(*next).is_none()) {
        let contents: Contents = contents_of(stretch, symbol);
        for &(line, raw) in stretch {
            if let Some((_, flags)) = section_of(line) {
                let stays: bool = matches!(filling, Filling::Code(_)) || !flags.contains(&b'G');
                hollow.change_section(if stays { raw } else { b"\t.text\n" });
            } else if !hollow.take_anywhere(line, raw) {
                match contents {
                    Contents::Code => hollow.take_code(line, raw),
                    Contents::SharedData => hollow.take_shared_data(line, raw, &tables),
                    Contents::OwnData => {}
                }
            }
        }
    }
    let labels = lines.iter().filter_map(|(line, _)| match line {
        Line::Label(name) if is_dead(name, filling) => Some(name.to_vec()),
        _ => None,
    });
    hollow.remains.dead_labels = labels.collect();
    hollow.remains
}

fn is_dead(label: &[u8], filling: Filling) -> bool {
    match filling {
        // `.Ltext_cold0` bounds all the unit's cold code, though one function's text defines it.
        Filling::Nothing => label.starts_with(b".L") && !label.starts_with(b".Ltext"),
        Filling::Code(_) => label.starts_with(b".LCOLD") || label.starts_with(b".LFSB"),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    BeforeSymbol,
    BeforeFilling,
    AfterFilling,
    AfterFrame,
}

struct Hollow<'a> {
    symbol: &'a [u8],
    filling: Filling<'a>,
    remains: Remains,
    stage: Stage,
    /// Alignment directives, held until the data that they align turns out to stay.
    padding: Vec<u8>,
    in_jump_table: bool,
}

impl Hollow<'_> {
    fn keep(&mut self, raw: &[u8]) {
        self.remains.text.extend_from_slice(raw);
    }

    fn change_section(&mut self, raw: &[u8]) {
        self.padding.clear();
        self.in_jump_table = false;
        self.keep(raw);
    }

    /// Handles the lines that mean the same in every section, and says whether this was one.
    fn take_anywhere(&mut self, line: Line, raw: &[u8]) -> bool {
        let (name, operands) = match line {
            Line::Directive { name, operands } => (name, operands),
            Line::InlineAssembly { .. } => (&b"#APP"[..], raw),
            _ => return line == Line::Comment,
        };
        let names_function: bool = first_operand(operands) == self.symbol;
        match name {
            b".globl" | b".global" | b".weak" | b".hidden" | b".protected" | b".internal"
                if names_function =>
            {
                self.remains.linkage.extend_from_slice(raw);
            }
            b".type" | b".size" if is_part_of(first_operand(operands), self.symbol) => {
                if names_function && matches!(self.filling, Filling::Code(_)) {
                    self.keep(raw);
                }
            }
            b"#APP" | b".file" | b".arch" | b".cpu" | b".cfi_sections" | b".variant_pcs" => {
                self.keep(raw);
            }
            b".loc" => self.take_location(operands),
            _ => return false,
        }
        true
    }

    fn take_location(&mut self, operands: &[u8]) {
        if let Some(&[digit]) = word_after(operands, "is_stmt") {
            self.remains.is_stmt = Some(digit);
        }
        if let Some(view) = word_after(operands, "view").filter(|view| view.starts_with(b".L")) {
            self.keep(&[b"\t.set\t", view, b",0\n"].concat());
        }
    }

    fn take_code(&mut self, line: Line, raw: &[u8]) {
        if matches!(line, Line::Label(name) if name.starts_with(b".L")) {
            return self.keep(raw);
        }
        let Filling::Code(code) = self.filling else {
            return;
        };
        let (kept, stage): (&[u8], Stage) = match (self.stage, line) {
            (Stage::BeforeSymbol, Line::Label(name)) if name == self.symbol => {
                // The symbol may be a method's, and an odd pointer to a member means a virtual one.
                self.keep(b"\t.p2align 1\n");
                (raw, Stage::BeforeFilling)
            }
            (Stage::BeforeSymbol, Line::Directive { name, .. }) if is_alignment(name) => {
                (raw, self.stage)
            }
            (
                Stage::BeforeFilling,
                Line::Directive {
                    name: b".cfi_startproc",
                    ..
                },
            ) => (raw, self.stage),
            (Stage::BeforeFilling, Line::Instruction { .. }) => {
                (code.as_bytes(), Stage::AfterFilling)
            }
            (
                Stage::AfterFilling,
                Line::Directive {
                    name: b".cfi_endproc",
                    ..
                },
            ) => (raw, Stage::AfterFrame),
            _ => return,
        };
        self.keep(kept);
        self.stage = stage;
    }

    fn take_shared_data(&mut self, line: Line, raw: &[u8], tables: &FxHashSet<&[u8]>) {
        match line {
            Line::Directive { name, .. } if is_alignment(name) => {
                return self.padding.extend_from_slice(raw);
            }
            Line::Label(name) => {
                self.in_jump_table = tables.contains(name);
            }
            _ => {}
        }
        let padding: Vec<u8> = std::mem::take(&mut self.padding);
        if !self.in_jump_table {
            self.keep(&padding);
            self.keep(raw);
        } else if matches!(line, Line::Label(_)) {
            self.keep(raw);
        }
    }
}

/// The name and flags of the section that a line changes to.
pub fn section_of(line: Line<'_>) -> Option<(&[u8], &[u8])> {
    match line {
        Line::Directive {
            name: name @ (b".text" | b".data" | b".bss" | b".previous"),
            ..
        } => Some((name, b"")),
        Line::Directive {
            name: b".section",
            operands,
        } => Some((
            first_operand(operands),
            operands.split_str("\"").nth(1).unwrap_or_default(),
        )),
        _ => None,
    }
}

/// Judges the lines between two changes of section by what they hold, as users may name sections freely.
fn contents_of(stretch: &[(Line, &[u8])], symbol: &str) -> Contents {
    const OWN_DATA: [&str; 4] = [
        ".gcc_except_table",
        "__patchable_function_entries",
        "__mcount_loc",
        "__return_loc",
    ];
    let is_code = |line: Line| match line {
        Line::Instruction { .. } | Line::InlineAssembly { begins: true } => true,
        Line::Directive { name, .. } => name.starts_with(b".cfi_"),
        Line::Label(name) => is_part_of(name, symbol.as_bytes()),
        _ => false,
    };
    let section: &[u8] = section_of(stretch[0].0).map_or(b"", |(name, _)| name);
    if stretch.iter().any(|(line, _)| is_code(*line)) {
        Contents::Code
    } else if OWN_DATA
        .iter()
        .any(|prefix| section.starts_with_str(prefix))
    {
        Contents::OwnData
    } else {
        Contents::SharedData
    }
}

fn is_part_of(name: &[u8], function: &[u8]) -> bool {
    matches!(name.strip_prefix(function), Some(b"" | b".cold"))
}

pub fn is_alignment(directive: &[u8]) -> bool {
    matches!(directive, b".align" | b".p2align" | b".balign")
}
