//! Reads runs of instructions. Each is decoded in place and lent, since moving one costs as much as decoding it.

use std::ops::Range;

use cloneprune_core::arch::Arch;
use iced_x86::{Decoder, DecoderOptions};

use super::{Decoded, Kind, Native, aarch64, x86};
use crate::image::{Image, Place, Relocation};

/// The instructions in so many bytes, or in as many as the section has. Bytes that are none come out as invalid.
struct Source<'a> {
    image: &'a Image<'a>,
    place: Place,
    /// To the end of the section.
    rest: &'a [u8],
    /// How many of those bytes are still to be read.
    left: usize,
    relocations: &'a [Relocation],
    x86: Option<Decoder<'a>>,
}

impl<'a> Source<'a> {
    fn new(image: &'a Image<'a>, start: Place, size: u64) -> Self {
        let data = image.section(start.section).data;
        let rest = data.get(start.offset as usize..).unwrap_or_default();
        let left = rest.len().min(size as usize);
        let decoder = || Decoder::with_ip(64, &rest[..left], start.offset, DecoderOptions::NONE);
        Self {
            image,
            place: start,
            rest,
            left,
            relocations: image.relocations_in(start, size),
            x86: (image.arch() == Arch::X86_64).then(decoder),
        }
    }

    /// Room for one instruction.
    fn blank(&self) -> Decoded {
        Decoded {
            place: self.place,
            length: 0,
            kind: Kind::Invalid,
            direct: false,
            encoding: 0,
            pointers: [None; 2],
            native: match self.image.arch() {
                Arch::X86_64 => Native::X86(iced_x86::Instruction::default()),
                Arch::Aarch64 => Native::Aarch64(0),
            },
        }
    }

    /// Some bytes must be left.
    #[inline]
    fn read(&mut self, decoded: &mut Decoded) {
        decoded.place = self.place;
        decoded.pointers[0] = None;
        decoded.pointers[1] = None;
        let relocations = &mut self.relocations;
        let take_relocations = |end: Place| {
            let count = relocations
                .iter()
                .take_while(|entry| entry.offset < end.offset)
                .count();
            relocations.split_off(..count).unwrap_or_default()
        };
        match &mut self.x86 {
            Some(decoder) => x86::read(self.image, decoder, self.rest, take_relocations, decoded),
            None => aarch64::read(
                self.image,
                &self.rest[..self.left.min(4)],
                take_relocations,
                decoded,
            ),
        }
        self.place.offset += u64::from(decoded.length);
        self.rest = &self.rest[decoded.length.into()..];
        self.left -= usize::from(decoded.length);
    }
}

/// For one instruction at a time.
pub(crate) struct Cursor<'a> {
    source: Source<'a>,
    current: Decoded,
}

impl<'a> Cursor<'a> {
    pub fn new(image: &'a Image<'a>, start: Place, size: u64) -> Self {
        let source = Source::new(image, start, size);
        Self {
            current: source.blank(),
            source,
        }
    }

    #[inline]
    pub fn advance(&mut self) -> Option<&Decoded> {
        if self.source.left == 0 {
            return None;
        }
        self.source.read(&mut self.current);
        Some(&self.current)
    }
}

pub(crate) fn instructions<'a>(
    image: &'a Image,
    start: Place,
    size: u64,
) -> impl Iterator<Item = Decoded> + 'a {
    let mut cursor = Cursor::new(image, start, size);
    std::iter::from_fn(move || cursor.advance().copied())
}

/// For all instructions of one function after another of one file, in the same room.
#[derive(Default)]
pub(crate) struct Buffer(Vec<Decoded>);

impl Buffer {
    /// The instructions of each run of bytes.
    pub fn read(
        &mut self,
        image: &Image,
        runs: impl Iterator<Item = (Place, u64)>,
    ) -> Vec<&mut [Decoded]> {
        let mut used = 0;
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for (start, size) in runs {
            let (mut source, first) = (Source::new(image, start, size), used);
            while source.left > 0 {
                if used == self.0.len() {
                    self.0.push(source.blank());
                }
                source.read(&mut self.0[used]);
                used += 1;
            }
            ranges.push(first..used);
        }
        let mut rest = &mut self.0[..];
        ranges
            .into_iter()
            .map(|range| rest.split_off_mut(..range.len()).unwrap_or_default())
            .collect()
    }
}
