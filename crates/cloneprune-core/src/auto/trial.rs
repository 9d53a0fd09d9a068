//! The trial of one function: which clones to attempt, in what way, and which to keep.

use std::collections::BTreeSet;

use super::estimate::{self, Gain, SourceLoops};
use super::work::{Op, Step, Work};
use super::{Conditions, Level, Refusal, eligibility, exactness, frequency, promise};
use crate::arch::Arch;
use crate::candidate::LevelOutcome;
use crate::reason::Reason;

/// A clone must be worth this much for each of its bytes. These limits were set by the benchmark.
const LEAST_WORTH: f64 = 0.0007;

/// A first clone must be able to reach this, or it is not compiled.
const LEAST_HOPE: f64 = 0.001;

/// Wider vectors must promise this. They help few loops, and only on some CPUs.
const LEAST_HOPE_OF_WIDENING: f64 = 0.003;

/// At -O3 the originals are unrolled and vectorised already. Their clones are as large, for a smaller
/// gain, and the user has chosen speed over size.
const BYTE_WEIGHT_AT_O3: f64 = 0.2;

/// Larger functions are left at the level below, where they have gained the most already.
const MOST_BYTES_TO_WIDEN: f64 = 4096.0;

/// Small kernels are called more often than large functions, so their first bytes count for half.
const CHEAP_BYTES: f64 = 640.0;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// From the lowest to the highest.
    pub levels: Vec<Level>,
    pub inexact: bool,
    /// Keep every clone that is safe, whatever it gains.
    pub keep_all: bool,
    /// A profile has shown that the function matters, so its size and build time do not.
    pub known_hot: bool,
}

impl Policy {
    fn tries_every_level(&self) -> bool {
        self.keep_all || self.known_hot
    }
}

/// How a clone is to be compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub level: Level,
    pub features: Vec<&'static str>,
    pub effort: Effort,
    /// Follow each vector loop with a narrower one for the remainder.
    pub vector_remainders: bool,
    pub may_fuse: bool,
    /// Loops may become calls such as `memset`.
    pub may_replace_loops: bool,
    /// Keep every rounding, even if the original need not.
    pub strict_math: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Vectorise wherever it pays, but transform no loop otherwise.
    Vectorise,
    /// Also unroll, split and interchange loops.
    Full,
}

pub struct Trial {
    policy: Policy,
    conditions: Conditions,
    baseline: Work,
    /// Still to be attempted, the lowest last.
    waiting: Vec<Level>,
    current: Option<Attempt>,
    retry: Option<Attempt>,
    source_loops: SourceLoops,
    /// The clone that a CPU runs if the current attempt fails.
    last_kept: Option<(Level, Work)>,
    /// Whether still wider vectors look promising, once a clone with wide ones has been weighed.
    may_widen: Option<bool>,
    outcomes: Vec<LevelOutcome>,
}

impl Trial {
    /// `source` is the function before it is optimised. `veto` is a refusal from outside the core.
    pub fn begin(
        policy: Policy,
        conditions: Conditions,
        source: &Work,
        veto: Option<Refusal>,
    ) -> Self {
        let safe: Result<(), Refusal> = veto
            .map_or(Ok(()), Err)
            .and_then(|()| eligibility::check_function(&conditions, source))
            .and_then(|()| {
                if policy.inexact {
                    Ok(())
                } else {
                    exactness::check_source(&conditions, source)
                }
            });
        let mut trial = Self {
            policy,
            conditions,
            baseline: Work::default(),
            waiting: Vec::new(),
            current: None,
            retry: None,
            source_loops: SourceLoops::of(source),
            last_kept: None,
            may_widen: None,
            outcomes: Vec::new(),
        };
        for level in trial.policy.levels.clone() {
            let promising = || {
                trial.policy.tries_every_level()
                    || promise::is_worth_copying(source, trial.own_level(), level)
            };
            match safe
                .clone()
                .and_then(|()| eligibility::check_level(&trial.conditions, level))
            {
                Ok(()) if promising() => trial.waiting.insert(0, level),
                Ok(()) => trial.refuse(
                    level,
                    Refusal::new(Reason::NoGain, "no loop, and no bit work"),
                ),
                Err(refusal) => trial.refuse(level, refusal),
            }
        }
        trial
    }

