//! Where a report goes, in which format, and the options by which every command chooses that.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cloneprune_gcc::temporary::{draft_for, write_whole};

use super::{Report, deny, html, json, sarif, text};

/// That of any new file, before the umask.
const MODE: u32 = 0o666;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A summary for people
    Text,
    /// Everything, for programs
    Json,
    /// Findings and their fixes, for code-scanning services and editors
    Sarif,
    /// One page to open in a browser
    Html,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "output")]
pub struct Output {
    /// Write the report to this file
    #[arg(long = "report", value_name = "FILE")]
    file: Option<PathBuf>,
    /// The report's format [default: by the file's extension, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Show how the versions' instructions differ
    #[arg(long)]
    diff: bool,
    /// Exit with status 3 on these findings, or with no list on any
    #[arg(long, value_name = "FINDINGS", num_args = 0..=1, require_equals = true)]
    #[arg(value_delimiter = ',', value_parser = deny::names())]
    deny: Option<Vec<String>>,
}

impl Output {
    /// Whether the user has asked for a report.
    pub fn is_chosen(&self) -> bool {
        self.file.is_some() || self.format.is_some()
    }

    /// Whether the report will show instructions, which the analysis must then keep.
    pub fn needs_listings(&self) -> bool {
        self.diff || self.format() == Format::Html
    }

    /// Fails now, rather than after a long analysis, if the file cannot be written.
    pub fn prepare(&self) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        check_writable(file).with_context(|| unwritable(file))
    }

    /// A file is written whole or not at all.
    pub fn write(&self, report: &Report) -> Result<()> {
        let format: Format = self.format();
        let mut bytes: Vec<u8> = Vec::new();
        match format {
            Format::Text => bytes = text::render(report, self.diff).into_bytes(),
            Format::Json => json::write(&mut bytes, report)?,
            Format::Sarif => sarif::write(&mut bytes, report)?,
            Format::Html => html::write(&mut bytes, report)?,
        }
        let Some(file) = &self.file else {
            return match format {
                Format::Text => print(anstream::stdout(), &bytes),
                _ => print(io::stdout(), &bytes),
            };
        };
        if format == Format::Text {
            bytes = anstream::adapter::strip_bytes(&bytes).into_vec();
        }
        save(&bytes, file).with_context(|| unwritable(file))
    }

    /// The status to exit with. Says on standard error what `--deny` found.
    pub fn status(&self, report: &Report) -> ExitCode {
        let denied = self.deny.as_deref();
        denied.map_or(ExitCode::SUCCESS, |denied| deny::status(report, denied))
    }

    fn format(&self) -> Format {
        let name = self
            .file
            .as_deref()
            .and_then(Path::file_name)
            .unwrap_or_default();
        let name: String = name.to_string_lossy().to_lowercase();
        let endings = [
            (".sarif", Format::Sarif),
            (".sarif.json", Format::Sarif),
            (".json", Format::Json),
            (".html", Format::Html),
            (".htm", Format::Html),
        ];
        let named = endings.iter().find(|(ending, _)| name.ends_with(ending));
        self.format
            .or(named.map(|&(_, format)| format))
            .unwrap_or(Format::Text)
    }
}

pub fn check_writable(file: &Path) -> Result<()> {
    ensure!(!file.is_dir(), "it is a folder");
    if !is_stream(file) {
        draft_for(&destination(file), MODE)?;
    }
    Ok(())
}

pub fn print(mut out: impl Write, bytes: &[u8]) -> Result<()> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

pub fn save(bytes: &[u8], file: &Path) -> io::Result<()> {
    if is_stream(file) {
        return File::options().append(true).open(file)?.write_all(bytes);
    }
    write_whole(&destination(file), bytes, MODE)
}

/// A device or a pipe, which a rename would destroy.
fn is_stream(file: &Path) -> bool {
    fs::metadata(file).is_ok_and(|metadata| !metadata.is_file())
}

/// A symbolic link stays, and what it names is replaced.
fn destination(file: &Path) -> PathBuf {
    fs::canonicalize(file).unwrap_or_else(|_| Path::new(".").join(file))
}

fn unwritable(file: &Path) -> String {
    format!("cannot write the report to {}", file.display())
}
