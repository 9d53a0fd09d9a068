//! The files to audit, each once. Inside a folder, links to folders are not followed, so no loop is entered.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cloneprune_elf::container::{HEAD_BYTES, Kind};
use rustc_hash::FxHashSet;

use crate::report::Report;

pub struct Found {
    pub path: PathBuf,
    pub is_archive: bool,
}

/// What cannot be read goes among the report's failures.
pub fn files(paths: &[PathBuf], report: &mut Report) -> Vec<Found> {
    let mut walk = Walk {
        found: Vec::new(),
        seen: FxHashSet::default(),
        report,
    };
    for path in paths {
        if let Err(error) = walk.named(path) {
            walk.report.fail(&path.to_string_lossy(), &error);
        }
    }
    walk.found
}

struct Walk<'a> {
    found: Vec<Found>,
    /// By device and inode.
    seen: FxHashSet<(u64, u64)>,
    report: &'a mut Report,
}

impl Walk<'_> {
    fn named(&mut self, path: &Path) -> Result<()> {
        let metadata: Metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            self.folder(path);
            return Ok(());
        }
        ensure!(metadata.is_file(), "neither a file nor a folder");
        match self.file(path, &metadata)? {
            Kind::Elf | Kind::Archive => Ok(()),
            Kind::ForeignElf => {
                bail!("an ELF file, but not a program, library or object for x86-64 or AArch64")
            }
            Kind::ThinArchive => {
                bail!("a thin archive, which holds no code; audit its members instead")
            }
            Kind::Other => bail!("neither an ELF file nor an archive"),
        }
    }

    fn folder(&mut self, root: &Path) {
        let (mut unseen, mut links) = (vec![root.to_owned()], Vec::new());
        while let Some(path) = unseen.pop() {
            let metadata = if path == root {
                fs::metadata(&path)
            } else {
                fs::symlink_metadata(&path)
            };
            let outcome = metadata.and_then(|metadata| {
                if metadata.is_symlink() {
                    links.push(path.clone());
                } else if metadata.is_file() {
                    self.file(&path, &metadata)?;
                } else if metadata.is_dir() && self.is_new(&metadata) {
                    let entries = fs::read_dir(&path)?.map(|entry| Ok(entry?.path()));
                    let mut entries: Vec<PathBuf> = entries.collect::<io::Result<_>>()?;
                    entries.sort_unstable();
                    unseen.extend(entries.into_iter().rev());
                }
                Ok(())
            });
            if let Err(error) = outcome {
                self.report.fail(&path.to_string_lossy(), &error.into());
            }
        }
        // Last, so that a file goes by its own name. A link that leads nowhere is not a file.
        for link in links {
            if let Some(metadata) = fs::metadata(&link).ok().filter(Metadata::is_file)
                && let Err(error) = self.file(&link, &metadata)
            {
                self.report.fail(&link.to_string_lossy(), &error.into());
            }
        }
    }

    fn is_new(&mut self, metadata: &Metadata) -> bool {
        self.seen.insert((metadata.dev(), metadata.ino()))
    }

    fn file(&mut self, path: &Path, metadata: &Metadata) -> io::Result<Kind> {
        let mut head: Vec<u8> = Vec::new();
        // The kernel's files claim to be empty, and reading some of them blocks.
        if metadata.len() > 0 {
            fs::File::open(path)?
                .take(HEAD_BYTES as u64)
                .read_to_end(&mut head)?;
        }
        let kind = Kind::of(&head);
        if matches!(kind, Kind::Elf | Kind::Archive) && self.is_new(metadata) {
            self.found.push(Found {
                path: path.to_owned(),
                is_archive: kind == Kind::Archive,
            });
        }
        Ok(kind)
    }
}
