//! Runs the trial of each function as GCC reaches it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use cloneprune_core::arch::Arch;
use cloneprune_core::auto::work::Work;
use cloneprune_core::auto::{Conditions, Level, Policy, Trial};
use cloneprune_core::candidate::{Candidate, LevelOutcome};
use cloneprune_core::reason::{Reason, Refusal};
use cloneprune_elf::Image;
use cloneprune_gcc::assembly::{self, Dialect, Rewrite};
use cloneprune_gcc::cloning::{self, Subject};
use cloneprune_gcc::protocol::{AutoSettings, Hello};

use super::groups::Functions;
use super::install::{Installer, Tried};
use super::listing::Listing;
use super::selection::Selection;

/// Keeps every clone that is safe, so that tests see faults which the estimate would hide.
const KEEP_ALL_VARIABLE: &str = "CLONEPRUNE_TEST_KEEP_ALL";

/// The plugin lists the clones that GCC failed on here, and starts the compiler afresh.
const FAILED_CLONES_VARIABLE: &str = "CLONEPRUNE_FAILED_CLONES";

/// Each failure costs the compile so far, so after this many the unit gets no clones.
const MOST_FAILED_CLONES: usize = 8;

pub struct Cloner {
    failed_clones: Vec<String>,
    policy: Policy,
    selection: Selection,
    listing: Option<Listing>,
    options: Vec<String>,
    dialect: Dialect,
    current: Option<Running>,
    tried: Vec<Tried>,
}

struct Running {
    trial: Trial,
    record: Tried,
    given: BTreeMap<String, bool>,
    hand_tuned: bool,
}

impl Cloner {
    pub fn new(settings: &AutoSettings, hello: &Hello) -> Result<Self> {
        let arch = hello.dialect.arch;
        let mut levels: Vec<Level> = settings
            .levels
            .iter()
            .map(|name| name.parse())
            .collect::<Result<_, _>>()?;
        if levels.is_empty() && settings.table.is_some() {
            levels.extend(Level::ALL);
        } else if levels.is_empty() {
            levels.extend(Level::defaults(arch));
        }
        levels.retain(|level| level.arch() == arch);
        levels.sort();
        levels.dedup();
        let failed_clones: String = std::env::var(FAILED_CLONES_VARIABLE).unwrap_or_default();
        Ok(Self {
            failed_clones: failed_clones
                .split_ascii_whitespace()
                .map(str::to_owned)
                .collect(),
            policy: Policy {
                levels,
                inexact: settings.inexact,
                keep_all: std::env::var_os(KEEP_ALL_VARIABLE).is_some(),
                known_hot: settings.table.is_some(),
            },
            listing: settings.table.as_ref().map(Listing::open).transpose()?,
            selection: Selection::new(&settings.only, &settings.skip, &hello.source)?,
            options: hello.options.clone(),
            dialect: hello.dialect,
            current: None,
            tried: Vec::new(),
        })
    }

    /// Says whether the table has the function of these names, which is then the next to be considered.
    pub fn look_up(&mut self, names: &[String]) -> bool {
        let listing: Option<&mut Listing> = self.listing.as_mut();
        listing.is_none_or(|listing| listing.look_up(names, &self.policy.levels))
    }

    pub fn unmatched_entries(&self) -> Option<Vec<String>> {
        self.listing.as_ref().map(Listing::unmatched)
    }

