//! What every report format shows. The field names are those of the JSON format.
//!
//! The model holds findings alone, so it serves a compiled unit, a whole build and a finished
//! binary alike: whatever one of those cannot know is optional.

use std::fmt;
use std::ops::Range;

use cloneprune_core::advice;
use cloneprune_core::reason::Reason;
use cloneprune_core::source::SourceLine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::advice::Use;
use super::source::Quote;

/// Stands among the lints' codes for the advice on an attribute's targets.
pub const SMALLEST_LIST: &str = "smallest-list";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// The files that were analysed.
    pub files: Vec<String>,
    /// Remarks on the analysis itself.
    pub notes: Vec<String>,
    pub functions: Vec<Function>,
    pub groups: Vec<Group>,
    /// The audited files that have versions, from the most bytes to save down.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub binaries: Vec<Binary>,
    /// The audited functions that need more than the baseline CPU, outside any dispatch that was recognised.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub above_baseline: Vec<AboveBaseline>,
    pub copies: Vec<Copies>,
    pub candidates: Vec<Candidate>,
    /// With a table, its entries that matched no function, in sorted order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmatched_entries: Option<Vec<String>>,
    /// Each `target_clones` attribute, with the targets that it needs.
    pub attributes: Vec<Attribute>,
    pub lints: Vec<Lint>,
    /// The commands that could not be analysed.
    pub failures: Vec<Failure>,
    /// The source of the functions, where the report has their instructions too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excerpts: Vec<Excerpt>,
    /// What `attributes` and `lints` are made from, once all units are in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub uses: Vec<Use>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub file: String,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    pub symbol: String,
    /// The function's.
    pub location: SourceLine,
    pub first_line: u32,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attribute {
    pub targets: Vec<String>,
    /// The fewest of them with which every CPU runs equivalent code, in every use.
    pub smallest: Vec<String>,
    #[serde(flatten)]
    pub advice: Advice,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Lint {
    pub code: advice::Lint,
    #[serde(flatten)]
    pub advice: Advice,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    pub message: String,
    /// The attribute, or else the name of a function that has it.
    pub location: Region,
    /// The macro whose definition holds the attribute.
    #[serde(rename = "macro")]
    pub macro_name: Option<String>,
    pub functions: Vec<String>,
    /// What to do, unless all is well.
    pub help: Option<String>,
    /// The attribute as it should be. Empty if it should go.
    pub corrected: Option<String>,
    /// The change to the source, where it is plain.
    pub edit: Option<Edit>,
    #[serde(skip)]
    pub quote: Quote,
    /// The edit's place in the quote.
    #[serde(skip)]
    pub patched: Option<Range<usize>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    pub region: Region,
    pub replacement: String,
}

/// Lines and columns count from 1, columns in characters. The end is just past the last character.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Region {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Function {
    pub name: String,
    pub symbol: String,
    pub file: String,
    pub location: Option<SourceLine>,
    pub basic_blocks: usize,
    pub statements: usize,
}

/// The versions of one function. The default is first.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    pub name: Option<String>,
    pub symbol: Option<String>,
    pub file: String,
    pub location: Option<SourceLine>,
    pub resolver: Option<String>,
    /// Where an audited file has its resolver.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolver_address: Option<u64>,
    pub verdict: Verdict,
    pub versions: Vec<Version>,
    pub gimple: Option<GimpleFindings>,
    /// For an OpenMP body, the symbol of the function whose source holds it.
    pub outlined_from: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Prune,
    NoPrune,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    pub target: Option<String>,
    pub symbol: Option<String>,
    /// Where a linked file has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// `None` for the default.
    pub verdict: Option<Verdict>,
    /// The target of the version that runs in this one's place.
    pub same_as: Option<String>,
    /// That version's place in the group, which is known even where its target is not.
    pub same_as_index: Option<usize>,
    pub reason: String,
    pub reason_code: Reason,
    pub location: Option<SourceLine>,
    pub extensions: Vec<String>,
    /// Whether the CPU that an audit was given runs it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub runs: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub listing: Vec<String>,
}

/// What an audited file would save.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Binary {
    pub file: String,
    pub groups: usize,
    pub versions: usize,
    pub redundant_versions: usize,
    pub redundant_bytes: u64,
    /// Those that would have only the default left to choose.
    pub removable_resolvers: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AboveBaseline {
    pub name: Option<String>,
    pub symbol: Option<String>,
    pub file: String,
    pub address: u64,
    pub location: Option<SourceLine>,
    pub extensions: Vec<String>,
}

/// How the optimised GIMPLE of some functions compares. They go by their symbols.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GimpleFindings {
    /// Functions are equivalent exactly when they share a class.
    pub classes: Vec<Vec<String>>,
    /// Every pair of a few functions; of many, pairs of the classes' first members.
    pub comparisons: Vec<Comparison>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub left: String,
    pub right: String,
    /// The first difference. `None` means equivalent.
    pub difference: Option<String>,
}

