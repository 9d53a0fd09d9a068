//! Finds cloneprune's guards: a function opens by comparing the level byte with each level's rank, from the
//! highest down, and leaves for that level's clone if it is as high.

use cloneprune_core::auto::Level;
use cloneprune_core::cpu::{Cpu, Target};
use iced_x86::{Mnemonic, OpKind};

use super::survey::Survey;
use super::{Dispatcher, Entry, Member};
use crate::decode::aarch64::bits;
use crate::decode::{self, Decoded, Kind, Native};
use crate::image::{Image, Place};
use crate::judge::Part;

/// The detector of the level holds the name of the variable that caps it, which survives stripping.
const MARK: &[u8] = b"CLONEPRUNE_LEVEL=\0";

pub(super) fn may_be_in(image: &Image) -> bool {
    let mut sections = image.sections().map(|(_, section)| section);
    sections.any(|section| {
        section.name.starts_with(b".rodata") && memchr::memmem::find(section.data, MARK).is_some()
    })
}

pub(super) fn find(image: &Image, survey: &Survey, cpu: Option<&Cpu>) -> Vec<Dispatcher> {
    let parts = 0..survey.parts.all.len();
    let is_mark = |place| image.bytes(place, MARK.len() as u64) == Some(MARK);
    // The detector ends by storing the level.
    let detector = parts
        .clone()
        .find(|part| survey.addresses(*part).any(is_mark));
    let Some(level_byte) = detector.and_then(|part| survey.addresses(part).last()) else {
        return Vec::new();
    };
    let guarded = parts.filter(|part| survey.addresses(*part).next() == Some(level_byte));
    guarded
        .filter_map(|part| read(image, survey.parts.all[part], cpu))
        .collect()
}

fn read(image: &Image, part: Part, cpu: Option<&Cpu>) -> Option<Dispatcher> {
    let mut code = decode::instructions(image, part.start, part.size)
        .skip_while(|decoded| compared_rank(decoded).is_none())
        .peekable();
    let mut clones: Vec<(Level, Place)> = Vec::new();
    while let Some(rank) = code.next().as_ref().and_then(compared_rank) {
        // On AArch64 a short branch skips the jump.
        code.next_if(|decoded| {
            matches!(decoded.native, Native::Aarch64(_)) && decoded.kind == Kind::Branch
        });
        let clone = code.next().and_then(|decoded| decoded.destination()?.place);
        let level = Level::ALL
            .into_iter()
            .find(|level| level.arch() == image.arch() && level.rank() == rank);
        match level.zip(clone) {
            Some((level, clone))
                if !part.holds(clone)
                    && clones.last().is_none_or(|(higher, _)| level < *higher) =>
            {
                clones.push((level, clone))
            }
            _ => break,
        }
    }
    clones.reverse();
    let mut members = vec![Member {
        entry: Entry::Here(part.start),
        target: Some(Target::default_version()),
    }];
    members.extend(clones.iter().map(|&(level, clone)| Member {
        entry: Entry::Here(clone),
        target: Some(Target::of_level(level)),
    }));
    (!clones.is_empty()).then(|| Dispatcher {
        resolver: None,
        not_understood: None,
        members,
        chosen: cpu.map(|cpu| {
            clones
                .iter()
                .filter(|(level, _)| cpu.has_level(*level))
                .count()
        }),
    })
}

/// The number in `cmpb $n, byte(%rip)` or `cmp w16, n`.
fn compared_rank(decoded: &Decoded) -> Option<u8> {
    match decoded.native {
        Native::X86(one) => (one.mnemonic() == Mnemonic::Cmp
            && one.is_ip_rel_memory_operand()
            && one.op1_kind() == OpKind::Immediate8)
            .then(|| one.immediate8()),
        Native::Aarch64(word) => {
            (word & 0xfffc_03ff == 0x7100_021f).then(|| bits(word, 10, 8) as u8)
        }
    }
}
