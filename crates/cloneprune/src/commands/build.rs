//! `cloneprune build`: runs a build with its compilers wrapped, and sums up what they did.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use cloneprune_gcc::setup::{Cache, Shims};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::options::Options;
use crate::build::{Session, environment};
use crate::report::{Output, Report, summary};

const EXAMPLES: &str = "\
Examples:
  cloneprune build -- make -j8
  cloneprune build --auto --report report.html -- sh -c './configure && make'
  cloneprune build --auto -- sh -c 'cmake -B out && cmake --build out'
  cloneprune build --auto -- dpkg-buildpackage -b";

/// The shell's status for a command that it cannot find.
const NOT_FOUND: u8 = 127;

/// Run a build with its GCC calls wrapped, and sum up what changed
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also write a full report to this file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// The build command and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<ExitCode> {
    environment::leave();
    let file: Option<&Path> = args.report.as_deref();
    args.output.prepare(file)?;
    let choices = args.options.into_choices()?.with_file_pinned()?;
    let is_auto: bool = choices.clone().over_file()?.into_settings()?.auto.is_some();

    let scratch = super::check::scratch_folder()?;
    let folder: PathBuf = std::path::absolute(scratch.path())?;
    let session = Session::create(&folder, &choices)?;
    let shims = Shims::for_path()?;
    let (program, words) = args.command.split_first().context("name a build command")?;
    let mut build = Command::new(program);
    environment::lead_to(build.args(words), &shims, &super::own_executable()?);
    environment::enter(&mut build, &folder, &shims, &Cache::open()?);
    let status: ExitStatus = match supervise(build) {
        Ok(status) => status,
        Err(error) => {
            eprintln!(
                "cloneprune: error: cannot run `{}`: {error}",
                program.display()
            );
            return Ok(ExitCode::from(NOT_FOUND));
        }
    };

    let conclude = || -> Result<ExitCode> {
        let tally = session.tally()?;
        let report: Report = session.report()?;
        write!(
            anstream::stderr(),
            "{}",
            summary::render(&report, &tally, is_auto)
        )
        .ok();
        if file.is_some() || args.output.format.is_some() {
            args.output.write(&report, file)?;
        }
        Ok(args.output.status(&report))
    };
    let conclusion = conclude();
    drop(scratch);
    if status.success() {
        return conclusion;
    }
    if let Err(error) = conclusion {
        eprintln!("cloneprune: error: {error:#}");
    }
    Ok(super::exit_like(status))
}

/// Waits for the build, and hands it the signals that are meant to stop it.
fn supervise(mut build: Command) -> std::io::Result<ExitStatus> {
    // Under nohup, or in a script's background, the build must go on ignoring what we ignore.
    let stoppers = [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
        .into_iter()
        .filter(|&number| !is_ignored(number));
    let mut signals = Signals::new(stoppers.chain([SIGCHLD]))?;
    let mut child = build.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for number in signals.wait().filter(|&number| number != SIGCHLD) {
            if let Some(signal) =
                Signal::from_named_raw(number).filter(|_| !came_from_keyboard(number))
            {
                kill_process(Pid::from_child(&child), signal).ok();
            }
        }
    }
}

fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// A terminal sends these to the build too, which a second one might cut short in its cleaning up.
fn came_from_keyboard(signal: i32) -> bool {
    matches!(signal, SIGINT | SIGQUIT) && std::fs::File::open("/dev/tty").is_ok()
}
