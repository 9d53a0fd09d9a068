//! Each version's instructions against those of the version that replaces it, or else the default's.

use similar::{ChangeTag, DiffOp};

use super::gimple::label;
use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED};
use crate::report::diff::{counterpart, edits};
use crate::report::model::Group;

const CONTEXT_LINES: usize = 3;

pub fn write(page: &mut Page, group: &Group) {
    for version in &group.versions {
        let Some(other) = counterpart(group, version) else {
            continue;
        };
        let (old, new) = (&other.listing, &version.listing);
        let (old_label, new_label) = (label(group, other), label(group, version));
        if old.is_empty() || new.is_empty() {
            page.say(
                1,
                DIM,
                &format!("{new_label} has no instructions to compare."),
            );
        } else if old == new {
            page.say(
                1,
                DIM,
                &format!("{new_label} lists the same instructions as {old_label}."),
            );
        } else {
            page.say(1, BOLD, &format!("--- {old_label}"));
            page.say(1, BOLD, &format!("+++ {new_label}"));
            for hunk in similar::group_diff_ops(edits(old, new), CONTEXT_LINES) {
                write_hunk(page, &hunk, old, new);
            }
        }
    }
}

fn write_hunk(page: &mut Page, hunk: &[DiffOp], old: &[String], new: &[String]) {
    page.say(
        1,
        CYAN,
        &similar::udiff::UnifiedHunkHeader::new(hunk).to_string(),
    );
    for change in hunk.iter().flat_map(|edit| edit.iter_changes(old, new)) {
        let style = match change.tag() {
            ChangeTag::Equal => PLAIN,
            ChangeTag::Delete => RED,
            ChangeTag::Insert => GREEN,
        };
        page.say(
            1,
            style,
            &format!("{}{}", change.tag(), change.value_ref().replace('\t', " ")),
        );
    }
}
