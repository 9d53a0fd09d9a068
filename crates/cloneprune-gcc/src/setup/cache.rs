//! The user's private folder of built plugins.
//!
//! ```text
//! compiler-KEY              what a compiler command turned out to be
//! plugin-KEY/cloneprune.so  a plugin, and beside it the digest of its contents
//! plugin-KEY.lock           held while that plugin is verified or built
//! cloneprune-shims-KEY/     scripts that stand for compilers during a build
//! ```
//!
//! Files appear by renaming, so readers need no lock. Owners are asked of the kernel itself, since
//! under fakeroot the C library says that everything is root's.

use std::env;
use std::fs::{self, DirBuilder, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use rustix::fs::{Access, FileType, FlockOperation, Stat, lstat, stat};

use super::SetupError;
use crate::command_line::PLUGIN_FILE;

pub const CACHE_VARIABLE: &str = "CLONEPRUNE_CACHE";

const WRITABLE_BY_GROUP: u32 = 0o020;
const WRITABLE_BY_ALL: u32 = 0o002;
const STICKY: u32 = 0o1000;

#[derive(Debug)]
pub struct Cache {
    root: PathBuf,
}

/// Tells accidental changes apart. Nobody else can write to the cache, so it need resist no attack.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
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
        match home.filter(|root| root.is_absolute() && is_ours_to_write(root)) {
            Some(root) => Self::at(&root),
            None => Self::at(&env::temp_dir().join(format!("cloneprune-cache-{}", user()))),
        }
    }

    fn at(root: &Path) -> Result<Self, SetupError> {
        let failed = SetupError::cache(root);
        let root = path::absolute(root).map_err(failed)?;
        let entry = lstat(&root).or_else(|_| {
            create_private(&root)?;
            Ok(lstat(&root)?)
        });
        let entry = entry.map_err(failed)?;
        let is_link = FileType::from_raw_mode(entry.st_mode).is_symlink();
        // Whoever owns a link can point it elsewhere later.
        let link_is_trusted = !is_link || [0, user()].contains(&entry.st_uid);
        let folder = if is_link {
            stat(&root).map_err(|error| failed(error.into()))?
        } else {
            entry
        };
        if !link_is_trusted || folder.st_uid != user() {
            return Err(SetupError::ForeignCache(root));
        }
        if !is_private(&folder) {
            return Err(SetupError::SharedCache(root));
        }
        // Whoever can write to a folder above can put another cache in this one's place.
        let is_open = |folder: Stat| folder.st_mode & (WRITABLE_BY_ALL | STICKY) == WRITABLE_BY_ALL;
        match root
            .ancestors()
            .skip(1)
            .find(|above| stat(*above).is_ok_and(is_open))
        {
            Some(above) => Err(SetupError::SharedCache(above.to_owned())),
            None => Ok(Self { root }),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn read_record(&self, key: u64) -> Option<Vec<u8>> {
        fs::read(self.record_path(key)).ok()
    }

    pub fn write_record(&self, key: u64, contents: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.root)?;
        file.write_all(contents)?;
        file.persist(self.record_path(key))?;
        Ok(())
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
        let lock = File::create(folder.with_extension("lock")).map_err(failed)?;
        rustix::fs::flock(&lock, FlockOperation::LockExclusive)
            .map_err(|error| failed(error.into()))?;
        if is_intact(&plugin) {
            return Ok(());
        }
        if folder.exists() {
            fs::remove_dir_all(folder).map_err(failed)?;
        }
        create_private(folder).map_err(failed)?;
        let workshop = tempfile::tempdir_in(folder).map_err(failed)?;
        let built = workshop.path().join(PLUGIN_FILE);
        build(&built)?;
        install(&built, &plugin).map_err(failed)
    }

    fn record_path(&self, key: u64) -> PathBuf {
        self.root.join(format!("compiler-{key:016x}"))
    }
}

fn install(built: &Path, plugin: &Path) -> io::Result<()> {
    fs::set_permissions(built, Permissions::from_mode(0o700))?;
    fs::write(
        plugin.with_extension("digest"),
        digest(fs::read(built)?).to_le_bytes(),
    )?;
    fs::rename(built, plugin)
}

fn is_intact(plugin: &Path) -> bool {
    let mut file_and_folder = plugin.ancestors().take(2);
    file_and_folder.all(|path| stat(path).is_ok_and(|entry| is_private(&entry)))
        && match (fs::read(plugin), fs::read(plugin.with_extension("digest"))) {
            (Ok(contents), Ok(recorded)) => recorded == digest(contents).to_le_bytes(),
            _ => false,
        }
}

fn is_private(entry: &Stat) -> bool {
    entry.st_uid == user() && entry.st_mode & (WRITABLE_BY_GROUP | WRITABLE_BY_ALL) == 0
}

/// Whether the folder is, or would be created in, a writable one of this user's. Under `sudo`, HOME
/// may be someone else's, and in a package build it may not exist.
fn is_ours_to_write(root: &Path) -> bool {
    // The cache itself, `.cache`, and the home folder.
    let nearest = root
        .ancestors()
        .take(3)
        .find_map(|path| Some((path, stat(path).ok()?)));
    nearest.is_some_and(|(path, folder)| {
        FileType::from_raw_mode(folder.st_mode).is_dir()
            && folder.st_uid == user()
            && rustix::fs::access(path, Access::WRITE_OK).is_ok()
    })
}

fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}
