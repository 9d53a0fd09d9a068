//! Picks the versions that need not be compiled, because they would do what their default does.
//!
//! A clone whose target adds nothing has the default's source and options, but GCC points its calls
//! at other functions' clones for that target, and the default's calls at their defaults. So it can
//! be skipped only if each such callee's clone is skipped too. All candidates are assumed to be, and
//! each failure is passed on to those that relied on it; what remains includes cycles of calls.

use std::collections::BTreeMap;

use cloneprune_gcc::assembly;
use cloneprune_gcc::protocol::{Function, Unit, Versioning};
use rustc_hash::FxHashMap;

use super::groups::{self, Functions};

struct Candidate<'a> {
    version: &'a str,
    default: &'a str,
    ours: &'a Versioning,
    theirs: &'a Versioning,
}

/// The symbol of each version to skip, with its default's.
pub fn choose(unit: &Unit) -> BTreeMap<String, String> {
    let functions: Functions = groups::by_symbol(unit);
    let mut candidates: Vec<Candidate> = Vec::new();
    for group in groups::find(unit, &functions) {
        let default: &Function = functions[group.versions[0].symbol.as_str()];
        let others = group.versions[1..].iter();
        candidates.extend(
            others.filter_map(|other| candidate(functions[other.symbol.as_str()], default)),
        );
    }

    let mut by_version: FxHashMap<(&str, &str), usize> = FxHashMap::default();
    let mut by_default: FxHashMap<(&str, &str), usize> = FxHashMap::default();
    for (at, each) in candidates.iter().enumerate() {
        by_version.insert((each.version, &each.ours.target), at);
        by_default.insert((each.default, &each.ours.target), at);
    }
    let mut reliant: Vec<Vec<usize>> = vec![Vec::new(); candidates.len()];
    let mut failed: Vec<usize> = Vec::new();
    for (at, each) in candidates.iter().enumerate() {
        for (caller, index) in [(each.ours, &by_version), (each.theirs, &by_default)] {
            for callee in &caller.called_versions {
                match index.get(&(callee.as_str(), each.ours.target.as_str())) {
                    Some(needed) => reliant[*needed].push(at),
                    None => failed.push(at),
                }
            }
        }
    }

    let mut skipped: BTreeMap<String, String> = candidates
        .iter()
        .map(|each| (each.version.to_owned(), each.default.to_owned()))
        .collect();
    while let Some(at) = failed.pop() {
        skipped.remove(candidates[at].version);
        failed.append(&mut reliant[at]);
    }
    skipped
}

/// A version that is made from the default's source, with the default's options.
fn candidate<'a>(version: &'a Function, default: &'a Function) -> Option<Candidate<'a>> {
    let (ours, theirs) = (version.versioning.as_ref()?, default.versioning.as_ref()?);
    let list: Vec<&str> = groups::clone_targets(version);
    let same_source: bool = !list.is_empty() && list == groups::clone_targets(default);
    let retunes: bool = ours.target.contains('=');
    let is_private = |function: &Function| {
        !function.public
            && function.comdat_group.is_none()
            && assembly::is_plain_symbol(&function.symbol)
    };
    let adds_nothing: bool = same_source && ours.isa == theirs.isa && !retunes;
    // Two compilations of one source may fuse or regroup its arithmetic differently.
    let same_results: bool = adds_nothing && !ours.may_use_floats;
    (same_results && is_private(version) && is_private(default)).then_some(Candidate {
        version: &version.symbol,
        default: &default.symbol,
        ours,
        theirs,
    })
}
