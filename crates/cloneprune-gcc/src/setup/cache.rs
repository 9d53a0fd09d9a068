//! The user's private folder of built plugins.
//!
//! ```text
//! compiler-KEY              what a compiler command turned out to be
//! plugin-KEY/cloneprune.so  a plugin, and beside it the digest of its contents
//! plugin-KEY.lock           held while that plugin is verified or built
//! cloneprune-shims-KEY/     scripts that stand for compilers during a build
//! link-KEY                  another name for a folder of a cache whose path is awkward
//! ```
//!
//! Files appear by renaming, so readers need no lock.

use std::env;
use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::FlockOperation;

use super::{SetupError, privacy};
use crate::command_line::PLUGIN_FILE;
use crate::temporary::{Folder, write_whole};

pub const CACHE_VARIABLE: &str = "CLONEPRUNE_CACHE";

#[derive(Debug)]
pub struct Cache {
    root: PathBuf,
}

/// Tells accidental changes apart. Nobody else can write to the cache, so it need resist no attack.
pub fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Cache {
    pub fn open() -> Result<Self, SetupError> {
        let variable = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        if let Some(root) = variable(CACHE_VARIABLE) {
            return Self::at(&root);
        }
        let home = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        let home = home.map(|folder| folder.join("cloneprune"));
        let home = home.filter(|root| root.is_absolute() && privacy::is_ours_to_write(root));
        match home.map(|root| Self::at(&root)) {
            None | Some(Err(SetupError::ExposedCache(_))) => Self::temporary(&env::temp_dir()),
            Some(outcome) => outcome,
        }
    }

    fn temporary(parent: &Path) -> Result<Self, SetupError> {
        Self::at(&parent.join(format!("cloneprune-cache-{}", privacy::user())))
    }

    fn at(name: &Path) -> Result<Self, SetupError> {
        privacy::claim_folder(name).map(|root| Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn read_record(&self, key: u64) -> Option<Vec<u8>> {
        privacy::read(&self.record_path(key))
    }

    pub fn write_record(&self, key: u64, contents: &[u8]) -> io::Result<()> {
        write_whole(&self.record_path(key), contents, 0o600)
    }

    pub fn plugin_path(&self, key: u64) -> PathBuf {
        self.root
            .join(format!("plugin-{key:016x}"))
            .join(PLUGIN_FILE)
    }

    /// Unless an intact plugin is there, has `build` make one at the path that it is given.
    pub fn ensure_plugin(
        &self,
        key: u64,
        build: impl FnOnce(&Path) -> Result<(), SetupError>,
    ) -> Result<(), SetupError> {
        let plugin = self.plugin_path(key);
        if is_intact(&plugin) {
            return Ok(());
        }
        let failed = SetupError::cache(&self.root);
        let folder = plugin.parent().unwrap_or(&self.root);
        // The kernel releases the lock however its holder ends.
        let lock = File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(folder.with_extension("lock"));
        let lock = lock.map_err(failed)?;
        rustix::fs::flock(&lock, FlockOperation::LockExclusive)
            .map_err(|error| failed(error.into()))?;
        if is_intact(&plugin) {
            return Ok(());
        }
        if folder.exists() {
            fs::remove_dir_all(folder).map_err(failed)?;
        }
        privacy::create_folder(folder).map_err(failed)?;
        let workshop = Folder::new_in(folder).map_err(failed)?;
        let built = workshop.path().join(PLUGIN_FILE);
        let outcome = build(&built).and_then(|()| install(&built, &plugin).map_err(failed));
        outcome.map_err(|error| match error {
            _ if !workshop.path().exists() => SetupError::CacheDeleted,
            SetupError::Cache { cause, .. } => failed(cause),
            other => other,
        })
    }

    fn record_path(&self, key: u64) -> PathBuf {
        self.root.join(format!("compiler-{key:016x}"))
    }
}

/// A name for `file` that holds none of the bytes which its reader would misread: its own if that
/// will do, or else one that leads through a link in the temporary cache.
pub fn name_without(bytes: &[u8], file: &Path) -> Result<PathBuf, SetupError> {
    let is_fit = |path: &Path| {
        !path
            .as_os_str()
            .as_bytes()
            .iter()
            .any(|byte| bytes.contains(byte))
    };
    let Some((folder, name)) = file
        .parent()
        .zip(file.file_name())
        .filter(|_| !is_fit(file))
    else {
        return Ok(file.to_owned());
    };
    let parent = env::temp_dir()
        .canonicalize()
        .ok()
        .filter(|parent| is_fit(parent));
    let cache = Cache::temporary(&parent.unwrap_or("/tmp".into()))?;
    let link: PathBuf = cache.root.join(format!("link-{:016x}", digest(folder)));
    put_link(folder, &link).map_err(SetupError::cache(&cache.root))?;
    Ok(link.join(name))
}

pub(super) fn put_link(target: &Path, link: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|found| found == target) {
        return Ok(());
    }
    let draft =
        tempfile::Builder::new().make_in(link.with_file_name(""), |path| symlink(target, path))?;
    Ok(draft.persist(link)?)
}

fn install(built: &Path, plugin: &Path) -> io::Result<()> {
    fs::set_permissions(built, Permissions::from_mode(0o700))?;
    let seal: [u8; 8] = digest(fs::read(built)?).to_le_bytes();
    write_whole(&plugin.with_extension("digest"), &seal, 0o600)?;
    fs::rename(built, plugin)
}

fn is_intact(plugin: &Path) -> bool {
    let seal: Option<Vec<u8>> = privacy::read(&plugin.with_extension("digest"));
    plugin.parent().is_some_and(privacy::is_private)
        && privacy::read(plugin)
            .is_some_and(|contents| seal == Some(digest(contents).to_le_bytes().into()))
}
