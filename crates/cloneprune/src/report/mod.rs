//! What users read: one model of the findings, and the formats that show it.

mod findings;
mod json;
mod lineage;
pub mod model;
pub mod names;
mod store;
#[cfg(test)]
mod tests;
mod text;
mod unit;

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};

pub use model::Report;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A summary for people
    #[default]
    Text,
    /// Everything, for programs
    Json,
}

/// Writes to standard output. `diff` compares the versions' instructions, where the report has them.
pub fn print(report: &Report, format: Format, diff: bool) -> Result<()> {
    let written: io::Result<()> = match format {
        Format::Text => anstream::stdout()
            .lock()
            .write_all(text::render(report, diff).as_bytes()),
        Format::Json => {
            let mut out = BufWriter::new(io::stdout().lock());
            json::write(&mut out, report).and_then(|()| out.flush())
        }
    };
    match written {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write the report"),
    }
}

impl Report {
    /// The text report without colour, for GCC's dump file.
    pub fn dump_text(&self) -> String {
        anstream::adapter::strip_str(&text::render(self, false)).to_string()
    }
}
