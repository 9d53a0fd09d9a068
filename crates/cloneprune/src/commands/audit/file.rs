//! Audits one file, with its debug file if it has one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cloneprune_elf::audit::{self, Options};
use cloneprune_elf::{Image, container, debug_file};

use super::walk::Found;
use crate::report::Report;

/// A file is read whole.
const LARGEST_FILE: u64 = 4 << 30;

pub struct Auditor<'a> {
    pub options: Options<'a>,
    pub debug_dirs: &'a [PathBuf],
}

impl Auditor<'_> {
    pub fn audit(&self, found: &Found) -> Report {
        let name = found.path.to_string_lossy();
        let mut report = Report::default();
        let outcome = read(&found.path).and_then(|bytes| match found.is_archive {
            true => self.archive(&name, &bytes, &mut report),
            false => self.elf(&name, &bytes, Some(&found.path), &mut report),
        });
        if let Err(error) = outcome {
            report.fail(&name, &error);
        }
        report
    }

    fn archive(&self, name: &str, bytes: &[u8], report: &mut Report) -> Result<()> {
        for (member, bytes) in container::members(bytes)? {
            let member: String = format!("{name}({member})");
            if let Err(error) = self.elf(&member, bytes, None, report) {
                report.fail(&member, &error);
            }
        }
        // An archive counts as one file.
        report.files = vec![name.to_owned()];
        Ok(())
    }

    fn elf(
        &self,
        name: &str,
        bytes: &[u8],
        path: Option<&Path>,
        report: &mut Report,
    ) -> Result<()> {
        let image = Image::parse(bytes)?;
        let debug: Option<Vec<u8>> = path.and_then(|path| self.debug_file(&image, path));
        let debug: Option<Image> = debug.as_deref().and_then(|bytes| Image::parse(bytes).ok());
        let foreign_cpu: bool = self
            .options
            .cpu
            .is_some_and(|cpu| cpu.arch() != image.arch());
        let mut audit = audit::audit(image, debug.as_ref(), self.options);
        if foreign_cpu && !audit.groups.is_empty() {
            audit.gaps.push(
                "the CPU given by --cpu is of another architecture, so no version is marked"
                    .to_owned(),
            );
        }
        report.append(Report::of_audit(name, audit));
        Ok(())
    }

    fn debug_file(&self, image: &Image, path: &Path) -> Option<Vec<u8>> {
        let path: PathBuf = fs::canonicalize(path).ok().filter(|_| image.is_linked())?;
        let candidates = debug_file::candidates(image, path.parent()?, self.debug_dirs);
        let others = candidates
            .iter()
            .filter(|candidate| **candidate != path && candidate.is_file());
        others
            .filter_map(|candidate| read(candidate).ok())
            .find(|bytes| debug_file::belongs(image, bytes))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    ensure!(
        fs::metadata(path)?.len() <= LARGEST_FILE,
        "larger than {} GiB; strip it, and audit the copy",
        LARGEST_FILE >> 30
    );
    Ok(fs::read(path)?)
}
