//! A table of the functions to clone, each with its levels.

use std::collections::{BTreeMap, BTreeSet};

use super::Level;

/// What GCC appends to the name of a function's pieces and copies, mostly with a number.
const PIECES: [&str; 6] = [
    "cold",
    "constprop",
    "isra",
    "part",
    "lto_priv",
    "localalias",
];

/// The keys are assembler names. An entry also covers the copies that GCC derives from its function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Table(pub BTreeMap<String, BTreeSet<Level>>);

impl Table {
    /// The entries that cover a symbol: for `f.part.0`, those of that name and of `f`.
    pub fn entries_for<'a>(
        &'a self,
        symbol: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a BTreeSet<Level>)> {
        std::iter::successors(Some(symbol), |name| Some(name.rsplit_once('.')?.0))
            .filter_map(|name| self.0.get_key_value(name))
    }
}

/// The entry that stands for a symbol, and the symbol's level if it is part of a clone.
///
/// Which copies GCC makes and how it numbers them changes from build to build, so they all go by
/// their function's name.
pub fn entry_of(symbol: &str) -> (&str, Option<Level>) {
    let level = |word: &str| (Level::ALL.into_iter()).find(|level| level.suffix() == word);
    let mut end: usize = 0;
    for (index, word) in symbol.split('.').enumerate() {
        if index > 0 && (PIECES.contains(&word) || level(word).is_some()) {
            break;
        }
        end += word.len() + usize::from(index > 0);
    }
    (&symbol[..end], symbol[end..].split('.').find_map(level))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_and_clones_go_by_their_function() {
        for (symbol, entry) in [
            ("sve", ("sve", None)),
            ("f.cold", ("f", None)),
            ("f.x86_64_v3.cold", ("f", Some(Level::V3))),
            ("f.constprop.0.isra.0.sve2", ("f", Some(Level::Sve2))),
            ("f.lto_priv.1.x86_64_v4", ("f", Some(Level::V4))),
            ("f._omp_fn.2.x86_64_v2", ("f._omp_fn.2", Some(Level::V2))),
        ] {
            assert_eq!(entry_of(symbol), entry);
        }
    }

    #[test]
    fn an_entry_covers_copies_but_not_longer_names() {
        let table = Table([("f".to_owned(), [Level::V3].into())].into());
        let covers = |symbol: &str| table.entries_for(symbol).count() == 1;
        assert!(covers("f") && covers("f.part.0") && covers("f._omp_fn.0"));
        assert!(!covers("ff") && !covers("g.f"));
    }
}
