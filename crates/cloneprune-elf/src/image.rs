//! An ELF file, indexed once so that every later question costs a hash lookup or a binary search.

mod linked;

use std::ops::Range;

use cloneprune_core::arch::Arch;
use object::LittleEndian as Le;
use object::elf::{self, FileHeader64, RelocationType};
use object::read::elf::{FileHeader, Rela, SectionHeader, Sym};
use rustc_hash::FxHashMap;

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("not a well-formed 64-bit little-endian ELF file: {0}")]
    Malformed(#[from] object::Error),
    #[error("the ELF file is for neither x86-64 nor AArch64")]
    OtherArchitecture,
    #[error("a relocation names a symbol that the ELF file does not have")]
    DanglingRelocation,
    #[error("the ELF file's sections overlap")]
    Overlapping,
}

/// An index into the file's section headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub u32);

/// An index into the file's symbol table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub u32);

/// A byte of the file. Objects have no addresses yet, so linked files use this form too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub section: SectionId,
    pub offset: u64,
}

impl Place {
    pub fn plus(self, bytes: i64) -> Self {
        Self {
            offset: self.offset.wrapping_add_signed(bytes),
            ..self
        }
    }
}

#[derive(Debug)]
pub struct Section<'data> {
    pub name: &'data [u8],
    /// Empty for a section that takes no room in the file.
    pub data: &'data [u8],
    /// Zero in an object.
    pub address: u64,
    pub alignment: u64,
    pub loaded: bool,
    pub writable: bool,
    pub executable: bool,
    /// Whether each thread has a copy, so that its address means nothing.
    pub per_thread: bool,
    /// Whether its data opens with a compression header.
    pub compressed: bool,
    /// The size of the entries that the linker may merge, or zero.
    pub merge_size: u64,
    /// Whether its entries are strings that end in a zero.
    pub strings: bool,
    /// Sorted by offset.
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Ifunc,
    Data,
    Section,
    /// Labels, undefined symbols and the rest.
    Other,
}

#[derive(Clone, Debug)]
pub struct Symbol<'data> {
    pub name: &'data [u8],
    /// `None` when it is undefined, common or absolute.
    pub place: Option<Place>,
    pub size: u64,
    pub kind: SymbolKind,
    pub local: bool,
    pub weak: bool,
    /// Whether it is from the table that the loader reads.
    pub dynamic: bool,
    /// `st_other`: the visibility, and AArch64's mark of a variant calling convention.
    pub other: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Of the field that it fills, within its section.
    pub offset: u64,
    /// One of `object::elf::R_*`.
    pub kind: RelocationType,
    pub symbol: SymbolId,
    pub addend: i64,
}

#[derive(Debug)]
pub struct Image<'data> {
    arch: Arch,
    linked: bool,
    /// Whether it runs only at the addresses that it was linked for.
    fixed: bool,
    /// A linked file's loaded sections, by address.
    by_address: Vec<(u64, SectionId)>,
    sections: Vec<Section<'data>>,
    symbols: Vec<Symbol<'data>>,
    by_name: FxHashMap<&'data [u8], SymbolId>,
    /// Every defined symbol but those of sections.
    by_place: Vec<(Place, SymbolId)>,
    /// Those among them that have a size.
    sized: Vec<(Place, SymbolId)>,
}

impl<'data> Image<'data> {
    pub fn parse(data: &'data [u8]) -> Result<Self, ImageError> {
        let header = FileHeader64::<Le>::parse(data)?;
        header.endian()?;
        let arch = match header.e_machine(Le) {
            elf::EM_X86_64 => Arch::X86_64,
            elf::EM_AARCH64 => Arch::Aarch64,
            _ => return Err(ImageError::OtherArchitecture),
        };
        let linked = header.e_type(Le) != elf::ET_REL;
        let headers = header.sections(Le, data)?;
        let mut sections = Vec::with_capacity(headers.len());
        for section in headers.iter() {
            let has = |flag| section.sh_flags(Le).contains(flag);
            sections.push(Section {
                name: headers.section_name(Le, section)?,
                data: section.data(Le, data)?,
                address: section.sh_addr(Le),
                alignment: section.sh_addralign(Le).max(1),
                loaded: has(elf::SHF_ALLOC),
                writable: has(elf::SHF_WRITE),
                executable: has(elf::SHF_EXECINSTR),
                per_thread: has(elf::SHF_TLS),
                compressed: has(elf::SHF_COMPRESSED),
                merge_size: u64::from(has(elf::SHF_MERGE) && !linked) * section.sh_entsize(Le),
                strings: has(elf::SHF_STRINGS),
                relocations: Vec::new(),
            });
        }

        // Sections that share bytes would make the work grow faster than the file.
        if sections.iter().map(|one| one.data.len()).sum::<usize>() > data.len() {
            return Err(ImageError::Overlapping);
        }

        // The loader's symbols come first, so that its relocations find them by their own numbers.
        let mut symbols = Vec::new();
        for kind in &[elf::SHT_DYNSYM, elf::SHT_SYMTAB][usize::from(!linked)..] {
            let table = headers.symbols(Le, data, *kind)?;
            for (index, symbol) in table.enumerate() {
                let place = table.symbol_section(Le, symbol, index)?.and_then(|index| {
                    let address = sections.get(index.0)?.address;
                    Some(Place {
                        section: SectionId(index.0 as u32),
                        offset: symbol.st_value(Le).wrapping_sub(address),
                    })
                });
                symbols.push(Symbol {
                    name: table.symbol_name(Le, symbol)?,
                    place,
                    size: symbol.st_size(Le),
                    kind: match symbol.st_type() {
                        elf::STT_FUNC => SymbolKind::Function,
                        elf::STT_GNU_IFUNC => SymbolKind::Ifunc,
                        elf::STT_OBJECT => SymbolKind::Data,
                        elf::STT_SECTION => SymbolKind::Section,
                        _ => SymbolKind::Other,
                    },
                    local: symbol.is_local(),
                    weak: symbol.is_weak(),
                    dynamic: *kind == elf::SHT_DYNSYM,
                    other: symbol.st_other().0,
                });
            }
        }

        for section in headers.iter().filter(|_| !linked) {
            let Some((entries, _)) = section.rela(Le, data)? else {
                continue;
            };
            let Some(patched) = sections.get_mut(section.sh_info(Le) as usize) else {
                continue;
            };
            for entry in entries {
                let symbol = entry.r_sym(Le, false);
                if symbol as usize >= symbols.len() {
                    return Err(ImageError::DanglingRelocation);
                }
                patched.relocations.push(Relocation {
                    offset: entry.r_offset(Le),
                    kind: entry.r_type(Le, false),
                    symbol: SymbolId(symbol),
                    addend: entry.r_addend(Le),
                });
            }
            patched.relocations.sort_by_key(|entry| entry.offset);
        }
        let mut image = Self {
            arch,
            linked,
            fixed: header.e_type(Le) == elf::ET_EXEC,
            by_address: Vec::new(),
            sections,
            symbols,
            by_name: FxHashMap::default(),
            by_place: Vec::new(),
            sized: Vec::new(),
        };
        if linked {
            image.load(&headers, data)?;
        }
        image.index();
        Ok(image)
    }

