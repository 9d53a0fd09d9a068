//! Turns timings of a workload into a table.
//!
//! The workload runs a few times at each level. A busy machine only ever adds time, so a function's
//! time at a level is the mean of its faster runs, and its uncertainty is the larger of their spread
//! and the error of sampling. A level is listed if it beats the best level below by more than that.
//! Where the CPU lacks the level, the build's estimate stands. In a build with no clones at all nothing
//! can be measured, and the function's share of the time decides.

use std::collections::{BTreeMap, BTreeSet};

use super::Level;
use super::table::Table;

/// The shares of the time from which a function is worth a measured clone, and an unmeasured one.
const LEAST_SHARE: f64 = 0.003;
const LEAST_UNMEASURED_SHARE: f64 = 0.01;

/// Fewer samples than this in a run are chance.
const FEWEST_SAMPLES: f64 = 3.0;

const LEAST_SPEEDUP: f64 = 1.02;

/// A doubt about less than this share of the time is not worth another round.
const TOLERABLE_DOUBT: f64 = 0.01;

/// The samples that each entry's function got in one run.
pub type Run = BTreeMap<String, u64>;

#[derive(Debug, Default)]
pub struct Profile {
    /// By the level that they were held to. `None` is the baseline, and all that a plain build has.
    pub runs: BTreeMap<Option<Level>, Vec<Run>>,
    /// The clones in the build.
    pub built: Table,
    /// The levels to consider.
    pub levels: BTreeSet<Level>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    /// With the speed-up over the best level below.
    Faster(f64),
    NoFaster(f64),
    /// The build has the clone, but it was not run.
    Estimated,
    /// The build has no clones.
    Hot,
}

#[derive(Debug)]
pub struct Row {
    pub function: String,
    /// Of the samples at the baseline.
    pub share: f64,
    pub findings: Vec<(Level, Finding)>,
    /// The largest share of the time that a finding may be wrong about.
    doubt: f64,
}

impl Row {
    pub fn levels(&self) -> BTreeSet<Level> {
        (self.findings.iter())
            .filter(|(_, finding)| !matches!(finding, Finding::NoFaster(_)))
            .map(|(level, _)| *level)
            .collect()
    }
}

/// In samples.
#[derive(Clone, Copy)]
struct Time {
    mean: f64,
    error: f64,
}

impl Profile {
    /// The functions that matter, the hottest first.
    pub fn rows(&self) -> Vec<Row> {
        let baseline = self.runs.get(&None).into_iter().flatten();
        let functions: BTreeSet<&String> = baseline.flat_map(Run::keys).collect();
        let times: Vec<(&String, Time)> = (functions.into_iter())
            .filter_map(|function| Some((function, self.time(function, None)?)))
            .collect();
        let total: f64 = times.iter().map(|(_, time)| time.mean).sum();
        let mut rows: Vec<Row> = (times.into_iter())
            .filter(|(_, time)| time.mean >= FEWEST_SAMPLES.max(LEAST_SHARE * total))
            .map(|(function, time)| self.row(function, time, total))
            .filter(|row| !row.findings.is_empty())
            .collect();
        rows.sort_by(|left, right| right.share.total_cmp(&left.share));
        rows
    }

    /// Whether the workload ran long enough to tell anything, if only that no clone matters.
    pub fn has_enough_samples(&self) -> bool {
        let baseline = self.runs.get(&None).into_iter().flatten();
        baseline
            .flat_map(Run::values)
            .any(|samples| *samples as f64 >= FEWEST_SAMPLES)
    }

    pub fn table(&self) -> Table {
        let entries = self.rows().into_iter().map(|row| (row.levels(), row));
        let entries = entries.filter(|(levels, _)| !levels.is_empty());
        Table(
            entries
                .map(|(levels, row)| (row.function, levels))
                .collect(),
        )
    }

    /// Whether more runs are unlikely to change anything that matters.
    pub fn is_settled(&self) -> bool {
        self.rows().iter().all(|row| row.doubt < TOLERABLE_DOUBT)
    }