/// The functions that GCC derived from one source function, versions aside.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Copies {
    pub name: String,
    pub symbol: String,
    pub file: String,
    pub location: Option<SourceLine>,
    pub copies: Vec<FunctionCopy>,
    pub gimple: Option<GimpleFindings>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FunctionCopy {
    pub symbol: String,
    /// GCC's names for the steps that made it, such as `part` or `constprop.isra`.
    pub kind: String,
}

/// A function that automatic versioning looked at.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub name: String,
    pub symbol: String,
    pub file: String,
    pub location: Option<SourceLine>,
    pub levels: Vec<Level>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Level {
    pub level: String,
    pub cloned: bool,
    pub reason: String,
    pub reason_code: Reason,
    pub speedup: Option<f64>,
    pub bytes: Option<u64>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Totals {
    pub functions: usize,
    pub basic_blocks: usize,
    pub statements: usize,
    pub groups: usize,
    /// Groups of which only the default stays.
    pub pruned_groups: usize,
    /// Defaults included.
    pub versions: usize,
    pub redundant_versions: usize,
    pub redundant_bytes: u64,
    pub candidates: usize,
    pub cloned_functions: usize,
    pub clones: usize,
    pub clone_bytes: u64,
    pub lints: usize,
}

impl Report {
    pub fn append(&mut self, mut other: Self) {
        self.files.append(&mut other.files);
        self.notes.append(&mut other.notes);
        self.functions.append(&mut other.functions);
        self.groups.append(&mut other.groups);
        self.binaries.append(&mut other.binaries);
        self.above_baseline.append(&mut other.above_baseline);
        self.copies.append(&mut other.copies);
        self.candidates.append(&mut other.candidates);
        self.failures.append(&mut other.failures);
        if let Some(theirs) = other.unmatched_entries {
            let ours = self.unmatched_entries.get_or_insert_with(|| theirs.clone());
            ours.retain(|entry| theirs.binary_search(entry).is_ok());
        }
        self.excerpts.append(&mut other.excerpts);
        self.uses.append(&mut other.uses);
    }

    /// What there is to change in the source, each with its code.
    pub fn advice(&self) -> impl Iterator<Item = (&'static str, &Advice)> {
        let lints = self
            .lints
            .iter()
            .map(|lint| (lint.code.code(), &lint.advice));
        let shorter = self
            .attributes
            .iter()
            .filter(|each| each.smallest != each.targets);
        lints.chain(shorter.map(|each| (SMALLEST_LIST, &each.advice)))
    }

    pub fn totals(&self) -> Totals {
        let (functions, groups) = (self.functions.iter(), self.groups.iter());
        let clones = self.candidates.iter().flat_map(Candidate::clones);
        Totals {
            functions: functions.len(),
            basic_blocks: functions.clone().map(|each| each.basic_blocks).sum(),
            statements: functions.map(|each| each.statements).sum(),
            groups: groups.len(),
            pruned_groups: groups
                .clone()
                .filter(|group| group.verdict == Verdict::Prune)
                .count(),
            versions: groups.clone().map(|group| group.versions.len()).sum(),
            redundant_versions: groups.clone().flat_map(Group::redundant).count(),
            redundant_bytes: groups.map(Group::redundant_bytes).sum(),
            candidates: self.candidates.len(),
            cloned_functions: self
                .candidates
                .iter()
                .filter(|each| each.is_cloned())
                .count(),
            clones: clones.clone().count(),
            clone_bytes: clones.filter_map(|level| level.bytes).sum(),
            lints: self.lints.len(),
        }
    }
}

impl Group {
    pub fn redundant(&self) -> impl Iterator<Item = &Version> {
        self.versions
            .iter()
            .filter(|version| version.verdict == Some(Verdict::Prune))
    }

    pub fn redundant_bytes(&self) -> u64 {
        self.redundant().filter_map(|version| version.bytes).sum()
    }

    /// The best that is known of what to call it.
    pub fn title(&self) -> String {
        let named: Option<String> = self.name.clone().or_else(|| self.symbol.clone());
        named
            .or_else(|| {
                self.resolver_address
                    .map(|address| format!("resolver at {address:#x}"))
            })
            .or_else(|| {
                Some(format!(
                    "function at {:#x}",
                    self.versions.first()?.address?
                ))
            })
            .unwrap_or_default()
    }
}

impl Version {
    /// The best that is known of what to call it within its group.
    pub fn title(&self) -> String {
        let named: Option<String> = self.target.clone().or_else(|| self.symbol.clone());
        named
            .or_else(|| self.address.map(|address| format!("{address:#x}")))
            .unwrap_or_default()
    }
}

impl AboveBaseline {
    pub fn title(&self) -> String {
        self.name
            .clone()
            .unwrap_or_else(|| format!("{:#x}", self.address))
    }
}

impl Candidate {
    pub fn clones(&self) -> impl Iterator<Item = &Level> + Clone {
        self.levels.iter().filter(|level| level.cloned)
    }

    pub fn is_cloned(&self) -> bool {
        self.clones().next().is_some()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Prune => "PRUNE",
            Self::NoPrune => "NOPRUNE",
        })
    }
}
