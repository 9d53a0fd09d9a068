//! What automatic versioning did with each candidate, and why.

use std::collections::BTreeMap;

use cloneprune_core::reason::Reason;

use super::page::Align::{Left, Right};
use super::page::{BOLD, CYAN, Cell, DIM, GREEN, PLAIN, Page, count, place};
use crate::report::model::{Candidate, Level};

pub fn write(page: &mut Page, candidates: &[Candidate], is_detailed: bool) {
    let (cloned, passed_over): (Vec<&Candidate>, Vec<&Candidate>) = candidates
        .iter()
        .partition(|candidate| candidate.is_cloned());
    for candidate in cloned {
        page.heading(GREEN, "CLONE: ", &candidate.name);
        page.line(1, &[(DIM, &whereabouts(candidate))]);
        let rows: Vec<[Cell; 5]> = candidate.levels.iter().map(row).collect();
        page.table(1, [Left, Left, Right, Right, Left], &rows);
    }
    if passed_over.is_empty() {
        return;
    }
    if is_detailed {
        page.heading(CYAN, "Not cloned", "");
        for candidate in &passed_over {
            why_not(page, candidate);
        }
    }
    count_by_reason(page, &passed_over);
}

fn whereabouts(candidate: &Candidate) -> String {
    let place: String = candidate
        .location
        .as_ref()
        .map_or_else(|| candidate.file.clone(), place);
    if candidate.symbol == candidate.name {
        place
    } else {
        format!("{place}, symbol {}", candidate.symbol)
    }
}

fn row(level: &Level) -> [Cell; 5] {
    let (style, outcome) = if level.cloned {
        (GREEN, "cloned")
    } else {
        (CYAN, "not cloned")
    };
    [
        (PLAIN, level.level.clone()),
        (style, outcome.to_owned()),
        (
            PLAIN,
            level
                .speedup
                .map(|speedup| format!("{speedup:.2}x estimated"))
                .unwrap_or_default(),
        ),
        (PLAIN, count(level.bytes, "byte")),
        (PLAIN, level.reason.clone()),
    ]
}

fn why_not(page: &mut Page, candidate: &Candidate) {
    page.line(
        1,
        &[
            (BOLD, &candidate.name),
            (PLAIN, "  "),
            (DIM, &whereabouts(candidate)),
        ],
    );
    for levels in candidate
        .levels
        .chunk_by(|left, right| left.reason == right.reason)
    {
        let names: Vec<&str> = levels.iter().map(|level| level.level.as_str()).collect();
        page.line(
            2,
            &[(
                PLAIN,
                &format!("{}: {}", names.join(", "), levels[0].reason),
            )],
        );
    }
}

/// A function counts once, under its lowest level's reason.
fn count_by_reason(page: &mut Page, candidates: &[&Candidate]) {
    let mut counts: BTreeMap<Reason, usize> = BTreeMap::new();
    for level in candidates
        .iter()
        .filter_map(|candidate| candidate.levels.first())
    {
        *counts.entry(level.reason_code).or_default() += 1;
    }
    let mut counts: Vec<(Reason, usize)> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let rows = counts.iter().map(|(reason, count)| {
        [
            (PLAIN, count.to_string()),
            (DIM, reason.code().to_owned()),
            (PLAIN, reason.summary().to_owned()),
        ]
    });
    page.heading(CYAN, "Not cloned, by reason", "");
    page.table(1, [Right, Left, Left], &rows.collect::<Vec<_>>());
}
