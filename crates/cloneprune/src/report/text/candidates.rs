//! What automatic versioning did with each candidate, and why.

use super::page::Align::{Left, Right};
use super::page::{BOLD, CYAN, Cell, DIM, GREEN, PLAIN, Page, place_or, size};
use super::reasons;
use crate::report::model::{Candidate, Level};

pub fn write(page: &mut Page, candidates: &[Candidate], is_detailed: bool) {
    let (cloned, passed_over): (Vec<&Candidate>, Vec<&Candidate>) = candidates
        .iter()
        .partition(|candidate| candidate.is_cloned());
    for candidate in cloned {
        page.heading(GREEN, "CLONE: ", &candidate.name);
        page.say(1, DIM, &whereabouts(candidate));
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
    page.heading(CYAN, "Not cloned, by reason", "");
    reasons::table(page, 1, &reasons::for_not_cloning(candidates), usize::MAX);
}

fn whereabouts(candidate: &Candidate) -> String {
    let place: String = place_or(candidate.location.as_ref(), &candidate.file);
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
        (PLAIN, size(level.bytes)),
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
        page.say(
            2,
            PLAIN,
            &format!("{}: {}", names.join(", "), levels[0].reason),
        );
    }
}
