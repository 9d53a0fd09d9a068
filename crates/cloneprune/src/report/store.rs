//! The folder in which parallel compiles leave their reports, and the line of standard error in
//! which one travels from a compiler that is cached or remote.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use cloneprune_gcc::protocol::Settings;

use super::Report;

const EXTENSION: &str = "json";
const MARK: &[u8] = b"cloneprune-report ";

impl Report {
    /// Adds a file to `dir`, whole or not at all.
    pub fn save_in(&self, dir: &Path) -> Result<()> {
        if dir == Path::new(Settings::STANDARD_ERROR) {
            let line: Vec<u8> = [MARK, &serde_json::to_vec(self)?, b"\n"].concat();
            return Ok(io::stderr().write_all(&line)?);
        }
        let save = || -> Result<()> {
            let mut file = tempfile::Builder::new()
                .prefix("unit-")
                .rand_bytes(16)
                .tempfile_in(dir)?;
            file.write_all(&serde_json::to_vec(self)?)?;
            let finished: PathBuf = file.path().with_extension(EXTENSION);
            file.persist(finished)?;
            Ok(())
        };
        save().with_context(|| format!("cannot write a report in {}", dir.display()))
    }

    /// Splits a line of a compiler's messages into the compiler's part and the report, if any.
    pub fn take_from(line: &[u8]) -> (&[u8], Option<Self>) {
        let start = line.windows(MARK.len()).position(|window| window == MARK);
        let split = start.and_then(|start| {
            let report: Self = serde_json::from_slice(&line[start + MARK.len()..]).ok()?;
            Some((&line[..start], Some(report)))
        });
        split.unwrap_or((line, None))
    }

    /// Merges what `save_in` wrote, in an order that does not depend on which compile ended first.
    pub fn read_dir(dir: &Path) -> Result<Self> {
        let unreadable = |path: &Path| format!("cannot read reports from {}", path.display());
        let mut units: Vec<(Self, Vec<u8>)> = Vec::new();
        for entry in fs::read_dir(dir).with_context(|| unreadable(dir))? {
            let path: PathBuf = entry.with_context(|| unreadable(dir))?.path();
            if path
                .extension()
                .is_some_and(|extension| extension == EXTENSION)
            {
                let bytes: Vec<u8> = fs::read(&path).with_context(|| unreadable(&path))?;
                let unit: Self =
                    serde_json::from_slice(&bytes).with_context(|| unreadable(&path))?;
                units.push((unit, bytes));
            }
        }
        // One source may have been compiled several ways, so the contents break ties.
        units.sort_by(|left, right| (&left.0.files, &left.1).cmp(&(&right.0.files, &right.1)));
        let mut merged = Self::default();
        for (unit, _) in units {
            merged.append(unit);
        }
        Ok(merged)
    }
}
