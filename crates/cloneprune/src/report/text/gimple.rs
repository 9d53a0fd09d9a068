//! The GIMPLE findings, and why a verdict may contradict them.

use cloneprune_core::reason::Reason;
use rustc_hash::{FxHashMap, FxHashSet};

use super::page::{DIM, PLAIN, Page};
use crate::report::model::{GimpleFindings, Group, Verdict, Version};

pub fn of_group(page: &mut Page, group: &Group) {
    let Some(findings) = &group.gimple else {
        return;
    };
    let by_symbol: FxHashMap<&str, &Version> = group
        .versions
        .iter()
        .filter_map(|version| Some((version.symbol.as_deref()?, version)))
        .collect();
    let label = |symbol: &str| {
        by_symbol
            .get(symbol)
            .map_or_else(|| symbol.to_owned(), |version| label(group, version))
    };
    comparisons(
        page,
        "GIMPLE finding (the verdict rests on the final instructions):",
        findings,
        &label,
    );
    disagreements(page, group, findings);
}

/// `f` for the default, and `f.avx2` for a version, however the architecture spells their symbols.
pub fn label(group: &Group, version: &Version) -> String {
    match version.verdict {
        None => group.title(),
        Some(_) => format!("{}.{}", group.title(), version.title()),
    }
}

pub fn comparisons(
    page: &mut Page,
    heading: &str,
    findings: &GimpleFindings,
    label: &dyn Fn(&str) -> String,
) {
    page.say(1, DIM, heading);
    if findings.is_folded() {
        for (number, class) in (1..).zip(&findings.classes) {
            let members: Vec<String> = class.iter().map(|symbol| label(symbol)).collect();
            let finding: &str = if members.len() > 1 {
                ": EQUIVALENT"
            } else {
                ""
            };
            page.say(
                2,
                PLAIN,
                &format!("Class {number}: {}{finding}", members.join(", ")),
            );
        }
    }
    for comparison in &findings.comparisons {
        let finding: String = match &comparison.difference {
            None => "EQUIVALENT".to_owned(),
            Some(difference) => format!("DIFFERENT ({difference})"),
        };
        let (left, right) = (label(&comparison.left), label(&comparison.right));
        page.say(2, PLAIN, &format!("Compare {left} vs {right}: {finding}"));
    }
}

fn disagreements(page: &mut Page, group: &Group, findings: &GimpleFindings) {
    let class_of: FxHashMap<&str, usize> = (findings.classes.iter().enumerate())
        .flat_map(|(class, symbols)| symbols.iter().map(move |symbol| (symbol.as_str(), class)))
        .collect();
    let class = |version: &Version| class_of.get(version.symbol.as_deref()?).copied();

    let mut kept_classes: FxHashSet<usize> = FxHashSet::default();
    let mut explained: Vec<(&str, Vec<String>)> = Vec::new();
    for version in &group.versions {
        let Some(own) = class(version) else { continue };
        let explanation: &str = if version.verdict == Some(Verdict::Prune) {
            let survivor = version
                .same_as_index
                .and_then(|index| group.versions.get(index));
            if survivor.and_then(class).is_none_or(|theirs| theirs == own) {
                continue;
            }
            "redundant despite different GIMPLE: the difference does not reach the work that the instructions do"
        } else if kept_classes.insert(own) {
            continue;
        } else if matches!(
            version.reason_code,
            Reason::UsesExtension | Reason::OtherWork
        ) {
            "kept despite equivalent GIMPLE: the instructions, which GCC chooses later, differ"
        } else {
            "kept despite equivalent GIMPLE: removal was not shown to be safe"
        };
        match explained.iter_mut().find(|(text, _)| *text == explanation) {
            Some((_, targets)) => targets.push(version.title()),
            None => explained.push((explanation, vec![version.title()])),
        }
    }
    for (explanation, targets) in explained {
        let verb: &str = if targets.len() == 1 { "is" } else { "are" };
        page.say(
            2,
            PLAIN,
            &format!("{} {verb} {explanation}.", targets.join(", ")),
        );
    }
}
