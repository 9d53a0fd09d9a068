//! `cloneprune build`: runs a build with its compilers wrapped, and sums up what they did.

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use cloneprune_gcc::setup::{Cache, Shims};

use super::config::Choices;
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
    #[command(flatten)]
    output: Output,
    /// The build command and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    options: Options,
}

/// Takes this process out of the build that started it, if any. Returns that build's session, unless
/// its folder has gone, and its options.
pub fn join() -> Result<(Option<Session>, Choices)> {
    let Some((folder, options)) = environment::leave() else {
        return Ok(Default::default());
    };
    Ok((Session::join(folder), Choices::decode(&options)?))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (outer, of_outer) = join()?;
    args.output.prepare()?;
    let choices: Choices = args
        .options
        .into_choices()?
        .over(of_outer)
        .with_file_pinned()?;
    let is_auto: bool = choices.clone().over_file()?.into_settings()?.auto.is_some();

    let scratch = super::scratch_folder()?;
    let mut shims = Shims::for_path()?;
    let session = Session::create(scratch.path(), &mut shims)?;
    let (program, words) = args.command.split_first().context("name a build command")?;
    let mut build = Command::new(program);
    environment::lead_to(build.args(words), &shims, &super::own_executable()?);
    environment::enter(
        &mut build,
        scratch.path(),
        &choices.encode()?,
        &shims,
        &Cache::open()?,
    )?;
    if scratch.reprieve().is_interrupted() {
        return Ok(ExitCode::FAILURE);
    }
    let status: ExitStatus = match build.status() {
        Ok(status) => status,
        Err(error) => {
            eprintln!(
                "cloneprune: error: cannot run `{}`: {error}",
                program.display()
            );
            return Ok(ExitCode::from(NOT_FOUND));
        }
    };
    // What a signal comes to is for the build to say.
    let was_stopped: bool = scratch.reprieve().dismiss_signals() && !status.success();
    let conclusion =
        (!was_stopped).then(|| conclude(&session, outer, status, is_auto, &args.output));
    drop(scratch);
    match conclusion {
        Some(conclusion) if status.success() => return conclusion,
        Some(Err(error)) => eprintln!("cloneprune: error: {error:#}"),
        _ => {}
    }
    Ok(super::exit_like(status))
}

/// Prints the summary, and writes any report. Returns the status for a build that has succeeded.
fn conclude(
    session: &Session,
    outer: Option<Session>,
    status: ExitStatus,
    is_auto: bool,
    output: &Output,
) -> Result<ExitCode> {
    let tally = session.tally()?;
    let mut report: Report = session.report()?;
    if let Some(outer) = outer {
        outer.adopt(session, &report)?;
    }
    let summary: String = summary::render(&report, &tally, is_auto);
    write!(anstream::stderr(), "{summary}").ok();
    if !status.success() {
        let note = format!("The build failed ({status}), so this covers only what it compiled.");
        report.notes.push(note);
    }
    let report: Report = report.concluded();
    if output.is_chosen() {
        output.write(&report)?;
    }
    Ok(output.status(&report))
}
