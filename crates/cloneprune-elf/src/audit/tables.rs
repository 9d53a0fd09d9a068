//! Recovers jump tables.
//!
//! A table is read-only data that a function with an indirect jump refers to, and whose entries lead into that
//! function. It ends where its entries stop leading to code, or where something else that is referred to begins.
//! A table that is missed only makes its function differ from the others, since each has its own copy.

use std::borrow::Cow;

use cloneprune_core::arch::Arch;
use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::Survey;
use crate::decode::aarch64::{bits, is_add_of_low_bits, is_adr, is_adrp};
use crate::decode::{self, Decoded, Kind, Native};
use crate::image::{Place, SectionId};
use crate::judge::{File, Part};

pub(super) struct Table {
    /// The part that jumps through it.
    pub part: usize,
    pub bytes: Part,
    pub targets: Vec<Place>,
    /// The instructions that form its address, where no relocation says so.
    pub fields: Vec<Place>,
}

/// How an entry gives its target: `base + scale * entry`.
#[derive(Clone, Copy)]
struct Form {
    entry_bytes: usize,
    base: u64,
    scale: i64,
}

/// In the order of their parts.
pub(super) fn recover(file: File, survey: &Survey) -> Vec<Table> {
    let from_code = (0..survey.parts.all.len()).flat_map(|part| survey.addresses(part));
    let mut starts: Vec<Place> = (from_code.chain(survey.data.iter().map(|(_, to)| *to)))
        .filter(|place| file.image.is_read_only_data(*place))
        .collect();
    starts.sort_unstable();
    starts.dedup();
    let mut reader = Reader {
        file,
        survey,
        starts,
        sections: FxHashMap::default(),
        taken: Default::default(),
    };
    let mut tables = Vec::new();
    for &part in &survey.jumping {
        match file.image.arch() {
            Arch::X86_64 => tables.extend(
                survey
                    .addresses(part)
                    .filter_map(|start| reader.x86_64(part, start)),
            ),
            Arch::Aarch64 => reader.aarch64(part, &mut tables),
        }
    }
    tables
}

struct Reader<'a, 's> {
    file: File<'a>,
    survey: &'s Survey<'s>,
    /// The read-only places that anything refers to, in order.
    starts: Vec<Place>,
    sections: FxHashMap<SectionId, Option<Cow<'a, [u8]>>>,
    /// Each place is read once in each form, which keeps the work linear.
    taken: FxHashSet<(Place, usize)>,
}

impl Reader<'_, '_> {
    fn x86_64(&mut self, part: usize, start: Place) -> Option<Table> {
        let absolute = Form {
            entry_bytes: 8,
            base: 0,
            scale: 1,
        };
        let relative = Form {
            entry_bytes: 4,
            base: self.file.layout.address(start),
            scale: 1,
        };
        self.read(part, start, absolute)
            .or_else(|| self.read(part, start, relative))
    }

    /// GCC writes the load of the entry, `adr` of the base, `add` and `br` together.
    fn aarch64(&mut self, part: usize, tables: &mut Vec<Table>) {
        let Part { start, size } = self.survey.parts.all[part];
        let code: Vec<Decoded> = decode::instructions(self.file.image, start, size).collect();
        // For each register, the instruction that last formed a page in it, and the two that formed an address.
        let mut pages: [Option<&Decoded>; 32] = [None; 32];
        let mut addresses: [Option<[&Decoded; 2]>; 32] = [None; 32];
        for (index, decoded) in code.iter().enumerate() {
            let [to, from] = [0, 5].map(|field| bits(word(decoded), field, 5) as usize);
            if is_adrp(decoded.encoding as u32) {
                pages[to] = Some(decoded);
            } else if is_add_of_low_bits(word(decoded)) {
                addresses[to] = pages[from].map(|page| [page, decoded]);
            } else if is_adr(word(decoded)) {
                // The tiny code model needs only an `adr`.
                addresses[to] = Some([decoded; 2]);
            } else if let [load, base, _, jump, ..] = &code[index..]
                && jump.kind == Kind::IndirectJump
                && is_indexed_load(word(load))
            {
                tables.extend(
                    addresses[from].and_then(|pair| self.aarch64_table(part, pair, load, base)),
                );
            }
        }
    }

    fn aarch64_table(
        &mut self,
        part: usize,
        [page, low]: [&Decoded; 2],
        load: &Decoded,
        base: &Decoded,
    ) -> Option<Table> {
        let File { image, layout, .. } = self.file;
        let base = base.pointers[0]?.place?;
        let is_pair = page.place != low.place;
        let low_bits = if is_pair { bits(word(low), 10, 12) } else { 0 };
        let start = image.settled(page.pointers[0]?.place?.plus(low_bits.into()));
        let form = Form {
            entry_bytes: 1 << (word(load) >> 30),
            base: layout.address(base),
            scale: 4,
        };
        let mut table = self.read(part, start, form)?;
        // Padding cannot be told from entries that lead to the base, so every table ends in one such.
        let kept = table
            .targets
            .iter()
            .rposition(|target| *target != base)
            .map_or(0, |last| last + 1);
        table.targets.truncate(kept);
        table.targets.push(base);
        if image.is_linked() && is_pair {
            table.fields = vec![page.place, low.place];
        }
        Some(table)
    }

    fn read(&mut self, part: usize, start: Place, form: Form) -> Option<Table> {
        let File { image, layout, .. } = self.file;
        if !image.is_read_only_data(start) || !self.taken.insert((start, form.entry_bytes)) {
            return None;
        }
        let data = self
            .sections
            .entry(start.section)
            .or_insert_with(|| layout.relocated(start.section));
        let data = data.as_deref()?;
        let next = self.starts[self.starts.partition_point(|other| *other <= start)..].first();
        let end = next
            .filter(|next| next.section == start.section)
            .map_or(data.len(), |next| next.offset as usize);
        let own = self.survey.parts.all[part];
        let is_own = |place: &Place| own.holds(*place) || *place == own.end();
        // Only x86-64 has cold parts, and only its entries are too wide to lead to code by chance.
        let is_code = |place: &Place| {
            image.arch() == Arch::X86_64 && self.survey.parts.holding(*place).is_some()
        };
        let entries = data
            .get(start.offset as usize..end)?
            .chunks_exact(form.entry_bytes);
        let targets: Vec<Place> = entries
            .map_while(|entry| {
                let distance = signed(entry).wrapping_mul(form.scale);
                let place = layout.place(form.base.wrapping_add_signed(distance))?;
                (is_own(&place) || is_code(&place)).then_some(place)
            })
            .collect();
        let leads_inside = targets
            .iter()
            .any(|place| own.holds(*place) && *place != own.start);
        leads_inside.then(|| Table {
            part,
            bytes: Part {
                start,
                size: (targets.len() * form.entry_bytes) as u64,
            },
            targets,
            fields: Vec::new(),
        })
    }
}

fn word(decoded: &Decoded) -> u32 {
    match decoded.native {
        Native::Aarch64(word) => word,
        Native::X86(_) => 0,
    }
}

/// `ldrb`, `ldrh` or `ldr` from a base plus a register.
fn is_indexed_load(word: u32) -> bool {
    word & 0x3fe0_0c00 == 0x3860_0800
}

/// A little-endian number of up to eight bytes.
fn signed(bytes: &[u8]) -> i64 {
    let mut all = [0; 8];
    all[8 - bytes.len()..].copy_from_slice(bytes);
    i64::from_le_bytes(all) >> (64 - 8 * bytes.len())
}
