//! The pieces of code in a file, and what each of them refers to.

use std::ops::Range;

use crate::decode::aarch64::Pages;
use crate::decode::{Cursor, Kind};
use crate::image::{Image, Place, SymbolId, SymbolKind};
use crate::judge::{Part, describes_code, is_table_base};
use crate::layout::Layout;
use crate::unwind::Unwinding;

/// Functions and their cold parts, not yet told apart. They go by their indices.
pub(super) struct Parts {
    /// In order, and without overlap.
    pub all: Vec<Part>,
    unwinding_is_readable: bool,
}

impl Parts {
    pub fn of(image: &Image) -> Self {
        let layout = Layout::new(image);
        let unwinding = Unwinding::new(image, &layout);
        let named = image.symbols().filter_map(|(_, symbol)| {
            let start = symbol
                .place
                .filter(|_| symbol.kind == SymbolKind::Function)?;
            Some(Part {
                start,
                size: symbol.size,
            })
        });
        let described = unwinding.parts().into_iter().flatten();
        let described = described.filter_map(|(address, size)| {
            Some(Part {
                start: layout.place(address)?,
                size,
            })
        });
        let is_code = |part: &Part| {
            let section = part.start.section;
            image.section(section).executable
                && !image.is_plt(section)
                && image
                    .bytes(part.start, part.size)
                    .is_some_and(|bytes| !bytes.is_empty())
        };
        let mut all: Vec<Part> = named.chain(described).filter(is_code).collect();
        all.sort_unstable_by_key(|part| (part.start, std::cmp::Reverse(part.size)));
        all.dedup_by(|later, earlier| later.start < earlier.end());
        Self {
            all,
            unwinding_is_readable: unwinding.parts().is_ok(),
        }
    }

    pub fn holding(&self, place: Place) -> Option<usize> {
        // Most references are to data or the PLT.
        if !(self.all.first()?.start..self.all.last()?.end()).contains(&place) {
            return None;
        }
        let index = self
            .all
            .partition_point(|part| part.start <= place)
            .checked_sub(1)?;
        self.all[index].holds(place).then_some(index)
    }

    pub fn starting_at(&self, place: Place) -> Option<usize> {
        self.all
            .binary_search_by_key(&place, |part| part.start)
            .ok()
    }

    pub fn gaps(&self, image: &Image) -> Vec<String> {
        /// Start files and padding stay below this.
        const TRIFLE: u64 = 4096;
        let code = image
            .sections()
            .filter(|(id, section)| section.executable && !image.is_plt(*id));
        let code: u64 = code.map(|(_, section)| section.data.len() as u64).sum();
        let unknown = code - self.all.iter().map(|part| part.size).sum::<u64>();
        let mut gaps = Vec::new();
        if !self.unwinding_is_readable {
            gaps.push("its unwind data cannot be read".to_owned());
        }
        if unknown > TRIFLE.max(code / 2) {
            gaps.push(format!("{unknown} of its {code} bytes of code have neither a symbol nor unwind data, and were not examined"));
        }
        gaps
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Call,
    Jump,
    /// A conditional jump, or an entry of a jump table.
    Branch,
    /// It forms the address, or reads or writes there.
    Address,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub to: Place,
    pub way: Way,
    part: Option<u32>,
}

impl Link {
    pub fn new(parts: &Parts, to: Place, way: Way) -> Self {
        let part = parts.holding(to).map(|part| part as u32);
        Self { to, way, part }
    }

    /// The part that it leads into.
    pub fn part(&self) -> Option<usize> {
        self.part.map(|part| part as usize)
    }
}

pub(super) struct Survey<'p> {
    pub parts: &'p Parts,
    /// Jumps within a part are left out.
    links: Vec<Link>,
    /// By part: its links, which are in the order of its code.
    ranges: Vec<Range<usize>>,
    /// The parts that jump through a register or memory.
    pub jumping: Vec<usize>,
    /// Each part that takes the address of something in another file, with that thing.
    pub imports: Vec<(usize, SymbolId)>,
    /// Each relocated field of data, and what it points to.
    pub data: Vec<(Place, Place)>,
}

impl<'p> Survey<'p> {
    pub fn of(image: &Image, parts: &'p Parts) -> Self {
        let mut survey = Self {
            parts,
            links: Vec::new(),
            ranges: Vec::new(),
            jumping: Vec::new(),
            imports: Vec::new(),
            data: Vec::new(),
        };
        for (index, part) in parts.all.iter().enumerate() {
            let first = survey.links.len();
            survey.read(image, index, *part);
            survey.ranges.push(first..survey.links.len());
        }
        for (id, section) in image.sections() {
            // A slot of the GOT counts for the code that reads it.
            if section.loaded
                && !section.executable
                && !describes_code(section)
                && !image.is_got(id)
            {
                let field = |offset| Place {
                    section: id,
                    offset,
                };
                let fields = section.relocations.iter();
                survey.data.extend(
                    fields.filter_map(|entry| Some((field(entry.offset), image.target_of(entry)?))),
                );
            }
        }
        survey
    }

    fn read(&mut self, image: &Image, index: usize, part: Part) {
        let mut pages = Pages::default();
        let mut cursor = Cursor::new(image, part.start, part.size);
        while let Some(decoded) = cursor.advance() {
            if decoded.kind == Kind::IndirectJump && self.jumping.last() != Some(&index) {
                self.jumping.push(index);
            }
            for pointer in pages.pointers(image, decoded).iter().flatten() {
                let way = match decoded.kind {
                    _ if !decoded.direct => Way::Address,
                    Kind::Call => Way::Call,
                    Kind::Jump => Way::Jump,
                    _ => Way::Branch,
                };
                match pointer.place {
                    Some(to)
                        if (part.holds(to) || to == part.end())
                            && way == Way::Address
                            && is_table_base(image, decoded) => {}
                    Some(to) if part.holds(to) && way != Way::Address => {}
                    Some(to) => self.links.push(Link::new(self.parts, to, way)),
                    None if way == Way::Address => self
                        .imports
                        .extend(pointer.symbol.map(|symbol| (index, symbol))),
                    None => {}
                }
            }
        }
    }

    pub fn links(&self, part: usize) -> &[Link] {
        &self.links[self.ranges[part].clone()]
    }

    /// Where the first call in a part's code leads.
    pub fn first_callee(&self, part: usize) -> Option<Place> {
        let call = self.links(part).iter().find(|link| link.way == Way::Call);
        call.map(|call| call.to)
    }

    /// What a part forms the address of, reads or writes.
    pub fn addresses(&self, part: usize) -> impl Iterator<Item = Place> {
        let links = self.links(part).iter();
        links
            .filter(|link| link.way == Way::Address)
            .map(|link| link.to)
    }

    /// The part at `entry`, then the parts that it reaches by these ways, up to a limit.
    pub fn reach(&self, entry: Place, follows: impl Fn(Way) -> bool) -> Vec<usize> {
        const MOST_PARTS: usize = 16;
        let mut reached: Vec<usize> = self.parts.holding(entry).into_iter().collect();
        let mut next = 0;
        while let Some(&part) = reached.get(next) {
            let links = self.links(part).iter().filter(|link| follows(link.way));
            for other in links.filter_map(Link::part) {
                if reached.len() < MOST_PARTS && !reached.contains(&other) {
                    reached.push(other);
                }
            }
            next += 1;
        }
        reached
    }
}
