//! The variables that lead a build's compiles to cloneprune, and their removal on arrival.
//!
//! ccache must come after cloneprune, or it would know nothing of the options and return stale
//! objects. A build that runs `/usr/bin/ccache gcc` passes no shim first, so ccache is switched off,
//! and given a prefix command that starts over with cloneprune in front and ccache switched on.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use cloneprune_gcc::setup::{CACHE_VARIABLE, Cache, Shims, WRAPPER_VARIABLE};

const SESSION_VARIABLE: &str = "CLONEPRUNE_BUILD";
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

pub fn enter(build: &mut Command, session: &Path, shims: &Shims, cache: &Cache) {
    build
        .env(SESSION_VARIABLE, session)
        .env_remove("CCACHE_NODISABLE");
    // Package builds change HOME on their way.
    build.env(CACHE_VARIABLE, cache.root());
    let values: [Option<OsString>; 2] = [
        Some("cloneprune".into()),
        shims.ccache_hook().map(Into::into),
    ];
    for (name, value) in OVERRIDDEN.into_iter().zip(values) {
        let Some(value) = value else { continue };
        build
            .env(name, &value)
            .env(format!("{IMPOSED}{name}"), value);
        build.envs(env::var_os(name).map(|saved| (format!("{SAVED}{name}"), saved)));
    }
}

/// Gives this process the environment that it would have had without cloneprune further out.
/// Returns the session's folder.
pub fn leave() -> Option<PathBuf> {
    remove_from_path(Shims::is_folder);
    let session = take(SESSION_VARIABLE).map(PathBuf::from);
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
    session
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
