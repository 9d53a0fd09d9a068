//! `cloneprune profile`: writes the table of the functions that are worth cloning for a workload.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cloneprune_gcc::setup::Program;

use crate::{profile, report, table};

const EXAMPLES: &str = "\
Examples:
  cloneprune profile -o table.json -- ./encode sample.wav
  cloneprune profile -o table.json --data perf.data
  make CC=\"cloneprune --auto --table $PWD/table.json gcc\"";

/// Run a workload under perf, and write a table of the functions to version
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write the table
    #[arg(short, long, value_name = "FILE", default_value = "table.json")]
    output: PathBuf,
    /// Read this recording of perf's instead of running a workload
    #[arg(short = 'i', long, value_name = "FILE", conflicts_with = "command")]
    data: Option<PathBuf>,
    /// Run an --auto build at most this often at each level
    #[arg(long, value_name = "COUNT", default_value_t = 7)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The workload and its arguments
    #[arg(required_unless_present = "data", trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let unwritable = || format!("cannot write the table to {}", args.output.display());
    report::check_writable(&args.output).with_context(unwritable)?;
    let profile = if let Some(data) = &args.data {
        profile::load(data)?
    } else {
        ensure!(
            Program::find(&args.command[0]).is_ok(),
            "cannot find the workload `{}`; a program in this folder needs `./`",
            args.command[0].display()
        );
        profile::measure(&args.command, args.rounds, &super::scratch_folder()?)?
    };
    let rows = profile.rows();
    ensure!(
        profile.has_enough_samples(),
        "too few samples fell in any one function; let the workload run for longer"
    );
    let table = profile.table();
    report::save(table::render(&table).as_bytes(), &args.output).with_context(unwritable)?;
    let text: String = report::render_profile(&rows, table.0.len(), &args.output);
    report::print(anstream::stdout(), text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
