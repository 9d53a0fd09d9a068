//! The trial of one function: which clones to attempt, in what way, and which to keep.

use super::estimate::{Estimate, estimate};
use super::work::{Op, Step, Work};
use super::{Conditions, Level, Refusal, eligibility, exactness, promise};
use crate::arch::Arch;
use crate::candidate::LevelOutcome;
use crate::reason::Reason;

/// A compare and a jump, in the estimate's units of time and in bytes.
const GUARD_TIME: f64 = 2.0;
const GUARD_BYTES: f64 = 13.0;

pub fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name)
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or(default)
}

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
    pub may_fuse: bool,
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
    /// The version that a CPU runs if the current attempt fails.
    fallback: Estimate,
    /// Whether any attempt has been judged on its gain.
    has_precedent: bool,
    /// Whether the last such attempt gained enough for the next level to be worth its build time.
    next_level_promises: bool,
    outcomes: Vec<(Level, LevelOutcome)>,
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
            fallback: Estimate::default(),
            has_precedent: false,
            next_level_promises: false,
            outcomes: Vec::new(),
        };
        for level in trial.policy.levels.clone() {
            let promising = || {
                trial.policy.tries_every_level()
                    || promise::is_promising(source, trial.own_level(), level)
            };
            match safe
                .clone()
                .and_then(|()| eligibility::check_level(&trial.conditions, level))
            {
                Ok(()) if promising() => trial.waiting.insert(0, level),
                Ok(()) => trial.refuse(
                    level,
                    Refusal::new(Reason::NoGain, "no loop to vectorise, and little bit work"),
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
        self.fallback = estimate(&baseline, self.own_level());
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
            let follows_wide_level: bool =
                self.has_precedent && matches!(level, Level::V4 | Level::Sve2);
            if follows_wide_level && !self.next_level_promises && !self.policy.tries_every_level() {
                self.refuse(
                    level,
                    Refusal::new(Reason::NoGain, "little to add to the level below"),
                );
            } else {
                self.current = Some(self.plan(level));
            }
        }
        self.current.as_ref()
    }

    /// Takes the current attempt's clone, once it is optimised, and says whether to keep it.
    pub fn judge(&mut self, clone: &Work) -> bool {
        let Some(attempt) = self.current.take() else {
            return false;
        };
        let level: Level = attempt.level;
        if let Err(refusal) = self.check_results(clone) {
            // AVX-512 has its own fused instructions, which cannot be turned off. AVX2 keeps most of the gain.
            if level == Level::V4 && !self.has_precedent && attempt.features != Level::V3.features()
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

        let ours: Estimate = estimate(clone, Some(level));
        let saved: f64 = ours.advantage - self.fallback.advantage - GUARD_TIME;
        let speedup: f64 = (1.0 + saved / ours.time.max(1.0)).max(0.0);
        let bytes: f64 = ours.bytes + GUARD_BYTES;
        let reason: Reason = if self.policy.known_hot {
            self.weigh_hot(saved, speedup)
        } else {
            weigh(saved, speedup, bytes)
        };
        let cloned: bool = matches!(reason, Reason::Pays | Reason::Listed) || self.policy.keep_all;
        if knob("K_LOG", 0.0) > 0.0 {
            eprintln!(
                "JUDGE {} saved={saved:.0} speedup={speedup:.3} bytes={bytes:.0} base_bytes={:.0} time={:.0} stream={:.0} {}",
                level.name(),
                self.fallback.bytes,
                ours.time,
                ours.streaming_advantage,
                reason.code()
            );
        }
        self.has_precedent = level != Level::V2;
        self.next_level_promises = ours.streaming_advantage / ours.time.max(1.0)
            > knob("K_V4S", 1.5)
            && bytes < knob("K_V4B", 600.0);
        if cloned {
            self.fallback = ours;
        }
        let outcome = LevelOutcome {
            level: level.name().to_owned(),
            cloned,
            reason,
            detail: String::new(),
            speedup: Some(speedup),
            bytes: Some(bytes as u64),
        };
        self.outcomes.push((level, outcome));
        cloned
    }

    /// From the lowest level to the highest.
    pub fn into_outcomes(mut self) -> Vec<(Level, LevelOutcome)> {
        self.outcomes.sort_by_key(|(level, _)| *level);
        self.outcomes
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
            may_fuse: !exact || exactness::fuses(&self.baseline),
            strict_math: exact
                && self.conditions.loose_math
                && self.baseline.steps().any(Step::computes_floats),
        }
    }

    /// The estimate misses some gains, so a first clone need only break even. A further one must add to it.
    fn weigh_hot(&self, saved: f64, speedup: f64) -> Reason {
        const BREAK_EVEN: f64 = 0.99;
        let is_first: bool = !self.outcomes.iter().any(|(_, outcome)| outcome.cloned);
        if saved > 0.0 || (is_first && speedup >= BREAK_EVEN) {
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
        self.outcomes.push((level, refusal.into_outcome(level)));
    }
}

fn weigh(saved: f64, speedup: f64, bytes: f64) -> Reason {
    if saved <= 0.0 || speedup < knob("K_MIN", 1.02) {
        Reason::NoGain
    } else if (1.0 - 1.0 / speedup) * saved.powf(knob("K_POW", 0.25)) / bytes < knob("K_DEN", 0.0) {
        Reason::TooCostly
    } else {
        Reason::Pays
    }
}
