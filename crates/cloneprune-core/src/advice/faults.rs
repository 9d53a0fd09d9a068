//! The lints on single targets. Targets with the same fault share a finding, so that one edit cures them all.

use super::{Cure, Finding, Lint, Use, Version};

/// Each target with the extension that shows a model to have it, from the best.
const PORTABLE_TARGETS: [(&str, &str); 6] = [
    ("arch=x86-64-v4", "avx512vl"),
    ("arch=x86-64-v3", "avx2"),
    ("avx", "avx"),
    ("arch=x86-64-v2", "sse4.2"),
    ("ssse3", "ssse3"),
    ("sse3", "sse3"),
];

#[derive(PartialEq, Eq)]
enum Fault<'a> {
    AddsNothing,
    Unreachable {
        taker: &'a str,
    },
    Model {
        is_family: bool,
        portable: Option<&'static str>,
    },
}

pub(super) fn findings(uses: &[&Use]) -> Vec<Finding> {
    let mut seen: Vec<&str> = Vec::new();
    let mut faults: Vec<(Fault, Vec<String>)> = Vec::new();
    for version in uses.iter().flat_map(|each| each.others()) {
        let target: &str = &version.target;
        if seen.contains(&target) {
            continue;
        }
        seen.push(target);
        let Some(fault) = fault_of(uses, target) else {
            continue;
        };
        match faults.iter_mut().find(|(known, _)| *known == fault) {
            Some((_, targets)) => targets.push(target.to_owned()),
            None => faults.push((fault, vec![target.to_owned()])),
        }
    }
    faults
        .into_iter()
        .map(|(fault, targets)| finding(uses, &fault, targets))
        .collect()
}

/// A target is at fault only if it is so in every use.
fn fault_of<'a>(uses: &[&'a Use], target: &str) -> Option<Fault<'a>> {
    let versions: Vec<(&Use, &Version)> = (uses.iter())
        .filter_map(|&function| {
            Some((
                function,
                function.others().find(|each| each.target == target)?,
            ))
        })
        .collect();
    if versions
        .iter()
        .all(|(function, version)| function.adds_nothing(version))
    {
        return Some(Fault::AddsNothing);
    }
    let takers = versions
        .iter()
        .map(|(function, version)| function.taken_earlier(&function.known_of(version), version));
    if let Some(takers) = takers.collect::<Option<Vec<&Version>>>() {
        return Some(Fault::Unreachable {
            taker: &takers.first()?.target,
        });
    }
    let (_, version) = versions
        .first()
        .filter(|(_, version)| version.model().is_some())?;
    let has = |(_, mark): &(&str, &str)| version.features.iter().any(|feature| feature == mark);
    Some(Fault::Model {
        is_family: version.is_for_family(),
        portable: PORTABLE_TARGETS
            .into_iter()
            .find(has)
            .map(|(target, _)| target),
    })
}

fn finding(uses: &[&Use], fault: &Fault, targets: Vec<String>) -> Finding {
    let names: String = format!("`{}`", targets.join("`, `"));
    let (each, version) = if targets.len() == 1 {
        ("", "the version")
    } else {
        ("each of ", "the versions")
    };
    let (lint, message) = match fault {
        Fault::AddsNothing => (
            Lint::AddsNothing,
            format!("{each}{names} adds nothing: the default version has it already"),
        ),
        Fault::Unreachable { taker } => (
            Lint::Unreachable,
            format!(
                "no CPU runs {version} for {names}: `{taker}` is tried first, and takes them all"
            ),
        ),
        Fault::Model { is_family, .. } => {
            let cpus: &str = if *is_family {
                "Intel's Core family"
            } else {
                "that one model"
            };
            (
                Lint::SingleModel,
                format!(
                    "{each}{names} is chosen on {cpus} only, not on other CPUs that could run it"
                ),
            )
        }
    };
    let has_one = |place: &usize| {
        uses[*place]
            .others()
            .any(|each| targets.contains(&each.target))
    };
    Finding {
        lint,
        message,
        uses: (0..uses.len()).filter(has_one).collect(),
        cure: match *fault {
            Fault::Model {
                portable: Some(new),
                ..
            } => Cure::Replace(targets, new.to_owned()),
            _ => Cure::Drop(targets),
        },
    }
}
