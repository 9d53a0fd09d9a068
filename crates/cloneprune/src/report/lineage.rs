//! Which source function each of GCC's copies and outlined bodies came from.
//!
//! GCC remembers the function that it derived another from, but that one may be a version, a copy
//! itself, or gone. Here versions stand for their group, and chains are followed to their start.

use cloneprune_core::group::Group;
use cloneprune_gcc::protocol::{Function, Unit};
use rustc_hash::FxHashMap;

use super::names;

/// GCC derives a function a few times at most; the limit ends a cycle in corrupt facts.
const LONGEST_CHAIN: usize = 32;

pub struct Lineage<'a> {
    functions: FxHashMap<&'a str, &'a Function>,
    /// By the symbols of the group and of its versions.
    groups: FxHashMap<&'a str, &'a Group>,
}

impl<'a> Lineage<'a> {
    pub fn new(unit: &'a Unit, groups: &'a [Group]) -> Self {
        let members = groups.iter().flat_map(|group| {
            let versions = group.versions.iter().map(|version| &version.symbol);
            versions
                .chain([&group.symbol])
                .map(move |symbol| (symbol.as_str(), group))
        });
        Self {
            functions: unit
                .functions
                .iter()
                .map(|function| (function.symbol.as_str(), function))
                .collect(),
            groups: members.collect(),
        }
    }

    /// The symbol by which the program knows it: its group's, if it is a version.
    pub fn public_symbol(&self, symbol: &'a str) -> &'a str {
        self.groups
            .get(symbol)
            .map_or(symbol, |group| &group.symbol)
    }

    pub fn function(&self, symbol: &str) -> Option<&'a Function> {
        self.functions.get(symbol).copied()
    }

    /// The body behind a public symbol: the default's, if it has versions.
    pub fn body(&self, symbol: &str) -> Option<&'a Function> {
        let default = self
            .groups
            .get(symbol)
            .and_then(|group| group.versions.first());
        self.function(default.map_or(symbol, |version| &version.symbol))
    }

    /// The public symbol of the source function, or `None` if `symbol` is one itself.
    pub fn source_of(&self, symbol: &'a str) -> Option<&'a str> {
        // An OpenMP body's resolver is named after the source function, but holds none of its code.
        if symbol.ends_with(".resolver") {
            return None;
        }
        let own: &str = self.public_symbol(symbol);
        let ancestors = std::iter::successors(Some(own), |&symbol| self.parent(symbol));
        ancestors
            .take(LONGEST_CHAIN)
            .last()
            .filter(|&source| source != own)
    }

    fn parent(&self, symbol: &'a str) -> Option<&'a str> {
        let body: Option<&Function> = self.body(symbol);
        let recorded = body.and_then(|function| function.copy_of.as_deref());
        let parent: &str = match recorded {
            Some(parent) if self.public_symbol(parent) != symbol => parent,
            // Of a function that is gone only the name is left, and a group may not be told its source.
            _ if body.is_none() || self.groups.contains_key(symbol) => {
                names::without_derivations(symbol)
            }
            _ => return None,
        };
        Some(self.public_symbol(parent)).filter(|&parent| parent != symbol)
    }
}