    pub fn has_attempts(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Takes the original, once it is optimised.
    pub fn set_baseline(&mut self, baseline: Work) {
        if let (false, Err(refusal)) = (
            self.policy.inexact,
            exactness::check_baseline(&self.conditions, &baseline),
        ) {
            while let Some(level) = self.waiting.pop() {
                self.refuse(level, refusal.clone());
            }
        }
        self.baseline = baseline;
    }

    pub fn next_attempt(&mut self) -> Option<&Attempt> {
        self.current = self.retry.take();
        while self.current.is_none() {
            let level: Level = self.waiting.pop()?;
            let has_hope: bool = match (level, self.may_widen) {
                (Level::V4 | Level::Sve2, Some(may_widen)) => may_widen,
                _ => {
                    estimate::best_hope(&self.baseline, self.own_level(), level, &self.source_loops)
                        >= LEAST_HOPE * self.byte_weight()
                }
            };
            if has_hope || self.policy.tries_every_level() {
                self.current = Some(self.plan(level));
            } else {
                self.refuse(
                    level,
                    Refusal::new(Reason::NoGain, "too little to vectorise for its size"),
                );
            }
        }
        self.current.as_ref()
    }

    /// Takes the current attempt's clone, once it is optimised, and says whether to keep it.
    pub fn judge(&mut self, clone: Work) -> bool {
        let Some(attempt) = self.current.take() else {
            return false;
        };
        let level: Level = attempt.level;
        if let Some(helper) = new_helper(&self.baseline, &clone, attempt.may_replace_loops) {
            if attempt.may_replace_loops {
                self.retry = Some(Attempt {
                    may_replace_loops: false,
                    ..attempt
                });
            } else {
                self.refuse(level, Refusal::new(Reason::NewCall, helper));
            }
            return false;
        }
        if let Err(refusal) = self.check_results(&clone) {
            // AVX-512 has its own fused instructions, which cannot be turned off. AVX2 keeps most of the gain.
            if level == Level::V4
                && self.may_widen.is_none()
                && attempt.features != Level::V3.features()
            {
                self.retry = Some(Attempt {
                    features: Level::V3.features().to_vec(),
                    ..attempt
                });
            } else {
                self.refuse(level, refusal);
            }
            return false;
        }

        let (below_level, below) = match &self.last_kept {
            Some((level, work)) => (Some(*level), work),
            None => (self.own_level(), &self.baseline),
        };
        let gain: Gain = estimate::gain(below, below_level, &clone, level, &self.source_loops);
        let reason: Reason = if self.policy.known_hot {
            self.weigh_hot(gain)
        } else {
            weigh(gain, self.byte_weight())
        };
        let cloned: bool = matches!(reason, Reason::Pays | Reason::Listed) || self.policy.keep_all;
        let may_widen: bool = cloned
            && gain.bytes <= MOST_BYTES_TO_WIDEN
            && gain.worth_of_widening / charged(gain.bytes) >= LEAST_HOPE_OF_WIDENING;
        self.may_widen = (level != Level::V2).then_some(may_widen);
        if cloned {
            self.last_kept = Some((level, clone));
        }
        let outcome = LevelOutcome {
            level,
            cloned,
            reason,
            detail: String::new(),
            speedup: Some(gain.speedup),
            bytes: Some(gain.bytes as u64),
        };
        self.outcomes.push(outcome);
        cloned
    }

    /// From the lowest level to the highest.
    pub fn into_outcomes(mut self) -> Vec<LevelOutcome> {
        self.outcomes.sort_by_key(|outcome| outcome.level);
        self.outcomes
    }

    fn byte_weight(&self) -> f64 {
        if self.conditions.optimize >= 3 {
            BYTE_WEIGHT_AT_O3
        } else {
            1.0
        }
    }

    /// AArch64's baseline has the scalar instructions that x86-64 needs levels for.
    fn own_level(&self) -> Option<Level> {
        let is_arm: bool = self
            .policy
            .levels
            .first()
            .is_some_and(|level| level.arch() == Arch::Aarch64);
        self.conditions.own_level().or(is_arm.then_some(Level::V3))
    }

    fn plan(&self, level: Level) -> Attempt {
        let exact: bool = !self.policy.inexact;
        let mut features: Vec<&'static str> = level.features().to_vec();
        if !exact && matches!(level, Level::V3 | Level::V4) && !self.conditions.forbids("fma") {
            features.push("fma");
        }
        // Unrolling could turn the argument of a call such as `sin` into a constant.
        let calls_maths: bool = self.baseline.has(|op| matches!(op, Op::MathCall(_)));
        Attempt {
            level,
            features,
            effort: if exact && calls_maths {
                Effort::Vectorise
            } else {
                Effort::Full
            },
            // Narrower loops for remainders cost build time, and slow very short loops down. They are needed only
            // so as not to lose against a version below that has vector loops.
            vector_remainders: self.last_kept.is_some()
                || frequency::loop_lanes(&self.baseline)
                    .iter()
                    .any(|lanes| *lanes > 1.0),
            may_replace_loops: true,
            may_fuse: !exact || exactness::fuses(&self.baseline),
            strict_math: exact
                && self.conditions.loose_math
                && self.baseline.steps().any(Step::computes_floats),
        }
    }

    /// The estimate misses some gains, so a first clone need only break even. A further one must add to it.
    fn weigh_hot(&self, gain: Gain) -> Reason {
        const BREAK_EVEN: f64 = 0.99;
        let is_first: bool = !self.outcomes.iter().any(|outcome| outcome.cloned);
        if gain.worth > 0.0 || (is_first && gain.speedup >= BREAK_EVEN) {
            Reason::Listed
        } else {
            Reason::NoGain
        }
    }

    fn check_results(&self, clone: &Work) -> Result<(), Refusal> {
        exactness::check_calls(&self.baseline, clone, self.policy.inexact)?;
        if self.policy.inexact {
            Ok(())
        } else {
            exactness::check_clone(&self.conditions, &self.baseline, clone)
        }
    }

    fn refuse(&mut self, level: Level, refusal: Refusal) {
        self.outcomes.push(refusal.into_outcome(level));
    }
}

/// A function such as `memset` that only the clone calls. The clone may be a part of the program's own `memset`.
/// Where loops may have become calls, a call from a new place counts too.
fn new_helper<'a>(baseline: &Work, clone: &'a Work, by_place: bool) -> Option<&'a str> {
    let known: BTreeSet<(&str, Option<u64>)> = helpers(baseline, by_place).collect();
    let mut new = helpers(clone, by_place).filter(|call| !known.contains(call));
    new.next().map(|(name, _)| name)
}

fn helpers(work: &Work, by_place: bool) -> impl Iterator<Item = (&str, Option<u64>)> {
    work.steps().filter_map(move |step| match &step.op {
        Op::Helper(name) => Some((name.as_str(), by_place.then_some(step.place))),
        _ => None,
    })
}

fn charged(bytes: f64) -> f64 {
    bytes - bytes.min(CHEAP_BYTES) / 2.0
}

fn weigh(gain: Gain, byte_weight: f64) -> Reason {
    if gain.worth <= 0.0 {
        Reason::NoGain
    } else if gain.worth / charged(gain.bytes) < LEAST_WORTH * byte_weight {
        Reason::TooCostly
    } else {
        Reason::Pays
    }
}
