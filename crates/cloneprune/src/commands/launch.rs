//! The command that the wrapper runs in the end, with ccache and distcc in their places.
//!
//! ccache gets the plugin's flags, which then reach its hash. distccd refuses `-fplugin=`, so distcc
//! gets only the settings, and a cloneprune at the other end adds the plugin: the worker's, or this
//! one behind a shim when distcc preprocesses or falls back.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use cloneprune_gcc::command_line::CommandLine;
use cloneprune_gcc::protocol::Settings;
use cloneprune_gcc::setup::{Driver, Plugin, Program, Shims};

use crate::build::environment::{self, CCACHE_PREFIX};

/// The compiler to run. Where distcc stands for one, by its own name or behind a link, `command`
/// gets both.
pub fn find_driver(command: &mut CommandLine) -> Result<Driver> {
    if is_named(&command.compiler, "distcc") {
        command
            .launchers
            .push(std::mem::replace(&mut command.compiler, "cc".into()));
    }
    let driver = Driver::of(command)?;
    let link: &Path = &driver.program.path;
    let target = fs::read_link(link)
        .ok()
        .filter(|target| is_named(target.as_os_str(), "distcc"));
    let (Some(target), Some(folder), Some(name)) = (target, link.parent(), link.file_name()) else {
        return Ok(driver);
    };
    environment::remove_from_path(|entry| entry == folder);
    command.launchers.push(folder.join(target).into());
    command.compiler = name.to_owned();
    Ok(Driver::of(command)?)
}

pub fn untouched(command: &CommandLine) -> Result<Command> {
    let mut run = leading(&command.launchers, &command.compiler)?;
    run.args(&command.words);
    Ok(run)
}

pub fn with_plugin(
    command: &CommandLine,
    driver: &Driver,
    plugin: &Plugin,
    settings: &Settings,
) -> Result<Command> {
    let own: PathBuf = super::own_executable()?;
    let mut launchers: &[OsString] = &command.launchers;
    let mut prefix: Option<OsString> = env::var_os(CCACHE_PREFIX);
    match launchers {
        [distcc] if is_named(distcc, "distcc") => {
            let name: &OsStr = driver.program.path.file_name().unwrap_or_default();
            let mut run = Program::find(distcc)?.command();
            environment::lead_to(
                &mut run,
                &Shims::for_program(name, &driver.program.path)?,
                &own,
            );
            let mut settings: Settings = settings.clone();
            if let Some(table) = settings.auto.as_mut().and_then(|auto| auto.table.as_mut()) {
                crate::table::enclose(table)?;
            }
            // distcc would add the target to the name. The worker checks that, and the version.
            run.env("DISTCC_NO_REWRITE_CROSS", "1");
            run.arg(name)
                .args(plugin.worker_flags(&settings))
                .args(&command.words);
            return Ok(run);
        }
        [ccache, distcc] if is_named(ccache, "ccache") && is_named(distcc, "distcc") => {
            (launchers, prefix) = (&launchers[..1], Some(distcc.clone()));
        }
        _ => {}
    }
    let mut run = match launchers {
        [] => driver.program.command(),
        _ => leading(launchers, &command.compiler)?,
    };
    if let Some(distcc) = prefix.filter(|prefix| is_named(prefix, "distcc")) {
        let own: PathBuf = environment::as_ccache_prefix(&own)?;
        run.env(
            CCACHE_PREFIX,
            [own.as_os_str(), &distcc].join(OsStr::new(" ")),
        );
    }
    // Our flags go first, where no unfinished option of the user's can take one as its value.
    run.args(plugin.flags(&own, settings)).args(&command.words);
    Ok(run)
}

fn leading(launchers: &[OsString], compiler: &OsStr) -> Result<Command> {
    let mut words = launchers.iter().map(OsString::as_os_str).chain([compiler]);
    let mut run = Program::find(words.next().unwrap_or(compiler))?.command();
    run.args(words);
    Ok(run)
}

fn is_named(program: &OsStr, name: &str) -> bool {
    Path::new(program)
        .file_name()
        .is_some_and(|own| own == name)
}
