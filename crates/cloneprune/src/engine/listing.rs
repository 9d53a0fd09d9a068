//! `--table`: which functions of one unit the table lists, and for which levels.

use std::collections::BTreeSet;

use anyhow::Result;
use cloneprune_core::auto::Level;
use cloneprune_core::auto::table::Table;
use cloneprune_gcc::protocol::TableFile;

pub struct Listing {
    table: Table,
    matched: BTreeSet<String>,
    /// Those of the function that was looked up last.
    pub levels: Vec<Level>,
}

impl Listing {
    pub fn open(file: &TableFile) -> Result<Self> {
        Ok(Self {
            table: crate::table::reopen(file)?,
            matched: BTreeSet::new(),
            levels: Vec::new(),
        })
    }

    /// Says whether a function of these names is listed for any of the `allowed` levels.
    pub fn look_up(&mut self, names: &[String], allowed: &[Level]) -> bool {
        let mut listed: BTreeSet<Level> = BTreeSet::new();
        for (entry, levels) in names.iter().flat_map(|name| self.table.entries_for(name)) {
            self.matched.insert(entry.clone());
            listed.extend(levels);
        }
        self.levels = (listed.into_iter())
            .filter(|level| allowed.contains(level))
            .collect();
        !self.levels.is_empty()
    }

    pub fn unmatched(&self) -> Vec<String> {
        let entries = self.table.0.keys();
        (entries.filter(|entry| !self.matched.contains(*entry)))
            .cloned()
            .collect()
    }
}