    fn index(&mut self) {
        self.by_place.clear();
        for (id, symbol) in (0..).map(SymbolId).zip(&self.symbols) {
            if symbol.kind == SymbolKind::Section {
                continue;
            }
            // A file symbol may have a function's name.
            if symbol.place.is_some() || !symbol.local {
                self.by_name.insert(symbol.name, id);
            }
            self.by_place.extend(symbol.place.map(|place| (place, id)));
        }
        self.by_place.sort_unstable();
        self.sized = self.by_place.clone();
        self.sized
            .retain(|(_, id)| self.symbols[id.0 as usize].size > 0);
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// Whether it is an executable or a shared library, whose relocations are then the loader's.
    pub fn is_linked(&self) -> bool {
        self.linked
    }

    pub fn section(&self, id: SectionId) -> &Section<'data> {
        &self.sections[id.0 as usize]
    }

    pub fn sections(&self) -> impl Iterator<Item = (SectionId, &Section<'data>)> {
        (0..).map(SectionId).zip(&self.sections)
    }

    pub fn section_named(&self, name: &str) -> Option<SectionId> {
        let found = self
            .sections()
            .find(|(_, section)| section.name == name.as_bytes());
        found.map(|(id, _)| id)
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol<'data> {
        &self.symbols[id.0 as usize]
    }

    pub fn symbols(&self) -> impl Iterator<Item = (SymbolId, &Symbol<'data>)> {
        (0..).map(SymbolId).zip(&self.symbols)
    }

    pub fn symbol_named(&self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.by_name.get(name.as_ref()).copied()
    }

    pub fn place_named(&self, name: impl AsRef<[u8]>) -> Option<Place> {
        self.symbol(self.symbol_named(name)?).place
    }

    /// The symbols that start at a place, labels included.
    pub fn symbols_at(&self, place: Place) -> impl Iterator<Item = SymbolId> {
        self.symbols_from(place)
            .take_while(move |(at, _)| *at == place)
            .map(|(_, id)| id)
    }

    /// The symbols from a place to the end of its section, in order.
    pub fn symbols_from(&self, place: Place) -> impl Iterator<Item = (Place, SymbolId)> {
        let first = self.by_place.partition_point(|(at, _)| *at < place);
        self.by_place[first..]
            .iter()
            .copied()
            .take_while(move |(at, _)| at.section == place.section)
    }

    /// A function or variable whose bytes hold the place.
    pub fn symbol_covering(&self, place: Place) -> Option<SymbolId> {
        let after = self.sized.partition_point(|(at, _)| *at <= place);
        let &(start, id) = self.sized[..after].last()?;
        (start.section == place.section && place.offset - start.offset < self.symbol(id).size)
            .then_some(id)
    }

    /// `None` when the range leaves its section.
    pub fn bytes(&self, start: Place, size: u64) -> Option<&'data [u8]> {
        let data = self.section(start.section).data;
        data.get(start.offset as usize..)?.get(..size as usize)
    }

    /// The bytes of a function or variable, by its symbol's size.
    pub fn bytes_of(&self, symbol: SymbolId) -> Option<&'data [u8]> {
        let symbol = self.symbol(symbol);
        self.bytes(symbol.place?, symbol.size)
    }

    /// The relocations whose fields start within `size` bytes of `start`.
    pub fn relocations_in(&self, start: Place, size: u64) -> &[Relocation] {
        let all = &self.section(start.section).relocations;
        let Range { start, end } = start.offset..start.offset.saturating_add(size);
        let rest = &all[all.partition_point(|entry| entry.offset < start)..];
        &rest[..rest.iter().take_while(|entry| entry.offset < end).count()]
    }

    pub fn relocation_at(&self, field: Place) -> Option<&Relocation> {
        self.relocations_in(field, 1).first()
    }

    /// Symbol plus addend, if the file defines the symbol. For a field that x86-64 reads relative to the
    /// next instruction, add the distance from the field to that instruction.
    pub fn target_of(&self, relocation: &Relocation) -> Option<Place> {
        if self.linked && relocation.symbol == SymbolId(0) {
            return self
                .holds_address(relocation)
                .then(|| self.place_at(relocation.addend as u64));
        }
        let symbol = self.symbol(relocation.symbol);
        Some(symbol.place?.plus(relocation.addend))
    }
}
