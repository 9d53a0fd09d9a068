//! The report for programs.

use std::io::{self, Write};

use serde::Serialize;

use super::model::{Report, Totals};

/// Rises when a field goes or changes its meaning, and not when one is added.
const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    #[serde(flatten)]
    report: &'a Report,
    totals: Totals,
}

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let document = Document {
        format: FORMAT,
        report,
        totals: report.totals(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
