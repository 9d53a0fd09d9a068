//! The variables that lead a build's compiles to cloneprune, and their removal on arrival.
//!
//! ccache must come after cloneprune, or it would know nothing of the options and return stale
//! objects. A build that runs `/usr/bin/ccache gcc` passes no shim first, so ccache is switched off,
//! and given a prefix command that starts over with cloneprune in front and ccache switched on.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use cloneprune_gcc::setup::{CACHE_VARIABLE, Cache, Shims, WRAPPER_VARIABLE, name_without};

const SESSION_VARIABLE: &str = "CLONEPRUNE_BUILD";
/// Not in the session's folder, so that objects come out right even if the build removes that.
const OPTIONS_VARIABLE: &str = "CLONEPRUNE_BUILD_OPTIONS";
pub const CCACHE_PREFIX: &str = "CCACHE_PREFIX";

/// Go before the name of a variable that the build overrides: for the user's value, and for ours.
const SAVED: &str = "CLONEPRUNE_SAVED_";
const IMPOSED: &str = "CLONEPRUNE_IMPOSED_";
const OVERRIDDEN: [&str; 2] = ["CCACHE_DISABLE", CCACHE_PREFIX];

/// Makes the programs that `shims` stand for run through `wrapper`.
pub fn lead_to(command: &mut Command, shims: &Shims, wrapper: &Path) {
    command
        .env("PATH", shims.path())
        .env(WRAPPER_VARIABLE, wrapper);
}

pub fn enter(
    build: &mut Command,
    session: &Path,
    options: &str,
    shims: &Shims,
    cache: &Cache,
) -> Result<()> {
    build
        .env(SESSION_VARIABLE, session)
        .env(OPTIONS_VARIABLE, options)
        .env_remove("CCACHE_NODISABLE");
    // Package builds change HOME on their way.
    build.env(CACHE_VARIABLE, cache.root());
    let hook = shims.ccache_hook().map(|hook| as_ccache_prefix(&hook));
    let values: [Option<OsString>; 2] =
        [Some("cloneprune".into()), hook.transpose()?.map(Into::into)];
    for (name, value) in OVERRIDDEN.into_iter().zip(values) {
        let Some(value) = value else { continue };
        build
            .env(name, &value)
            .env(format!("{IMPOSED}{name}"), value);
        build.envs(env::var_os(name).map(|saved| (format!("{SAVED}{name}"), saved)));
    }
    Ok(())
}

/// ccache splits its prefix at spaces.
pub fn as_ccache_prefix(program: &Path) -> Result<PathBuf> {
    Ok(name_without(b" ", program)?)
}

/// Gives this process the environment that it would have had without cloneprune further out.
/// Returns the session's folder, and the build's options.
pub fn leave() -> Option<(PathBuf, String)> {
    remove_from_path(Shims::is_folder);
    let session = take(SESSION_VARIABLE).map(PathBuf::from);
    let options = take(OPTIONS_VARIABLE).and_then(|options| options.into_string().ok());
    take(WRAPPER_VARIABLE);
    for name in OVERRIDDEN {
        let (imposed, saved) = (
            take(&format!("{IMPOSED}{name}")),
            take(&format!("{SAVED}{name}")),
        );
        // The build may have set a value of its own since.
        if imposed.is_some() && imposed == env::var_os(name) {
            set(name, saved.as_deref());
        }
    }
    session.zip(options)
}

pub fn remove_from_path(is_unwanted: impl Fn(&Path) -> bool) {
    let path = env::var_os("PATH").unwrap_or_default();
    let kept = env::split_paths(&path).filter(|folder| !is_unwanted(folder));
    if let Some(kept) = env::join_paths(kept).ok().filter(|kept| *kept != path) {
        set("PATH", Some(&kept));
    }
}

fn take(name: &str) -> Option<OsString> {
    env::var_os(name).inspect(|_| set(name, None))
}

fn set(name: &str, value: Option<&OsStr>) {
    // SAFETY: commands change their environment first of all, while there is only one thread.
    unsafe {
        match value {
            Some(value) => env::set_var(name, value),
            None => env::remove_var(name),
        }
    }
}
