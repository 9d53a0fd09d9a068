//! What only executables and shared libraries have: addresses, the loader's relocations, a GOT and a PLT.

use cloneprune_core::arch::Arch;
use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, RelocationType};
use object::read::elf::{Rela, SectionHeader, SectionTable};

use super::{Image, ImageError, Place, Relocation, SectionId, Symbol, SymbolId, SymbolKind};

/// The kinds of the loader's relocations.
struct Kinds {
    relative: RelocationType,
    ifunc: RelocationType,
    /// Those that put a symbol's address in the GOT.
    slots: [RelocationType; 2],
}

impl<'data> Image<'data> {
    fn kinds(&self) -> Kinds {
        match self.arch {
            Arch::X86_64 => Kinds {
                relative: elf::R_X86_64_RELATIVE,
                ifunc: elf::R_X86_64_IRELATIVE,
                slots: [elf::R_X86_64_GLOB_DAT, elf::R_X86_64_JUMP_SLOT],
            },
            Arch::Aarch64 => Kinds {
                relative: elf::R_AARCH64_RELATIVE,
                ifunc: elf::R_AARCH64_IRELATIVE,
                slots: [elf::R_AARCH64_GLOB_DAT, elf::R_AARCH64_JUMP_SLOT],
            },
        }
    }

    /// Orders the sections by address, and gives each the loader's relocations that fall in it.
    pub(super) fn load(
        &mut self,
        headers: &SectionTable<'data, FileHeader64<Le>>,
        data: &'data [u8],
    ) -> Result<(), ImageError> {
        let loaded = (0..)
            .map(SectionId)
            .zip(headers.iter())
            .filter(|(id, header)| {
                let section = self.section(*id);
                section.loaded && !section.per_thread && header.sh_size(Le) > 0
            });
        self.by_address = loaded
            .map(|(id, header)| (header.sh_addr(Le), id))
            .collect();
        self.by_address.sort_unstable();

        // No file has more words to relocate than it has words.
        let mut room = data.len() / 8;
        for header in headers
            .iter()
            .filter(|header| header.sh_flags(Le).contains(elf::SHF_ALLOC))
        {
            for entry in header
                .rela(Le, data)?
                .into_iter()
                .flat_map(|(entries, _)| entries)
            {
                let symbol = entry.r_sym(Le, false);
                if symbol != 0 && symbol as usize >= self.symbols.len() {
                    return Err(ImageError::DanglingRelocation);
                }
                let place = self.place_at(entry.r_offset(Le));
                self.add_relocation(
                    place,
                    entry.r_type(Le, false),
                    SymbolId(symbol),
                    entry.r_addend(Le),
                );
            }
            for address in header.relr(Le, data)?.into_iter().flatten().take(room) {
                room -= 1;
                let place = self.place_at(address);
                if let Some(addend) = self.word_at(place) {
                    self.add_relocation(place, self.kinds().relative, SymbolId(0), addend);
                }
            }
        }
        for section in &mut self.sections {
            section.relocations.sort_by_key(|entry| entry.offset);
        }
        // Relocations name symbol zero even where the file has no symbols.
        if self.symbols.is_empty() {
            self.symbols.push(supplied(b"", None, 0));
        }
        Ok(())
    }

    fn add_relocation(
        &mut self,
        place: Place,
        kind: RelocationType,
        symbol: SymbolId,
        addend: i64,
    ) {
        if let Some(section) = self.sections.get_mut(place.section.0 as usize) {
            section.relocations.push(Relocation {
                offset: place.offset,
                kind,
                symbol,
                addend,
            });
        }
    }

    fn word_at(&self, place: Place) -> Option<i64> {
        let data = self.sections.get(place.section.0 as usize)?.data;
        Some(i64::from_le_bytes(
            *data.get(place.offset as usize..)?.first_chunk()?,
        ))
    }

    /// What a word of a linked file's data points to, once it is loaded.
    pub fn pointer_at(&self, field: Place) -> Option<Place> {
        match self.relocation_at(field).filter(|_| self.linked) {
            Some(relocation) => self.target_of(relocation),
            None => Some(self.place_at(self.word_at(field).filter(|_| self.fixed)? as u64)),
        }
    }

    pub(super) fn holds_address(&self, relocation: &Relocation) -> bool {
        relocation.kind == self.kinds().relative
    }

