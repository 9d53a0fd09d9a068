//! Who can change what the cache holds. The compiler loads code from it, so that must be nobody but
//! its user and root.
//!
//! Owners are asked of the kernel itself, since under fakeroot the C library says that everything is root's.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, FileType, Stat, access, lstat, stat};
use rustix::process::{getegid, geteuid};

use super::SetupError;

const WRITABLE_BY_GROUP: u32 = 0o020;
const WRITABLE_BY_ALL: u32 = 0o002;
const STICKY: u32 = 0o1000;

/// Creates the folder if need be. Returns its path without links, which could be pointed elsewhere later.
pub fn claim_folder(name: &Path) -> Result<PathBuf, SetupError> {
    let failed = SetupError::cache(name);
    let inspect = |path: &Path| lstat(path).map_err(|error| failed(error.into()));
    if lstat(name).is_err() {
        create_folder(name).map_err(failed)?;
    }
    let root: PathBuf = name.canonicalize().map_err(failed)?;
    if !has_trusted_owner(&inspect(name)?) || inspect(&root)?.st_uid != user() {
        return Err(SetupError::ForeignCache(name.to_owned()));
    }
    if !is_private(&root) {
        return Err(SetupError::SharedCache(root));
    }
    for above in root.ancestors().skip(1) {
        if !protects_its_entries(&inspect(above)?) {
            return Err(SetupError::ExposedCache(above.to_owned()));
        }
    }
    Ok(root)
}

pub fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// No link is, since a link's mode lets everyone write.
pub fn is_private(path: &Path) -> bool {
    lstat(path).is_ok_and(|entry| {
        entry.st_uid == user() && entry.st_mode & (WRITABLE_BY_GROUP | WRITABLE_BY_ALL) == 0
    })
}

/// None if others could have written it.
pub fn read(file: &Path) -> Option<Vec<u8>> {
    is_private(file).then(|| fs::read(file).ok())?
}

/// Whether the folder is, or would be created in, a writable one of this user's. Under `sudo`, HOME
/// may be someone else's, and in a package build it may not exist.
pub fn is_ours_to_write(root: &Path) -> bool {
    // The cache itself, `.cache`, and the home folder.
    let nearest = root
        .ancestors()
        .take(3)
        .find_map(|path| Some((path, stat(path).ok()?)));
    nearest.is_some_and(|(path, folder)| {
        FileType::from_raw_mode(folder.st_mode).is_dir()
            && folder.st_uid == user()
            && access(path, Access::WRITE_OK).is_ok()
    })
}

pub fn user() -> u32 {
    geteuid().as_raw()
}

/// Many systems give each user a group of their own, and let that write to every new folder.
fn protects_its_entries(folder: &Stat) -> bool {
    let is_open: bool = folder.st_mode & WRITABLE_BY_ALL != 0
        || (folder.st_mode & WRITABLE_BY_GROUP != 0
            && ![0, getegid().as_raw()].contains(&folder.st_gid));
    has_trusted_owner(folder) && (!is_open || folder.st_mode & STICKY != 0)
}

/// In a user namespace the machine's root goes by another number, which the owner of `/proc` shows.
fn has_trusted_owner(entry: &Stat) -> bool {
    [0, user()].contains(&entry.st_uid)
        || stat("/proc").is_ok_and(|roots| roots.st_uid == entry.st_uid)
}
