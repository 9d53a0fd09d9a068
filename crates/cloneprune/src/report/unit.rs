//! Turns the plugin's facts and the core's decisions about one unit into a report.

use cloneprune_core::reason::Reason;
use cloneprune_core::{candidate, group};
use cloneprune_gcc::protocol::Unit;

use super::model::{Candidate, Group, Level, Report, Verdict, Version};
use super::names;

impl Report {
    /// `verdicts` has one list for each group.
    pub fn of_unit(
        unit: &Unit,
        groups: &[group::Group],
        verdicts: &[Vec<group::Verdict>],
        candidates: &[candidate::Candidate],
    ) -> Self {
        Self {
            files: vec![unit.source.clone()],
            groups: groups
                .iter()
                .zip(verdicts)
                .map(|(group, verdicts)| Group::judged(&unit.source, group, verdicts))
                .collect(),
            candidates: candidates
                .iter()
                .map(|each| Candidate::of(&unit.source, each))
                .collect(),
            ..Self::default()
        }
    }
}

impl Group {
    /// What follows from the verdicts alone.
    pub fn judged(file: &str, group: &group::Group, verdicts: &[group::Verdict]) -> Self {
        let versions: Vec<Version> = (group.versions.iter().zip(verdicts).enumerate())
            .map(|(index, (version, verdict))| Version {
                target: Some(version.target.clone()),
                symbol: Some(version.symbol.clone()),
                address: None,
                bytes: verdict.bytes,
                verdict: (index > 0).then(|| prune_if(verdict.same_as.is_some())),
                same_as: verdict
                    .same_as
                    .and_then(|kept| Some(group.versions.get(kept)?.target.clone())),
                same_as_index: verdict.same_as,
                reason: sentence(verdict.reason, &verdict.detail),
                reason_code: verdict.reason,
                location: verdict.location.clone(),
                extensions: verdict.extensions.clone(),
                listing: verdict.listing.clone(),
            })
            .collect();
        Self {
            name: Some(names::readable(&group.symbol)),
            symbol: Some(group.symbol.clone()),
            file: file.to_owned(),
            location: None,
            resolver: group.resolver.clone(),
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

impl Candidate {
    fn of(file: &str, candidate: &candidate::Candidate) -> Self {
        let levels = candidate.levels.iter().map(|outcome| Level {
            level: outcome.level.clone(),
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

fn sentence(reason: Reason, detail: &str) -> String {
    if detail.is_empty() {
        reason.summary().to_owned()
    } else {
        format!("{}: {detail}", reason.summary())
    }
}
