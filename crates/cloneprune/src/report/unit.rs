//! Turns the plugin's facts and the core's decisions about one unit into a report.

use cloneprune_core::gimple::{self, Comparer};
use cloneprune_core::reason::Reason;
use cloneprune_core::{candidate, group};
use cloneprune_gcc::protocol::Unit;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lineage::Lineage;
use super::model::{
    Candidate, Copies, Function, FunctionCopy, GimpleFindings, Group, Level, Report, Verdict,
    Version,
};
use super::names;

impl Report {
    /// `verdicts` has one list for each group.
    pub fn of_unit(
        unit: &Unit,
        groups: &[group::Group],
        verdicts: &[Vec<group::Verdict>],
        candidates: &[candidate::Candidate],
    ) -> Self {
        let members: Vec<Vec<&str>> = groups
            .iter()
            .map(|group| {
                group
                    .versions
                    .iter()
                    .map(|version| version.symbol.as_str())
                    .collect()
            })
            .collect();
        let comparer = Comparer::new(bodies(unit), &members);
        let lineage = Lineage::new(unit, groups);

        let reported =
            groups
                .iter()
                .zip(verdicts)
                .zip(&members)
                .map(|((group, verdicts), members)| {
                    let is_outlined: bool = names::derivations(&group.symbol)
                        .is_some_and(|kind| names::is_openmp(&kind));
                    Group {
                        location: lineage
                            .body(&group.symbol)
                            .and_then(|default| default.location.clone()),
                        gimple: GimpleFindings::of(&comparer, members),
                        outlined_from: lineage
                            .source_of(&group.symbol)
                            .filter(|_| is_outlined)
                            .map(str::to_owned),
                        ..Group::judged(&file_of(unit), group, verdicts)
                    }
                });
        // These are reported as groups, and GCC's resolvers are not the user's code.
        let versions: FxHashSet<&str> = members.iter().flatten().copied().collect();
        let is_versioning = |symbol: &str| {
            symbol.ends_with(".resolver") || versions.contains(names::without_derivations(symbol))
        };
        let mut report = Self {
            files: vec![file_of(unit)],
            functions: statistics(unit),
            groups: reported.collect(),
            copies: copies(unit, &lineage, &comparer, candidates),
            candidates: candidates
                .iter()
                .filter(|each| !is_versioning(&each.symbol))
                .map(|each| Candidate::of(&file_of(unit), each))
                .collect(),
            ..Self::default()
        };
        report.warn_of_openmp_stubs();
        report
    }

    /// A function whose work is in OpenMP constructs is a stub that looks the same for every target.
    fn warn_of_openmp_stubs(&mut self) {
        let mut needed: FxHashMap<String, Vec<String>> = FxHashMap::default();
        for body in self
            .groups
            .iter()
            .filter(|group| group.verdict == Verdict::NoPrune)
        {
            if let Some(source) = &body.outlined_from {
                needed.entry(source.clone()).or_default().push(body.title());
            }
        }
        let outlining = self.copies.iter().filter(|family| {
            family
                .copies
                .iter()
                .any(|copy| names::is_openmp(&copy.kind))
        });
        let outlining: FxHashSet<&String> = outlining.map(|family| &family.symbol).collect();
        for group in &mut self.groups {
            let Some(symbol) = &group.symbol else {
                continue;
            };
            if group.redundant().next().is_none() || !outlining.contains(symbol) {
                continue;
            }
            group.warnings.push(match needed.get(symbol) {
                Some(bodies) => format!(
                    "keep the attribute: these verdicts cover only the code around the OpenMP constructs, and the attribute also makes the versions of {}, which differ",
                    bodies.join(", ")
                ),
                None => "these verdicts cover only the code around the OpenMP constructs: see their bodies before you change the attribute".to_owned(),
            });
        }
    }
}

/// At a link GCC compiles temporary files, whose names differ from run to run.
fn file_of(unit: &Unit) -> String {
    let partition = unit
        .source
        .strip_suffix(".o")
        .and_then(|stem| stem.rsplit_once(".ltrans"));
    partition.map_or_else(
        || unit.source.clone(),
        |(_, number)| format!("link-time partition {number}"),
    )
}

fn bodies(unit: &Unit) -> impl Iterator<Item = gimple::Function<'_>> {
    unit.functions.iter().filter_map(|function| {
        Some(gimple::Function {
            symbol: &function.symbol,
            interposable: function.interposable,
            attributes: &function.attributes,
            body: function.gimple.as_ref()?,
        })
    })
}

fn statistics(unit: &Unit) -> Vec<Function> {
    let counted = unit.functions.iter().filter_map(|function| {
        let body: &gimple::Body = function.gimple.as_ref()?;
        Some(Function {
            name: names::readable(&function.symbol),
            symbol: function.symbol.clone(),
            file: file_of(unit),
            location: function.location.clone(),
            basic_blocks: body.basic_blocks(),
            statements: body.statements(),
        })
    });
    // GCC compiles in an order that scatters a function's versions.
    let mut functions: Vec<Function> = counted.collect();
    functions.sort_by(|left, right| {
        (&left.location, &left.symbol).cmp(&(&right.location, &right.symbol))
    });
    functions
}

