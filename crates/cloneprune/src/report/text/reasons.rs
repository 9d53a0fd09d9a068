//! How often each reason was given.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cloneprune_core::reason::Reason;

use super::page::Align::{Left, Right};
use super::page::{Cell, DIM, PLAIN, Page};
use crate::report::model::Candidate;

/// A function that has no clone counts once, under its lowest level's reason.
pub fn for_not_cloning(candidates: &[Candidate]) -> Vec<Reason> {
    let passed_over = candidates.iter().filter(|each| !each.is_cloned());
    passed_over
        .filter_map(|each| Some(each.levels.first()?.reason_code))
        .collect()
}

/// The commonest first. Past `most_rows`, the rest share one row.
pub fn table(page: &mut Page, depth: usize, reasons: &[Reason], most_rows: usize) {
    let mut counts: BTreeMap<Reason, usize> = BTreeMap::new();
    for reason in reasons {
        *counts.entry(*reason).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let (listed, others) = counts.split_at(most_rows.min(counts.len()));

    let row = |count: usize, code: &str, words: &str| -> [Cell; 3] {
        [
            (PLAIN, count.to_string()),
            (DIM, code.to_owned()),
            (PLAIN, words.to_owned()),
        ]
    };
    let mut rows: Vec<[Cell; 3]> = (listed.iter())
        .map(|&(reason, count)| row(count, reason.code(), reason.summary()))
        .collect();
    if !others.is_empty() {
        let rest: usize = others.iter().map(|(_, count)| count).sum();
        rows.push(row(rest, "", "for other reasons, which --report gives"));
    }
    page.table(depth, [Right, Left, Left], &rows);
}
