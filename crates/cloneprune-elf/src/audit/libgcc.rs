//! Recognises libgcc's description of the CPU in a stripped file, by the function that fills it in.
//!
//! Each of GCC's resolvers calls that function first, and the function opens by testing the first word of
//! the data, to see whether it has run before.

use cloneprune_core::arch::Arch;
use cloneprune_core::dispatch::{CpuData, init_function};
use iced_x86::Mnemonic;
use rustc_hash::FxHashSet;

use super::survey::{Survey, Way};
use crate::decode::{self, Native};
use crate::image::{Image, Place};

/// Of `__cpu_model`, and the most that `__cpu_features2` has had.
const X86_DATA_BYTES: u64 = 16;

/// Names, places and sizes. Empty where symbols say it already.
pub(super) fn recognise(image: &Image, survey: &Survey, resolvers: &[Place]) -> Vec<(&'static str, Place, u64)> {
    if image.has_symbol_table() && image.symbol_named(init_function(image.arch())).is_some() {
        return Vec::new();
    }
    let first_callee = |resolver: &Place| {
        let links = survey.links(survey.parts.starting_at(*resolver)?);
        survey.parts.starting_at(links.iter().find(|link| link.way == Way::Call)?.to)
    };
    let mut tried = FxHashSet::default();
    let mut callees = resolvers.iter().filter_map(first_callee).filter(|part| tried.insert(*part));
    callees.find_map(|part| as_init_function(image, survey, part)).unwrap_or_default()
}

fn as_init_function(image: &Image, survey: &Survey, part: usize) -> Option<Vec<(&'static str, Place, u64)>> {
    let code = survey.parts.all[part];
    let is_variable = |place: &Place| image.section(place.section).writable;
    let first = survey.addresses(part).next().filter(is_variable)?;
    let within = |start: Place, size: u64, place: Place| (start..start.plus(size as i64)).contains(&place);
    let reached = survey.reach(code.start, |way| way != Way::Address);
    let touched = reached.iter().flat_map(|part| survey.addresses(*part));
    let others = |size| touched.filter(is_variable).filter(move |place| !within(first, size, *place));
    let mut natives = decode::instructions(image, code.start, code.size).map(|one| one.native);
    let mut found = vec![(init_function(image.arch()), code.start, code.size)];
    match image.arch() {
        Arch::X86_64 => {
            natives.find(|one| matches!(one, Native::X86(one) if one.mnemonic() == Mnemonic::Cpuid))?;
            found.push((CpuData::X86Model.symbol(), first, X86_DATA_BYTES));
            let others: Vec<Place> = others(X86_DATA_BYTES).collect();
            if let Some(&features) = others.iter().min() {
                others.iter().all(|place| within(features, X86_DATA_BYTES, *place)).then_some(())?;
                found.push((CpuData::X86Features.symbol(), features, X86_DATA_BYTES));
            }
        }
        Arch::Aarch64 => {
            // A `cbz` or `cbnz` of the whole word, and no other variable.
            natives.take(8).find(|one| matches!(one, Native::Aarch64(word) if word & 0xfe00_0000 == 0xb400_0000))?;
            others(8).next().is_none().then_some(())?;
            found.push((CpuData::Aarch64Features.symbol(), first, 8));
        }
    }
    Some(found)
}
