//! What only an audit finds: code above the baseline, and what each file would save.

use std::collections::BTreeSet;

use super::page::Align::{Left, Right};
use super::page::{BOLD, Cell, DIM, GREEN, PLAIN, Page, YELLOW, count, place};
use crate::report::model::{AboveBaseline, Binary, Report};

/// A program that chooses its code by hand has thousands.
const MOST_LISTED: usize = 50;

/// Without `is_detailed`, each file gets one line.
pub fn write(page: &mut Page, report: &Report, is_detailed: bool) {
    let by_file = report
        .above_baseline
        .chunk_by(|left, right| left.file == right.file);
    if is_detailed {
        by_file.for_each(|functions| list_functions(page, functions));
    } else if !report.above_baseline.is_empty() {
        page.heading(YELLOW, "Above the baseline, outside any dispatch", "");
        page.table(
            1,
            [Right, Left, Left],
            &by_file.map(summary).collect::<Vec<_>>(),
        );
    }
    if !report.binaries.is_empty() {
        ranking(page, &report.binaries);
    }
}

fn list_functions(page: &mut Page, functions: &[AboveBaseline]) {
    page.heading(
        YELLOW,
        "Above the baseline, outside any dispatch: ",
        &functions[0].file,
    );
    let rows = functions.iter().take(MOST_LISTED).map(|function| {
        [
            (PLAIN, function.title()),
            (PLAIN, function.extensions.join(", ")),
            (
                DIM,
                function.location.as_ref().map(place).unwrap_or_default(),
            ),
        ]
    });
    page.table(1, [Left, Left, Left], &rows.collect::<Vec<_>>());
    if functions.len() > MOST_LISTED {
        let rest: String = format!(
            "and {} more, which --format json lists",
            functions.len() - MOST_LISTED
        );
        page.say(1, DIM, &rest);
    }
}

fn summary(functions: &[AboveBaseline]) -> [Cell; 3] {
    let extensions: BTreeSet<&str> = functions
        .iter()
        .flat_map(|each| &each.extensions)
        .map(String::as_str)
        .collect();
    [
        (PLAIN, count(functions.len(), "function")),
        (PLAIN, functions[0].file.clone()),
        (DIM, Vec::from_iter(extensions).join(", ")),
    ]
}

fn ranking(page: &mut Page, binaries: &[Binary]) {
    page.heading(BOLD, "Files with versions, by bytes to save", "");
    let titles = [
        "bytes",
        "redundant",
        "versions",
        "resolvers to go",
        "groups",
        "file",
    ];
    let mut rows: Vec<[Cell; 6]> = vec![titles.map(|title| (DIM, title.to_owned()))];
    let saving: usize = binaries.partition_point(|binary| binary.redundant_bytes > 0);
    let (listed, rest) = binaries.split_at(if binaries.len() > MOST_LISTED {
        saving
    } else {
        binaries.len()
    });
    rows.extend(listed.iter().map(|binary| {
        [
            (
                if binary.redundant_bytes > 0 {
                    GREEN
                } else {
                    PLAIN
                },
                binary.redundant_bytes.to_string(),
            ),
            (PLAIN, binary.redundant_versions.to_string()),
            (PLAIN, binary.versions.to_string()),
            (PLAIN, binary.removable_resolvers.to_string()),
            (PLAIN, binary.groups.to_string()),
            (PLAIN, binary.file.clone()),
        ]
    }));
    page.table(1, [Right, Right, Right, Right, Right, Left], &rows);
    if !rest.is_empty() {
        page.say(
            1,
            DIM,
            &format!("and {} with nothing to save", count(rest.len(), "file")),
        );
    }
}
