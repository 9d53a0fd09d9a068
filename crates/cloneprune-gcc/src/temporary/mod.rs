//! Temporary folders and files that are private, and that neither an error nor Ctrl-C leaves behind.

mod reprieve;

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::{Builder, NamedTempFile, TempDir};

pub use reprieve::Reprieve;

pub struct Folder {
    // Fields are dropped in order, and the second may end the process.
    folder: TempDir,
    reprieve: Reprieve,
}

impl Folder {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let reprieve = Reprieve::begin()?;
        let folder = Builder::new()
            .prefix("cloneprune-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        Ok(Self { folder, reprieve })
    }

    /// It is absolute.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn reprieve(&self) -> &Reprieve {
        &self.reprieve
    }
}

/// Replaces a file at once, or not at all. The umask applies to `mode`.
pub fn write_whole(file: &Path, contents: &[u8], mode: u32) -> io::Result<()> {
    let _reprieve = Reprieve::begin()?;
    let mut draft = draft_for(file, mode)?;
    draft.as_file_mut().write_all(contents)?;
    draft.persist(file)?;
    Ok(())
}

pub fn draft_for(file: &Path, mode: u32) -> io::Result<NamedTempFile> {
    Builder::new()
        .prefix(".cloneprune-")
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(file.parent().unwrap_or(file))
}
