//! From the audit of a finished file to the report's model.

use std::cmp::Reverse;

use cloneprune_elf::audit::{Audit, AuditedGroup, Unguarded};
use rustc_hash::FxHashMap;

use super::model::{AboveBaseline, Binary, Failure, Group, Report, Verdict, Version};
use super::names;

impl Report {
    pub fn of_audit(file: &str, audit: Audit) -> Self {
        let groups: Vec<Group> = (audit.groups.into_iter())
            .map(|group| audited(file, group))
            .collect();
        let binary = Binary {
            file: file.to_owned(),
            groups: groups.len(),
            versions: groups.iter().map(|group| group.versions.len()).sum(),
            redundant_versions: groups.iter().flat_map(Group::redundant).count(),
            redundant_bytes: groups.iter().map(Group::redundant_bytes).sum(),
            removable_resolvers: groups
                .iter()
                .filter(|group| group.verdict == Verdict::Prune && group.resolver_address.is_some())
                .count(),
        };
        let above_baseline = |function: Unguarded| AboveBaseline {
            name: function.identity.symbol.as_deref().map(names::readable),
            symbol: function.identity.symbol,
            file: file.to_owned(),
            address: function.identity.address.unwrap_or_default(),
            location: function.location,
            extensions: function.extensions.into_iter().map(str::to_owned).collect(),
        };
        Self {
            files: vec![file.to_owned()],
            notes: audit
                .gaps
                .iter()
                .map(|gap| format!("{file}: {gap}."))
                .collect(),
            binaries: (!groups.is_empty()).then_some(binary).into_iter().collect(),
            above_baseline: audit
                .above_baseline
                .into_iter()
                .map(above_baseline)
                .collect(),
            groups,
            ..Self::default()
        }
    }

    pub fn fail(&mut self, file: &str, error: &anyhow::Error) {
        self.failures.push(Failure {
            file: file.to_owned(),
            message: format!("{error:#}"),
        });
    }

    /// Puts the files with the most to save first, and their groups too.
    pub fn rank_binaries(&mut self) {
        self.binaries
            .sort_by_key(|binary| Reverse(binary.redundant_bytes));
        let files = self.binaries.iter().map(|binary| binary.file.as_str());
        let ranks: FxHashMap<&str, usize> = files.zip(0..).collect();
        self.groups
            .sort_by_cached_key(|group| ranks.get(group.file.as_str()));
    }
}

fn audited(file: &str, group: AuditedGroup) -> Group {
    let version = |(index, version): (usize, &cloneprune_elf::audit::AuditedVersion)| {
        let survivor = version
            .verdict
            .same_as
            .and_then(|kept| group.versions[kept].target.clone());
        Version {
            target: version.target.clone(),
            symbol: version.identity.symbol.clone(),
            address: version.identity.address,
            runs: version.chosen,
            ..Version::judged(index, &version.verdict, survivor)
        }
    };
    let mut versions: Vec<Version> = group.versions.iter().enumerate().map(version).collect();
    if let (Some(first), Some(_)) = (versions.first_mut(), &group.not_understood) {
        first.reason = "needs the fewest extensions, so the others are compared with it".to_owned();
    }
    let all_go: bool = versions
        .iter()
        .all(|version| version.verdict != Some(Verdict::NoPrune));
    let resolver = group.resolver.unwrap_or_default();
    Group {
        name: group.symbol.as_deref().map(names::readable),
        symbol: group.symbol,
        file: file.to_owned(),
        location: group.location,
        resolver: resolver.symbol,
        resolver_address: resolver.address,
        verdict: if all_go && group.not_understood.is_none() {
            Verdict::Prune
        } else {
            Verdict::NoPrune
        },
        versions,
        gimple: None,
        outlined_from: None,
        warnings: (group.not_understood.into_iter())
            .map(|why| format!("not followed, so no condition is known: {why}"))
            .collect(),
    }
}
