//! Gathers a profile: which of the user's functions take the time, at each level that runs here.

mod files;
mod perf;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use cloneprune_core::arch::Arch;
use cloneprune_core::auto::Level;
use cloneprune_core::auto::profile::{Profile, Run};
use cloneprune_core::auto::table::{Table, entry_of};

use files::{Files, Owner};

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
pub fn measure(workload: &[OsString], most_rounds: u32, scratch: &Path) -> Result<Profile> {
    let data = scratch.join("perf.data");
    perf::check(&data)?;
    let mut sampler = Sampler::default();
    let mut profile = Profile::default();
    for round in 1..=most_rounds {
        let mut pending: Vec<Option<Level>> = vec![None];
        while let Some(level) = pending.pop() {
            let name: &str = level.map_or("baseline", Level::name);
            eprintln!("cloneprune: round {round}, {name}");
            // perf would keep the last run's file beside the new one.
            std::fs::remove_file(&data)?;
            let status = perf::record(workload, name, &data)?;
            ensure!(
                status.success(),
                "the workload failed at the level {name} ({status}), so no table was written"
            );
            let run: Run = sampler.read(&data)?;
            profile.runs.entry(level).or_default().push(run);
            if level.is_none() {
                profile.levels = levels_to_consider(&sampler.files.clones);
                if !sampler.files.clones.0.is_empty() {
                    let runnable = profile.levels.iter().filter(|level| cpu_has(**level));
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

#[cfg(target_arch = "x86_64")]
fn cpu_has(level: Level) -> bool {
    macro_rules! has {
        ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    match level {
        Level::V2 => has!("sse3" "ssse3" "cmpxchg16b" "sse4.1" "sse4.2" "popcnt"),
        Level::V3 => cpu_has(Level::V2) && has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe"),
        Level::V4 => {
            cpu_has(Level::V3) && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl")
        }
        Level::Sve | Level::Sve2 => false,
    }
}

#[cfg(target_arch = "aarch64")]
fn cpu_has(level: Level) -> bool {
    match level {
        Level::Sve => std::arch::is_aarch64_feature_detected!("sve"),
        Level::Sve2 => std::arch::is_aarch64_feature_detected!("sve2"),
        Level::V2 | Level::V3 | Level::V4 => false,
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn cpu_has(_: Level) -> bool {
    false
}

#[derive(Default)]
struct Sampler {
    files: Files,
    stripped: BTreeSet<String>,
}

impl Sampler {
    /// Functions of one name share an entry in the table, and so they share their samples here.
    fn read(&mut self, data: &Path) -> Result<Run> {
        let mut run = Run::new();
        let mut nameless: BTreeMap<String, u64> = BTreeMap::new();
        let (mut samples, mut weights): (u64, u64) = (0, 0);
        perf::read(data, |weight, frames| {
            let Some(frame) = frames.into_iter().find(|frame| !files::is_helper(frame)) else {
                return;
            };
            let sum: &mut u64 = match (self.files.owner(&frame.file), frame.symbol) {
                (Owner::System, _) => return,
                (_, Some(symbol)) => {
                    // A versioned symbol is `name@@VERSION`.
                    let name: &str = symbol.split('@').next().unwrap_or_default();
                    run.entry(entry_of(name).0.to_owned()).or_default()
                }
                (Owner::Stripped | Owner::User, None) => nameless.entry(frame.file).or_default(),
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
