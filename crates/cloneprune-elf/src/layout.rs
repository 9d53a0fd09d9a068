//! Addresses for every place of a file, so that DWARF readers see an object as they would a linked file.

use std::borrow::Cow;

use cloneprune_core::arch::Arch;
use object::{LittleEndian, elf};

use crate::image::{Image, Place, SectionId};

pub(crate) struct Layout<'a> {
    image: &'a Image<'a>,
    /// By section. Zero for one that is not loaded, so that a reference to it comes out as an offset.
    starts: Vec<u64>,
    /// The loaded sections, by address.
    loaded: Vec<(u64, SectionId)>,
    /// Each undefined symbol has an address of its own from here on.
    end: u64,
}

/// The contents of a section that is compressed with zlib.
fn inflate(data: &[u8]) -> Option<Vec<u8>> {
    const LARGEST: usize = 256 << 20;
    let (header, stream) =
        object::pod::from_bytes::<elf::CompressionHeader64<LittleEndian>>(data).ok()?;
    (header.ch_type.get(LittleEndian) == elf::ELFCOMPRESS_ZLIB)
        .then(|| miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(stream, LARGEST).ok())?
}

impl<'a> Layout<'a> {
    pub fn new(image: &'a Image<'a>) -> Self {
        let mut layout = Self {
            image,
            starts: Vec::new(),
            loaded: Vec::new(),
            end: 0x1000,
        };
        for (id, section) in image.sections() {
            let start = match (section.loaded, image.is_linked()) {
                (false, _) => 0,
                (true, true) => section.address,
                (true, false) => layout.end,
            };
            layout.starts.push(start);
            if section.loaded {
                layout.loaded.push((start, id));
                // The gap keeps the end of one section apart from the start of the next.
                layout.end += (section.data.len() as u64 + 1).next_multiple_of(16);
            }
        }
        layout.loaded.sort_unstable();
        layout
    }

    pub fn address(&self, place: Place) -> u64 {
        self.starts[place.section.0 as usize].wrapping_add(place.offset)
    }

    pub fn place(&self, address: u64) -> Option<Place> {
        if self.image.is_linked() {
            return Some(self.image.place_at(address));
        }
        let after = self.loaded.partition_point(|(start, _)| *start <= address);
        let &(start, section) = self.loaded[..after].last()?;
        Some(Place {
            section,
            offset: address - start,
        })
    }

    pub fn section_named(&self, name: &str) -> Option<SectionId> {
        self.image.section_named(name)
    }

    /// A data section with its fields filled in. `None` if it has a kind of relocation that tables do not use.
    pub fn relocated(&self, id: SectionId) -> Option<Cow<'a, [u8]>> {
        let section = self.image.section(id);
        let mut data = match section.compressed {
            true => Cow::Owned(inflate(section.data)?),
            false => Cow::Borrowed(section.data),
        };
        for relocation in section
            .relocations
            .iter()
            .filter(|_| !self.image.is_linked())
        {
            let (size, relative) = match (self.image.arch(), relocation.kind) {
                (Arch::X86_64, elf::R_X86_64_64) | (Arch::Aarch64, elf::R_AARCH64_ABS64) => {
                    (8, false)
                }
                (Arch::X86_64, elf::R_X86_64_32) | (Arch::Aarch64, elf::R_AARCH64_ABS32) => {
                    (4, false)
                }
                (Arch::X86_64, elf::R_X86_64_PC64) | (Arch::Aarch64, elf::R_AARCH64_PREL64) => {
                    (8, true)
                }
                (Arch::X86_64, elf::R_X86_64_PC32) | (Arch::Aarch64, elf::R_AARCH64_PREL32) => {
                    (4, true)
                }
                _ => return None,
            };
            let symbol = match self.image.symbol(relocation.symbol).place {
                Some(place) => self.address(place),
                None => self.end + u64::from(relocation.symbol.0),
            };
            let field = Place {
                section: id,
                offset: relocation.offset,
            };
            let origin = if relative { self.address(field) } else { 0 };
            let value = symbol
                .wrapping_add_signed(relocation.addend)
                .wrapping_sub(origin);
            let bytes = data
                .to_mut()
                .get_mut(relocation.offset as usize..)?
                .get_mut(..size)?;
            bytes.copy_from_slice(&value.to_le_bytes()[..size]);
        }
        Some(data)
    }
}
