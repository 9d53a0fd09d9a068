//! When two references mean the same thing. The core sees only tokens, which are equal exactly then.

use std::cell::RefCell;

use cloneprune_core::arch::Arch;
use cloneprune_core::machine::{Target, Token};
use rustc_hash::FxHashMap;

use crate::Facts;
use crate::decode::Pointer;
use crate::image::{Image, Place, Symbol, SymbolId, SymbolKind};
use crate::unwind::Rule;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Thing<'a> {
    /// A symbol that the linker or the loader may bind elsewhere, and an addend.
    Symbol(SymbolId, i64),
    Place(Place),
    /// Read-only bytes whose address no program may rely on, their alignment, and an offset from them.
    Contents(&'a [u8], u64, i64),
    Actions(Vec<(i64, Vec<u64>)>),
    /// An exception that comes out here ends the program.
    Terminate,
    Personality(Option<String>, bool),
    Frame(Vec<(usize, Rule)>),
}

pub(super) struct Tokens<'a> {
    image: &'a Image<'a>,
    /// By where they start.
    anonymous_tables: FxHashMap<Place, &'a Symbol<'a>>,
    known: RefCell<FxHashMap<Thing<'a>, Token>>,
}

impl<'a> Tokens<'a> {
    pub fn new(image: &'a Image<'a>, facts: &Facts) -> Self {
        let tables = facts.anonymous_tables.iter().filter_map(|name| {
            let symbol = image.symbol(image.symbol_named(name)?);
            Some((symbol.place?, symbol)).filter(|_| symbol.size > 0)
        });
        Self {
            image,
            anonymous_tables: tables.collect(),
            known: RefCell::default(),
        }
    }

    /// Never the default token, which is left to mean "nothing".
    pub fn of(&self, thing: Thing<'a>) -> Token {
        let mut known = self.known.borrow_mut();
        let next = Token(known.len() as u32 + 1);
        *known.entry(thing).or_insert(next)
    }

    pub fn target(&self, pointer: &Pointer) -> Target {
        if let Some(contents) = self.contents(pointer).or_else(|| self.literal(pointer)) {
            return Target::Constant(self.of(contents));
        }
        let fixed = |id: &SymbolId| {
            let symbol = self.image.symbol(*id);
            // The linker moves the entries of a merged section one by one, so a place there says too little.
            let stays_put = symbol
                .place
                .is_some_and(|place| self.image.section(place.section).merge_size == 0);
            symbol.local && symbol.kind != SymbolKind::Ifunc && stays_put && !pointer.through_slot
        };
        let token = self.of(
            match (
                pointer.symbol.filter(|symbol| !fixed(symbol)),
                pointer.place,
            ) {
                (None, Some(place)) => Thing::Place(place),
                (symbol, _) => Thing::Symbol(symbol.unwrap_or(SymbolId(0)), pointer.addend),
            },
        );
        // In a linked file nothing can take the place of read-only data.
        let read_only = self.image.is_linked()
            && pointer
                .place
                .is_some_and(|place| self.image.is_read_only_data(place))
            && pointer.relocation.0 == 0;
        if pointer.through_slot || read_only {
            Target::Constant(token)
        } else {
            Target::Exact(token)
        }
    }

