//! The folder that a build shares with its wrappers.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cloneprune_gcc::setup::{Shims, digest};
use serde::{Deserialize, Serialize};

use crate::report::Report;
use crate::report::summary::Tally;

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
    pub fn create(folder: &Path, shims: &mut Shims) -> Result<Self> {
        let session = Self {
            folder: folder.to_owned(),
        };
        fs::create_dir(folder.join(REPORTS))
            .and_then(|()| fs::write(folder.join(EVENTS), ""))
            .and_then(|()| shims.add_spares(folder))
            .with_context(|| session.unwritable())?;
        Ok(session)
    }

    /// None once the build is over, or has removed the folder.
    pub fn join(folder: PathBuf) -> Option<Self> {
        folder.join(EVENTS).exists().then_some(Self { folder })
    }

    /// Counts what a build within this one has done.
    pub fn adopt(&self, inner: &Self, report: &Report) -> Result<()> {
        self.append(&inner.events()?)?;
        report.save_in(&self.reports_from_here()?)
    }

    /// Where reports go from this process's folder, to which their paths are relative.
    pub fn reports_from_here(&self) -> Result<PathBuf> {
        let here: PathBuf = env::current_dir().context("cannot find the current folder")?;
        let reports: PathBuf = self
            .folder
            .join(REPORTS)
            .join(format!("{:x}", digest(&here)));
        fs::create_dir_all(&reports).with_context(|| self.unwritable())?;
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
        self.append((serde_json::to_string(event)? + "\n").as_bytes())
    }

    pub fn tally(&self) -> Result<Tally> {
        let log: Vec<u8> = self.events()?;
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

    /// One write in append mode, so that lines of parallel compiles do not mix.
    fn append(&self, lines: &[u8]) -> Result<()> {
        let file = File::options().append(true).open(self.folder.join(EVENTS));
        file.and_then(|mut file| file.write_all(lines))
            .with_context(|| self.unwritable())
    }

    fn events(&self) -> Result<Vec<u8>> {
        fs::read(self.folder.join(EVENTS)).with_context(|| {
            format!(
                "there is no summary, since {} was removed during the build; set TMPDIR to a \
                 folder that the build leaves alone",
                self.folder.display()
            )
        })
    }

    fn unwritable(&self) -> String {
        format!(
            "cannot write in {}; free some space there, or set TMPDIR",
            self.folder.display()
        )
    }
}
