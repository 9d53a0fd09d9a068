//! Puts the clones that were kept to use: guards their originals, and lets them call each other.

use anyhow::{Context, Result};
use cloneprune_core::arch::Arch;
use cloneprune_core::auto::{Level, Recursion};
use cloneprune_core::candidate::LevelOutcome;
use cloneprune_core::reason::{Reason, Refusal};
use cloneprune_core::source::SourceLine;
use cloneprune_gcc::assembly::{self, Dialect, GuardPlace, Rewrite};
use cloneprune_gcc::protocol::{Function, Output};
use rustc_hash::FxHashMap;

use super::groups::Functions;

/// A function whose trial is over.
pub struct Tried {
    pub symbol: String,
    pub location: Option<SourceLine>,
    pub profiling: bool,
    pub outcomes: Vec<LevelOutcome>,
}

impl Tried {
    pub fn has_clones(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.cloned)
    }

    fn levels(&self) -> Vec<Level> {
        self.outcomes
            .iter()
            .filter(|outcome| outcome.cloned)
            .map(|outcome| outcome.level)
            .collect()
    }
}

pub struct Installer<'a> {
    pub functions: &'a Functions<'a>,
    pub dialect: Dialect,
    pub inexact: bool,
}

impl Installer<'_> {
    pub fn install(&self, tried: &mut [Tried], rewrite: &mut Rewrite) -> Result<()> {
        if !tried.iter().any(Tried::has_clones) {
            return Ok(());
        }
        let recursion = Recursion::among(self.functions.values().flat_map(|each| calls(each)));
        let is_limited: bool = self.dialect.arch == Arch::X86_64 && rewrite.sets_architecture();
        for each in tried.iter_mut().filter(|each| each.has_clones()) {
            self.guard(each, &recursion, is_limited, rewrite)?;
        }
        let cloned: FxHashMap<&str, &Tried> = (tried.iter())
            .filter(|each| each.has_clones())
            .map(|each| (each.symbol.as_str(), each))
            .collect();
        for each in cloned.values() {
            self.finish_clones(each, &cloned, rewrite)?;
        }
        if !cloned.is_empty() {
            rewrite.append(assembly::level_detector(self.dialect.arch));
        }
        Ok(())
    }

    /// The trial saw the bodies before instructions were chosen, so a clone may still be withdrawn here.
    fn guard(
        &self,
        tried: &mut Tried,
        recursion: &Recursion,
        is_limited: bool,
        rewrite: &mut Rewrite,
    ) -> Result<()> {
        let (_, original) = self.compiled(&tried.symbol)?;
        let text: &[u8] = rewrite.text_of(original);
        let place: Result<GuardPlace, Refusal> = if rewrite.has_changed(original) {
            Err(Refusal::new(Reason::OwnTarget, "it was pruned"))
        } else if is_limited {
            Err(Refusal::new(
                Reason::TurnedOff,
                "`.arch` in inline assembly",
            ))
        } else {
            GuardPlace::find(text, &tried.symbol, original.patch_area.1).ok_or_else(|| {
                Refusal::new(Reason::SpecialEntry, "code stands ahead of its patch area")
            })
        };
        for outcome in tried.outcomes.iter_mut().filter(|each| each.cloned) {
            let level: Level = outcome.level;
            let (clone, output) = self.compiled(&level.clone_symbol(&tried.symbol))?;
            let frame =
                recursion.check_frame(&tried.symbol, original.frame_bytes, output.frame_bytes);
            let refusal: Option<Refusal> =
                (place.as_ref().err().cloned().or(frame.err())).or_else(|| {
                    assembly::new_inexact_instruction(text, rewrite.text_of(output))
                        .filter(|_| !self.inexact)
                        .map(|mnemonic| {
                            Refusal::new(Reason::ChangesResults, format!("`{mnemonic}`"))
                        })
                });
            if let Some(refusal) = refusal {
                *outcome = refusal.into_outcome(level);
                if !rewrite.has_own_frame_tables() {
                    rewrite.remove(clone);
                }
            }
            if self.dialect.arch == Arch::Aarch64 {
                rewrite.edit(output, |text| assembly::extend_architecture(text, level));
            }
        }
        if let (Ok(place), true) = (place, tried.has_clones()) {
            rewrite.replace(
                original.text.clone(),
                place.fill(&tried.levels(), self.dialect),
            );
        }
        Ok(())
    }

    fn finish_clones(
        &self,
        tried: &Tried,
        cloned: &FxHashMap<&str, &Tried>,
        rewrite: &mut Rewrite,
    ) -> Result<()> {
        let mut guard_tests: usize = tried.levels().len();
        for level in tried.levels() {
            let symbol: String = level.clone_symbol(&tried.symbol);
            let (_, clone) = self.compiled(&symbol)?;
            let shortcut = |callee: &str| self.shortcut(cloned.get(callee)?, level, tried);
            rewrite.edit(clone, |text| assembly::finish_clone(text, shortcut));
            if self.dialect.arch == Arch::X86_64 {
                let tests: usize = std::mem::take(&mut guard_tests);
                rewrite.edit(clone, |text| assembly::pad_clone(text, &symbol, tests));
            }
        }
        Ok(())
    }

    /// The clone that a clone at `level` may call in place of `callee`, past its guard.
    fn shortcut(&self, callee: &Tried, level: Level, caller: &Tried) -> Option<String> {
        let (function, output) = self.compiled(&callee.symbol).ok()?;
        // A link may put another definition in place of any public one, as `--wrap` and `--defsym` do. It may keep
        // another object's copy of a COMDAT group, and drop this one's clones.
        let may_be_replaced: bool =
            function.public || (function.comdat_group.is_some() && callee.symbol != caller.symbol);
        let has_entry_hook: bool = callee.profiling || output.patch_area != (0, 0);
        // A higher level than the caller's is the guard's to find.
        let best: Level = callee.levels().pop().filter(|best| *best <= level)?;
        (!may_be_replaced && !has_entry_hook).then(|| best.clone_symbol(&callee.symbol))
    }

    fn compiled(&self, symbol: &str) -> Result<(&Function, &Output)> {
        (self.functions.get(symbol))
            .and_then(|function| Some((*function, function.output.as_ref()?)))
            .with_context(|| format!("GCC printed no code for `{symbol}`"))
    }
}

/// The calls that a function makes, and the one by which pointers reach it. Each is a caller and a callee.
fn calls(function: &Function) -> impl Iterator<Item = (&str, &str)> {
    const ANY_POINTER: &str = "";
    let made = (function.output.iter().flat_map(|output| &output.calls)).map(|call| {
        let callee: Option<&str> = call.reaches.as_deref().or(call.callee.as_deref());
        (&*function.symbol, callee.unwrap_or(ANY_POINTER))
    });
    made.chain(
        function
            .called_indirectly
            .then_some((ANY_POINTER, &*function.symbol)),
    )
}
