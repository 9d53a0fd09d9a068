//! Finds the program that a command names, and runs it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::SetupError;

/// While this is set, the wrapper only runs the compiler.
pub const DISABLE_VARIABLE: &str = "CLONEPRUNE_DISABLE";

/// The scripts between the outermost cloneprune and this one. A script named `gcc` may well run
/// `cloneprune gcc`, which must then mean the next `gcc` on the PATH.
const ENTERED_VARIABLE: &str = "CLONEPRUNE_ENTERED";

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
    /// The value of `ENTERED_VARIABLE` for it, if it is a script.
    entered: Option<OsString>,
}

impl Program {
    pub fn find(name: &OsStr) -> Result<Self, SetupError> {
        let entered = env::var_os(ENTERED_VARIABLE);
        let mut entered: Vec<PathBuf> = entered.iter().flat_map(env::split_paths).collect();
        let mut skipped = false;
        for path in candidates(name).filter(|path| is_executable(path)) {
            let script = is_script(&path).then(|| path.canonicalize().ok()).flatten();
            if script
                .as_ref()
                .is_some_and(|script| entered.contains(script))
            {
                skipped = true;
                continue;
            }
            let entered = script.and_then(|script| {
                entered.push(script);
                env::join_paths(&entered).ok()
            });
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
        if let Some(entered) = &self.entered {
            command.env(ENTERED_VARIABLE, entered);
        }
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

fn candidates(name: &OsStr) -> impl Iterator<Item = PathBuf> {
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

fn is_script(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut magic))
        .is_ok()
        && magic != *b"\x7fELF"
}
