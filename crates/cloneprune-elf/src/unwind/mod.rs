//! Unwind data (`.eh_frame`) and exception tables (LSDAs), in forms that do not depend on where code lies.

mod exception_table;

use std::borrow::Cow;
use std::sync::OnceLock;

use gimli::{
    BaseAddresses, CallFrameInstruction, CieOrFde, EhFrame, EhFrameOffset, EndianSlice,
    LittleEndian, Pointer, UnwindSection,
};
use rustc_hash::FxHashMap;

use crate::image::{Image, SectionId};
use crate::layout::Layout;
use exception_table::CallSite;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// One part of a function, as the unwinder sees it.
pub(crate) struct Frame {
    /// The personality routine, and whether there is an exception table.
    pub personality: String,
    /// Each with the address from which it holds.
    pub operations: Vec<(u64, Rule)>,
    /// Whether a frame is in place at its first instruction, as in a cold part and never at an entry.
    pub starts_framed: bool,
    /// By address. `None` without an exception table; with one, a throw from anywhere else ends the program.
    pub call_sites: Option<Vec<CallSite>>,
}

/// An operation of the unwinder's. Only the common ones have forms of their own.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Rule {
    FrameSize(u64),
    Saved(gimli::Register, u64),
    Other(String),
}

pub(crate) struct Unwinding<'a> {
    data: Cow<'a, [u8]>,
    bases: BaseAddresses,
    /// From a part's address to its entry's offset and its size. `None` if the section cannot be read.
    entries: Option<FxHashMap<u64, (usize, u64)>>,
    /// By section, for those that hold exception tables.
    relocated: Vec<OnceLock<Option<Vec<u8>>>>,
}

/// The data is malformed, or in a form that GCC does not write.
pub(crate) struct Unreadable;

impl From<gimli::Error> for Unreadable {
    fn from(_: gimli::Error) -> Self {
        Self
    }
}

impl<'a> Unwinding<'a> {
    pub fn new(image: &Image, layout: &Layout<'a>) -> Self {
        let mut unwinding = Self {
            data: Cow::default(),
            bases: BaseAddresses::default(),
            entries: Some(FxHashMap::default()),
            relocated: image.sections().map(|_| OnceLock::new()).collect(),
        };
        if let Some(section) = layout.section_named(".eh_frame") {
            unwinding.entries = unwinding.index(layout, section).ok();
        }
        unwinding
    }

    fn index(
        &mut self,
        layout: &Layout<'a>,
        section: SectionId,
    ) -> Result<FxHashMap<u64, (usize, u64)>, Unreadable> {
        self.data = layout.relocated(section).ok_or(Unreadable)?;
        respell_b_keys(&mut self.data);
        self.bases = BaseAddresses::default()
            .set_eh_frame(layout.address(crate::Place { section, offset: 0 }));
        let mut by_address = FxHashMap::default();
        let section = self.section();
        let mut entries = section.entries(&self.bases);
        while let Some(entry) = entries.next()? {
            if let CieOrFde::Fde(partial) = entry {
                let entry = partial.parse(EhFrame::cie_from_offset)?;
                by_address.insert(entry.initial_address(), (entry.offset(), entry.len()));
            }
        }
        Ok(by_address)
    }

    /// The address and size of each part that has unwind data, in no order.
    pub fn parts(&self) -> Result<impl Iterator<Item = (u64, u64)>, Unreadable> {
        let entries = self.entries.as_ref().ok_or(Unreadable)?;
        Ok(entries.iter().map(|(address, (_, size))| (*address, *size)))
    }

