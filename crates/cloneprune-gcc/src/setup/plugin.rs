//! Compiles the embedded plugin with this machine's C++ compiler, against the target compiler's
//! headers.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use rustix::io::Errno;

use super::{Driver, Gcc, Program, SetupError};
use crate::plugin_sources::{SOURCE_DIGEST, SOURCES};

/// GCC has no RTTI. Every compile loads the plugin, so it exports and relocates little.
const OPTIONS: &str = "-std=gnu++17 -O1 -w -shared -fPIC -fno-rtti -fvisibility=hidden \
    -fvisibility-inlines-hidden -ffunction-sections -fdata-sections -s \
    -Wl,--gc-sections,--as-needed";

/// Hidden visibility does not reach the C++ library and its templates; this does.
const EXPORTS: &str = "{ global: plugin_init; plugin_is_GPL_compatible; local: *; };";

/// Changes whenever the same compilers would build another plugin.
pub const RECIPE: (u64, &str, &str) = (SOURCE_DIGEST, OPTIONS, EXPORTS);

const MOST_LOG_LINES: usize = 20;

/// Builds the plugin as `output`, using that file's folder for the sources.
pub fn build(
    driver: &Driver,
    gcc: &Gcc,
    headers: &[PathBuf],
    output: &Path,
) -> Result<(), SetupError> {
    let folder = output.parent().unwrap_or(output);
    let unit = write_sources(folder).map_err(SetupError::cache(folder))?;
    let host = host_compiler(driver, gcc)?;
    let mut command = host_command(&host);
    command
        .args(OPTIONS.split(' '))
        .arg(&unit)
        .arg("-o")
        .arg(output);
    command.arg("-Xlinker").arg(super::joined(
        "--version-script=",
        &unit.with_extension("map"),
    ));
    // The shared libstdc++ takes a millisecond to load, and would bind to parts of cc1's own copy.
    if has_static_library(&host) {
        command.args(["-static-libstdc++", "-static-libgcc"]);
    }
    for folder in headers {
        command.arg("-isystem").arg(folder);
    }
    if let Some(folder) = gcc.prefix_headers() {
        command.arg("-idirafter").arg(folder);
    }
    let answer = command
        .env("TMPDIR", folder)
        .output()
        .map_err(SetupError::cannot_run(&host.path))?;
    if !answer.status.success() {
        let log = String::from_utf8_lossy(&answer.stderr);
        return Err(explain(&log, host, gcc, folder));
    }
    driver.try_plugin(gcc, output)
}

/// Returns one unit that includes all the others, so that GCC's headers are parsed once.
fn write_sources(folder: &Path) -> io::Result<PathBuf> {
    let mut unit = String::new();
    for (name, text) in SOURCES {
        fs::write(folder.join(name), text)?;
        if name.ends_with(".cc") {
            unit += &format!("#include \"{name}\"\n");
        }
    }
    unit += &format!("const unsigned long long cloneprune::SOURCE_DIGEST = {SOURCE_DIGEST}u;\n");
    let path = folder.join("all-sources.cc");
    fs::write(&path, unit)?;
    fs::write(path.with_extension("map"), EXPORTS)?;
    Ok(path)
}

/// `CXX` is not consulted: in a cross build it names a compiler for the target.
fn host_compiler(driver: &Driver, gcc: &Gcc) -> Result<Program, SetupError> {
    if let Some(name) = env::var_os("CLONEPRUNE_CXX").filter(|name| !name.is_empty()) {
        return Program::find(&name).map_err(|_| SetupError::NoHostCompiler);
    }
    let path = &driver.program.path;
    let sibling = path
        .file_name()
        .map(OsStr::to_string_lossy)
        .filter(|_| gcc.is_native());
    let sibling = sibling.filter(|name| name.contains("gcc") || name.contains("++"));
    let sibling = sibling.map(|name| path.with_file_name(name.replace("gcc", "g++")).into());
    let mut names = ["g++", "c++"]
        .map(OsString::from)
        .into_iter()
        .chain(sibling);
    names
        .find_map(|name| Program::find(&name).ok())
        .ok_or(SetupError::NoHostCompiler)
}

fn host_command(host: &Program) -> Command {
    let mut command = host.query();
    // These are meant for the target's compiler.
    command
        .env_remove("GCC_EXEC_PREFIX")
        .env_remove("COMPILER_PATH");
    command
}

fn has_static_library(host: &Program) -> bool {
    let answer = host_command(host)
        .arg("-print-file-name=libstdc++.a")
        .output();
    answer.is_ok_and(|answer| Path::new(OsStr::from_bytes(&answer.stdout)).is_absolute())
}

fn explain(log: &str, host: Program, gcc: &Gcc, folder: &Path) -> SetupError {
    for (words, cause) in [
        ("No space left on device", Errno::NOSPC),
        ("quota exceeded", Errno::DQUOT),
    ] {
        if log.contains(words) {
            return SetupError::cache(folder)(cause.into());
        }
    }
    let missing = |header: &&str| log.contains(&format!("{header}: No such file"));
    match ["gmp.h", "mpfr.h", "mpc.h"].into_iter().find(missing) {
        Some(header) => SetupError::NoArithmeticHeader(header),
        None => SetupError::BuildFailed {
            host: host.path,
            version: gcc.version.clone(),
            log: log
                .lines()
                .take(MOST_LOG_LINES)
                .collect::<Vec<_>>()
                .join("\n"),
        },
    }
}
