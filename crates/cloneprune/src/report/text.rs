//! The report for people.

use super::Report;

pub fn render(report: &Report, _diff: bool) -> String {
    report
        .groups
        .iter()
        .map(|group| format!("{}: {}\n", group.verdict, group.title()))
        .collect()
}
