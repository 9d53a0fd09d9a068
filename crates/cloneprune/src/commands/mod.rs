//! The command line, and one module for each command.

mod audit;
mod build;
mod check;
mod config;
mod doctor;
mod flags;
mod launch;
mod manual;
mod options;
mod parallel;
mod profile;
mod wrap;

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context, Result, anyhow};
use clap::{Parser, Subcommand};
use cloneprune_gcc::command_line::CommandLine;
use cloneprune_gcc::protocol::Settings;
use cloneprune_gcc::setup::{Driver, Foreign, Plugin};
use cloneprune_gcc::temporary::Folder;
use rustix::process::{Signal, set_parent_process_death_signal};

const EXAMPLES: &str = "\
Examples:
  cloneprune check gcc -O2 -c sum.c       say which versions are redundant, and why
  cloneprune gcc -O2 -c sum.c             compile without them
  cloneprune build -- make -j8            the same for a whole build, with a summary
  cloneprune build --auto -- make -j8     also add versions for newer CPUs where they pay
  make CC=\"cloneprune --auto gcc\"         the same, by naming the compiler
  make CFLAGS=\"$(cloneprune flags gcc)\"   for a build that cannot take a wrapper
  cloneprune audit /usr/bin               find redundant versions in finished programs
  cloneprune doctor gcc-14                say whether this compiler works";

/// Removes redundant function versions from what GCC compiles, and adds the versions that pay.
///
/// Put it before the compiler: it compiles or links as that compiler would.
#[derive(Parser)]
#[command(name = "cloneprune", version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(disable_help_subcommand = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    wrap: wrap::Args,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Profile(profile::Args),
    Audit(audit::Args),
    Build(build::Args),
    Flags(flags::Args),
    Doctor(doctor::Args),
    Completions(manual::CompletionArgs),
    Man(manual::ManArgs),
    #[command(hide = true)]
    Engine,
}

pub fn run(words: Vec<OsString>) -> Result<ExitCode> {
    // Every compile of a build comes this way, so it does not wait for the other commands' parsers.
    if let Some(args) = wrap::Args::recognise(&words) {
        return wrap::run(args);
    }
    let cli = Cli::parse_from(words);
    match cli.command {
        None => wrap::run(cli.wrap),
        Some(Command::Check(args)) => check::run(args),
        Some(Command::Profile(args)) => profile::run(args),
        Some(Command::Audit(args)) => audit::run(args),
        Some(Command::Build(args)) => build::run(args),
        Some(Command::Completions(args)) => manual::completions(args),
        Some(Command::Man(args)) => manual::man(args),
        Some(Command::Flags(args)) => flags::run(args),
        Some(Command::Doctor(args)) => doctor::run(args),
        Some(Command::Engine) => {
            // Once the compiler has gone, nobody waits for the work in hand.
            set_parent_process_death_signal(Some(Signal::TERM))?;
            crate::engine::serve().map(|()| ExitCode::SUCCESS)
        }
    }
}

/// Ends this process with the status of one that it ran, or by the same signal.
fn exit_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        signal_hook::low_level::emulate_default_handler(signal).ok();
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

fn is_subcommand(word: &OsStr) -> bool {
    word.to_str().is_some_and(Command::has_subcommand)
}

/// For the commands that are pointless without the plugin.
fn require_plugin(command: &CommandLine, driver: &Driver) -> Result<Plugin> {
    driver.plugin()?.map_err(|why| left_alone(command, &why))
}

fn left_alone(command: &CommandLine, why: &Foreign) -> anyhow::Error {
    anyhow!(
        "cloneprune leaves `{}` alone: {why}",
        command.compiler.display()
    )
}

/// After an upgrade in place, that is the file which has taken this one's name.
fn own_executable() -> Result<PathBuf> {
    let path: PathBuf = env::current_exe().context("cannot find cloneprune's own executable")?;
    let former = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
    Ok(former.map_or(path.as_os_str(), OsStr::from_bytes).into())
}

fn scratch_folder() -> Result<Folder> {
    Folder::new_in(&env::temp_dir())
        .context("cannot create a scratch folder; set TMPDIR to a writable one with free space")
}

fn plugin_flags(plugin: &Plugin, settings: &Settings) -> Result<Vec<OsString>> {
    Ok(plugin.flags(&own_executable()?, settings))
}