    fn section(&self) -> EhFrame<Slice<'_>> {
        let mut section = EhFrame::new(&self.data, LittleEndian);
        // This only adds the operation for signed return addresses, which x86-64 never uses.
        section.set_vendor(gimli::Vendor::AArch64);
        section
    }

    pub fn frame(&self, layout: &Layout<'a>, start: u64) -> Result<Option<Frame>, Unreadable> {
        let Some(&(offset, _)) = self.entries.as_ref().ok_or(Unreadable)?.get(&start) else {
            return Ok(None);
        };
        let section = self.section();
        let entry = section.fde_from_offset(
            &self.bases,
            EhFrameOffset(offset),
            EhFrame::cie_from_offset,
        )?;
        let common = entry.cie();
        let mut operations = Vec::new();
        let mut address = start;
        let mut starts_framed = false;
        for (is_own, mut stream) in [false, true].into_iter().zip([
            common.instructions(&section, &self.bases),
            entry.instructions(&section, &self.bases),
        ]) {
            while let Some(operation) = stream.next()? {
                let rule = match operation {
                    CallFrameInstruction::Nop => continue,
                    CallFrameInstruction::AdvanceLoc { delta } => {
                        address = address.wrapping_add(
                            u64::from(delta).wrapping_mul(common.code_alignment_factor()),
                        );
                        continue;
                    }
                    CallFrameInstruction::DefCfaOffset { offset } => Rule::FrameSize(offset),
                    CallFrameInstruction::Offset {
                        register,
                        factored_offset,
                    } => Rule::Saved(register, factored_offset),
                    CallFrameInstruction::DefCfaExpression { expression } => {
                        Rule::Other(format!("cfa {:?}", expression.get(&section)?.0.slice()))
                    }
                    CallFrameInstruction::Expression {
                        register,
                        expression,
                    } => Rule::Other(format!(
                        "{register:?} at {:?}",
                        expression.get(&section)?.0.slice()
                    )),
                    CallFrameInstruction::ValExpression {
                        register,
                        expression,
                    } => Rule::Other(format!(
                        "{register:?} is {:?}",
                        expression.get(&section)?.0.slice()
                    )),
                    plain => Rule::Other(format!("{plain:?}")),
                };
                starts_framed |= is_own && address == start;
                operations.push((address, rule));
            }
        }
        let call_sites = match entry.lsda() {
            None => None,
            Some(Pointer::Direct(table)) => Some(self.call_sites(layout, table, start)?),
            Some(Pointer::Indirect(_)) => return Err(Unreadable),
        };
        let factors = (
            common.data_alignment_factor(),
            common.return_address_register(),
        );
        let personality = format!(
            "{:?}",
            (
                entry.personality(),
                call_sites.is_some(),
                entry.is_signal_trampoline(),
                factors
            )
        );
        Ok(Some(Frame {
            personality,
            operations,
            starts_framed,
            call_sites,
        }))
    }

    fn call_sites(
        &self,
        layout: &Layout<'a>,
        table: u64,
        code: u64,
    ) -> Result<Vec<CallSite>, Unreadable> {
        let place = layout.place(table).ok_or(Unreadable)?;
        let data = self.relocated[place.section.0 as usize]
            .get_or_init(|| layout.relocated(place.section).map(Cow::into_owned));
        let data = data
            .as_deref()
            .and_then(|data| data.get(place.offset as usize..))
            .ok_or(Unreadable)?;
        exception_table::call_sites(data, table, code)
    }
}

/// gimli refuses the letter `B`, by which AArch64's common entries say that return addresses are signed with the
/// second key. It becomes `S`, the other letter that is a mere flag. Code that signs says its key itself.
fn respell_b_keys(data: &mut Cow<[u8]>) {
    // Behind the length, the zero that marks a common entry, and the version.
    const LETTERS: usize = 9;
    let mut start = 0;
    while let Some(length) = data.get(start..).and_then(<[u8]>::first_chunk) {
        let end = start + 4 + u32::from_le_bytes(*length) as usize;
        if let Some([_, _, _, _, 0, 0, 0, 0, _, rest @ ..]) = data.get(start..end) {
            let letters = rest.iter().take_while(|letter| !matches!(letter, 0 | b'S'));
            if let Some(at) = letters.copied().position(|letter| letter == b'B') {
                data.to_mut()[start + LETTERS + at] = b'S';
            }
        }
        start = end;
    }
}
