//! Analyses the entries of compile databases, several at a time.
//!
//! A command's compiler, response files and sources are all relative to its folder, and a process has one
//! current folder. So each entry gets a `cloneprune check` of its own, which prints its unit's report.

use std::process::{Command, ExitCode, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use cloneprune_gcc::command_line::PLUGIN_ARGUMENT;
use cloneprune_gcc::protocol::Settings;
use indicatif::{ProgressBar, ProgressStyle};

use super::Interruption;
use super::database::Entry;
use crate::report::Report;
use crate::report::model::Failure;
use crate::report::source::shortened;

const MOST_MESSAGE_LINES: usize = 20;

/// The merged report, or the status to exit with after a signal.
pub fn analyse(
    entries: &[Entry],
    settings: &Settings,
    jobs: usize,
) -> Result<Result<Report, ExitCode>> {
    let interruption = Interruption::watch()?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?;
    let progress = ProgressBar::new(entries.len() as u64).with_style(style);
    let outcomes: Vec<OnceLock<Result<Report>>> = entries.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        while interruption.signal().is_none() {
            let index: usize = next.fetch_add(1, Ordering::Relaxed);
            let Some(entry) = entries.get(index) else {
                break;
            };
            progress.set_message(shortened(&entry.file).escape_debug().to_string());
            outcomes[index].get_or_init(|| analyse_entry(entry, settings));
            progress.inc(1);
        }
    };
    thread::scope(|scope| {
        for _ in 0..jobs.min(entries.len()) {
            scope.spawn(work);
        }
    });
    progress.finish_and_clear();
    if let Some(signal) = interruption.signal() {
        return Ok(Err(ExitCode::from(128 + signal as u8)));
    }

    let mut merged = Report::default();
    for (entry, outcome) in entries
        .iter()
        .zip(outcomes.into_iter().filter_map(OnceLock::into_inner))
    {
        match outcome {
            Ok(mut report) => {
                report.relocate(&entry.directory);
                report.notes.retain(|note| !merged.notes.contains(note));
                merged.append(report);
            }
            Err(error) => merged.failures.push(Failure {
                file: shortened(&entry.file),
                message: format!("{error:#}"),
            }),
        }
    }
    Ok(Ok(merged))
}

fn analyse_entry(entry: &Entry, settings: &Settings) -> Result<Report> {
    ensure!(
        entry.directory.is_dir(),
        "its folder {} does not exist; make the database again where the tree now is",
        entry.directory.display()
    );
    let pairs = settings.to_pairs().into_iter();
    let output = Command::new(env::current_exe()?)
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