    /// Only where the reference leaves no doubt about the object that it is for: a compiler may well point
    /// outside a table, at a neighbour, and make up for it in the index.
    fn contents(&self, pointer: &Pointer) -> Option<Thing<'a>> {
        let symbol = self
            .image
            .symbol(pointer.symbol.filter(|_| !pointer.through_slot)?);
        let section = self.image.section(symbol.place?.section);
        let by_section = symbol.kind == SymbolKind::Section;
        if section.writable {
            return None;
        }
        let (start, size, offset, alignment) = if section.merge_size > 0 && symbol.local {
            let (start, offset) = if by_section {
                (pointer.place?, 0)
            } else {
                (symbol.place?, pointer.addend)
            };
            let width = section.merge_size as usize;
            let mut characters = section.data.get(start.offset as usize..)?.chunks(width);
            let size = match section.strings {
                true => {
                    width
                        * (1 + characters
                            .position(|character| character.iter().all(|byte| *byte == 0))?)
                }
                false if start.offset % section.merge_size == 0 => width,
                false => return None,
            };
            (start, size as u64, offset, section.alignment)
        } else {
            let start = symbol.place?;
            let table = *self.anonymous_tables.get(&start)?;
            let alone = table.size == section.data.len() as u64;
            if !alone && !std::ptr::eq(table, symbol) {
                return None;
            }
            // A survivor reads its own table, so the alignments need not match.
            (start, table.size, pointer.addend, 0)
        };
        let plain = self.image.relocations_in(start, size).is_empty();
        Some(Thing::Contents(
            self.image.bytes(start, size).filter(|_| plain)?,
            alignment,
            offset,
        ))
    }

    /// An entry of the pool that AArch64's tiny and large code models put behind each function. It is only ever
    /// loaded whole, and reaches to the next label.
    fn literal(&self, pointer: &Pointer) -> Option<Thing<'a>> {
        let image = self.image;
        let start = pointer
            .place
            .filter(|place| image.section(place.section).executable)?;
        let is_entry = image.arch() == Arch::Aarch64
            && !pointer.through_slot
            && pointer
                .symbol
                .is_none_or(|symbol| image.symbol(symbol).local)
            && image.symbol_covering(start).is_none()
            && image
                .symbols_at(start)
                .any(|symbol| image.symbol(symbol).name.starts_with(b".LC"));
        if !is_entry {
            return None;
        }
        let next = image.symbols_from(start).find(|(place, _)| *place != start);
        let end = next.map_or(
            image.section(start.section).data.len() as u64,
            |(place, _)| place.offset,
        );
        let size = end.checked_sub(start.offset).filter(|size| *size > 0)?;
        let plain = image.relocations_in(start, size).is_empty();
        Some(Thing::Contents(
            image.bytes(start, size).filter(|_| plain)?,
            0,
            0,
        ))
    }

    /// For people, and free of label numbers where that can be done.
    pub fn name(&self, pointer: &Pointer) -> String {
        const SHOWN: usize = 48;
        let with_offset = |name: &[u8], offset: i64| match offset {
            0 => String::from_utf8_lossy(name).into_owned(),
            _ => format!("{}{offset:+}", String::from_utf8_lossy(name)),
        };
        if let Some(Thing::Contents(bytes, _, offset)) = self.contents(pointer) {
            let is_text = pointer
                .place
                .is_some_and(|place| self.image.section(place.section).strings);
            let shown = &bytes[..(bytes.len() - usize::from(is_text)).min(SHOWN)];
            let text = match is_text {
                true => format!("\"{}\"", shown.escape_ascii()),
                false => shown.iter().map(|byte| format!("{byte:02x}")).collect(),
            };
            return with_offset(
                (text + if bytes.len() > SHOWN + 1 { "..." } else { "" }).as_bytes(),
                offset,
            );
        }
        let imported = || crate::decode::imported_at(self.image, pointer.place?);
        let symbol = pointer
            .symbol
            .or_else(imported)
            .map(|symbol| self.image.symbol(symbol));
        match (
            symbol.filter(|symbol| symbol.kind != SymbolKind::Section),
            pointer.place,
        ) {
            (Some(symbol), _) => with_offset(symbol.name, pointer.addend),
            (None, Some(place)) => {
                let holder = self
                    .image
                    .symbol_covering(place)
                    .or_else(|| self.image.symbols_at(place).next());
                match holder.map(|holder| self.image.symbol(holder)) {
                    Some(Symbol {
                        name,
                        place: Some(start),
                        ..
                    }) => with_offset(name, (place.offset - start.offset) as i64),
                    _ if self.image.is_linked() => format!("{:#x}", self.image.address_of(place)),
                    _ => with_offset(self.image.section(place.section).name, place.offset as i64),
                }
            }
            (None, None) => String::new(),
        }
    }
}
