//! Collects changes to a unit's assembly, and applies them all in one pass.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::line::{Line, first_operand, is_symbol_byte, takes_symbols, word_after};
use super::removal::{Filling, Remains, hollow_out, section_of};
use crate::protocol::{Dispatcher, Function, Output};

/// Lists of debug information that end at a pair of zeros. An empty function whose section the linker
/// discards would come out as one, and hide the functions after it; so its address is given as 1.
const ADDRESS_LISTS: [&[u8]; 2] = [b".debug_ranges", b".debug_aranges"];

#[derive(Debug, thiserror::Error)]
#[error("the assembly does not define the dispatcher `{0}` in the expected way")]
pub struct RewriteError(String);

pub struct Rewrite<'a> {
    text: &'a [u8],
    own_frame_tables: bool,
    /// By the offset at which each begins.
    replacements: BTreeMap<usize, Replacement>,
    renamed: FxHashMap<Vec<u8>, Vec<u8>>,
    /// Direct calls go to another symbol, while the address stays.
    shortcuts: FxHashMap<Vec<u8>, Vec<u8>>,
    /// Resolvers that became plain functions, and their dispatchers.
    dissolved: FxHashSet<Vec<u8>>,
    /// The dispatchers among them whose ifunc type is still to be found and changed.
    still_indirect: FxHashSet<Vec<u8>>,
    dead_labels: FxHashSet<Vec<u8>>,
    /// Whether the text being copied is one of the [`ADDRESS_LISTS`].
    in_address_list: bool,
    trailer: Vec<u8>,
}

struct Replacement {
    end: usize,
    text: Vec<u8>,
    is_stmt: Option<u8>,
}

