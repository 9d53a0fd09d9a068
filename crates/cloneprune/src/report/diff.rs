//! Compares the listings of two versions.

use similar::{Algorithm, DiffOp};

use super::model::{Group, Version};

/// A shortest diff takes quadratic time, so longer listings are compared piece by piece.
const PIECE_LINES: usize = 2000;

/// The version that replaces this one, or else the default. The default itself has none.
pub fn counterpart<'a>(group: &'a Group, version: &Version) -> Option<&'a Version> {
    version.verdict?;
    group.versions.get(version.same_as_index.unwrap_or(0))
}

pub fn edits(old: &[String], new: &[String]) -> Vec<DiffOp> {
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
