//! The verdicts on an object's groups of versions.

use cloneprune_core::group::{Group, Verdict};
use cloneprune_core::reason::Reason;
use rustc_hash::FxHashMap;

use crate::{Facts, Image};

#[derive(Clone, Copy, Debug, Default)]
pub struct JudgeOptions {
    /// Fill each verdict's `listing`.
    pub listings: bool,
    /// Look up source lines, where the object has line tables.
    pub lines: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Judgement {
    /// For each group, one for each version.
    pub verdicts: Vec<Vec<Verdict>>,
    /// For each function of the object that only code refers to, the functions that do. Cold parts count
    /// as their function. A local function can go when all of these go.
    pub users: FxHashMap<String, Vec<String>>,
}

/// A version that the object does not define is kept, as not understood.
pub fn judge(_: &Image, groups: &[Group], _: &Facts, _: JudgeOptions) -> Judgement {
    let keep = |index| Verdict {
        same_as: None,
        reason: if index == 0 {
            Reason::Default
        } else {
            Reason::NotUnderstood
        },
        detail: String::new(),
        location: None,
        bytes: None,
        extensions: Vec::new(),
        listing: Vec::new(),
    };
    Judgement {
        verdicts: groups
            .iter()
            .map(|group| (0..group.versions.len()).map(keep).collect())
            .collect(),
        users: FxHashMap::default(),
    }
}