fn copies<'a>(
    unit: &'a Unit,
    lineage: &Lineage<'a>,
    comparer: &Comparer<'a>,
    candidates: &[candidate::Candidate],
) -> Vec<Copies> {
    let automatic_clones: FxHashSet<String> = candidates
        .iter()
        .flat_map(|candidate| {
            candidate
                .levels
                .iter()
                .map(|outcome| outcome.level.clone_symbol(&candidate.symbol))
        })
        .collect();

    let mut families: Vec<(&str, Vec<&str>)> = Vec::new();
    let mut family_of: FxHashMap<&str, usize> = FxHashMap::default();
    let mut seen: FxHashSet<&str> = FxHashSet::default();
    for function in &unit.functions {
        let symbol: &str = lineage.public_symbol(&function.symbol);
        if let Some(source) = lineage.source_of(symbol)
            && !automatic_clones.contains(symbol)
            && seen.insert(symbol)
        {
            let family: usize = *family_of.entry(source).or_insert_with(|| {
                families.push((source, Vec::new()));
                families.len() - 1
            });
            families[family].1.push(symbol);
        }
    }

    let described = families.into_iter().map(|(source, symbols)| {
        let copies: Vec<FunctionCopy> = symbols
            .iter()
            .map(|&symbol| FunctionCopy {
                symbol: symbol.to_owned(),
                kind: names::derivations(symbol).unwrap_or_else(|| "copy".to_owned()),
            })
            .collect();
        // An outlined body is a piece of its source function, and no likeness of it.
        let likenesses = symbols
            .iter()
            .zip(&copies)
            .filter(|(_, copy)| !names::is_openmp(&copy.kind));
        let compared = [source]
            .into_iter()
            .chain(likenesses.map(|(&symbol, _)| symbol));
        let compared: Vec<&str> = compared
            .filter_map(|symbol| Some(lineage.body(symbol)?.symbol.as_str()))
            .collect();
        let located = lineage.body(source).or_else(|| lineage.body(symbols[0]));
        Copies {
            name: names::readable(source),
            symbol: source.to_owned(),
            file: file_of(unit),
            location: located.and_then(|function| function.location.clone()),
            gimple: GimpleFindings::of(comparer, &compared),
            copies,
        }
    });
    described.collect()
}

impl Group {
    /// What follows from the verdicts alone.
    pub fn judged(file: &str, group: &group::Group, verdicts: &[group::Verdict]) -> Self {
        let versions: Vec<Version> = (group.versions.iter().zip(verdicts).enumerate())
            .map(|(index, (version, verdict))| {
                let survivor = verdict.same_as.and_then(|kept| group.versions.get(kept));
                Version {
                    target: Some(version.target.clone()),
                    symbol: Some(version.symbol.clone()),
                    ..Version::judged(index, verdict, survivor.map(|kept| kept.target.clone()))
                }
            })
            .collect();
        Self {
            name: Some(names::readable(&group.symbol)),
            symbol: Some(group.symbol.clone()),
            file: file.to_owned(),
            location: None,
            resolver: group.resolver.clone(),
            resolver_address: None,
            verdict: prune_if(
                versions
                    .iter()
                    .all(|version| version.verdict != Some(Verdict::NoPrune)),
            ),
            versions,
            gimple: None,
            outlined_from: None,
            warnings: Vec::new(),
        }
    }
}

impl Version {
    /// The version at `index` of its group, still without a name. `same_as` is its survivor's target.
    pub(super) fn judged(index: usize, verdict: &group::Verdict, same_as: Option<String>) -> Self {
        Self {
            target: None,
            symbol: None,
            address: None,
            bytes: verdict.bytes,
            verdict: (index > 0).then(|| prune_if(verdict.same_as.is_some())),
            same_as,
            same_as_index: verdict.same_as,
            reason: sentence(verdict.reason, &verdict.detail),
            reason_code: verdict.reason,
            location: verdict.location.clone(),
            extensions: verdict.extensions.clone(),
            runs: false,
            listing: verdict.listing.clone(),
        }
    }
}

impl Candidate {
    pub(super) fn of(file: &str, candidate: &candidate::Candidate) -> Self {
        let levels = candidate.levels.iter().map(|outcome| Level {
            level: outcome.level.name().to_owned(),
            cloned: outcome.cloned,
            reason: sentence(outcome.reason, &outcome.detail),
            reason_code: outcome.reason,
            speedup: outcome.speedup,
            bytes: outcome.bytes,
        });
        Self {
            name: names::readable(&candidate.symbol),
            symbol: candidate.symbol.clone(),
            file: file.to_owned(),
            location: candidate.location.clone(),
            levels: levels.collect(),
        }
    }
}

fn prune_if(redundant: bool) -> Verdict {
    if redundant {
        Verdict::Prune
    } else {
        Verdict::NoPrune
    }
}

/// Some reasons' details are whole by themselves; the others only add to the reason's summary.
fn sentence(reason: Reason, detail: &str) -> String {
    match reason {
        _ if detail.is_empty() => reason.summary().to_owned(),
        _ if detail.starts_with(reason.summary()) => detail.to_owned(),
        Reason::Identical | Reason::SameWork | Reason::OtherWork => detail.to_owned(),
        Reason::UsesExtension => format!("uses {detail}"),
        _ => format!("{}: {detail}", reason.summary()),
    }
}