impl<'a> Rewrite<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            own_frame_tables: text.contains_str("\t.section\t.eh_frame")
                || text.contains_str("\t.section\t.debug_frame"),
            replacements: BTreeMap::new(),
            renamed: FxHashMap::default(),
            shortcuts: FxHashMap::default(),
            dissolved: FxHashSet::default(),
            still_indirect: FxHashSet::default(),
            dead_labels: FxHashSet::default(),
            in_address_list: false,
            trailer: Vec::new(),
        }
    }

    /// Whether GCC wrote frame tables itself (`-fno-dwarf2-cfi-asm`). They would outlive a removed function.
    pub fn has_own_frame_tables(&self) -> bool {
        self.own_frame_tables
    }

    /// Whether an `.arch` directive limits the instructions that the assembler takes. For x86-64, GCC prints none.
    pub fn sets_architecture(&self) -> bool {
        self.text.contains_str(".arch ") || self.text.contains_str(".arch\t")
    }

    /// What GCC printed for a function.
    pub fn text_of(&self, output: &Output) -> &'a [u8] {
        &self.text[output.text.clone()]
    }

    pub fn has_changed(&self, output: &Output) -> bool {
        self.replacements.contains_key(&output.text.start)
    }

    /// Removes a function in favour of an equal one. A public symbol stays, as an alias.
    pub fn merge(&mut self, removed: &Function, heir: &Function) {
        let linkage: Vec<u8> = self.hollow(removed, Filling::Nothing);
        let binds_alike: bool =
            !removed.interposable && !heir.interposable && (removed.public || !heir.public);
        if binds_alike {
            self.rename(&removed.symbol, &heir.symbol);
        }
        if removed.public || !binds_alike {
            self.trailer.extend(linkage);
            self.append(&format!("\t.set\t{},{}\n", removed.symbol, heir.symbol));
        }
    }

    /// Leaves only `jump` of a function, for other objects. This unit's calls go straight to its heir.
    pub fn forward(&mut self, removed: &Function, heir: &Function, jump: &str) {
        self.refill(removed, jump);
        self.shortcuts
            .insert(removed.symbol.clone().into(), heir.symbol.clone().into());
    }

    /// Removes a local function that no code uses any more.
    pub fn remove(&mut self, function: &Function) {
        self.hollow(function, Filling::Nothing);
        // Debug information may still name it.
        self.append("\t.text\n");
        let label: String = self.hide(function);
        self.append(&format!("{label}:\n"));
    }

    /// Gives a function other instructions.
    pub fn refill(&mut self, function: &Function, code: &str) {
        let linkage: Vec<u8> = self.hollow(function, Filling::Code(code));
        self.trailer.extend(linkage);
    }

    /// Turns a dispatcher that has one version left into a plain function.
    ///
    /// Other objects may define the dispatcher too, and count on its COMDAT group to settle which
    /// stays. It then remains inside that group, as `jump`. Calls keep its name, which a link may redirect.
    pub fn dissolve(
        &mut self,
        dispatcher: &Dispatcher,
        resolver: &Function,
        only: &Function,
        jump: &str,
    ) {
        if resolver.comdat_group.is_some() {
            self.hollow(resolver, Filling::Code(jump));
            self.hide(resolver);
        } else {
            self.hollow(resolver, Filling::Nothing);
            self.rename(&resolver.symbol, &only.symbol);
        }
        self.dissolved
            .extend([&dispatcher.symbol, &resolver.symbol].map(|name| name.clone().into()));
        self.still_indirect.insert(dispatcher.symbol.clone().into());
    }

    pub fn replace(&mut self, range: Range<usize>, text: Vec<u8>) {
        self.replacements.insert(
            range.start,
            Replacement {
                end: range.end,
                text,
                is_stmt: None,
            },
        );
    }

    /// Changes a function's text, or what has been left of it.
    pub fn edit(&mut self, output: &Output, change: impl FnOnce(&[u8]) -> Vec<u8>) {
        match self.replacements.get_mut(&output.text.start) {
            Some(replacement) => replacement.text = change(&replacement.text),
            None => self.replace(output.text.clone(), change(self.text_of(output))),
        }
    }

    pub fn append(&mut self, text: &str) {
        self.trailer.extend_from_slice(text.as_bytes());
    }

    pub fn finish(mut self) -> Result<Vec<u8>, RewriteError> {
        let mut out: Vec<u8> = Vec::with_capacity(self.text.len() + self.trailer.len());
        let mut inherited_is_stmt: Option<u8> = None;
        let mut copied: usize = 0;
        let text: &[u8] = self.text;
        for (start, replacement) in std::mem::take(&mut self.replacements) {
            self.copy(&text[copied..start], &mut inherited_is_stmt, &mut out);
            self.copy(&replacement.text, &mut inherited_is_stmt, &mut out);
            inherited_is_stmt = replacement.is_stmt.or(inherited_is_stmt);
            copied = replacement.end;
        }
        self.copy(&text[copied..], &mut inherited_is_stmt, &mut out);
        out.extend(self.trailer);
        match self.still_indirect.into_iter().next() {
            Some(symbol) => Err(RewriteError(symbol.to_str_lossy().into_owned())),
            None => Ok(out),
        }
    }

    /// Returns the directives that made the function's symbol public.
    fn hollow(&mut self, function: &Function, filling: Filling) -> Vec<u8> {
        let Some(output) = &function.output else {
            return Vec::new();
        };
        let Remains {
            text,
            linkage,
            is_stmt,
            dead_labels,
        } = hollow_out(
            self.text_of(output),
            &function.symbol,
            &output.jump_tables,
            filling,
        );
        self.replacements.insert(
            output.text.start,
            Replacement {
                end: output.text.end,
                text,
                is_stmt,
            },
        );
        self.dead_labels.extend(dead_labels);
        linkage
    }

    /// Keeps a function's name out of the symbol table, and returns the label that stands for it.
    fn hide(&mut self, function: &Function) -> String {
        let label: String = format!(".Lcloneprune_was_{}", function.symbol);
        self.rename(&function.symbol, &label);
        label
    }

    fn rename(&mut self, from: &str, to: &str) {
        self.renamed.insert(from.into(), to.into());
    }

    fn copy(&mut self, text: &[u8], inherited_is_stmt: &mut Option<u8>, out: &mut Vec<u8>) {
        let has_new_names: bool = !self.renamed.is_empty() || !self.shortcuts.is_empty();
        if !has_new_names && self.dead_labels.is_empty() && inherited_is_stmt.is_none() {
            return out.extend_from_slice(text);
        }
        let mut lines = text.lines_with_terminator().peekable();
        while let Some(raw) = lines.next() {
            let line = Line::parse(raw);
            if let Some((name, _)) = section_of(line) {
                self.in_address_list = ADDRESS_LISTS.contains(&name);
            }
            match line {
                Line::Directive {
                    name: b".quad" | b".xword" | b".8byte",
                    operands,
                } if self.in_address_list && self.dead_labels.contains(first_operand(operands)) => {
                    out.extend_from_slice(b"\t.quad\t1\n");
                }
                Line::Directive {
                    name: b".loc",
                    operands,
                } => {
                    let inherited = inherited_is_stmt
                        .take()
                        .filter(|_| word_after(operands, "is_stmt").is_none());
                    copy_location(raw, operands, inherited, out);
                }
                Line::Directive {
                    name: b".type",
                    operands,
                } if self.was_dissolved(operands, lines.peek()) => {
                    self.still_indirect.remove(first_operand(operands));
                    out.extend(raw.replace("gnu_indirect_function", "function"));
                }
                // A name in a string, or as a group's signature, is not a reference.
                Line::Directive { name, operands }
                    if operands.contains(&b'"') && !takes_symbols(name) =>
                {
                    out.extend_from_slice(raw)
                }
                _ => match self.shortcut(line) {
                    Some(transfer) => out.extend(transfer),
                    None => substitute(raw, &self.renamed, out),
                },
            }
        }
    }

    /// A direct call or jump with its new target. Only the operand changes, as a function may be named `b`.
    fn shortcut(&self, line: Line) -> Option<Vec<u8>> {
        let Line::Instruction { mnemonic, operands } = line else {
            return None;
        };
        let old: &[u8] = line.direct_target()?;
        let new: &[u8] = self.shortcuts.get(old)?;
        Some(
            [
                b"\t",
                mnemonic,
                b"\t",
                &operands.replacen(old, new, 1),
                b"\n",
            ]
            .concat(),
        )
    }

    /// GCC defines an ifunc, or an alias of one, as a `.type` line followed by a `.set` line.
    fn was_dissolved(&self, type_operands: &[u8], next: Option<&&[u8]>) -> bool {
        let Some(Line::Directive {
            name: b".set",
            operands,
        }) = next.map(|raw| Line::parse(raw))
        else {
            return false;
        };
        let target: Option<&[u8]> = operands
            .split_once_str(",")
            .map(|(_, target)| first_operand(target.trim_ascii()));
        type_operands.ends_with(b"gnu_indirect_function")
            && target.is_some_and(|to| self.dissolved.contains(to))
    }
}

fn copy_location(raw: &[u8], operands: &[u8], is_stmt: Option<u8>, out: &mut Vec<u8>) {
    let Some(digit) = is_stmt else {
        return out.extend_from_slice(raw);
    };
    // The file, line and column come first, and a comment may come last.
    let mut words: Vec<&[u8]> = operands.fields_with(char::is_whitespace).collect();
    let setting: [u8; 9] = [b'i', b's', b'_', b's', b't', b'm', b't', b' ', digit];
    words.insert(words.len().min(3), &setting);
    out.extend([b"\t.loc ", &words.join(&b' ')[..], b"\n"].concat());
}

fn substitute(line: &[u8], names: &FxHashMap<Vec<u8>, Vec<u8>>, out: &mut Vec<u8>) {
    for run in line.chunk_by(|left, right| is_symbol_byte(*left) == is_symbol_byte(*right)) {
        // A leading dollar marks an immediate operand.
        let (sigil, word) = run.split_at(usize::from(run[0] == b'$'));
        out.extend_from_slice(sigil);
        out.extend_from_slice(names.get(word).map_or(word, Vec::as_slice));
    }
}
