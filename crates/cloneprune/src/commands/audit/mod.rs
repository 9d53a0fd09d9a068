//! `cloneprune audit`: reads finished files, and never runs them.

mod file;
mod walk;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use anyhow::{Context, Result};
use cloneprune_core::cpu::Cpu;
use cloneprune_elf::audit::Options;
use indicatif::{ProgressBar, ProgressStyle};

use crate::report::{Output, Report};
use file::Auditor;
use walk::Found;

const EXAMPLES: &str = "\
Examples:
  cloneprune audit /usr/bin/stress-ng
  cloneprune audit --cpu native libfilter.so
  cloneprune audit --diff --debug-dir dbg/usr/lib/debug program
  cloneprune audit --report audit.html /usr/lib";

const SYSTEM_DEBUG_DIR: &str = "/usr/lib/debug";
/// Each job holds a whole file in memory.
const MOST_DEFAULT_JOBS: usize = 8;

/// Find redundant versions in finished programs, libraries, objects and archives
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write the report to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// Mark the versions that this CPU runs: native, x86-64-v3, haswell, sve2, ...
    #[arg(long, value_parser = parse_cpu)]
    cpu: Option<Cpu>,
    /// Look for separate debug files here, as well as in /usr/lib/debug
    #[arg(long, value_name = "FOLDER")]
    debug_dir: Vec<PathBuf>,
    /// How many threads to use [default: one for each processor, up to 8]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// ELF files, archives, and folders to search for them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

fn parse_cpu(name: &str) -> Result<Cpu> {
    if name != "native" {
        return Ok(name.parse()?);
    }
    let text: String = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    Cpu::of_cpuinfo(&text)
        .context("/proc/cpuinfo does not describe this CPU; give its name, such as x86-64-v3")
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    let destination: Option<&Path> = args.report.as_deref();
    args.output.prepare(destination)?;
    args.debug_dir.push(SYSTEM_DEBUG_DIR.into());
    let processors = || thread::available_parallelism().map_or(1, NonZero::get);
    let jobs: usize = args
        .jobs
        .map_or_else(|| processors().min(MOST_DEFAULT_JOBS), NonZero::get);

    let mut report = Report::default();
    let found: Vec<Found> = walk::files(&args.paths, &mut report);
    let auditor = Auditor {
        options: Options {
            listings: args.output.needs_listings(destination),
            cpu: args.cpu.as_ref(),
            spare_threads: (jobs / found.len().max(1)).saturating_sub(1),
        },
        debug_dirs: &args.debug_dir,
    };
    for part in audit_all(&auditor, &found, jobs)? {
        report.append(part);
    }
    report.rank_binaries();

    for failure in &report.failures {
        eprintln!(
            "cloneprune: error: {}: {}",
            failure.file.escape_debug(),
            failure.message
        );
    }
    // The errors say all there is to say when nothing could be read.
    if report.failures.is_empty()
        || !report.files.is_empty()
        || args.paths.iter().any(|path| path.is_dir())
    {
        args.output.write(&report, destination)?;
    }
    Ok(if report.failures.is_empty() {
        args.output.status(&report)
    } else {
        ExitCode::FAILURE
    })
}

/// In the files' order. The bar is drawn only on a terminal.
fn audit_all(auditor: &Auditor, found: &[Found], jobs: usize) -> Result<Vec<Report>> {
    if let [only] = found {
        return Ok(vec![auditor.audit(only)]);
    }
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?;
    let progress = ProgressBar::new(found.len() as u64).with_style(style);
    let next = AtomicUsize::new(0);
    let work = || {
        let mut reports: Vec<(usize, Report)> = Vec::new();
        loop {
            let index: usize = next.fetch_add(1, Ordering::Relaxed);
            let Some(file) = found.get(index) else {
                return reports;
            };
            progress.set_message(file.path.to_string_lossy().escape_debug().to_string());
            reports.push((index, auditor.audit(file)));
            progress.inc(1);
        }
    };
    let mut reports: Vec<(usize, Report)> = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.min(found.len()))
            .map(|_| scope.spawn(work))
            .collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .flat_map(|reports| reports.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    progress.finish_and_clear();
    reports.sort_unstable_by_key(|(index, _)| *index);
    Ok(reports.into_iter().map(|(_, report)| report).collect())
}
