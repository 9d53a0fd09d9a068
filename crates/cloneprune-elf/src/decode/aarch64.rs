//! AArch64 instructions. Only a few hold addresses, and those are told by their bits; disarm64 does the rest.

use std::sync::LazyLock;

use disarm64::InsnOpcode;
use disarm64_defn::InsnFeatureSet;
use object::elf;
use strum::IntoEnumIterator;

use super::{Decoded, Kind, Native, Pointer};
use crate::image::{Image, Place, Relocation};

const NOP: u32 = 0xd503_201f;
pub(crate) const UNKNOWN_EXTENSION: &str = "an unknown extension";

pub(crate) fn bits(word: u32, low: u32, count: u32) -> u32 {
    word >> low & ((1 << count) - 1)
}

pub(crate) fn signed_bits(word: u32, low: u32, count: u32) -> i64 {
    i64::from((word << (32 - low - count)) as i32 >> (32 - count))
}

/// For an instruction that counts from its own address: its kind, the mask of the field, and the distance.
fn relative(word: u32) -> Option<(Kind, u32, i64)> {
    let words = |kind, low: u32, count: u32| {
        Some((
            kind,
            ((1u32 << count) - 1) << low,
            4 * signed_bits(word, low, count),
        ))
    };
    match word {
        _ if word & 0xfc00_0000 == 0x1400_0000 => words(Kind::Jump, 0, 26),
        _ if word & 0xfc00_0000 == 0x9400_0000 => words(Kind::Call, 0, 26),
        // b.cond; cbz and cbnz; tbz and tbnz; compare and branch; a literal load.
        _ if word & 0xff00_0000 == 0x5400_0000 => words(Kind::Branch, 5, 19),
        _ if word & 0x7e00_0000 == 0x3400_0000 => words(Kind::Branch, 5, 19),
        _ if word & 0x7e00_0000 == 0x3600_0000 => words(Kind::Branch, 5, 14),
        _ if word & 0x7e00_0000 == 0x7400_0000 => words(Kind::Branch, 5, 9),
        _ if word & 0x3b00_0000 == 0x1800_0000 => words(Kind::Plain, 5, 19),
        // adr and adrp.
        _ if word & 0x1f00_0000 == 0x1000_0000 => Some((
            Kind::Plain,
            0x60ff_ffe0,
            signed_bits(word, 5, 19) << 2 | i64::from(bits(word, 29, 2)),
        )),
        _ => None,
    }
}

pub(crate) fn is_adr(word: u32) -> bool {
    word & 0x9f00_0000 == 0x1000_0000
}

/// A 64-bit `add` of a constant that is not shifted, as completes an `adrp`.
pub(crate) fn is_add_of_low_bits(word: u32) -> bool {
    word & 0xffc0_0000 == 0x9100_0000
}

pub(crate) fn is_adrp(word: u32) -> bool {
    word & 0x9f00_0000 == 0x9000_0000
}

/// The page that a linked file's `adrp` forms. At the end of a page the linker may have made it an `adr`,
/// for an erratum of the Cortex-A53.
pub(crate) fn page(word: u32, address: u64) -> Option<u64> {
    let (.., distance) = relative(word).filter(|_| is_adr(word) || is_adrp(word))?;
    if is_adrp(word) {
        return Some((address & !0xfff).wrapping_add_signed(distance << 12));
    }
    Some(address.wrapping_add_signed(distance))
        .filter(|target| target & 0xfff == 0 && address & 0xfff >= 0xff8)
}

/// Pairs a linked file's `adrp`s with the instructions that complete them. It reads straight through the
/// code, so it can miss a pair or invent one: it serves to find things, never to compare them.
#[derive(Default)]
pub(crate) struct Pages {
    by_register: [Option<Place>; 32],
    last: Option<Pointer>,
}

impl Pages {
    /// What the next instruction refers to. A page alone is nothing.
    #[inline]
    pub fn pointers<'d>(
        &'d mut self,
        image: &Image,
        decoded: &'d Decoded,
    ) -> &'d [Option<Pointer>] {
        match decoded.native {
            Native::Aarch64(word) if image.is_linked() => {
                self.last = self.complete(image, decoded, word);
                std::slice::from_ref(&self.last)
            }
            _ => &decoded.pointers,
        }
    }

    fn complete(&mut self, image: &Image, decoded: &Decoded, word: u32) -> Option<Pointer> {
        let [to, from] = [0, 5].map(|field| bits(word, field, 5) as usize);
        let is_page = |pointer: &Pointer| pointer.relocation == elf::R_AARCH64_ADR_PREL_PG_HI21;
        if let Some(page) = decoded.pointers[0].filter(is_page) {
            self.by_register[to] = page.place;
            return None;
        }
        let completed = self.by_register[from].and_then(|page| {
            let at = |scale: u32| image.settled(page.plus((bits(word, 10, 12) << scale).into()));
            match word {
                _ if is_add_of_low_bits(word) => Some(Pointer::resolved(at(0))),
                // Loads and stores with a scaled offset: of 16 bytes, and of fewer.
                _ if word & 0x3f80_0000 == 0x3d80_0000 => Some(Pointer::resolved(at(4))),
                _ if word & 0x3b00_0000 == 0x3900_0000 => {
                    Some(Pointer::loaded(image, at(word >> 30)))
                }
                _ => None,
            }
        });
        let computes = word & 0x1c00_0000 == 0x1000_0000 || word & 0x0e00_0000 == 0x0a00_0000;
        let loads = word & 0x0e40_0000 == 0x0840_0000;
        if computes || loads {
            self.by_register[to] = None;
        }
        completed.or(decoded.pointers[0])
    }
}

