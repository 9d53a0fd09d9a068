//! The system's GCC, and those that `scripts/test` installs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{Run, Scratch};

#[derive(Debug)]
pub struct Toolchain {
    pub cc: PathBuf,
    pub cxx: PathBuf,
    /// `x86_64` or `aarch64`.
    pub arch: String,
    pub major: u32,
    /// What goes before the name of each of its programs.
    prefix: String,
    sysroot: String,
    library_path: String,
}

static ALL: LazyLock<Vec<Toolchain>> = LazyLock::new(|| {
    let root = env::var_os("CLONEPRUNE_TOOLCHAINS").map(PathBuf::from);
    let root = root.unwrap_or_else(|| {
        env::home_dir()
            .unwrap()
            .join(".cache/cloneprune-toolchains")
    });
    let mut prefixes = vec![String::new()];
    for folder in root.read_dir().into_iter().flatten().flatten() {
        let name = folder.file_name().to_string_lossy().into_owned();
        let arch = name.split('-').next().unwrap();
        let prefix = format!("{}/bin/{arch}-conda-linux-gnu-", folder.path().display());
        prefixes.extend(
            Path::new(&format!("{prefix}gcc"))
                .exists()
                .then_some(prefix),
        );
    }
    prefixes.sort();
    prefixes.into_iter().map(Toolchain::at).collect()
});

impl Toolchain {
    /// The system's first, then by architecture and version.
    pub fn all() -> &'static [Self] {
        &ALL
    }

    pub fn system() -> &'static Self {
        &ALL[0]
    }

    /// The system's and the newest for each architecture, for tests too slow to run on all.
    pub fn sample() -> impl Iterator<Item = &'static Self> {
        let by_arch = ALL[1..].chunk_by(|a, b| a.arch == b.arch);
        [Self::system()]
            .into_iter()
            .chain(by_arch.filter_map(<[Self]>::last))
    }

    /// One of its binutils, such as `nm`.
    pub fn tool(&self, name: &str) -> PathBuf {
        format!("{}{name}", self.prefix).into()
    }

    /// What its programs can run on: `native`, and names of QEMU's CPUs from the oldest.
    pub fn cpus(&self) -> Vec<&'static str> {
        let emulated: &[&str] = match self.arch.as_str() {
            "x86_64" => &["Nehalem", "Haswell"],
            _ => &["cortex-a57", "a64fx", "max"],
        };
        let native = (self.arch == env::consts::ARCH).then_some("native");
        native.into_iter().chain(emulated.iter().copied()).collect()
    }

    /// Runs a program of this compiler's, which may use libraries in `dir`.
    pub fn program(&self, dir: &Scratch, name: &str, cpu: &str) -> Command {
        let libraries = format!("{}:{}", dir.path("").display(), self.library_path);
        if cpu == "native" {
            let mut command = dir.command(dir.path(name));
            command.env("LD_LIBRARY_PATH", libraries);
            return command;
        }
        let mut command = dir.command(format!("qemu-{}", self.arch));
        if self.arch != env::consts::ARCH {
            command.args(["-L", &self.sysroot]);
        }
        command
            .args(["-cpu", cpu, "-E", &format!("LD_LIBRARY_PATH={libraries}")])
            .arg(dir.path(name));
        command
    }

    fn at(prefix: String) -> Self {
        let cc = PathBuf::from(format!("{prefix}gcc"));
        let ask = |option: &str| Command::new(&cc).arg(option).succeeds().trim().to_owned();
        let folder_of = |library: &str| {
            let path = Path::new(&ask(&format!("-print-file-name={library}")))
                .canonicalize()
                .ok()?;
            Some(path.parent()?.display().to_string())
        };
        let arch = ask("-dumpmachine").split('-').next().unwrap().to_owned();
        let foreign_libc = (arch != env::consts::ARCH).then_some("libc.so.6");
        let libraries = ["libstdc++.so", "libgomp.so"]
            .into_iter()
            .chain(foreign_libc);
        Self {
            cxx: format!("{prefix}g++").into(),
            major: ask("-dumpversion")
                .split('.')
                .next()
                .unwrap()
                .parse()
                .unwrap(),
            sysroot: ask("-print-sysroot"),
            library_path: libraries
                .filter_map(folder_of)
                .collect::<Vec<_>>()
                .join(":"),
            arch,
            cc,
            prefix,
        }
    }
}
