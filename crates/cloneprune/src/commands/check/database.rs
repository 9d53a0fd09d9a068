//! Reads `compile_commands.json`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::document;

const FILE_NAME: &str = "compile_commands.json";
const HOW_TO_MAKE: &str = "Meson writes one, CMake does with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, \
    and `bear -- make` does for other builds";

/// One run of a compiler.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// Absolute.
    pub directory: PathBuf,
    pub file: PathBuf,
    pub words: Vec<String>,
}

#[derive(Deserialize)]
struct Written {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The entries of all the databases, in their order and without repeats. A folder stands for its database.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    for path in paths {
        let path: PathBuf = if path.is_dir() {
            path.join(FILE_NAME)
        } else {
            path.clone()
        };
        ensure!(
            path.exists(),
            "{} does not exist; {HOW_TO_MAKE}",
            path.display()
        );
        let unreadable = || format!("cannot read {} as a compile database", path.display());
        entries.extend(read(&path).with_context(unreadable)?);
    }
    let mut seen: FxHashSet<Entry> = FxHashSet::default();
    entries.retain(|entry| seen.insert(entry.clone()));
    Ok(entries)
}

fn read(path: &Path) -> Result<Vec<Entry>> {
    let text: String = fs::read_to_string(path)?;
    let written: Vec<Written> = document::from_json(path, &text)?;
    ensure!(
        !written.is_empty(),
        "it lists no command; make it again from a clean build"
    );
    let home: PathBuf = std::path::absolute(path)?.with_file_name("");
    let entries = (1..).zip(written).map(|(number, written)| {
        let name: String = format!("entry {number}, for {}", written.file.display());
        entry(written, &home).context(name)
    });
    entries.collect()
}

fn entry(written: Written, home: &Path) -> Result<Entry> {
    let words: Vec<String> = match written.arguments {
        Some(arguments) => arguments,
        None => {
            let command: String = written
                .command
                .context("it has neither `arguments` nor `command`")?;
            shlex::split(&command).context("its `command` has a quote that is not closed")?
        }
    };
    ensure!(!words.is_empty(), "its command is empty");
    let directory: PathBuf = home.join(written.directory);
    Ok(Entry {
        file: directory.join(written.file),
        directory,
        words,
    })
}