/// Makes an `adrp`, or the `add` that completes it, refer to the whole address.
pub(crate) fn point_at(decoded: &mut Decoded, place: Place) {
    let mut relocation = elf::R_AARCH64_ADR_PREL_PG_HI21;
    if !is_adrp(decoded.encoding as u32) {
        decoded.encoding &= !(0xfff << 10);
        relocation = elf::R_AARCH64_ADD_ABS_LO12_NC;
    }
    decoded.pointers[0] = Some(Pointer {
        relocation,
        ..Pointer::resolved(place)
    });
}

fn kind(word: u32) -> Kind {
    if word & 0xfe00_0000 != 0xd600_0000 {
        return if word == NOP { Kind::Nop } else { Kind::Plain };
    }
    match bits(word, 21, 3) {
        0 => Kind::IndirectJump,
        1 => Kind::Call,
        _ => Kind::Return,
    }
}

/// Fills in `decoded`, whose place is set, from at most four bytes.
pub(super) fn read<'a>(
    image: &Image,
    bytes: &[u8],
    take_relocations: impl FnOnce(Place) -> &'a [Relocation],
    decoded: &mut Decoded,
) {
    let place = decoded.place;
    let word = bytes.try_into().map(u32::from_le_bytes);
    decoded.length = bytes.len() as u8;
    decoded.kind = word.map_or(Kind::Invalid, kind);
    decoded.direct = false;
    let word = word.unwrap_or(0);
    decoded.encoding = word.into();
    decoded.native = Native::Aarch64(word);
    if let Some((kind, field, distance)) = relative(word) {
        decoded.kind = kind;
        decoded.direct = kind != Kind::Plain;
        decoded.encoding = (word & !field).into();
        decoded.pointers[0] = Some(Pointer::resolved(image.settled(place.plus(distance))));
    }
    match take_relocations(decoded.end()) {
        [] if image.is_linked() => {
            if let Some(page) = page(word, image.address_of(place)) {
                decoded.encoding |= 1 << 31;
                decoded.pointers[0] = Some(Pointer {
                    relocation: elf::R_AARCH64_ADR_PREL_PG_HI21,
                    ..Pointer::resolved(image.place_at(page))
                });
            }
        }
        [] if !is_adrp(word) => {}
        [relocation] => {
            let through_slot = matches!(
                relocation.kind,
                elf::R_AARCH64_LD64_GOT_LO12_NC
                    | elf::R_AARCH64_LD64_GOTPAGE_LO15
                    | elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC
            );
            decoded.pointers[0] = Some(Pointer {
                through_slot,
                ..Pointer::relocated(image, relocation, 0)
            });
        }
        // A page that no relocation names means nothing without the instruction that completes it.
        _ => decoded.kind = Kind::Invalid,
    }
}

pub(super) fn extension(word: u32) -> Option<&'static str> {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        InsnFeatureSet::iter()
            .map(|feature| feature.to_string())
            .collect()
    });
    match disarm64::decoder::decode(word).map(|opcode| opcode.definition().feature_set) {
        None => Some(UNKNOWN_EXTENSION),
        Some(InsnFeatureSet::V8 | InsnFeatureSet::FP | InsnFeatureSet::SIMD) => None,
        Some(feature) => Some(&NAMES[feature as usize]),
    }
}

/// `blind` is the word without its distance.
pub(super) fn text(word: u32, blind: u32) -> String {
    let Some(opcode) = disarm64::decoder::decode(blind) else {
        return format!(".inst {word:#010x}");
    };
    let text = opcode.to_string();
    let mut words: Vec<_> = text.split_whitespace().collect();
    // disarm64 gives only the kinds of some operands, as `:SVE_Zd:`. The word keeps such instructions apart.
    if words
        .iter()
        .any(|word| word.starts_with(':') && word.trim_end_matches(',').ends_with(':'))
    {
        return format!("{} ({blind:#010x})", words[0]);
    }
    if relative(word).is_some() && words.len() > 1 {
        words.pop();
    }
    words.join(" ")
}
