//! Finds the most targets that an attribute can lose while every CPU runs equivalent code.
//!
//! The CPUs of a dropped target fall to the next listed version whose test they pass. So if `avx2` equals the
//! default and `sse4.2` does not, `avx2` must stay although its version is redundant. Each version gives one
//! [`Fall`], which says where its CPUs may land. Whether a target can go depends on which others go, so
//! the subsets of the targets in doubt are tried, from the smallest.

use std::collections::BTreeSet;

use super::{DEFAULT, Use, Version, targets};

/// More targets in doubt than this are settled in batches. The list is then right, but may not be the smallest.
const BATCH: usize = 16;

/// The targets that can go together, in the order written.
pub fn needless_targets(uses: &[&Use]) -> Vec<String> {
    let mut names: Vec<&str> = Vec::new();
    for target in uses.iter().flat_map(|each| targets(&each.list)) {
        if target != DEFAULT && !names.contains(&target) {
            names.push(target);
        }
    }
    if !uses.iter().all(|each| is_predictable(each)) {
        return Vec::new();
    }
    let falls: BTreeSet<Fall> = uses.iter().flat_map(|each| falls(each, &names)).collect();

    let is_needed = |name: usize| {
        falls
            .iter()
            .any(|fall| fall.from == name && fall.is_hopeless())
    };
    let doubtful: Vec<usize> = (0..names.len()).filter(|&name| !is_needed(name)).collect();
    let mut kept: Vec<bool> = vec![true; names.len()];
    for batch in doubtful.chunks(BATCH) {
        let subsets = (0..=batch.len() as u32).flat_map(|size| {
            (0..1u32 << batch.len()).filter(move |subset| subset.count_ones() == size)
        });
        // The last subset keeps the whole batch, which is harmless.
        for subset in subsets {
            for (bit, &name) in batch.iter().enumerate() {
                kept[name] = subset >> bit & 1 == 1;
            }
            if falls.iter().all(|fall| fall.is_harmless(&kept)) {
                break;
            }
        }
    }
    let dropped = names.iter().zip(kept).filter(|(_, kept)| !kept);
    dropped.map(|(name, _)| (*name).to_owned()).collect()
}

/// Where the CPUs that choose one target may land without it. Targets go by their place among the names.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fall {
    from: usize,
    /// In the resolver's order.
    landings: Vec<Landing>,
    default_is_equivalent: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Landing {
    target: usize,
    is_equivalent: bool,
    catches_all: bool,
}

impl Fall {
    fn is_hopeless(&self) -> bool {
        let is_safe = |landing: &Landing| landing.is_equivalent && landing.catches_all;
        !self.default_is_equivalent && !self.landings.iter().any(is_safe)
    }

    fn is_harmless(&self, kept: &[bool]) -> bool {
        let mut landings = self.landings.iter().filter(|landing| kept[landing.target]);
        let decisive = landings.find(|landing| !landing.is_equivalent || landing.catches_all);
        kept[self.from] || decisive.map_or(self.default_is_equivalent, |last| last.is_equivalent)
    }
}

/// A version that no CPU chooses has no fall.
fn falls(function: &Use, names: &[&str]) -> Vec<Fall> {
    let place = |version: &Version| {
        names
            .iter()
            .take_while(|name| **name != version.target)
            .count()
    };
    // The default's source for the default's target is the default, whichever way GCC's ties fall.
    let is_twin =
        |version: &&Version| version.isa == function.default().isa && !version.target.contains('=');
    let twins: BTreeSet<usize> = function
        .versions
        .iter()
        .filter(is_twin)
        .map(|each| each.class)
        .collect();
    let class = |version: &Version| Some(version.class).filter(|class| !twins.contains(class));
    let mut ordered: Vec<&Version> = function.others().collect();
    ordered.sort_by_key(|version| std::cmp::Reverse(version.rank));

    let mut falls: Vec<Fall> = Vec::new();
    for (position, version) in ordered.iter().enumerate() {
        let known = function.known_of(version);
        if function.taken_earlier(&known, version).is_some() {
            continue;
        }
        let mut landings: Vec<Landing> = Vec::new();
        for later in &ordered[position + 1..] {
            let both = known.union(&function.known_of(later));
            if !version.excludes(later) && function.taken_earlier(&both, version).is_none() {
                landings.push(Landing {
                    target: place(later),
                    is_equivalent: class(later) == class(version),
                    catches_all: function.surely_passes(&known, later),
                });
            }
        }
        falls.push(Fall {
            from: place(version),
            landings,
            default_is_equivalent: class(function.default()) == class(version),
        });
    }
    falls
}

/// Whether the versions are those of the list, and a shorter list would leave them in their order. GCC sorts
/// equal ranks in no fixed way, which matters only where one CPU may pass both tests.
fn is_predictable(function: &Use) -> bool {
    let listed: BTreeSet<&str> = targets(&function.list).collect();
    let made = function
        .versions
        .iter()
        .map(|version| version.target.as_str());
    let is_ordered = |(position, version): (usize, &Version)| {
        let mut earlier = function.others().take(position);
        earlier.all(|other| other.rank != version.rank || other.excludes(version))
    };
    listed == made.collect() && function.others().enumerate().all(is_ordered)
}
