//! The findings that `--deny` turns into a failure.

use std::process::ExitCode;

use super::Report;

/// Neither GCC nor a usage error exits with it.
const DENIED: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Denial {
    Redundant,
}

/// An empty list denies everything.
pub fn status(report: &Report, denied: &[Denial]) -> ExitCode {
    let redundant: usize = report.totals().redundant_versions;
    if redundant > 0 && (denied.is_empty() || denied.contains(&Denial::Redundant)) {
        eprintln!("cloneprune: denied: {redundant} redundant");
        return ExitCode::from(DENIED);
    }
    ExitCode::SUCCESS
}
