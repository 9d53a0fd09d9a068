//! Judges a unit's versions, and has the redundant ones taken out.

use std::collections::BTreeMap;

use cloneprune_core::group::{Group, Verdict};
use cloneprune_core::reason::Reason;
use cloneprune_elf::{Facts, Image, JudgeOptions, Judgement};
use cloneprune_gcc::assembly::{self, Dialect, Rewrite};
use cloneprune_gcc::protocol::{Dispatcher, Unit};
use rustc_hash::FxHashMap;

use super::groups::{self, Functions};
use super::surgery::Surgery;
use super::{facts, skipping};

const SPLIT_GROUP: &str =
    "its group is split among link-time partitions; link with -flto-partition=one";

#[derive(Default)]
pub struct Pruner {
    /// The versions that GCC was told not to compile, each with its default.
    skipped: BTreeMap<String, String>,
}

impl Pruner {
    /// Picks the versions that would come out as the default, so that they cost no time.
    pub fn choose_skipped(&mut self, unit: &Unit) -> impl Iterator<Item = &str> {
        self.skipped = skipping::choose(unit);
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
            .map(|((group, part), judged)| self.complete(group, part, judged, &functions))
            .collect();

        let mut surgery = Surgery::new(functions, dialect, rewrite);
        let dispatchers: FxHashMap<&str, &Dispatcher> = unit
            .dispatchers
            .iter()
            .map(|dispatcher| (dispatcher.resolver.as_str(), dispatcher))
            .collect();
        for (number, (group, verdicts)) in groups.iter().zip(&verdicts).enumerate() {
            surgery.merge_versions(group, verdicts);
            let Some(resolver) = group.resolver.as_deref() else {
                continue;
            };
            if let Some(dispatcher) = dispatchers.get(resolver) {
                surgery.simplify_resolver(dispatcher, group, verdicts, image.as_ref().ok(), number);
            } else {
                surgery.remove_dead_resolver(resolver, &facts, &users);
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
    fn complete(
        &self,
        group: &Group,
        part: &Group,
        judged: Vec<Verdict>,
        functions: &Functions,
    ) -> Vec<Verdict> {
        let position = |within: &Group, symbol: &str| {
            within
                .versions
                .iter()
                .position(|version| version.symbol == symbol)
        };
        let is_apart = |symbol: &str| groups::is_in_other_partition(functions[symbol]);
        let default: &str = &group.versions[0].symbol;
        let verdict = |symbol: &str| match position(part, symbol) {
            _ if symbol == default && is_apart(default) => Verdict::kept(Reason::Default, ""),
            _ if is_apart(symbol) || is_apart(default) => {
                Verdict::kept(Reason::NotRemovable, SPLIT_GROUP)
            }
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
            None => Verdict::kept(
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

fn keep_all(groups: &[Group], why: &str) -> Judgement {
    let verdict = |at: usize| {
        if at == 0 {
            Verdict::kept(Reason::Default, "")
        } else {
            Verdict::kept(Reason::NotUnderstood, why)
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
