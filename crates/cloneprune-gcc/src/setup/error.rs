//! Why the plugin cannot be had. Each message names the cause and the cure.

use std::io;
use std::path::{Path, PathBuf};

use super::compiler::OLDEST_GCC;

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("cannot find the compiler `{0}`; install it, or give its full path")]
    NoCompiler(PathBuf),
    #[error(
        "`{0}` leads back to cloneprune through a script; make the script name the real compiler \
         by its full path"
    )]
    Loop(PathBuf),
    #[error("cannot run {program}: {cause}")]
    CannotRun { program: PathBuf, cause: io::Error },
    #[error(
        "GCC {0} is too old; install GCC {OLDEST_GCC} or later (Debian: gcc-{OLDEST_GCC}; \
         Red Hat: gcc-toolset-{OLDEST_GCC}) and put cloneprune before that"
    )]
    TooOld(String),
    #[error(
        "this GCC {0} was built without plugin support; use your distribution's GCC, or configure \
         yours with --enable-plugin"
    )]
    NoPluginSupport(String),
    #[error(
        "the plugin headers of GCC {version} are missing; install them with \
         `apt install {debian_package}` (Debian, Ubuntu) or `dnf install gcc-plugin-devel` \
         (Fedora, Red Hat)"
    )]
    NoPluginHeaders {
        version: String,
        debian_package: String,
    },
    #[error(
        "GCC's plugin headers need {0}, which is missing; install it with \
         `apt install libgmp-dev libmpc-dev` (Debian, Ubuntu), \
         `dnf install gmp-devel libmpc-devel` (Fedora, Red Hat), or conda's `gmp mpc`"
    )]
    NoArithmeticHeader(&'static str),
    #[error(
        "building the plugin needs a C++ compiler for this machine; install one with \
         `apt install g++` (Debian, Ubuntu) or `dnf install gcc-c++` (Fedora, Red Hat), or name one \
         in CLONEPRUNE_CXX"
    )]
    NoHostCompiler,
    #[error(
        "{host} could not build the plugin for GCC {version}; if the cause below is not on this \
         machine, try a newer cloneprune, or another C++ compiler in CLONEPRUNE_CXX\n{log}"
    )]
    BuildFailed {
        host: PathBuf,
        version: String,
        log: String,
    },
    #[error(
        "GCC {version} cannot load the plugin; check that its plugin headers are of the same \
         version, and that the cache is not mounted noexec (CLONEPRUNE_CACHE moves it)\n{log}"
    )]
    LoadFailed { version: String, log: String },
    #[error(
        "refusing the cache: other users can write to {0}, and the compiler loads code from it; \
         remove that permission (chmod go-w), or set CLONEPRUNE_CACHE to a private folder"
    )]
    SharedCache(PathBuf),
    #[error(
        "refusing the cache: {0} belongs to another user, and the compiler loads code from it; \
         set CLONEPRUNE_CACHE to a folder of your own"
    )]
    ForeignCache(PathBuf),
    #[error(
        "refusing the cache: another user owns or can write to {0}, and so could put other code in \
         the cache below it; change that (chown, chmod go-w), or set CLONEPRUNE_CACHE to a folder \
         elsewhere"
    )]
    ExposedCache(PathBuf),
    #[error("the cache was deleted while the plugin was being built in it; run the command again")]
    CacheDeleted,
    #[error(
        "cannot write to the cache at {path}: {cause}; fix that, or set CLONEPRUNE_CACHE to a \
         writable folder with free space"
    )]
    Cache { path: PathBuf, cause: io::Error },
}

impl SetupError {
    pub(super) fn cache(path: &Path) -> impl Fn(io::Error) -> Self + Copy + '_ {
        |cause| Self::Cache {
            path: path.to_owned(),
            cause,
        }
    }

    pub(super) fn cannot_run(program: &Path) -> impl Fn(io::Error) -> Self + '_ {
        |cause| Self::CannotRun {
            program: program.to_owned(),
            cause,
        }
    }
}
