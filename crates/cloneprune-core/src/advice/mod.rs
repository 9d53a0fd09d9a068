//! What to change in the source: the smallest list of targets for an attribute, and its lints.
//!
//! One attribute may serve many functions, through a macro or a template, and each may be compiled in several
//! ways. Every such compilation is a [`Use`], and advice is given only where it holds for all of them.

mod cpus;
mod faults;
mod lint;
mod smallest;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::arch::{Arch, IsaBits};
pub use lint::{Cure, Finding, Lint, fuses, lints};
pub use smallest::needless_targets;

pub const DEFAULT: &str = "default";

/// The versions of one function in one compilation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Use {
    pub arch: Arch,
    /// The strings of its `target_clones` attribute. Empty for versions that are written by hand.
    pub list: Vec<String>,
    /// The default is first.
    pub versions: Vec<Version>,
    /// Whether an exception may leave it, though its callers were compiled to expect none.
    pub loses_exceptions: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub target: String,
    pub isa: IsaBits,
    /// The names of those extensions in `isa` that mark a level.
    pub features: Vec<String>,
    /// The resolver tries higher ranks first.
    pub rank: u32,
    /// Versions of one class have equivalent code.
    pub class: usize,
    /// Whether it multiplies and adds with a single rounding.
    pub fuses: bool,
}

/// GCC splits each string of a list at its commas.
pub fn targets(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter()
        .flat_map(|string| string.split(','))
        .map(str::trim)
}

/// The list with `new` in the place of the first of the `old` targets, and without the others.
pub fn edited(list: &[String], old: &[String], new: Option<&str>) -> Vec<String> {
    let mut new = new.filter(|new| !targets(list).any(|target| target == *new));
    let strings = list.iter().map(|string| {
        let kept = targets(std::slice::from_ref(string)).filter_map(|target| {
            let is_old: bool = old.iter().any(|old| old == target);
            if is_old { new.take() } else { Some(target) }
        });
        kept.collect::<Vec<&str>>().join(",")
    });
    strings.filter(|string| !string.is_empty()).collect()
}
