//! Reads a function's exception table (LSDA).
//!
//! The layout that GCC's personality routines read: a header, call sites, action chains, and types that are
//! numbered backwards from `types_end`, which the lists of exception specifications follow.

use std::ops::Range;

use gimli::{DwEhPe, EndianSlice, LittleEndian, Reader, constants};

use super::{Slice, Unreadable};

pub(crate) struct CallSite {
    pub addresses: Range<u64>,
    pub landing_pad: Option<u64>,
    /// For each action, its selector and the addresses of the types that it names. Zero catches anything.
    pub actions: Vec<(i64, Vec<u64>)>,
}

/// `data` starts with the table, which lies at `address` and serves the part at `code`.
pub(super) fn call_sites(
    data: &[u8],
    address: u64,
    code: u64,
) -> Result<Vec<CallSite>, Unreadable> {
    let table = ExceptionTable {
        data,
        address,
        type_encoding: constants::DW_EH_PE_omit,
        types_end: 0,
    };
    table.call_sites(code)
}

struct ExceptionTable<'a> {
    data: &'a [u8],
    address: u64,
    type_encoding: DwEhPe,
    types_end: usize,
}

/// Longer than any function's list of handlers, so a chain that reaches it is a loop.
const LONGEST_CHAIN: usize = 4096;

impl<'a> ExceptionTable<'a> {
    fn at(&self, offset: Option<usize>) -> Result<Slice<'a>, Unreadable> {
        let rest = offset
            .and_then(|offset| self.data.get(offset..))
            .ok_or(Unreadable)?;
        Ok(EndianSlice::new(rest, LittleEndian))
    }

    fn offset_of(&self, reader: &Slice) -> usize {
        self.data.len() - reader.len()
    }

    fn call_sites(mut self, code: u64) -> Result<Vec<CallSite>, Unreadable> {
        let mut reader = self.at(Some(0))?;
        if DwEhPe(reader.read_u8()?) != constants::DW_EH_PE_omit {
            return Err(Unreadable);
        }
        self.type_encoding = DwEhPe(reader.read_u8()?);
        if self.type_encoding != constants::DW_EH_PE_omit {
            let distance = reader.read_uleb128()? as usize;
            self.types_end = self.offset_of(&reader).saturating_add(distance);
        }
        let encoding = DwEhPe(reader.read_u8()?);
        let length = reader.read_uleb128()? as usize;
        let mut entries = reader.split(length)?;
        let actions = self.offset_of(&reader);

        let mut sites = Vec::new();
        while !entries.is_empty() {
            let start = code.wrapping_add(read_number(&mut entries, encoding)?);
            let end = start.wrapping_add(read_number(&mut entries, encoding)?);
            let pad = read_number(&mut entries, encoding)?;
            let actions = match entries.read_uleb128()? as usize {
                0 => Vec::new(),
                first => self.chain(actions.checked_add(first - 1))?,
            };
            sites.push(CallSite {
                addresses: start..end,
                landing_pad: (pad != 0).then(|| code.wrapping_add(pad)),
                actions,
            });
        }
        Ok(sites)
    }

    fn chain(&self, mut offset: Option<usize>) -> Result<Vec<(i64, Vec<u64>)>, Unreadable> {
        let mut actions = Vec::new();
        while actions.len() < LONGEST_CHAIN {
            let mut reader = self.at(offset)?;
            let selector = reader.read_sleb128()?;
            actions.push((selector, self.types(selector)?));
            let link = self.offset_of(&reader);
            match reader.read_sleb128()? {
                0 => return Ok(actions),
                distance => offset = link.checked_add_signed(distance as isize),
            }
        }
        Err(Unreadable)
    }

    /// Zero selects a cleanup, a positive number a type to catch, and a negative one a list of allowed types.
    fn types(&self, selector: i64) -> Result<Vec<u64>, Unreadable> {
        let mut types = Vec::new();
        if selector > 0 {
            types.push(self.type_address(selector as usize)?);
        } else if selector < 0 {
            let mut list = self.at(self.types_end.checked_add(!selector as usize))?;
            while let number @ 1.. = list.read_uleb128()? {
                types.push(self.type_address(number as usize)?);
            }
        }
        Ok(types)
    }

    fn type_address(&self, number: usize) -> Result<u64, Unreadable> {
        let size = match self.type_encoding.format() {
            constants::DW_EH_PE_udata4 | constants::DW_EH_PE_sdata4 => 4,
            _ => 8,
        };
        let mut reader = self.at(self.types_end.checked_sub(number.saturating_mul(size)))?;
        let field = self.address.wrapping_add(self.offset_of(&reader) as u64);
        match (
            read_number(&mut reader, self.type_encoding)?,
            self.type_encoding.application(),
        ) {
            (0, _) => Ok(0),
            (address, constants::DW_EH_PE_absptr) => Ok(address),
            (distance, constants::DW_EH_PE_pcrel) => Ok(field.wrapping_add(distance)),
            _ => Err(Unreadable),
        }
    }
}

fn read_number(reader: &mut Slice, encoding: DwEhPe) -> Result<u64, Unreadable> {
    Ok(match encoding.format() {
        constants::DW_EH_PE_uleb128 => reader.read_uleb128()?,
        constants::DW_EH_PE_udata4 => reader.read_u32()?.into(),
        constants::DW_EH_PE_sdata4 => i64::from(reader.read_i32()?) as u64,
        constants::DW_EH_PE_absptr | constants::DW_EH_PE_udata8 | constants::DW_EH_PE_sdata8 => {
            reader.read_u64()?
        }
        _ => return Err(Unreadable),
    })
}
