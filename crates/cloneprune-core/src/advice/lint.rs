//! Attributes that do not do what they seem to, and the cure for each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DEFAULT, Use, Version, faults, targets};
use crate::arch::Arch;
use crate::cpu::lowest_level_with;
use crate::gimple::Body;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Lint {
    AddsNothing,
    SingleModel,
    SplitTargets,
    Unreachable,
    FmaResults,
    LostException,
}

impl Lint {
    pub const ALL: [Self; 6] = [
        Self::AddsNothing,
        Self::SingleModel,
        Self::SplitTargets,
        Self::Unreachable,
        Self::FmaResults,
        Self::LostException,
    ];

    /// The stable name that programs read.
    pub fn code(self) -> &'static str {
        self.words().0
    }

    pub fn summary(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::AddsNothing => (
                "adds-nothing",
                "a target adds nothing to the command line's",
            ),
            Self::SingleModel => ("single-model", "a version is chosen on one CPU model only"),
            Self::SplitTargets => (
                "split-targets",
                "a comma makes two versions, not one with both",
            ),
            Self::Unreachable => ("unreachable", "no CPU can reach a version"),
            Self::FmaResults => ("fma-results", "results differ between CPUs through FMA"),
            Self::LostException => ("lost-exception", "callers cannot catch an exception"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub lint: Lint,
    pub message: String,
    pub cure: Cure,
    /// The places of the uses that it is about.
    pub uses: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cure {
    Drop(Vec<String>),
    Replace(Vec<String>, String),
    /// No target of `target_clones` has the wanted extensions.
    WriteByHand(String),
    ForbidContraction,
    CatchInside,
}

/// Whether a body rounds a product and a sum once, by GCC's choice or the source's.
pub fn fuses(body: &Body) -> bool {
    const FUSING: [&str; 6] = ["FMA", "FMS", "FNMA", "FNMS", "FMADDSUB", "FMSUBADD"];
    let mut words = body.internal_calls().flat_map(|name| name.split('_'));
    words.any(|word| FUSING.contains(&word))
        || body
            .callees()
            .any(|callee| matches!(callee, "fma" | "fmaf"))
}

/// The findings on an attribute with these uses.
pub fn lints(uses: &[&Use]) -> Vec<Finding> {
    let mut findings: Vec<Finding> = faults::findings(uses);
    for (place, function) in uses.iter().enumerate() {
        let splits = function
            .list
            .iter()
            .filter_map(|string| split(function, string));
        for (lint, message, cure) in splits.chain(fma(function)).chain(exception(function)) {
            match findings
                .iter_mut()
                .find(|finding| finding.message == message)
            {
                Some(finding) => finding.uses.push(place),
                None => findings.push(Finding {
                    lint,
                    message,
                    cure,
                    uses: vec![place],
                }),
            }
        }
    }
    findings
}

/// A string that holds the default, a model, or an extension and its successor, is meant as a list.
fn split(function: &Use, string: &String) -> Option<(Lint, String, Cure)> {
    let parts: Vec<&str> = targets(std::slice::from_ref(string)).collect();
    let versions: Vec<&Version> = function
        .others()
        .filter(|version| parts.contains(&version.target.as_str()))
        .collect();
    let has_all = |version: &&Version| {
        versions
            .iter()
            .all(|part| part.isa.is_subset_of(&version.isa))
    };
    if parts.contains(&DEFAULT)
        || string.contains('=')
        || versions.len() < 2
        || versions.iter().any(has_all)
    {
        return None;
    }
    let joined: Option<String> = match function.arch {
        Arch::Aarch64 => Some(parts.join("+")),
        Arch::X86_64 => {
            lowest_level_with(function.arch, &parts).map(|level| format!("arch={}", level.name()))
        }
    };
    let old: Vec<String> = parts.iter().map(|&part| part.to_owned()).collect();
    let count: usize = parts.len();
    Some((
        Lint::SplitTargets,
        format!(
            "`\"{string}\"` makes {count} versions with one extension each, not one that has them together"
        ),
        joined.map_or_else(
            || Cure::WriteByHand(string.clone()),
            |new| Cure::Replace(old, new),
        ),
    ))
}

fn fma(function: &Use) -> Option<(Lint, String, Cure)> {
    let default: &Version = function
        .versions
        .first()
        .filter(|_| !function.list.is_empty())?;
    let differing: Vec<String> = function
        .others()
        .filter(|version| version.fuses != default.fuses && version.class != default.class)
        .filter(|version| {
            function
                .taken_earlier(&function.known_of(version), version)
                .is_none()
        })
        .map(|version| format!("`{}`", version.target))
        .collect();
    let (fusing, other) = match (differing.join(", "), "the default".to_owned()) {
        (versions, default_name) if default.fuses => (default_name, versions),
        pair => pair,
    };
    let message = format!(
        "results differ between CPUs: `a * b + c` is rounded once in {fusing} (FMA), and twice in {other}"
    );
    (!differing.is_empty()).then_some((Lint::FmaResults, message, Cure::ForbidContraction))
}

fn exception(function: &Use) -> Option<(Lint, String, Cure)> {
    let message = "an exception that leaves this function can end the program: this GCC compiles its callers to expect none";
    (function.loses_exceptions)
        .then(|| (Lint::LostException, message.to_owned(), Cure::CatchInside))
}