    /// Says whether any clone of the function is to be attempted.
    pub fn consider(&mut self, mut subject: Subject) -> bool {
        let source: Work = std::mem::take(&mut subject.work).into();
        let veto: Option<Refusal> = self.veto(&subject);
        let mut policy: Policy = self.policy.clone();
        if let Some(listing) = &self.listing {
            policy.levels.clone_from(&listing.levels);
        }
        let mut conditions: Conditions = subject.conditions(&self.options);
        let has_failed = |level: &Level| {
            self.failed_clones
                .contains(&level.clone_symbol(&subject.function.symbol))
        };
        conditions.failed_levels = policy.levels.iter().copied().filter(has_failed).collect();
        let trial = Trial::begin(policy, conditions, &source, veto);
        let has_attempts: bool = trial.has_attempts();
        self.current = Some(Running {
            trial,
            hand_tuned: subject.has_attribute("optimize"),
            given: subject.given,
            record: Tried {
                symbol: subject.function.symbol,
                location: subject.function.location,
                profiling: subject.profiling,
                outcomes: Vec::new(),
            },
        });
        if !has_attempts {
            self.end_trial();
        }
        has_attempts
    }

    fn veto(&self, subject: &Subject) -> Option<Refusal> {
        if !self.selection.includes(&subject.function) {
            Some(Refusal::new(Reason::Excluded, ""))
        } else if self.dialect.arch == Arch::X86_64 && assembly::assembler_has_own_target() {
            Some(Refusal::new(Reason::TurnedOff, "-Wa,-march"))
        } else if self.failed_clones.len() >= MOST_FAILED_CLONES {
            Some(Refusal::new(
                Reason::NotCopyable,
                "the compiler fails on too many clones in this unit",
            ))
        } else {
            None
        }
    }

    pub fn trial(&mut self) -> Result<&mut Trial> {
        Ok(&mut self
            .current
            .as_mut()
            .context("no function is on trial")?
            .trial)
    }

    /// The order for the next clone; empty when the trial is over.
    pub fn next_order(&mut self) -> Vec<String> {
        let order = self.current.as_mut().and_then(|running| {
            let attempt = running.trial.next_attempt()?;
            Some(cloning::order(
                attempt,
                &running.record.symbol,
                &running.given,
                running.hand_tuned,
            ))
        });
        order.unwrap_or_else(|| {
            self.end_trial();
            Vec::new()
        })
    }

    fn end_trial(&mut self) {
        if let Some(Running { trial, record, .. }) = self.current.take() {
            self.tried.push(Tried {
                outcomes: trial.into_outcomes(),
                ..record
            });
        }
    }

    /// Returns the unit's finished text.
    pub fn install_clones(
        &mut self,
        functions: &Functions,
        mut rewrite: Rewrite,
    ) -> Result<Vec<u8>> {
        let changed_architecture: bool = self.dialect.arch == Arch::Aarch64 && self.has_clones();
        let installer = Installer {
            functions,
            dialect: self.dialect,
            inexact: self.policy.inexact,
        };
        installer.install(&mut self.tried, &mut rewrite)?;
        let text: Vec<u8> = rewrite.finish()?;
        Ok(if changed_architecture {
            assembly::drop_repeated_architectures(&text)
        } else {
            text
        })
    }

    /// The clones in the finished `text` get their true sizes in place of the estimates.
    pub fn candidates(&self, text: &[u8]) -> Vec<Candidate> {
        let object: Option<Vec<u8>> = self
            .has_clones()
            .then(|| assembly::assemble(text).ok())
            .flatten();
        let image: Option<Image> = object.as_deref().and_then(|bytes| Image::parse(bytes).ok());
        let size_of = |symbol: &str| {
            let image: &Image = image.as_ref()?;
            Some(image.bytes_of(image.symbol_named(symbol)?)?.len() as u64)
        };
        let candidate = |tried: &Tried| Candidate {
            symbol: tried.symbol.clone(),
            location: tried.location.clone(),
            levels: (tried.outcomes.iter())
                .map(|outcome| LevelOutcome {
                    bytes: size_of(&outcome.level.clone_symbol(&tried.symbol)).or(outcome.bytes),
                    ..outcome.clone()
                })
                .collect(),
        };
        self.tried.iter().map(candidate).collect()
    }

    fn has_clones(&self) -> bool {
        self.tried.iter().any(|tried| tried.has_clones())
    }
}
