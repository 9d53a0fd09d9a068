//! `cloneprune check`: compiles into a scratch folder, and prints what the engine found.

mod database;
mod project;

use std::ffi::{OsStr, OsString};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::{fs, io, thread};

use anyhow::{Context, Result, bail};
use cloneprune_gcc::command_line::{Analysis, CommandLine, response_file};
use cloneprune_gcc::protocol::Settings;
use cloneprune_gcc::setup::Driver;

use super::options::Options;
use crate::report::{self, Output, Report};

const EXAMPLES: &str = "\
Examples:
  cloneprune check gcc -O2 -c sum.c
  cloneprune check --diff g++ -O2 -c image.cc
  cloneprune check --format json gcc -O2 -flto a.o b.o
  cloneprune check --auto gcc -O2 -c filter.c
  cloneprune check -p build --report versions.html
  cloneprune check -p debug -p release --deny --report versions.sarif";

/// Well under the least room that Linux gives to a program's arguments.
const MOST_ARGUMENT_BYTES: usize = 64 << 10;

/// Say which versions are redundant and why, and what to change in the source
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Check every command of this compile_commands.json, or of the one in this folder; may be repeated
    #[arg(
        short = 'p',
        long = "database",
        value_name = "PATH",
        conflicts_with = "command"
    )]
    databases: Vec<PathBuf>,
    /// How many commands to check at once [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Print the findings for the `check -p` that started this one
    #[arg(long, hide = true)]
    for_merging: bool,
    #[command(flatten)]
    output: Output,
    /// The compiler and its arguments
    #[arg(
        value_name = "COMPILER",
        required_unless_present = "databases",
        trailing_var_arg = true
    )]
    command: Vec<OsString>,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.output.prepare()?;
    let listings: bool = args.output.needs_listings();
    let outcome = if args.databases.is_empty() {
        let (command, mut settings) = args.options.resolve(args.command)?;
        settings.listings |= listings;
        settings.dump = false;
        analyse(&command, settings, args.for_merging)?
    } else {
        let mut settings: Settings = args.options.into_settings()?;
        settings.listings = listings;
        let jobs = args.jobs.or(thread::available_parallelism().ok());
        let entries = database::read_all(&args.databases)?;
        Ok(project::analyse(
            &entries,
            &settings,
            jobs.map_or(1, NonZero::get),
        )?)
    };
    let report: Report = match outcome {
        Ok(report) => report,
        Err(status) => return Ok(super::exit_like(status)),
    };
    if args.for_merging {
        report::print(io::stdout(), &serde_json::to_vec(&report)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let report: Report = report.concluded();
    args.output.write(&report)?;
    let status: ExitCode = args.output.status(&report);
    if let Some(first) = report.failures.first() {
        let (failed, first) = (report.failures.len(), first.file.escape_debug());
        bail!(
            "{failed} of the commands failed, first that for {first}; the report says why, and covers the rest"
        );
    }
    Ok(status)
}

/// The report, or the status of a compiler that has failed and said why.
fn analyse(
    command: &CommandLine,
    mut settings: Settings,
    is_one_of_many: bool,
) -> Result<Result<Report, ExitStatus>> {
    let driver: &Driver = &Driver::of(command)?;
    if let Some(why) = command.nothing_to_do() {
        let mut report = Report::default();
        let scope: &str = if is_one_of_many {
            " in some commands"
        } else {
            ""
        };
        report
            .notes
            .push(format!("Nothing to analyse{scope}: {why}."));
        return Ok(Ok(report));
    }
    let plugin = super::require_plugin(command, driver)?.fit_for(command)?;
    let scratch = super::scratch_folder()?;
    let reports = scratch.path().join("reports");
    fs::create_dir(&reports).with_context(|| format!("cannot create {}", reports.display()))?;
    settings.report_dir = Some(reports.clone());
    let flags = super::plugin_flags(&plugin, &settings)?;

    let analysis = Analysis::of(command, scratch.path());
    for words in &analysis.runs {
        let status = compile(driver, &flags, words, scratch.path())?;
        if !status.success() || scratch.reprieve().is_interrupted() {
            return Ok(Err(status));
        }
    }

    let mut report = Report::read_dir(&reports)?;
    if analysis.without_lto {
        report.notes.push(
            "Analysed with -fno-lto, since with -flto code is generated only at the link. \
             Check the link command for the verdicts there."
                .to_owned(),
        );
    }
    if analysis.links && fs::read_dir(&reports)?.next().is_none() {
        report.notes.push(
            "Nothing to analyse: this link generates no code, since no input was compiled with \
             -flto. Check the commands that compile its sources."
                .to_owned(),
        );
    }
    Ok(Ok(report))
}

fn compile(
    driver: &Driver,
    flags: &[OsString],
    words: &[OsString],
    scratch: &Path,
) -> Result<ExitStatus> {
    let mut command = driver.program.traceless_command();
    // Standard output belongs to the report.
    command
        .args(flags)
        .env("TMPDIR", scratch)
        .stdout(io::stderr());
    if words.iter().map(|word| word.len()).sum::<usize>() <= MOST_ARGUMENT_BYTES {
        command.args(words);
    } else {
        let file = scratch.join("arguments");
        fs::write(&file, response_file::quote(words))
            .with_context(|| format!("cannot write {}", file.display()))?;
        command.arg(["@".as_ref(), file.as_os_str()].join(OsStr::new("")));
    }
    command
        .status()
        .with_context(|| format!("cannot run {}", driver.program.path.display()))
}
