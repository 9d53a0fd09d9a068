//! Asks a compiler what it is and where its plugin headers are.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::{Program, SetupError};

pub const OLDEST_GCC: u32 = 12;

/// A compiler's driver, with the options that decide which `cc1` it runs.
#[derive(Clone, Debug)]
pub struct Driver {
    pub program: Program,
    pub(super) search_options: Vec<OsString>,
}

/// A GCC for one of our targets.
#[derive(Clone, Debug)]
pub struct Gcc {
    pub version: String,
    pub target: String,
    /// The version with the vendor's revision, and the options that it was configured with.
    pub(super) identity: Vec<String>,
    /// What the driver calls itself. A script or ccache may stand before it.
    pub(super) own_name: PathBuf,
    pub(super) cc1: PathBuf,
}

/// A compiler that cloneprune leaves alone.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Foreign {
    #[error("it is not GCC, and only GCC can load the plugin")]
    NotGcc,
    #[error("it did not answer -v as GCC does")]
    NoAnswer,
    #[error("it compiles for {0}, and cloneprune supports only x86-64 and AArch64 with ELF")]
    OtherTarget(String),
}

impl Driver {
    pub fn identify(&self) -> Result<Result<Gcc, Foreign>, SetupError> {
        let answer = self.run(["-v"])?;
        let text = String::from_utf8_lossy(&answer.stderr);
        let line = |start: &str| text.lines().find_map(|line| line.strip_prefix(start));
        let (Some(release), Some(target)) = (line("gcc version "), line("Target: ")) else {
            let answered = answer.status.success();
            return Ok(Err(if answered {
                Foreign::NotGcc
            } else {
                Foreign::NoAnswer
            }));
        };
        if !is_our_target(target) {
            return Ok(Err(Foreign::OtherTarget(target.to_owned())));
        }
        let cc1 = self.printed_path("-print-prog-name=cc1")?;
        let gcc = Gcc {
            version: release.split(' ').next().unwrap_or(release).to_owned(),
            target: target.to_owned(),
            identity: [Some(release), line("Configured with: ")]
                .into_iter()
                .flatten()
                .map(str::to_owned)
                .collect(),
            own_name: line("COLLECT_GCC=").unwrap_or_default().into(),
            cc1: cc1.canonicalize().unwrap_or(cc1),
        };
        if gcc.major() < OLDEST_GCC {
            return Err(SetupError::TooOld(gcc.version));
        }
        Ok(Ok(gcc))
    }

    /// The folders to include from, of which the first holds `plugin-version.h`.
    pub fn plugin_headers(&self, gcc: &Gcc) -> Result<Vec<PathBuf>, SetupError> {
        let installed = self
            .printed_path("-print-file-name=plugin")?
            .join("include");
        // GCC echoes the bare name of a file that it cannot find.
        if installed != Path::new("plugin/include") && installed.join("gcc-plugin.h").is_file() {
            return Ok(vec![installed.canonicalize().unwrap_or(installed)]);
        }
        if let Some(folders) = gcc.cc1.parent().and_then(build_tree_headers) {
            return Ok(folders);
        }
        Err(
            match self.try_plugin(gcc, Path::new("/dev/null/absent.so")) {
                Err(error @ SetupError::NoPluginSupport(_)) => error,
                _ => SetupError::NoPluginHeaders {
                    version: gcc.version.clone(),
                    debian_package: gcc.debian_header_package(),
                },
            },
        )
    }

    /// Has the compiler load a plugin, on an empty unit.
    pub(super) fn try_plugin(&self, gcc: &Gcc, plugin: &Path) -> Result<(), SetupError> {
        let load = super::joined("-fplugin=", plugin);
        let engine = super::engine_flag(Path::new("/dev/null"));
        let unit = ["-fsyntax-only", "-xc", "/dev/null"].map(OsString::from);
        let answer = self.run([load, engine].into_iter().chain(unit))?;
        let log = String::from_utf8_lossy(&answer.stderr)
            .trim_end()
            .to_owned();
        let version = gcc.version.clone();
        if log.contains("plugin support is disabled") {
            Err(SetupError::NoPluginSupport(version))
        } else if answer.status.success() {
            Ok(())
        } else {
            Err(SetupError::LoadFailed { version, log })
        }
    }

    fn printed_path(&self, option: &str) -> Result<PathBuf, SetupError> {
        Ok(OsStr::from_bytes(self.run([option])?.stdout.trim_ascii_end()).into())
    }

    fn run(&self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output, SetupError> {
        let mut command = self.program.query();
        command.args(&self.search_options).args(words);
        let failed = SetupError::cannot_run(&self.program.path);
        let answer: Output = command.output().map_err(&failed)?;
        // Its silence would pass for that of a compiler which is not GCC.
        if answer.status.signal().is_some() {
            let cause = format!("it ended by {}; run the command again", answer.status);
            return Err(failed(io::Error::other(cause)));
        }
        Ok(answer)
    }
}

impl Gcc {
    pub fn major(&self) -> u32 {
        self.version
            .split('.')
            .next()
            .and_then(|major| major.parse().ok())
            .unwrap_or(0)
    }

    pub(super) fn is_native(&self) -> bool {
        self.target.starts_with(std::env::consts::ARCH)
    }

    /// The `include` folder of its own prefix, where conda and self-built toolchains keep GMP.
    pub(super) fn prefix_headers(&self) -> Option<PathBuf> {
        // PREFIX/libexec/gcc/TARGET/VERSION/cc1
        self.cc1
            .ancestors()
            .nth(5)
            .map(|prefix| prefix.join("include"))
    }

    fn debian_header_package(&self) -> String {
        let package = format!("gcc-{}-plugin-dev", self.major());
        if self.is_native() {
            package
        } else {
            format!("{package}-{}", self.target.replace('_', "-"))
        }
    }
}

fn is_our_target(triple: &str) -> bool {
    let (arch, system) = triple.split_once('-').unwrap_or((triple, ""));
    matches!(arch, "x86_64" | "aarch64")
        && ["linux", "elf", "bsd"]
            .iter()
            .any(|name| system.contains(name))
        && !system.ends_with("x32")
        && !system.ends_with("ilp32")
}

/// A GCC that is not installed has its generated headers beside `cc1`, and the rest in its sources.
fn build_tree_headers(build: &Path) -> Option<Vec<PathBuf>> {
    if !build.join("plugin-version.h").is_file() {
        return None;
    }
    let makefile = fs::read(build.join("Makefile")).ok()?;
    let variable = |start: &str| {
        let mut lines = makefile.split(|&byte| byte == b'\n');
        lines
            .find_map(|line| line.strip_prefix(start.as_bytes()))
            .map(<[u8]>::trim_ascii)
    };
    let source = build.join(OsStr::from_bytes(variable("srcdir =")?));
    let mut folders = vec![build.to_owned()];
    folders.extend([".", "../include", "../libcpp/include"].map(|folder| source.join(folder)));
    let arithmetic = variable("GMPINC =")
        .unwrap_or_default()
        .split(u8::is_ascii_whitespace);
    let arithmetic = arithmetic.filter_map(|option| option.strip_prefix(b"-I"));
    folders.extend(arithmetic.map(|folder| build.join(OsStr::from_bytes(folder))));
    source.join("gcc-plugin.h").is_file().then_some(folders)
}
