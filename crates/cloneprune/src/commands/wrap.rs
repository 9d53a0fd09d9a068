//! `cloneprune COMPILER ARGS…`: becomes the compiler, with the plugin loaded.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use cloneprune_gcc::command_line::{CommandLine, NothingToDo};
use cloneprune_gcc::protocol::Settings;
use cloneprune_gcc::setup::{DISABLE_VARIABLE, SetupError, is_compiler_name};

use super::config::Choices;
use super::launch;
use super::options::Options;
use crate::build::{Event, Session, environment, relay};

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
        let own_name: &OsStr = Path::new(words.first()?).file_name()?;
        let command: Vec<OsString> = if is_compiler_name(own_name) {
            step_aside(own_name);
            [&[own_name.to_owned()], &words[1..]].concat()
        } else {
            let first = words.get(1).filter(|first| !super::is_subcommand(first))?;
            if first.as_encoded_bytes().starts_with(b"-") {
                return Self::try_parse_from(words).ok();
            }
            words[1..].to_vec()
        };
        Some(Self {
            command,
            options: Options::default(),
        })
    }
}

/// Run through a link with a compiler's name, cloneprune wraps the next program of that name.
fn step_aside(name: &OsStr) {
    let own = super::own_executable().ok();
    environment::remove_from_path(|folder| {
        own.is_some() && folder.join(name).canonicalize().ok() == own
    });
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (session, of_build) = super::build::join()?;
    let Some(session) = session else {
        return wrap(args, of_build, None);
    };
    wrap(args, of_build, Some(&session)).inspect_err(|error| {
        session.log(&Event::Failed(format!("{error:#}"))).ok();
    })
}

fn wrap(args: Args, of_build: Choices, session: Option<&Session>) -> Result<ExitCode> {
    let (mut command, mut settings) = args.options.resolve_over(of_build, args.command)?;
    let is_probe =
        |command: &CommandLine| command.is_probe(&env::current_dir().unwrap_or_default());
    let leave_alone = |command: &CommandLine, why: Option<String>| {
        if let Some((session, why)) = session.zip(why).filter(|_| !is_probe(command)) {
            session.log(&Event::LeftAlone(why))?;
        }
        hand_over(launch::untouched(command)?)
    };
    if env::var_os(DISABLE_VARIABLE).is_some_and(|value| !value.is_empty()) {
        let compiles = command.nothing_to_do().is_none() && command.source_count() > 0;
        return leave_alone(
            &command,
            compiles.then(|| format!("{DISABLE_VARIABLE} is set")),
        );
    }
    if let Some(why) = command.nothing_to_do() {
        let is_notable = matches!(why, NothingToDo::OtherTarget(_) | NothingToDo::Assembly);
        return leave_alone(&command, is_notable.then(|| why.to_string()));
    }
    let driver = launch::find_driver(&mut command)?;
    let plugin = match driver.plugin() {
        // The user did not pick this compiler out, and it may only be building the build's tools.
        Err(SetupError::TooOld(version)) if session.is_some() => {
            return leave_alone(&command, Some(format!("GCC {version} is too old")));
        }
        other => other?,
    };
    let plugin = match plugin {
        Ok(plugin) => plugin.fit_for(&command)?,
        Err(why) => {
            ensure!(
                command.client().is_none(),
                "this worker's compiler is not the client's: {why}"
            );
            let why = format!("{}: {why}", command.compiler.display());
            return leave_alone(&command, (command.source_count() > 0).then_some(why));
        }
    };
    if let Some(client) = command.client() {
        let own: String = plugin.signature();
        ensure!(
            client == own,
            "the client has {client} and this worker {own}; install the same on both"
        );
    }

    let mut collector: Option<&Session> = None;
    if let Some(session) = session {
        if is_probe(&command) {
            session.log(&Event::Probe)?;
        } else {
            session.log(&Event::Wrapped(command.source_count()))?;
            collector = ask_for_report(session, &mut command, &mut settings)?;
        }
    }
    let compile: Command = launch::with_plugin(&command, &driver, &plugin, &settings)?;
    let Some(session) = collector else {
        return hand_over(compile);
    };
    let failure: String = cannot_run(&compile);
    let (status, reports) = relay(compile).context(failure)?;
    for mut report in reports.into_iter().filter(|_| status.success()) {
        // A worker has no sources, and a cached report may have quoted older comments.
        report.read_excerpts();
        report.save_in(&session.reports_from_here()?)?;
    }
    Ok(super::exit_like(status))
}

/// Returns the session if the report will come among the compiler's messages.
fn ask_for_report<'a>(
    session: &'a Session,
    command: &mut CommandLine,
    settings: &mut Settings,
) -> Result<Option<&'a Session>> {
    // Whatever report the user wants, the flags stay the same, so that ccache hits.
    (settings.brief, settings.listings) = (true, true);
    // A link is neither cached nor sent away, and its parallel partitions would mix their lines.
    if command.links() {
        settings.report_dir = Some(session.reports_from_here()?);
        return Ok(None);
    }
    settings.report_dir = Some(Settings::STANDARD_ERROR.into());
    // GCC would have seen a terminal.
    if io::stderr().is_terminal() && env::var_os("TERM").is_some_and(|kind| kind != "dumb") {
        command.words.insert(0, "-fdiagnostics-color".into());
    }
    Ok(Some(session))
}

/// Returns only on failure.
fn hand_over(mut command: Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| cannot_run(&command))
}

fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}
