//! The folder that a build shares with its wrappers.

use std::env;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::report::Report;
use crate::report::summary::Tally;

const OPTIONS: &str = "options";
const EVENTS: &str = "events";
const REPORTS: &str = "reports";
const ORIGIN: &str = "origin";

pub struct Session {
    folder: PathBuf,
}

/// What a wrapper did with its command.
#[derive(Serialize, Deserialize)]
pub enum Event {
    /// With the number of its sources, which is 0 for a mere link.
    Wrapped(usize),
    Probe,
    LeftAlone(String),
    Failed(String),
}

impl Session {
    pub fn create(folder: &Path, options: &impl Serialize) -> Result<Self> {
        let session = Self {
            folder: folder.to_owned(),
        };
        let options: Vec<u8> = serde_json::to_vec(options)?;
        fs::create_dir(folder.join(REPORTS))
            .and_then(|()| fs::write(folder.join(EVENTS), ""))
            .and_then(|()| fs::write(folder.join(OPTIONS), options))
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(session)
    }

    /// None once the build is over.
    pub fn join<T: DeserializeOwned>(folder: PathBuf) -> Option<(Self, T)> {
        let options: T = serde_json::from_slice(&fs::read(folder.join(OPTIONS)).ok()?).ok()?;
        Some((Self { folder }, options))
    }

    /// Where reports go from this process's folder, to which their paths are relative.
    pub fn reports_from_here(&self) -> Result<PathBuf> {
        let here: PathBuf = env::current_dir().context("cannot find the current folder")?;
        let key: u64 = BuildHasherDefault::<DefaultHasher>::default().hash_one(&here);
        let reports: PathBuf = self.folder.join(REPORTS).join(format!("{key:x}"));
        fs::create_dir_all(&reports)
            .with_context(|| format!("cannot write in {}", self.folder.display()))?;
        // An earlier compile may have made the link.
        symlink(here, reports.join(ORIGIN)).ok();
        Ok(reports)
    }

    pub fn report(&self) -> Result<Report> {
        let mut folders: Vec<(PathBuf, PathBuf)> = Vec::new();
        for entry in fs::read_dir(self.folder.join(REPORTS))? {
            let reports: PathBuf = entry?.path();
            folders.push((
                fs::read_link(reports.join(ORIGIN)).unwrap_or_default(),
                reports,
            ));
        }
        folders.sort();
        let mut whole = Report::default();
        for (origin, reports) in folders {
            let mut part = Report::read_dir(&reports)?;
            part.relocate(&origin);
            whole.append(part);
        }
        Ok(whole)
    }

    pub fn log(&self, event: &Event) -> Result<()> {
        // One write in append mode, so that lines of parallel compiles do not mix.
        let line: String = serde_json::to_string(event)? + "\n";
        let file = File::options().append(true).open(self.folder.join(EVENTS));
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .with_context(|| format!("cannot write in {}", self.folder.display()))
    }

    pub fn tally(&self) -> Result<Tally> {
        let log: Vec<u8> = fs::read(self.folder.join(EVENTS))
            .with_context(|| format!("the build removed {}", self.folder.display()))?;
        let mut tally = Tally::default();
        for event in serde_json::Deserializer::from_slice(&log).into_iter() {
            match event? {
                Event::Wrapped(0) => tally.links += 1,
                Event::Wrapped(sources) => tally.sources += sources,
                Event::Probe => tally.probes += 1,
                Event::LeftAlone(why) => *tally.left_alone.entry(why).or_default() += 1,
                Event::Failed(why) => *tally.failures.entry(why).or_default() += 1,
            }
        }
        Ok(tally)
    }
}
