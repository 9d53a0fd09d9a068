//! AArch64 instructions. Only a few hold addresses, and those are told by their bits; disarm64 does the rest.

use std::sync::LazyLock;

use disarm64::InsnOpcode;
use disarm64_defn::InsnFeatureSet;
use object::elf;
use strum::IntoEnumIterator;

use super::{Decoded, Kind, Native, Pointer};
use crate::image::{Image, Place, Relocation};

const NOP: u32 = 0xd503_201f;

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

pub(super) fn instructions<'a>(
    image: &'a Image,
    start: Place,
    bytes: &'a [u8],
    mut take_relocations: impl FnMut(Place) -> &'a [Relocation],
) -> impl Iterator<Item = Decoded> {
    bytes.chunks(4).zip(0..).map(move |(chunk, index)| {
        let place = start.plus(4 * index);
        let word = chunk.try_into().map(u32::from_le_bytes);
        let mut decoded = Decoded {
            place,
            length: chunk.len() as u8,
            kind: word.map_or(Kind::Invalid, kind),
            direct: false,
            encoding: word.unwrap_or(0).into(),
            pointers: [None; 2],
            native: Native::Aarch64(word.unwrap_or(0)),
        };
        let word = word.unwrap_or(0);
        if let Some((kind, field, distance)) = relative(word) {
            decoded.kind = kind;
            decoded.direct = kind != Kind::Plain;
            decoded.encoding = (word & !field).into();
            decoded.pointers[0] = Some(Pointer::resolved(place.plus(distance)));
        }
        let is_adrp = word & 0x9f00_0000 == 0x9000_0000;
        match take_relocations(decoded.end()) {
            [] if !is_adrp => {}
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
        decoded
    })
}

pub(super) fn extension(word: u32) -> Option<&'static str> {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        InsnFeatureSet::iter()
            .map(|feature| feature.to_string())
            .collect()
    });
    match disarm64::decoder::decode(word).map(|opcode| opcode.definition().feature_set) {
        None => Some("an unknown extension"),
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
    if relative(word).is_some() && words.len() > 1 {
        words.pop();
    }
    words.join(" ")
}
