//! Each group's verdicts, followed by what GCC derived from the same source function.

use anstyle::Style;
use rustc_hash::{FxHashMap, FxHashSet};

use super::page::Align::{Left, Right};
use super::page::{
    BOLD, CYAN, Cell, DIM, GREEN, PLAIN, Page, YELLOW, count, place, place_or, size,
};
use super::{diff, gimple};
use crate::report::model::{Copies, Group, Report, Verdict, Version};
use crate::report::names;

/// A file and a symbol, since static functions of two files may share a symbol.
type Key<'a> = (&'a str, &'a str);

pub fn write(page: &mut Page, report: &Report, diff: bool, is_detailed: bool) {
    let mut copies_of: FxHashMap<Key, &Copies> = FxHashMap::default();
    for copies in &report.copies {
        copies_of
            .entry((&copies.file, &copies.symbol))
            .or_insert(copies);
    }
    let mut listed: FxHashSet<*const Copies> = FxHashSet::default();
    for group in bodies_after_their_source(&report.groups) {
        verdicts(page, group);
        if let Some(copies) = key(group).and_then(|key| copies_of.remove(&key)) {
            list_copies(page, copies);
            listed.insert(copies);
        }
        if diff {
            diff::write(page, group);
        }
    }
    for copies in report
        .copies
        .iter()
        .filter(|&copies| is_detailed && !listed.contains(&(copies as _)))
    {
        page.heading(BOLD, "Function ", &copies.name);
        if let Some(location) = &copies.location {
            page.say(1, DIM, &place(location));
        }
        list_copies(page, copies);
    }
}

fn key(group: &Group) -> Option<Key<'_>> {
    Some((&group.file, group.symbol.as_deref()?))
}

fn bodies_after_their_source(groups: &[Group]) -> Vec<&Group> {
    let places: FxHashMap<Key, usize> = groups
        .iter()
        .enumerate()
        .filter_map(|(place, group)| Some((key(group)?, place)))
        .collect();
    let mut ordered: Vec<(usize, &Group)> = groups.iter().enumerate().collect();
    ordered.sort_by_key(|&(place, group)| {
        let source = group
            .outlined_from
            .as_deref()
            .and_then(|source| places.get(&(&group.file, source)));
        source.map_or((place, false), |&source| (source, true))
    });
    ordered.into_iter().map(|(_, group)| group).collect()
}

fn verdicts(page: &mut Page, group: &Group) {
    page.heading(
        style(group.verdict),
        &format!("{}: ", group.verdict),
        &group.title(),
    );
    let facts = [
        Some(place_or(group.location.as_ref(), &group.file)),
        group
            .outlined_from
            .as_ref()
            .map(|source| format!("OpenMP body of {}", names::readable(source))),
        group
            .symbol
            .as_ref()
            .filter(|_| group.symbol != group.name)
            .map(|symbol| format!("symbol {symbol}")),
        group
            .resolver
            .as_ref()
            .map(|resolver| format!("resolver {resolver}")),
    ];
    page.say(
        1,
        DIM,
        &facts.into_iter().flatten().collect::<Vec<_>>().join(", "),
    );

    let rows: Vec<[Cell; 7]> = group
        .versions
        .iter()
        .map(|version| row(group, version))
        .collect();
    page.table(1, [Left, Left, Left, Right, Left, Left, Left], &rows);
    if group.redundant_bytes() > 0 {
        page.say(
            1,
            GREEN,
            &format!("{} saved", count(group.redundant_bytes(), "byte")),
        );
    }
    for warning in &group.warnings {
        page.line(1, &[(YELLOW.bold(), "Warning: "), (PLAIN, warning)]);
    }
    gimple::of_group(page, group);
}

fn row(group: &Group, version: &Version) -> [Cell; 7] {
    let (verdict, mut reason): (Cell, String) = match version.verdict {
        Some(verdict) => (
            (style(verdict), verdict.to_string()),
            version.reason.clone(),
        ),
        None => Default::default(),
    };
    // The reason gives the line, which may be in a header that was inlined.
    let home: Option<&String> = group.location.as_ref().map(|location| &location.file);
    if let Some(location) = &version.location
        && Some(&location.file) != home
    {
        reason += &format!(" ({})", place(location));
    }
    // Only an audit gives addresses, and its reader has no source to look at.
    let audited = |text: String| {
        if version.address.is_some() {
            text
        } else {
            String::new()
        }
    };
    let address = version
        .address
        .filter(|_| version.target.is_some() || version.symbol.is_some());
    let extensions: String = match version.extensions.as_slice() {
        [] => String::new(),
        names => format!("[{}]", names.join(", ")),
    };
    [
        (BOLD, if version.runs { "runs" } else { "" }.to_owned()),
        (PLAIN, version.title()),
        (
            DIM,
            address
                .map(|address| format!("{address:#x}"))
                .unwrap_or_default(),
        ),
        (PLAIN, size(version.bytes)),
        verdict,
        (PLAIN, reason),
        (DIM, audited(extensions)),
    ]
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Prune => GREEN,
        Verdict::NoPrune => CYAN,
    }
}

fn list_copies(page: &mut Page, copies: &Copies) {
    page.say(1, DIM, "Derived by GCC:");
    let rows = copies.copies.iter().map(|copy| {
        let kind: String = if names::is_openmp(&copy.kind) {
            "OpenMP body".to_owned()
        } else {
            copy.kind.clone()
        };
        [(PLAIN, names::readable(&copy.symbol)), (PLAIN, kind)]
    });
    page.table(2, [Left, Left], &rows.collect::<Vec<_>>());
    if let Some(findings) = &copies.gimple {
        gimple::comparisons(
            page,
            "GIMPLE finding on the copies, for information:",
            findings,
            &names::readable,
        );
    }
}