    /// Whether its code may hold addresses as plain numbers.
    pub fn is_fixed(&self) -> bool {
        self.fixed
    }

    pub fn address_of(&self, place: Place) -> u64 {
        self.section(place.section)
            .address
            .wrapping_add(place.offset)
    }

    /// Each address has one place: it counts from the last section that starts at or before it.
    pub fn place_at(&self, address: u64) -> Place {
        let after = self
            .by_address
            .partition_point(|(start, _)| *start <= address);
        let (start, section) = self.by_address[..after]
            .last()
            .copied()
            .unwrap_or((0, SectionId(0)));
        Place {
            section,
            offset: address - start,
        }
    }

    /// A place that was reached by counting from another, and in a linked file may lie in another section.
    pub fn settled(&self, place: Place) -> Place {
        if !self.linked || place.offset < self.section(place.section).data.len() as u64 {
            return place;
        }
        self.place_at(self.address_of(place))
    }

    pub fn is_read_only_data(&self, place: Place) -> bool {
        let section = self.section(place.section);
        !section.writable && !section.executable && place.offset < section.data.len() as u64
    }

    pub fn is_plt(&self, section: SectionId) -> bool {
        let name = self.section(section).name;
        self.linked && matches!(name, b".plt" | b".plt.got" | b".plt.sec" | b".iplt")
    }

    pub fn is_got(&self, section: SectionId) -> bool {
        self.linked && matches!(self.section(section).name, b".got" | b".got.plt")
    }

    /// What fills a slot of the GOT, if that is the address of a symbol or of a place.
    pub fn slot(&self, place: Place) -> Option<Relocation> {
        if !self.is_got(place.section) {
            return None;
        }
        let kinds = self.kinds();
        match self.relocation_at(place) {
            Some(entry) => Some(*entry)
                .filter(|entry| entry.kind == kinds.relative || kinds.slots.contains(&entry.kind)),
            None => Some(Relocation {
                offset: place.offset,
                kind: kinds.relative,
                symbol: SymbolId(0),
                addend: self.word_at(place).filter(|_| self.fixed)?,
            }),
        }
    }

    /// The entry of each ifunc's resolver, in order.
    pub fn resolvers(&self) -> Vec<Place> {
        let named = self
            .symbols
            .iter()
            .filter(|symbol| symbol.kind == SymbolKind::Ifunc);
        let relocations = self
            .sections
            .iter()
            .flat_map(|section| &section.relocations);
        let unnamed = relocations.filter(|entry| self.linked && entry.kind == self.kinds().ifunc);
        let mut places: Vec<Place> = (named.filter_map(|symbol| symbol.place))
            .chain(unnamed.map(|entry| self.place_at(entry.addend as u64)))
            .filter(|place| {
                self.section(place.section).executable && self.bytes(*place, 1).is_some()
            })
            .collect();
        places.sort_unstable();
        places.dedup();
        places
    }

    /// Whether it has more symbols than the loader needs.
    pub fn has_symbol_table(&self) -> bool {
        self.symbols
            .iter()
            .any(|symbol| !symbol.dynamic && symbol.place.is_some())
    }

    /// Takes the functions and variables that a separate debug file names.
    pub fn adopt_symbols(&mut self, debug: &Image<'data>) {
        for symbol in &debug.symbols {
            let place = symbol.place.filter(|place| {
                let section = debug.section(place.section);
                section.loaded && !section.per_thread
            });
            if let Some(place) = place {
                let place = Some(self.place_at(debug.address_of(place)));
                self.symbols.push(Symbol {
                    place,
                    ..symbol.clone()
                });
            }
        }
        self.index();
    }

    /// Gives back to a stripped file the names of things that were recognised, with their sizes.
    pub(crate) fn supply_symbols(&mut self, found: &[(&'static str, Place, u64)]) {
        for &(name, place, size) in found {
            self.symbols
                .push(supplied(name.as_bytes(), Some(place), size));
        }
        self.index();
    }
}

fn supplied(name: &'static [u8], place: Option<Place>, size: u64) -> Symbol<'static> {
    Symbol {
        name,
        place,
        size,
        kind: SymbolKind::Other,
        local: true,
        weak: false,
        dynamic: false,
        other: 0,
    }
}
