//! The findings that `--deny` turns into a failure.

use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use cloneprune_core::advice::Lint;

use super::Report;

/// Neither GCC nor a usage error exits with it.
const DENIED: u8 = 3;

pub const REDUNDANT: &str = "redundant";
pub const ABOVE_BASELINE: &str = "above-baseline";
const LINTS: &str = "lints";

pub fn names() -> PossibleValuesParser {
    [REDUNDANT, ABOVE_BASELINE, LINTS]
        .into_iter()
        .chain(Lint::ALL.map(Lint::code))
        .into()
}

/// An empty list denies everything.
pub fn status(report: &Report, denied: &[String]) -> ExitCode {
    let is_denied = |name: &str| denied.is_empty() || denied.iter().any(|each| each == name);
    let mut counts: Vec<(&str, usize)> = Vec::new();
    if is_denied(REDUNDANT) {
        counts.push((REDUNDANT, report.totals().redundant_versions));
    }
    if is_denied(ABOVE_BASELINE) {
        counts.push((ABOVE_BASELINE, report.above_baseline.len()));
    }
    for lint in Lint::ALL {
        if is_denied(LINTS) || is_denied(lint.code()) {
            let found = report.lints.iter().filter(|each| each.code == lint);
            counts.push((lint.code(), found.count()));
        }
    }
    let found = counts.iter().filter(|(_, count)| *count > 0);
    let found: Vec<String> = found
        .map(|(name, count)| format!("{name} ({count})"))
        .collect();
    if found.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("cloneprune: error: denied by --deny: {}", found.join(", "));
    ExitCode::from(DENIED)
}
