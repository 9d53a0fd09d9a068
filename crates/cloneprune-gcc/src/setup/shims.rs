//! Scripts that stand for compilers on a build's PATH.
//!
//! A build system may write a shim's path into its files. So shims stay in the cache, and one that
//! runs without `WRAPPER_VARIABLE` is just the program that it stands for.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::{env, iter};

use super::cache::{Cache, digest};
use super::{SetupError, program};

/// The cloneprune that shims run.
pub const WRAPPER_VARIABLE: &str = "CLONEPRUNE_WRAPPER";

const FOLDER_PREFIX: &str = "cloneprune-shims-";
/// Holds a link for each shim, to the program that it stands for.
const TARGETS: &str = "targets";
const CCACHE_HOOK: &str = "cloneprune-ccache";

/// Its two variables are set before it. The shims leave the PATH because a target such as
/// `/usr/lib/ccache/gcc` searches it for its own name.
const SHIM: &str = r#"[ -x "$CLONEPRUNE_WRAPPER" ] && exec "$CLONEPRUNE_WRAPPER" "$cloneprune_target" "$@"
case :$PATH in *:"$cloneprune_shims":*)
    PATH=${PATH%%"$cloneprune_shims:"*}${PATH#*"$cloneprune_shims:"} ;;
esac
exec "$cloneprune_target" "$@"
"#;

const HOOK: &str = r#"[ -x "$CLONEPRUNE_WRAPPER" ] && exec "$CLONEPRUNE_WRAPPER" "$cloneprune_target" "$@"
exec "$@"
"#;

#[derive(Debug)]
pub struct Shims {
    folder: PathBuf,
}

impl Shims {
    /// For each GCC on the PATH, and for the launchers that must come after cloneprune.
    pub fn for_path() -> Result<Self, SetupError> {
        let mut targets: BTreeMap<OsString, PathBuf> = BTreeMap::new();
        let path = env::var_os("PATH").unwrap_or_default();
        for folder in env::split_paths(&path).filter(|folder| folder.is_absolute()) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let wanted = is_compiler_name(&name) || name == "ccache" || name == "distcc";
                if wanted && program::is_executable(&entry.path()) {
                    targets.entry(name).or_insert(entry.path());
                }
            }
        }
        Self::create(&targets)
    }

    pub fn for_program(name: &OsStr, target: &Path) -> Result<Self, SetupError> {
        let target = path::absolute(target).map_err(SetupError::cannot_run(target))?;
        Self::create(&BTreeMap::from([(name.to_owned(), target)]))
    }

    /// The PATH, with the shims first.
    pub fn path(&self) -> OsString {
        let rest = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
        [self.folder.as_os_str(), &rest].join(OsStr::new(":"))
    }

    /// A `CCACHE_PREFIX` that runs ccache again, this time after cloneprune.
    pub fn ccache_hook(&self) -> Option<PathBuf> {
        let hook = Some(self.folder.join(CCACHE_HOOK)).filter(|hook| hook.exists())?;
        // ccache splits its prefix at spaces.
        let has_space = hook.as_os_str().as_bytes().contains(&b' ');
        Some(if has_space { CCACHE_HOOK.into() } else { hook })
    }

    pub fn is_folder(folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default();
        name.as_bytes().starts_with(FOLDER_PREFIX.as_bytes())
    }

    /// What `program` stands for, if it is a shim.
    pub fn target_of(program: &Path) -> Option<PathBuf> {
        let folder = program.parent().filter(|folder| Self::is_folder(folder))?;
        fs::read_link(folder.join(TARGETS).join(program.file_name()?)).ok()
    }

    fn create(targets: &BTreeMap<OsString, PathBuf>) -> Result<Self, SetupError> {
        let cache = Cache::open()?;
        let key = digest((SHIM, HOOK, targets));
        let folder = cache.root().join(format!("{FOLDER_PREFIX}{key:016x}"));
        if !folder.exists() {
            let draft = tempfile::tempdir_in(cache.root()).and_then(|draft| {
                write_all(draft.path(), &folder, targets)?;
                // Another build may have been faster.
                fs::rename(draft.path(), &folder).or_else(|_| folder.metadata().map(drop))
            });
            draft.map_err(SetupError::cache(cache.root()))?;
        }
        Ok(Self { folder })
    }
}

/// `[TARGET-]NAME[-VERSION]`, as in `cc`, `g++-12` and `aarch64-linux-gnu-gcc-14`.
pub fn is_compiler_name(name: &OsStr) -> bool {
    let name = name.to_str().unwrap_or_default();
    let is_version = |part: &&str| part.chars().all(|c| c.is_ascii_digit() || c == '.');
    let mut parts = name.rsplit('-').skip_while(is_version);
    matches!(parts.next(), Some("gcc" | "g++" | "cc" | "c++"))
}

fn write_all(draft: &Path, folder: &Path, targets: &BTreeMap<OsString, PathBuf>) -> io::Result<()> {
    fs::create_dir(draft.join(TARGETS))?;
    for (name, target) in targets {
        symlink(target, draft.join(TARGETS).join(name))?;
        let hook = (name == "ccache").then_some((OsStr::new(CCACHE_HOOK), HOOK));
        for (name, body) in iter::once((name.as_os_str(), SHIM)).chain(hook) {
            let mut options = File::options();
            let mut file = options
                .write(true)
                .create_new(true)
                .mode(0o700)
                .open(draft.join(name))?;
            file.write_all(b"#!/bin/sh\n")?;
            for (variable, value) in [("shims", folder), ("target", target)] {
                let value = shlex::bytes::try_quote(value.as_os_str().as_bytes());
                let value = value.map_err(io::Error::other)?;
                file.write_all(
                    &[b"cloneprune_", variable.as_bytes(), b"=", &value, b"\n"].concat(),
                )?;
            }
            file.write_all(body.as_bytes())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilers_are_known_by_name() {
        for name in [
            "cc",
            "g++-12",
            "gcc-14.2",
            "musl-gcc",
            "x86_64-conda-linux-gnu-c++",
        ] {
            assert!(is_compiler_name(name.as_ref()), "{name}");
        }
        for name in [
            "gcc-ar-12",
            "c++filt",
            "distcc",
            "clang++-14",
            "cloneprune",
            "",
        ] {
            assert!(!is_compiler_name(name.as_ref()), "{name}");
        }
    }
}
