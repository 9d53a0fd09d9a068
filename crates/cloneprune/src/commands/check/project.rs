//! Analyses the entries of compile databases, several at a time.
//!
//! A command's compiler, response files and sources are all relative to its folder, and a process has one
//! current folder. So each entry gets a `cloneprune check` of its own, which prints its unit's report.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cloneprune_gcc::command_line::PLUGIN_ARGUMENT;
use cloneprune_gcc::protocol::Settings;
use cloneprune_gcc::temporary::Reprieve;

use super::database::Entry;
use crate::commands::{own_executable, parallel};
use crate::report::Report;
use crate::report::source::shortened;

const MOST_MESSAGE_LINES: usize = 20;

pub fn analyse(entries: &[Entry], settings: &Settings, jobs: usize) -> Result<Report> {
    let reprieve = Reprieve::begin()?;
    let name = |entry: &Entry| shortened(&entry.file);
    let outcomes = parallel::map(entries, jobs, name, |entry| {
        ensure!(!reprieve.is_interrupted(), "interrupted");
        analyse_entry(entry, settings)
    })?;

    let mut merged = Report::default();
    for (entry, outcome) in entries.iter().zip(outcomes) {
        match outcome {
            Ok(mut report) => {
                report.relocate(&entry.directory);
                report.notes.retain(|note| !merged.notes.contains(note));
                merged.append(report);
            }
            Err(error) => merged.fail(&name(entry), &error),
        }
    }
    Ok(merged)
}

fn analyse_entry(entry: &Entry, settings: &Settings) -> Result<Report> {
    ensure!(
        entry.directory.is_dir(),
        "its folder {} does not exist; make the database again where the tree now is",
        entry.directory.display()
    );
    let pairs = settings.to_pairs().into_iter();
    let output = Command::new(own_executable()?)
        .args(["check", "--for-merging", "--"])
        .args(&entry.words)
        .args(pairs.map(|(key, value)| format!("{PLUGIN_ARGUMENT}{key}={value}")))
        .current_dir(&entry.directory)
        .stdin(Stdio::null())
        .output()
        .context("cannot start its analysis")?;
    let said: String =
        anstream::adapter::strip_str(&String::from_utf8_lossy(&output.stderr)).to_string();
    ensure!(
        output.status.success(),
        "{}",
        gist(&said).unwrap_or_else(|| output.status.to_string())
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// The first error may follow pages of warnings.
fn gist(said: &str) -> Option<String> {
    let first_error: usize = said
        .lines()
        .position(|line| line.contains("error"))
        .unwrap_or(0);
    let lines: Vec<&str> = said
        .lines()
        .skip(first_error)
        .take(MOST_MESSAGE_LINES)
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
