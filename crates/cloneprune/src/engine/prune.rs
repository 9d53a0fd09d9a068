//! Judges a unit's versions, and has the redundant ones taken out.

use std::collections::BTreeMap;

use cloneprune_core::group::{Group, Verdict};
use cloneprune_core::reason::Reason;
use cloneprune_elf::{Facts, Image, JudgeOptions, Judgement};
use cloneprune_gcc::assembly::{self, Dialect, Rewrite};
use cloneprune_gcc::protocol::{Dispatcher, Function, Unit};
use rustc_hash::FxHashMap;

use super::facts;
use super::groups::{self, Functions};
use super::surgery::Surgery;

#[derive(Default)]
pub struct Pruner {
    /// The versions that GCC was told not to compile, each with its default.
    skipped: BTreeMap<String, String>,
}

impl Pruner {
    /// Picks the versions that would come out as the default, so that they cost no time.
    pub fn choose_skipped(&mut self, unit: &Unit) -> impl Iterator<Item = &str> {
        let functions: Functions = groups::by_symbol(unit);
        for group in groups::find(unit, &functions) {
            let default: &Function = functions[group.versions[0].symbol.as_str()];
            for version in &group.versions[1..] {
                if adds_nothing(functions[version.symbol.as_str()], default) {
                    self.skipped
                        .insert(version.symbol.clone(), default.symbol.clone());
                }
            }
        }
        self.skipped.keys().map(String::as_str)
    }

    /// Gives each skipped version the GIMPLE that it would have had, for reports.
    pub fn fill_in_skipped(&self, unit: &mut Unit) {
        let positions: FxHashMap<String, usize> = unit
            .functions
            .iter()
            .enumerate()
            .map(|(at, function)| (function.symbol.clone(), at))
            .collect();
        for (version, default) in &self.skipped {
            unit.functions[positions[version]].gimple =
                unit.functions[positions[default]].gimple.clone();
        }
    }

    pub fn prune(
        &self,
        unit: &Unit,
        text: &[u8],
        dialect: Dialect,
        options: JudgeOptions,
        rewrite: &mut Rewrite,
    ) -> (Vec<Group>, Vec<Vec<Verdict>>) {
        let functions: Functions = groups::by_symbol(unit);
        let groups: Vec<Group> = groups::find(unit, &functions);
        if groups.is_empty() {
            return Default::default();
        }
        let facts: Facts = facts::gather(unit, &functions, &groups, rewrite.has_own_frame_tables());
        let compiled: Vec<Group> = groups
            .iter()
            .map(|group| self.compiled_part(group, &functions))
            .collect();

        // An error in the user's own assembly is for the real assembler to report.
        let object: Result<Vec<u8>, String> = self.assemble(text);
        let image: Result<Image, String> = (object.as_deref().map_err(String::clone))
            .and_then(|bytes| Image::parse(bytes).map_err(|error| error.to_string()));
        let Judgement {
            verdicts: judged,
            users,
        } = match &image {
            Ok(image) => cloneprune_elf::judge(image, &compiled, &facts, options),
            Err(why) => keep_all(&compiled, why),
        };
        let verdicts: Vec<Vec<Verdict>> = (groups.iter().zip(&compiled).zip(judged))
            .map(|((group, part), judged)| self.complete(group, part, judged))
            .collect();

        let mut surgery = Surgery::new(functions, dialect, rewrite);
        let dispatchers: FxHashMap<&str, &Dispatcher> = unit
            .dispatchers
            .iter()
            .map(|dispatcher| (dispatcher.resolver.as_str(), dispatcher))
            .collect();
        for (number, (group, verdicts)) in groups.iter().zip(&verdicts).enumerate() {
            surgery.merge_versions(group, verdicts);
            if let Some(dispatcher) = group
                .resolver
                .as_deref()
                .and_then(|name| dispatchers.get(name))
            {
                surgery.simplify_resolver(dispatcher, group, verdicts, image.as_ref().ok(), number);
            }
        }
        surgery.remove_orphans(&facts, &users);
        (groups, verdicts)
    }

    fn assemble(&self, text: &[u8]) -> Result<Vec<u8>, String> {
        let aliases = self
            .skipped
            .iter()
            .map(|(version, default)| format!("\t.set\t{version},{default}\n"));
        assembly::assemble(&[text, aliases.collect::<String>().as_bytes()].concat())
            .map_err(|error| error.to_string())
    }

    /// The default, and the versions that have code of their own.
    fn compiled_part(&self, group: &Group, functions: &Functions) -> Group {
        let mut part: Group = group.clone();
        let default: &str = &group.versions[0].symbol;
        part.versions.retain(|version| {
            version.symbol == default || functions[version.symbol.as_str()].output.is_some()
        });
        part
    }

    /// Extends the verdicts on a group's compiled part to the whole group.
    fn complete(&self, group: &Group, part: &Group, judged: Vec<Verdict>) -> Vec<Verdict> {
        let position = |within: &Group, symbol: &str| {
            within
                .versions
                .iter()
                .position(|version| version.symbol == symbol)
        };
        let verdict = |symbol: &str| match position(part, symbol) {
            Some(at) => Verdict {
                same_as: judged[at]
                    .same_as
                    .and_then(|heir| position(group, &part.versions[heir].symbol)),
                ..judged[at].clone()
            },
            None if self.skipped.contains_key(symbol) => Verdict {
                same_as: Some(0),
                reason: Reason::AddsNothing,
                detail: String::new(),
                ..judged[0].clone()
            },
            None => kept(
                Reason::NotRemovable,
                "GCC has made it an alias of another function already",
            ),
        };
        group
            .versions
            .iter()
            .map(|version| verdict(&version.symbol))
            .collect()
    }
}

/// Whether a version is made from the default's source, with the default's options, and calls the same.
fn adds_nothing(version: &Function, default: &Function) -> bool {
    let (Some(ours), Some(theirs)) = (&version.versioning, &default.versioning) else {
        return false;
    };
    let same_source: bool = groups::clone_targets(version)
        .is_some_and(|list| Some(list) == groups::clone_targets(default));
    let retunes: bool = ours.target.contains('=');
    let is_private = |function: &Function| {
        !function.public
            && function.comdat_group.is_none()
            && assembly::is_plain_symbol(&function.symbol)
    };
    same_source
        && ours.isa == theirs.isa
        && !(retunes || ours.calls_versions || theirs.calls_versions)
        && is_private(version)
        && is_private(default)
}

fn kept(reason: Reason, detail: &str) -> Verdict {
    Verdict {
        same_as: None,
        reason,
        detail: detail.to_owned(),
        location: None,
        bytes: None,
        extensions: Vec::new(),
        listing: Vec::new(),
    }
}

fn keep_all(groups: &[Group], why: &str) -> Judgement {
    let verdict = |at: usize| {
        if at == 0 {
            kept(Reason::Default, "")
        } else {
            kept(Reason::NotUnderstood, why)
        }
    };
    let verdicts = groups
        .iter()
        .map(|group| (0..group.versions.len()).map(verdict).collect())
        .collect();
    Judgement {
        verdicts,
        ..Judgement::default()
    }
}
