//! Finds the program that a command names, and runs it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::SetupError;
use crate::command_line::is_launcher;

/// While this is set, the wrapper only runs the compiler.
pub const DISABLE_VARIABLE: &str = "CLONEPRUNE_DISABLE";

/// The programs between the outermost cloneprune and this one, each after a colon. A script named
/// `gcc` may well run `cloneprune gcc`, which must then mean the next `gcc` on the PATH.
const ENTERED_VARIABLE: &str = "CLONEPRUNE_ENTERED";
/// A longer chain is a loop through programs that choose the next one themselves.
const MOST_ENTERED: usize = 16;

/// These make GCC write files, or compile twice, whatever its command line says.
const SIDE_EFFECT_VARIABLES: [&str; 3] = [
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
    "GCC_COMPARE_DEBUG",
];

#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    /// Its `argv[0]`, by which GCC names itself in messages and finds its other parts.
    name: OsString,
    /// The value of `ENTERED_VARIABLE` for it.
    entered: String,
}

impl Program {
    pub fn find(name: &OsStr) -> Result<Self, SetupError> {
        let entered: String = env::var(ENTERED_VARIABLE).unwrap_or_default();
        if entered.matches(':').count() >= MOST_ENTERED {
            return Err(SetupError::Loop(name.into()));
        }
        let mut skipped = false;
        for path in candidates(name).filter(|path| is_executable(path)) {
            let stand_in: Option<String> = stand_in_identity(&path);
            if entered
                .split(':')
                .any(|each| Some(each) == stand_in.as_deref())
            {
                skipped = true;
                continue;
            }
            let entered = format!("{entered}:{}", stand_in.unwrap_or_default());
            let name = if skipped {
                path.clone().into()
            } else {
                name.to_owned()
            };
            return Ok(Self {
                path,
                name,
                entered,
            });
        }
        Err(if skipped {
            SetupError::Loop(name.into())
        } else {
            SetupError::NoCompiler(name.into())
        })
    }

    /// Runs it as the user would have.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(&self.name);
        command.env(ENTERED_VARIABLE, &self.entered);
        command
    }

    /// Runs it for an end of our own, which must leave no trace in the user's files or caches.
    pub fn traceless_command(&self) -> Command {
        let mut command = self.command();
        for variable in SIDE_EFFECT_VARIABLES {
            command.env_remove(variable);
        }
        command.env("CCACHE_DISABLE", "1");
        command.env_remove(super::WRAPPER_VARIABLE);
        command
    }

    /// Runs it to read its answer.
    pub(super) fn query(&self) -> Command {
        let mut command = self.traceless_command();
        command
            .env("LC_ALL", "C")
            .env(DISABLE_VARIABLE, "1")
            .stdin(Stdio::null());
        command
    }
}

/// Where a program of this name is looked for.
pub(super) fn candidates(name: &OsStr) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> = if name.as_encoded_bytes().contains(&b'/') {
        vec![PathBuf::new()]
    } else {
        let path = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
        env::split_paths(&path)
            .map(|folder| Path::new(".").join(folder))
            .collect()
    };
    folders.into_iter().map(move |folder| folder.join(name))
}

pub(super) fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The device and inode of a script, or of a link such as `/usr/lib/ccache/gcc`.
fn stand_in_identity(path: &Path) -> Option<String> {
    let file = if is_script(path) {
        path.metadata()
    } else if !is_launcher(path.as_ref()) && is_launcher(path.read_link().ok()?.as_ref()) {
        path.symlink_metadata()
    } else {
        return None;
    };
    file.map(|file| format!("{}.{}", file.dev(), file.ino()))
        .ok()
}

fn is_script(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic != *b"\x7fELF"
}
