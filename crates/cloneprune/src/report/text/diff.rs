//! Each version's instructions against those of the version that replaces it, or else the default's.

use similar::{Algorithm, ChangeTag, DiffOp};

use super::gimple::label;
use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED};
use crate::report::model::Group;

const CONTEXT_LINES: usize = 3;
/// A shortest diff takes quadratic time, so longer listings are compared piece by piece.
const PIECE_LINES: usize = 2000;

pub fn write(page: &mut Page, group: &Group) {
    for version in group.versions.iter().skip(1) {
        let Some(other) = group.versions.get(version.same_as_index.unwrap_or(0)) else {
            continue;
        };
        let (old, new) = (&other.listing, &version.listing);
        let (old_label, new_label) = (label(group, other), label(group, version));
        if old.is_empty() || new.is_empty() {
            page.line(
                1,
                &[(DIM, &format!("{new_label} has no instructions to compare."))],
            );
        } else if old == new {
            page.line(
                1,
                &[(
                    DIM,
                    &format!("{new_label} lists the same instructions as {old_label}."),
                )],
            );
        } else {
            page.line(1, &[(BOLD, &format!("--- {old_label}"))]);
            page.line(1, &[(BOLD, &format!("+++ {new_label}"))]);
            for hunk in similar::group_diff_ops(edits(old, new), CONTEXT_LINES) {
                write_hunk(page, &hunk, old, new);
            }
        }
    }
}

fn edits(old: &[String], new: &[String]) -> Vec<DiffOp> {
    let pieces: usize = old.len().max(new.len()).div_ceil(PIECE_LINES);
    let piece = |lines: &[String], index: usize| {
        lines.len() * index / pieces..lines.len() * (index + 1) / pieces
    };
    let mut edits: Vec<DiffOp> = (0..pieces)
        .flat_map(|index| {
            similar::capture_diff(
                Algorithm::Myers,
                old,
                piece(old, index),
                new,
                piece(new, index),
            )
        })
        .collect();
    // A run of equal lines that spans two pieces would be taken for a hunk.
    edits.dedup_by(|next, previous| match (previous, next) {
        (DiffOp::Equal { len, .. }, DiffOp::Equal { len: more, .. }) => {
            *len += *more;
            true
        }
        _ => false,
    });
    edits
}

fn write_hunk(page: &mut Page, hunk: &[DiffOp], old: &[String], new: &[String]) {
    page.line(
        1,
        &[(
            CYAN,
            &similar::udiff::UnifiedHunkHeader::new(hunk).to_string(),
        )],
    );
    for change in hunk.iter().flat_map(|edit| edit.iter_changes(old, new)) {
        let style = match change.tag() {
            ChangeTag::Equal => PLAIN,
            ChangeTag::Delete => RED,
            ChangeTag::Insert => GREEN,
        };
        page.line(
            1,
            &[(
                style,
                &format!("{}{}", change.tag(), change.value_ref().replace('\t', " ")),
            )],
        );
    }
}