    fn row(&self, function: &str, baseline: Time, total: f64) -> Row {
        let mut row = Row {
            function: function.to_owned(),
            share: baseline.mean / total,
            findings: Vec::new(),
            doubt: 0.0,
        };
        let built: Option<&BTreeSet<Level>> = self.built.0.get(function);
        let mut best: Time = baseline;
        for &level in &self.levels {
            let is_built: bool = built.is_some_and(|levels| levels.contains(&level));
            let finding: Finding = match self.time(function, Some(level)) {
                Some(time) if is_built => {
                    let (saved, error) = (best.mean - time.mean, best.error.hypot(time.error));
                    if saved.abs() < 3.0 * error {
                        row.doubt = row.doubt.max(error / total);
                    }
                    let speedup: f64 = best.mean / time.mean.max(1.0);
                    if speedup >= LEAST_SPEEDUP && saved > error {
                        best = time;
                        Finding::Faster(speedup)
                    } else {
                        Finding::NoFaster(speedup)
                    }
                }
                None if is_built => Finding::Estimated,
                _ if self.built.0.is_empty() && row.share >= LEAST_UNMEASURED_SHARE => Finding::Hot,
                // The build passed this level over, and no run speaks for it.
                _ => continue,
            };
            row.findings.push((level, finding));
        }
        row
    }

    fn time(&self, function: &str, level: Option<Level>) -> Option<Time> {
        let mut samples: Vec<f64> = (self.runs.get(&level)?.iter())
            .map(|run| run.get(function).copied().unwrap_or(0) as f64)
            .collect();
        samples.sort_by(f64::total_cmp);
        samples.truncate(samples.len().div_ceil(2));
        let count: f64 = samples.len() as f64;
        let spread: f64 = (samples.last()? - samples.first()?) / 2.0;
        let mean: f64 = samples.iter().sum::<f64>() / count;
        Some(Time {
            mean,
            error: spread.max(mean.sqrt()) / count.sqrt(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Level::{V3, V4};

    fn runs(functions: &[(&str, [u64; 3])]) -> Vec<Run> {
        let run = |round: usize| {
            let samples = functions.iter();
            samples.map(move |(name, samples)| (name.to_string(), samples[round]))
        };
        (0..3).map(|round| run(round).collect()).collect()
    }

    fn table(entries: &[(&str, &[Level])]) -> Table {
        let entry = |(name, levels): &(&str, &[Level])| {
            (name.to_string(), levels.iter().copied().collect())
        };
        Table(entries.iter().map(entry).collect())
    }

    fn profile(built: &[(&str, &[Level])], baseline: &[(&str, [u64; 3])]) -> Profile {
        Profile {
            runs: [(None, runs(baseline))].into(),
            built: table(built),
            levels: [V3, V4].into(),
        }
    }

    #[test]
    fn a_plain_build_goes_by_hotness() {
        let profile = profile(&[], &[("hot", [990; 3]), ("cool", [8; 3])]);
        assert_eq!(profile.table(), table(&[("hot", &[V3, V4])]));
    }

    #[test]
    fn one_disturbed_run_neither_makes_nor_hides_a_gain() {
        let mut profile = profile(
            &[("gains", &[V3]), ("same", &[V3])],
            &[("gains", [1000; 3]), ("same", [1000, 1900, 1010])],
        );
        let at_v3 = runs(&[("gains", [800, 810, 1700]), ("same", [990; 3])]);
        profile.runs.insert(Some(V3), at_v3);
        assert_eq!(profile.table(), table(&[("gains", &[V3])]));
    }

    #[test]
    fn a_level_that_was_not_run_keeps_the_estimate() {
        let mut profile = profile(
            &[("wide", &[V3, V4]), ("idle", &[V3, V4])],
            &[("wide", [1000; 3]), ("uncloned", [500; 3])],
        );
        let at_v3 = runs(&[("wide", [500; 3]), ("uncloned", [500; 3])]);
        profile.runs.insert(Some(V3), at_v3);
        let expected = table(&[("wide", &[V3, V4])]);
        assert_eq!(profile.table(), expected);
        assert!(profile.is_settled());
    }

    #[test]
    fn a_workload_that_runs_no_clone_gives_an_empty_table() {
        let profile = profile(&[("idle", &[V3])], &[("interpreter", [900; 3])]);
        assert!(profile.has_enough_samples());
        assert_eq!(profile.table(), table(&[]));
    }

    #[test]
    fn a_level_must_beat_the_one_below() {
        let mut profile = profile(&[("f", &[V3, V4])], &[("f", [1000; 3])]);
        profile.runs.insert(Some(V3), runs(&[("f", [500; 3])]));
        profile.runs.insert(Some(V4), runs(&[("f", [505; 3])]));
        assert_eq!(profile.table(), table(&[("f", &[V3])]));
        assert!(!profile.is_settled());
    }
}
