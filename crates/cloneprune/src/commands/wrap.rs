//! `cloneprune COMPILER ARGS…`: becomes the compiler, with the plugin loaded.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use cloneprune_gcc::setup::{DISABLE_VARIABLE, Driver, Program};

use super::options::Options;

#[derive(Debug, Parser)]
pub struct Args {
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub options: Options,
}

impl Args {
    /// None for another command, a request for help, or a mistake.
    pub fn recognise(words: &[OsString]) -> Option<Self> {
        let first = words.get(1).filter(|first| !super::is_subcommand(first))?;
        if first.as_encoded_bytes().starts_with(b"-") {
            return Self::try_parse_from(words).ok();
        }
        Some(Self {
            command: words[1..].to_vec(),
            options: Options::default(),
        })
    }
}

/// Returns only on failure.
pub fn run(args: Args) -> Result<ExitCode> {
    let (command, settings) = args.options.resolve(args.command)?;
    let disabled = env::var_os(DISABLE_VARIABLE).is_some_and(|value| !value.is_empty());
    let driver = Driver::of(&command)?;
    let mut flags = Vec::new();
    if !disabled
        && command.nothing_to_do().is_none()
        && let Ok(plugin) = driver.plugin()?
    {
        flags = super::plugin_flags(&plugin, &settings)?;
    }

    let (program, leading) = match command.launchers.split_first() {
        Some((first, rest)) => (Program::find(first)?, [rest, &[command.compiler]].concat()),
        None => (driver.program, Vec::new()),
    };
    // Our flags go first, where no unfinished option of the user's can take one as its value.
    let error = program
        .command()
        .args(leading)
        .args(flags)
        .args(command.words)
        .exec();
    Err(error).with_context(|| format!("cannot run {}", program.path.display()))
}
