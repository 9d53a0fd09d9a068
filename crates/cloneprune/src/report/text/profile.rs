//! What a profile found for each function that matters.

use std::path::Path;

use cloneprune_core::auto::Level;
use cloneprune_core::auto::profile::{Finding, Row};

use super::page::Align::{Left, Right};
use super::page::{BOLD, CYAN, Cell, DIM, GREEN, PLAIN, Page, count};
use crate::report::names;

pub fn render(rows: &[Row], entries: usize, table: &Path) -> String {
    let mut lines: Vec<[Cell; 4]> =
        vec![["time", "level", "finding", "function"].map(|title| (DIM, title.to_owned()))];
    for row in rows {
        let mut heading = Some((
            format!("{:.1}%", 100.0 * row.share),
            names::readable(&row.function),
        ));
        for (level, finding) in &row.findings {
            let (share, name) = heading.take().unwrap_or_default();
            let level: Cell = (PLAIN, Level::name(*level).to_owned());
            lines.push([(PLAIN, share), level, describe(*finding), (PLAIN, name)]);
        }
    }
    let mut page = Page::default();
    page.table(1, [Right, Left, Left, Left], &lines);
    let summary = format!("{} to {}", count(entries, "function"), table.display());
    page.heading(BOLD, "Wrote ", &summary);
    page.finish()
}

fn describe(finding: Finding) -> Cell {
    match finding {
        Finding::Faster(speedup) => (GREEN, format!("listed: {speedup:.2}x measured")),
        Finding::NoFaster(speedup) => (CYAN, format!("left out: {speedup:.2}x measured")),
        Finding::Estimated => (PLAIN, "listed: by the estimate".to_owned()),
        Finding::Hot => (PLAIN, "listed: hot".to_owned()),
    }
}
