//! Recognises libgcc's description of the CPU in a stripped file, by the function that fills it in.
//!
//! Each of GCC's resolvers calls that function first, and the function opens by testing the first word of
//! the data, to see whether it has run before.

use std::collections::BTreeSet;

use cloneprune_core::arch::Arch;
use cloneprune_core::dispatch::{CpuData, init_function};
use iced_x86::Mnemonic;
use rustc_hash::FxHashSet;

use super::survey::{Survey, Way};
use crate::decode::{self, Native};
use crate::image::{Image, Place};
use crate::judge::Part;

/// The size of `__cpu_model`, and the most that `__cpu_features2` has had.
const X86_DATA_BYTES: u64 = 16;

/// Names, places and sizes. Empty where symbols say it already.
pub(super) fn recognise(
    image: &Image,
    survey: &Survey,
    resolvers: &[Place],
) -> Vec<(&'static str, Place, u64)> {
    if image.has_symbol_table() && image.symbol_named(init_function(image.arch())).is_some() {
        return Vec::new();
    }
    let first_callee = |resolver: &Place| {
        let callee = survey.first_callee(survey.parts.starting_at(*resolver)?)?;
        survey.parts.starting_at(callee)
    };
    let mut tried = FxHashSet::default();
    let constructor = constructor(image).and_then(|place| survey.parts.starting_at(place));
    let mut callees = resolvers
        .iter()
        .filter_map(first_callee)
        .chain(constructor)
        .filter(|part| tried.insert(*part));
    callees
        .find_map(|part| as_init_function(image, survey, part))
        .unwrap_or_default()
}

/// On x86-64 the function is also one of the file's first constructors, and asks the CPU at once.
pub(super) fn constructor(image: &Image) -> Option<Place> {
    const FIRST_FEW: u64 = 4;
    const OPENING_BYTES: u64 = 96;
    let section = image.section_named(".init_array")?;
    let mut constructors = (0..FIRST_FEW).filter_map(|index| {
        image.pointer_at(Place {
            section,
            offset: 8 * index,
        })
    });
    constructors.find(|place| {
        decode::instructions(image, *place, OPENING_BYTES).any(|one| is_cpuid(&one.native))
    })
}

fn is_cpuid(instruction: &Native) -> bool {
    matches!(instruction, Native::X86(one) if one.mnemonic() == Mnemonic::Cpuid)
}

/// The functions that call libgcc's first, and that nothing refers to. A resolver is left so when all callers of
/// its function are versions, which call its versions directly.
pub(super) fn unused_resolvers(image: &Image, survey: &Survey) -> Vec<Place> {
    let Some(init) = image.place_named(init_function(image.arch())) else {
        return Vec::new();
    };
    let parts = 0..survey.parts.all.len();
    let mut unused: BTreeSet<Place> = parts
        .clone()
        .filter(|part| survey.first_callee(*part) == Some(init))
        .map(|part| survey.parts.all[part].start)
        .collect();
    let by_code = parts
        .flat_map(|part| survey.links(part))
        .map(|link| link.to);
    let exported = image
        .symbols()
        .filter(|(_, symbol)| symbol.dynamic)
        .filter_map(|(_, symbol)| symbol.place);
    for place in by_code
        .chain(survey.data.iter().map(|(_, to)| *to))
        .chain(exported)
    {
        unused.remove(&place);
    }
    unused.into_iter().collect()
}

fn as_init_function(
    image: &Image,
    survey: &Survey,
    part: usize,
) -> Option<Vec<(&'static str, Place, u64)>> {
    let code = survey.parts.all[part];
    let is_variable = |place: &Place| image.section(place.section).writable;
    let first = survey.addresses(part).next().filter(is_variable)?;
    let within = |start: Place, size: u64, place: Place| Part { start, size }.holds(place);
    let reached = survey.reach(code.start, |way| way != Way::Address);
    let touched = reached.iter().flat_map(|part| survey.addresses(*part));
    let others = |size| {
        touched
            .filter(is_variable)
            .filter(move |place| !within(first, size, *place))
    };
    let mut natives = decode::instructions(image, code.start, code.size).map(|one| one.native);
    let mut found = vec![(init_function(image.arch()), code.start, code.size)];
    match image.arch() {
        Arch::X86_64 => {
            natives.find(is_cpuid)?;
            found.push((CpuData::X86Model.symbol(), first, X86_DATA_BYTES));
            let others: Vec<Place> = others(X86_DATA_BYTES).collect();
            if let Some(&features) = others.iter().min() {
                others
                    .iter()
                    .all(|place| within(features, X86_DATA_BYTES, *place))
                    .then_some(())?;
                found.push((CpuData::X86Features.symbol(), features, X86_DATA_BYTES));
            }
        }
        Arch::Aarch64 => {
            // A `cbz` or `cbnz` of the whole word, and no other variable.
            natives.take(8).find(
                |one| matches!(one, Native::Aarch64(word) if word & 0xfe00_0000 == 0xb400_0000),
            )?;
            others(8).next().is_none().then_some(())?;
            found.push((CpuData::Aarch64Features.symbol(), first, 8));
        }
    }
    Some(found)
}
