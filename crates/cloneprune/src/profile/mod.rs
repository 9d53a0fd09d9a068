//! Gathers a profile: which of the user's functions take the time, at each level that runs here.

mod files;
mod perf;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cloneprune_core::arch::Arch;
use cloneprune_core::auto::Level;
use cloneprune_core::auto::profile::{Profile, Run};
use cloneprune_core::auto::table::{Table, entry_of};
use cloneprune_core::cpu::Cpu;
use cloneprune_gcc::temporary::Folder;

use files::Files;

/// Fewer leave no way to tell a disturbed run from the others.
const FEWEST_ROUNDS: u32 = 3;

/// A stripped file is mentioned from this share of the user's samples.
const NOTABLE_SHARE: f64 = 0.05;

const HOST: Arch = if cfg!(target_arch = "aarch64") {
    Arch::Aarch64
} else {
    Arch::X86_64
};

/// Runs the workload once if it has no clones, and else at each level in turn, round after round.
pub fn measure(workload: &[OsString], most_rounds: u32, scratch: &Folder) -> Result<Profile> {
    let recorder = perf::Recorder::new(scratch.path().join("perf.data"))?;
    let cpu: Option<Cpu> = this_cpu();
    let cpu_has = |level: &&Level| cpu.as_ref().is_some_and(|cpu| cpu.has_level(**level));
    let mut sampler = Sampler::default();
    let mut profile = Profile::default();
    for round in 1..=most_rounds {
        let mut pending: Vec<Option<Level>> = vec![None];
        while let Some(level) = pending.pop() {
            ensure!(!scratch.reprieve().is_interrupted(), "interrupted");
            let name: &str = level.map_or("baseline", Level::name);
            eprintln!("cloneprune: round {round}, {name}");
            let status = recorder.record(workload, name)?;
            ensure!(
                status.success(),
                "the workload failed at the level {name} ({status}), so no table was written"
            );
            let run: Run = sampler.read(&recorder.data)?;
            profile.runs.entry(level).or_default().push(run);
            if level.is_none() {
                profile.levels = levels_to_consider(&sampler.files.clones);
                if !sampler.files.clones.0.is_empty() {
                    let runnable = profile.levels.iter().filter(cpu_has);
                    pending.extend(runnable.rev().copied().map(Some));
                }
            }
        }
        profile.built.clone_from(&sampler.files.clones);
        if profile.runs.len() == 1 || (round >= FEWEST_ROUNDS && profile.is_settled()) {
            break;
        }
    }
    sampler.warn_of_stripped_files();
    Ok(profile)
}

/// One recording has no levels to compare, so it tells hotness alone.
pub fn load(data: &Path) -> Result<Profile> {
    let mut sampler = Sampler::default();
    let run: Run = sampler.read(data)?;
    sampler.warn_of_stripped_files();
    Ok(Profile {
        runs: [(None, vec![run])].into(),
        levels: levels_to_consider(&sampler.files.clones),
        built: Table::default(),
    })
}

fn levels_to_consider(clones: &Table) -> BTreeSet<Level> {
    let built = clones.0.values().flatten().copied();
    built.chain(Level::defaults(HOST)).collect()
}

pub fn this_cpu() -> Option<Cpu> {
    Cpu::of_cpuinfo(&fs::read_to_string("/proc/cpuinfo").ok()?)
}

#[derive(Default)]
struct Sampler {
    files: Files,
    stripped: BTreeSet<PathBuf>,
}

impl Sampler {
    /// Functions of one name share an entry in the table, and so they share their samples here.
    fn read(&mut self, data: &Path) -> Result<Run> {
        let mut run = Run::new();
        let mut nameless: BTreeMap<PathBuf, u64> = BTreeMap::new();
        let (mut samples, mut weights): (u64, u64) = (0, 0);
        perf::read(data, |weight, frames| {
            let Some(frame) = frames.into_iter().find(|frame| !files::is_helper(frame)) else {
                return;
            };
            if !self.files.is_users(&frame.file) {
                return;
            }
            let sum: &mut u64 = match frame.symbol {
                Some(symbol) => {
                    // A versioned symbol is `name@@VERSION`.
                    let name: &str = symbol.split('@').next().unwrap_or_default();
                    run.entry(entry_of(name).0.to_owned()).or_default()
                }
                None => nameless.entry(frame.file).or_default(),
            };
            *sum = sum.saturating_add(weight);
            (samples, weights) = (samples + 1, weights.saturating_add(weight));
        })?;
        ensure!(
            weights > 0,
            "no sample fell in the workload's own code; let it run for longer, and on a build of \
             yours rather than a stripped program of the system's"
        );
        let nameless_weight: f64 = nameless.values().map(|weight| *weight as f64).sum();
        let notable = (nameless.into_iter())
            .filter(|(_, weight)| *weight as f64 >= NOTABLE_SHARE * weights as f64)
            .map(|(file, _)| file);
        self.stripped.extend(notable);
        if nameless_weight > 0.9 * weights as f64 {
            bail!("{}", self.stripped_message());
        }
        // Samples differ in weight where perf was asked for a frequency.
        for weight in run.values_mut() {
            *weight = (*weight as f64 * samples as f64 / weights as f64).round() as u64;
        }
        Ok(run)
    }

    fn warn_of_stripped_files(&self) {
        if !self.stripped.is_empty() {
            eprintln!("cloneprune: warning: {}", self.stripped_message());
        }
    }

    fn stripped_message(&self) -> String {
        let files: Vec<String> = self
            .stripped
            .iter()
            .map(|file| format!("{file:?}"))
            .collect();
        format!(
            "the functions of {} have no names, since it is stripped or gone; profile a build that \
             still has its symbols (no `strip`, no -s)",
            files.join(", ")
        )
    }
}
