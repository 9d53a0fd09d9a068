//! Scripts that stand for compilers on a build's PATH.
//!
//! A build system may write a shim's path into its files. So shims stay in the cache, and one that
//! runs without `WRAPPER_VARIABLE` is just the program that it stands for.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{env, fs, io};

use super::cache::{Cache, digest, name_without, put_link};
use super::{SetupError, privacy, program};
use crate::temporary::write_whole;

/// The cloneprune that shims run.
pub const WRAPPER_VARIABLE: &str = "CLONEPRUNE_WRAPPER";

const FOLDER_PREFIX: &str = "cloneprune-shims-";
/// Holds a link for each shim, to the program that it stands for.
const TARGETS: &str = "targets";
const CCACHE_HOOK: &str = "cloneprune-ccache";

/// Starts each script, after its two variables. A build must not go on without the wrapper unnoticed.
const TO_WRAPPER: &str = r#"if [ -n "$CLONEPRUNE_WRAPPER" ]; then
    [ -x "$CLONEPRUNE_WRAPPER" ] && exec "$CLONEPRUNE_WRAPPER" "$cloneprune_target" "$@"
    printf 'cloneprune: error: %s was moved or removed during the build; build again\n' \
        "$CLONEPRUNE_WRAPPER" >&2
    exit 1
fi
"#;

/// The shims leave the PATH because a target such as `/usr/lib/ccache/gcc` searches it for its own name.
const SHIM: &str = r#"case :$PATH in *:"$cloneprune_shims":*)
    PATH=${PATH%%"$cloneprune_shims:"*}${PATH#*"$cloneprune_shims:"} ;;
esac
exec "$cloneprune_target" "$@"
"#;

const HOOK: &str = "exec \"$@\"\n";

#[derive(Debug)]
pub struct Shims {
    /// The first is in the cache.
    folders: Vec<PathBuf>,
    targets: BTreeMap<OsString, PathBuf>,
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
        Self::create(targets)
    }

    pub fn for_program(name: &OsStr, target: &Path) -> Result<Self, SetupError> {
        let target = path::absolute(target).map_err(SetupError::cannot_run(target))?;
        Self::create(BTreeMap::from([(name.to_owned(), target)]))
    }

    /// Adds copies in `parent`, which lead the compiles to cloneprune should the cache be deleted.
    pub fn add_spares(&mut self, parent: &Path) -> io::Result<()> {
        let folder: PathBuf = parent.join(FOLDER_PREFIX);
        if env::join_paths([&folder]).is_ok() {
            self.fill(folder)?;
        }
        Ok(())
    }

    /// The PATH, with the shims first.
    pub fn path(&self) -> OsString {
        let mut parts: Vec<OsString> = self.folders.iter().map(Into::into).collect();
        parts.push(env::var_os("PATH").unwrap_or("/bin:/usr/bin".into()));
        parts.join(OsStr::new(":"))
    }

    /// A program that runs ccache again, this time after cloneprune.
    pub fn ccache_hook(&self) -> Option<PathBuf> {
        let has_ccache: bool = self.targets.contains_key(OsStr::new("ccache"));
        has_ccache.then(|| self.folders[0].join(CCACHE_HOOK))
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

    fn create(targets: BTreeMap<OsString, PathBuf>) -> Result<Self, SetupError> {
        let cache = Cache::open()?;
        let key = digest((TO_WRAPPER, SHIM, HOOK, &targets));
        let folder = cache.root().join(format!("{FOLDER_PREFIX}{key:016x}"));
        let mut shims = Self {
            folders: Vec::new(),
            targets,
        };
        shims
            .fill(name_without(b":", &folder)?)
            .map_err(SetupError::cache(cache.root()))?;
        Ok(shims)
    }

    /// Writes whatever is missing or damaged there. An emptied shim would succeed and compile nothing.
    fn fill(&mut self, folder: PathBuf) -> io::Result<()> {
        let links: PathBuf = folder.join(TARGETS);
        for each in [&folder, &links] {
            if each.exists() && !privacy::is_private(each) {
                fs::remove_dir_all(each)?;
            }
        }
        privacy::create_folder(&links)?;
        for (name, target) in &self.targets {
            put_link(target, &links.join(name))?;
            put_script(&folder, name, target, SHIM)?;
            if name == "ccache" {
                put_script(&folder, CCACHE_HOOK.as_ref(), target, HOOK)?;
            }
        }
        self.folders.push(folder);
        Ok(())
    }
}

/// `[TARGET-]NAME[-VERSION]`, as in `cc`, `g++-12` and `aarch64-linux-gnu-gcc-14`.
pub fn is_compiler_name(name: &OsStr) -> bool {
    let name = name.to_str().unwrap_or_default();
    let is_version = |part: &&str| part.chars().all(|c| c.is_ascii_digit() || c == '.');
    let mut parts = name.rsplit('-').skip_while(is_version);
    matches!(parts.next(), Some("gcc" | "g++" | "cc" | "c++"))
}

fn put_script(folder: &Path, name: &OsStr, target: &Path, ending: &str) -> io::Result<()> {
    let mut text: Vec<u8> = b"#!/bin/sh\n".into();
    for (variable, value) in [("shims", folder), ("target", target)] {
        let value =
            shlex::bytes::try_quote(value.as_os_str().as_bytes()).map_err(io::Error::other)?;
        text.extend([b"cloneprune_", variable.as_bytes(), b"=", &value, b"\n"].concat());
    }
    text.extend([TO_WRAPPER, ending].concat().bytes());
    let script: PathBuf = folder.join(name);
    if program::is_executable(&script) && privacy::read(&script).as_ref() == Some(&text) {
        return Ok(());
    }
    write_whole(&script, &text, 0o700)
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
