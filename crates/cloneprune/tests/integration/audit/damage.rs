//! Damaged files: seeded changes to real builds must never make the audit panic or hang, and a change to a
//! redundant version's code must never leave it identical.
//!
//! `CLONEPRUNE_FUZZ_ROUNDS` sets the length of the run. A debug build also catches arithmetic overflow.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cloneprune_core::reason::Reason;
use cloneprune_elf::audit::{Audit, Options, audit};
use cloneprune_elf::{Image, container};

use super::{SAMPLE, build};
use crate::support::{Run, Scratch, Toolchain};

fn rounds() -> u64 {
    std::env::var("CLONEPRUNE_FUZZ_ROUNDS").map_or(150, |text| text.parse().unwrap())
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }
}

fn run(bytes: &[u8]) -> Option<Audit> {
    let cpu = "haswell".parse().unwrap();
    Some(audit(
        Image::parse(bytes).ok()?,
        None,
        Options {
            listings: true,
            cpu: Some(&cpu),
            spare_threads: 0,
        },
    ))
}

fn offset_in(file: &[u8], part: &[u8]) -> usize {
    part.as_ptr() as usize - file.as_ptr() as usize
}

/// The start and size of the headers and of each section. Code is listed often, so that it is chosen often.
fn regions(file: &[u8]) -> Vec<(usize, usize)> {
    let image = Image::parse(file).unwrap();
    let headers = 64 * image.sections().count();
    let mut regions = vec![
        (0, 64),
        (file.len() - headers, headers),
        (file.len() - headers, headers),
    ];
    for (_, section) in image
        .sections()
        .filter(|(_, section)| !section.data.is_empty())
    {
        let weight = if section.name.starts_with(b".text") {
            12
        } else {
            1
        };
        regions.extend(vec![
            (offset_in(file, section.data), section.data.len());
            weight
        ]);
    }
    regions
}

fn damaged(file: &[u8], regions: &[(usize, usize)], random: &mut Random) -> Vec<u8> {
    const EXTREMES: [u64; 5] = [0, 1, u64::MAX, i64::MAX as u64, 1 << 63];
    let mut bytes = file.to_vec();
    for _ in 0..1 + random.below(8) {
        let (start, size) = regions[random.below(regions.len())];
        let at = (start + random.below(size)).min(file.len() - 8);
        match random.below(4) {
            0 => bytes[at] ^= 1 << random.below(8),
            1 => bytes[at] = random.next() as u8,
            2 => bytes[at & !7..][..8]
                .copy_from_slice(&EXTREMES[random.below(EXTREMES.len())].to_le_bytes()),
            _ => {
                let from = (start + random.below(size)).min(file.len() - 8) & !3;
                bytes.copy_within(from..from + 4, at & !3);
            }
        }
    }
    if random.below(30) == 0 {
        bytes.truncate(random.below(file.len()));
    }
    bytes
}

#[test]
fn damage_never_causes_a_panic() {
    for toolchain in Toolchain::sample().filter(|toolchain| {
        toolchain.arch != "x86_64" || toolchain.major == Toolchain::system().major
    }) {
        let dir = Scratch::new();
        for words in [
            "-g -c",
            "-s -fno-pie -no-pie",
            "-g -fexceptions -fPIC -shared",
        ] {
            build(toolchain, &dir, SAMPLE, &format!("{words} -o a"));
            let file = dir.read("a");
            let regions = regions(&file);
            let mut read = 0;
            for seed in 0..rounds() {
                let bytes = damaged(&file, &regions, &mut Random(seed));
                let outcome = catch_unwind(AssertUnwindSafe(|| run(&bytes)));
                read += u64::from(
                    outcome
                        .unwrap_or_else(|_| panic!("{:?} {words}, seed {seed}", toolchain.cc))
                        .is_some(),
                );
            }
            assert!(read > rounds() / 2, "only {read} got past the headers");
        }
    }
}

#[test]
fn a_cut_archive_is_an_error() {
    let dir = Scratch::new();
    build(Toolchain::system(), &dir, SAMPLE, "-c");
    dir.command("ar").words("rc a.a a.o").succeeds();
    let file = dir.read("a.a");
    assert_eq!(container::members(&file).unwrap().len(), 1);
    for size in (9..file.len() - 1).step_by(61) {
        assert!(
            !container::members(&file[..size]).is_ok_and(|members| !members.is_empty()),
            "{size}"
        );
    }
}

/// Any bit of any instruction counts, padding aside.
#[test]
fn a_changed_version_is_never_identical() {
    for toolchain in Toolchain::sample() {
        let dir = Scratch::new();
        build(toolchain, &dir, SAMPLE, "-O1 -s -fpie -pie -o a");
        let mut file = dir.read("a");
        let identical = |file: &[u8]| {
            let versions = run(file)
                .unwrap()
                .groups
                .into_iter()
                .flat_map(|group| group.versions);
            let identical = versions.filter(|version| version.verdict.reason == Reason::Identical);
            Vec::from_iter(identical.map(|version| version.identity.address.unwrap()))
        };
        let address = identical(&file)[0];
        let (start, size) = {
            let image = Image::parse(&file).unwrap();
            let versions = run(&file)
                .unwrap()
                .groups
                .into_iter()
                .flat_map(|group| group.versions);
            // The size includes the cold part, which lies elsewhere and is less than a quarter of it.
            let size = versions
                .filter(|version| version.identity.address == Some(address))
                .find_map(|version| version.verdict.bytes);
            (
                offset_in(&file, image.bytes(image.place_at(address), 1).unwrap()),
                size.unwrap() as usize * 3 / 4,
            )
        };
        let mut random = Random(1);
        for _ in 0..(rounds() / 2).min(8 * size as u64) {
            let (at, bit) = (start + random.below(size), 1 << random.below(8));
            file[at] ^= bit;
            assert!(
                !identical(&file).contains(&address),
                "{:?}: bit {bit} of byte {}",
                toolchain.cc,
                at - start
            );
            file[at] ^= bit;
        }
    }
}
