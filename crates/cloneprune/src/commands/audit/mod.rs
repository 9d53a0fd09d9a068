//! `cloneprune audit`: reads finished files, and never runs them.

mod file;
mod walk;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result};
use cloneprune_core::cpu::Cpu;
use cloneprune_elf::audit::Options;

use super::parallel;
use crate::profile::this_cpu;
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
    this_cpu().context("/proc/cpuinfo does not describe this CPU; give its name, such as x86-64-v3")
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    args.output.prepare()?;
    args.debug_dir.push(SYSTEM_DEBUG_DIR.into());
    let processors = || thread::available_parallelism().map_or(1, NonZero::get);
    let jobs: usize = args
        .jobs
        .map_or_else(|| processors().min(MOST_DEFAULT_JOBS), NonZero::get);

    let mut report = Report::default();
    let found: Vec<Found> = walk::files(&args.paths, &mut report);
    let auditor = Auditor {
        options: Options {
            listings: args.output.needs_listings(),
            cpu: args.cpu.as_ref(),
            spare_threads: (jobs / found.len().max(1)).saturating_sub(1),
        },
        debug_dirs: &args.debug_dir,
    };
    let name = |file: &Found| file.path.display().to_string();
    for part in parallel::map(&found, jobs, name, |file| auditor.audit(file))? {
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
        args.output.write(&report)?;
    }
    Ok(if report.failures.is_empty() {
        args.output.status(&report)
    } else {
        ExitCode::FAILURE
    })
}
