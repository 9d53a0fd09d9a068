//! Runs the trial of each function as GCC reaches it, and guards the ones whose clones were kept.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use cloneprune_core::arch::Arch;
use cloneprune_core::auto::work::Work;
use cloneprune_core::auto::{Level, Policy, Refusal, Trial};
use cloneprune_core::candidate::{Candidate, LevelOutcome};
use cloneprune_core::reason::Reason;
use cloneprune_core::source::SourceLine;
use cloneprune_elf::Image;
use cloneprune_gcc::assembly::{self, Dialect, Rewrite};
use cloneprune_gcc::cloning::{self, Subject};
use cloneprune_gcc::protocol::{AutoSettings, Function, Hello, Output};
use rustc_hash::FxHashMap;

use super::groups::Functions;
use super::listing::Listing;
use super::selection::Selection;

/// Keeps every clone that is safe, so that tests see faults which the estimate would hide.
const KEEP_ALL_VARIABLE: &str = "CLONEPRUNE_TEST_KEEP_ALL";

pub struct Cloner {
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

struct Tried {
    symbol: String,
    location: Option<SourceLine>,
    profiling: bool,
    outcomes: Vec<(Level, LevelOutcome)>,
}

impl Tried {
    fn levels(&self) -> Vec<Level> {
        self.outcomes
            .iter()
            .filter(|(_, outcome)| outcome.cloned)
            .map(|(level, _)| *level)
            .collect()
    }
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
        Ok(Self {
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
        let veto: Option<Refusal> = (!self.selection.includes(&subject.function))
            .then(|| Refusal::new(Reason::Excluded, ""));
        let mut policy: Policy = self.policy.clone();
        if let Some(listing) = &self.listing {
            policy.levels.clone_from(&listing.levels);
        }
        let trial = Trial::begin(policy, subject.conditions(&self.options), &source, veto);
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

    pub fn install_clones(&mut self, functions: &Functions, rewrite: &mut Rewrite) -> Result<()> {
        for tried in &mut self.tried {
            withdraw_unfit_clones(tried, functions, self.policy.inexact, rewrite)?;
        }
        let cloned: Vec<&Tried> = self
            .tried
            .iter()
            .filter(|tried| !tried.levels().is_empty())
            .collect();
        let by_symbol: FxHashMap<&str, &Tried> = cloned
            .iter()
            .map(|tried| (tried.symbol.as_str(), *tried))
            .collect();
        for tried in &cloned {
            let (_, output) = compiled(functions, &tried.symbol)?;
            let text = assembly::add_guard(
                rewrite.text_of(output),
                &tried.symbol,
                &tried.levels(),
                output.patch_area.1,
                self.dialect,
            )
            .context("the place for a guard has gone")?;
            rewrite.replace(output.text.clone(), text);
            let mut guard_tests: usize = tried.levels().len();
            for level in tried.levels() {
                let symbol: String = level.clone_symbol(&tried.symbol);
                let (_, clone) = compiled(functions, &symbol)?;
                let shortcut =
                    |callee: &str| shortcut(by_symbol.get(callee)?, level, tried, functions);
                let mut text: Vec<u8> = assembly::finish_clone(rewrite.text_of(clone), shortcut);
                if self.dialect.arch == Arch::X86_64 {
                    text = assembly::pad_clone(&text, &symbol, std::mem::take(&mut guard_tests));
                }
                rewrite.replace(clone.text.clone(), text);
            }
        }
        if !cloned.is_empty() {
            rewrite.append(assembly::level_detector(self.dialect.arch));
        }
        Ok(())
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
                .map(|(level, outcome)| LevelOutcome {
                    bytes: size_of(&level.clone_symbol(&tried.symbol)).or(outcome.bytes),
                    ..outcome.clone()
                })
                .collect(),
        };
        self.tried.iter().map(candidate).collect()
    }

    fn has_clones(&self) -> bool {
        self.tried.iter().any(|tried| !tried.levels().is_empty())
    }
}

fn compiled<'a>(functions: &Functions<'a>, symbol: &str) -> Result<(&'a Function, &'a Output)> {
    let function = functions
        .get(symbol)
        .and_then(|function| Some((*function, function.output.as_ref()?)));
    function.with_context(|| format!("GCC printed no code for `{symbol}`"))
}

/// The trial saw both bodies before instructions were chosen, so they get a last look here.
fn withdraw_unfit_clones(
    tried: &mut Tried,
    functions: &Functions,
    inexact: bool,
    rewrite: &mut Rewrite,
) -> Result<()> {
    for (level, outcome) in tried
        .outcomes
        .iter_mut()
        .filter(|(_, outcome)| outcome.cloned)
    {
        let (_, original) = compiled(functions, &tried.symbol)?;
        let (clone, output) = compiled(functions, &level.clone_symbol(&tried.symbol))?;
        let original_text: &[u8] = rewrite.text_of(original);
        let refusal: Option<Refusal> =
            if assembly::can_guard(original_text, &tried.symbol, original.patch_area.1) {
                assembly::new_inexact_instruction(original_text, rewrite.text_of(output))
                    .filter(|_| !inexact)
                    .map(|mnemonic| Refusal::new(Reason::ChangesResults, format!("`{mnemonic}`")))
            } else {
                Some(Refusal::new(
                    Reason::SpecialEntry,
                    "code stands ahead of its patch area",
                ))
            };
        if let Some(refusal) = refusal {
            *outcome = refusal.into_outcome(*level);
            rewrite.remove(clone);
        }
    }
    Ok(())
}

/// The clone that a clone at `level` may call in place of `callee`, past its guard.
fn shortcut(callee: &Tried, level: Level, caller: &Tried, functions: &Functions) -> Option<String> {
    let (function, output) = compiled(functions, &callee.symbol).ok()?;
    // The linker may keep another object's copy of an inline function, and drop this one's clones.
    let may_be_replaced: bool = function.interposable
        || (function.comdat_group.is_some() && callee.symbol != caller.symbol);
    let has_entry_hook: bool = callee.profiling || output.patch_area != (0, 0);
    // A higher level than the caller's is the guard's to find.
    let best: Level = callee.levels().pop().filter(|best| *best <= level)?;
    (!may_be_replaced && !has_entry_hook).then(|| best.clone_symbol(&callee.symbol))
}
