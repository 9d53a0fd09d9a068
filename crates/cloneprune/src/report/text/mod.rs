//! The report for people: statistics, groups, copies, candidates, advice, and last the totals.

pub mod advice;
mod binaries;
mod candidates;
mod diff;
mod gimple;
mod groups;
mod page;
pub mod profile;
mod reasons;
pub mod summary;

use super::model::{Function, Report, Totals};
use page::Align::{Left, Right};
use page::{BOLD, Cell, DIM, PLAIN, Page, RED, YELLOW, count};

/// Past this many files, the functions that have no versions would bury those that do.
const MOST_DETAILED_FILES: usize = 4;

/// The text holds ANSI styles, for the stream to keep or strip.
pub fn render(report: &Report, diff: bool) -> String {
    let mut page = Page::default();
    let is_detailed: bool = report.files.len() <= MOST_DETAILED_FILES;
    for functions in report
        .functions
        .chunk_by(|left, right| left.file == right.file)
        .filter(|_| is_detailed)
    {
        statistics(&mut page, functions);
    }
    groups::write(&mut page, report, diff, is_detailed);
    candidates::write(&mut page, &report.candidates, is_detailed);
    if let Some(entries @ [_, ..]) = report.unmatched_entries.as_deref() {
        page.heading(YELLOW, "Table entries that matched nothing", "");
        for entry in entries {
            page.say(1, PLAIN, entry);
        }
    }
    advice::write(&mut page, report);
    for failure in &report.failures {
        page.heading(RED, "Not analysed: ", &failure.file);
        for line in failure.message.lines() {
            page.say(1, PLAIN, line);
        }
    }
    binaries::write(&mut page, report, is_detailed);
    totals(&mut page, &report.totals(), report.files.len());
    for note in &report.notes {
        page.heading(YELLOW, "Note", "");
        page.say(1, PLAIN, note);
    }
    page.finish()
}

fn statistics(page: &mut Page, functions: &[Function]) {
    page.heading(BOLD, "Functions of ", &functions[0].file);
    let mut rows: Vec<[Cell; 4]> =
        vec![["blocks", "statements", "function", ""].map(|title| (DIM, title.to_owned()))];
    rows.extend(functions.iter().map(|function| {
        // Overloads share a name.
        let symbol: &str = if function.symbol == function.name {
            ""
        } else {
            &function.symbol
        };
        [
            (PLAIN, function.basic_blocks.to_string()),
            (PLAIN, function.statements.to_string()),
            (PLAIN, function.name.clone()),
            (DIM, symbol.to_owned()),
        ]
    }));
    page.table(1, [Right, Right, Left, Left], &rows);
}

fn totals(page: &mut Page, totals: &Totals, files: usize) {
    page.heading(BOLD, "Totals", "");
    let mut lines: Vec<String> = vec![format!(
        "{}, {}, {}",
        count(totals.functions, "function"),
        count(totals.basic_blocks, "basic block"),
        count(totals.statements, "statement")
    )];
    // An audit sees no GIMPLE to count.
    if totals.functions == 0 && files > 0 {
        lines = vec![count(files, "file")];
    }
    if totals.groups > 0 {
        lines.push(format!(
            "{}: {} PRUNE, {} NOPRUNE",
            count(totals.groups, "group"),
            totals.pruned_groups,
            totals.groups - totals.pruned_groups
        ));
        lines.push(format!(
            "{} of {} redundant, {} saved",
            totals.redundant_versions,
            count(totals.versions, "version"),
            count(totals.redundant_bytes, "byte")
        ));
    } else if totals.candidates == 0 {
        lines.push("no function has versions".to_owned());
    }
    if totals.candidates > 0 {
        lines.push(format!(
            "{} of {} cloned: {}, {} added",
            totals.cloned_functions,
            count(totals.candidates, "candidate"),
            count(totals.clones, "clone"),
            count(totals.clone_bytes, "byte")
        ));
    }
    if totals.lints > 0 {
        lines.push(count(totals.lints, "lint"));
    }
    for line in &lines {
        page.say(1, PLAIN, line);
    }
}
