//! Single instructions, with the fields that depend on addresses taken out and resolved.

pub(crate) mod aarch64;
mod cursor;
pub(crate) mod x86;

use object::elf::RelocationType;

use crate::image::{Image, Place, Relocation, SymbolId};
pub(crate) use cursor::{Buffer, Cursor, instructions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    Nop,
    /// Direct if it has a [`Decoded::destination`].
    Call,
    Jump,
    Branch,
    IndirectJump,
    Return,
    Invalid,
}

/// What a field refers to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    /// Zero where the assembler filled the field itself.
    pub relocation: RelocationType,
    pub symbol: Option<SymbolId>,
    /// From the symbol to the target, whatever the field counts from.
    pub addend: i64,
    pub place: Option<Place>,
    /// Whether the field refers to a slot that holds the target's address, or its offset in a thread's storage.
    pub through_slot: bool,
}

impl Pointer {
    pub fn resolved(place: Place) -> Self {
        Self {
            relocation: RelocationType(0),
            symbol: None,
            addend: 0,
            place: Some(place),
            through_slot: false,
        }
    }

    /// For a field of a linked file that reads from `place`: a slot of the GOT stands for what it holds.
    pub fn loaded(image: &Image, place: Place) -> Self {
        let Some(slot) = image.slot(place) else {
            return Self::resolved(place);
        };
        Self {
            relocation: object::elf::R_X86_64_GOTPCREL,
            symbol: Some(slot.symbol).filter(|symbol| symbol.0 != 0),
            through_slot: true,
            ..Self::relocated(image, &slot, 0)
        }
    }

    fn relocated(image: &Image, relocation: &Relocation, correction: i64) -> Self {
        Self {
            relocation: relocation.kind,
            symbol: Some(relocation.symbol),
            addend: relocation.addend.wrapping_add(correction),
            place: image
                .target_of(relocation)
                .map(|place| place.plus(correction)),
            through_slot: false,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Native {
    X86(iced_x86::Instruction),
    Aarch64(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Decoded {
    pub place: Place,
    pub length: u8,
    pub kind: Kind,
    /// Whether control goes to what its first pointer names.
    pub direct: bool,
    pub encoding: u128,
    /// Of its address field or destination, and of its immediate.
    pub pointers: [Option<Pointer>; 2],
    pub native: Native,
}

impl Decoded {
    pub fn destination(&self) -> Option<Pointer> {
        self.pointers[0].filter(|_| self.direct)
    }

    pub fn end(&self) -> Place {
        self.place.plus(self.length.into())
    }

    /// The extensions above the baseline that it needs, the most specific last, and its widest vector in bits.
    pub fn needs(&self, mut extension: impl FnMut(&'static str)) -> u16 {
        match &self.native {
            Native::X86(instruction) => x86::needs(instruction, extension),
            Native::Aarch64(word) => {
                aarch64::extension(*word)
                    .into_iter()
                    .for_each(&mut extension);
                0
            }
        }
    }

    /// As assembly, without the fields that its pointers stand for.
    pub fn text(&self) -> String {
        match &self.native {
            Native::X86(instruction) => x86::text(instruction),
            Native::Aarch64(word) => aarch64::text(*word, self.encoding as u32),
        }
    }
}

/// The symbol that the PLT entry at a place jumps to.
pub(crate) fn imported_at(image: &Image, place: Place) -> Option<SymbolId> {
    const LONGEST_ENTRY: u64 = 16;
    if !image.is_plt(place.section) {
        return None;
    }
    let mut pages = aarch64::Pages::default();
    let mut entry = instructions(image, place, LONGEST_ENTRY);
    entry
        .find_map(|decoded| pages.pointers(image, &decoded)[0])?
        .symbol
}

pub(crate) fn instruction_at(image: &Image, place: Place) -> Option<Decoded> {
    const LONGEST: u64 = 15;
    Cursor::new(image, place, LONGEST).advance().copied()
}
