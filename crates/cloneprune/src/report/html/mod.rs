//! The report as one page that needs no other file.
//!
//! The findings go in as JSON, and the page's script shows them as text nodes, so no name or path is ever read
//! as markup. It builds only the rows that are in view, and a function's details when they are opened.

use std::io::{self, Write};

use annotate_snippets::Renderer;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};
use similar::DiffTag;

use super::model::{Candidate, Excerpt, Group, Report, Version};
use super::{diff, text};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut data = Data {
        excerpts: (report.excerpts.iter())
            .map(|each| {
                (
                    (
                        each.symbol.as_str(),
                        each.location.file.as_str(),
                        each.location.line,
                    ),
                    each,
                )
            })
            .collect(),
        lines: Lines::default(),
    };
    let mut functions: Vec<Value> = report
        .groups
        .iter()
        .map(|group| data.group(group))
        .collect();
    functions.extend(report.candidates.iter().map(|each| data.candidate(each)));
    let advice = report.advice().map(|(code, advice)| {
        json!({
            "code": code,
            "message": advice.message,
            "place": format!("{}:{}", advice.location.file, advice.location.line),
            "text": text::advice::render(&Renderer::plain(), code, advice),
        })
    });
    let findings = json!({
        "files": report.files.len(),
        "firstFile": report.files.first(),
        "totals": report.totals(),
        "notes": report.notes,
        "unmatchedEntries": report.unmatched_entries,
        "failures": report.failures,
        "binaries": report.binaries,
        "aboveBaseline": report.above_baseline,
        "advice": advice.collect::<Vec<Value>>(),
        "functions": functions,
        "lines": data.lines.texts,
    });
    // Without `<`, nothing in it can end the element that holds it.
    let findings: String = findings.to_string().replace('<', "\\u003c");
    let page: String = PAGE
        .replacen("/*style*/", STYLE, 1)
        .replacen("/*script*/", SCRIPT, 1);
    out.write_all(page.replacen("/*findings*/", &findings, 1).as_bytes())
}

/// Listings and templates repeat their lines, so each text stands once and goes by its number.
#[derive(Default)]
struct Lines<'a> {
    texts: Vec<&'a str>,
    numbers: FxHashMap<&'a str, usize>,
}

impl<'a> Lines<'a> {
    fn number(&mut self, text: &'a str) -> usize {
        *self.numbers.entry(text).or_insert_with(|| {
            self.texts.push(text);
            self.texts.len() - 1
        })
    }
}

struct Data<'a> {
    excerpts: FxHashMap<(&'a str, &'a str, u32), &'a Excerpt>,
    lines: Lines<'a>,
}

/// A run of equal lines, of which only the left side is given, or of lines that differ.
#[derive(Serialize)]
struct Run(bool, Vec<usize>, Vec<usize>);

impl<'a> Data<'a> {
    fn group(&mut self, group: &'a Group) -> Value {
        let versions: Vec<Value> = group
            .versions
            .iter()
            .map(|each| self.version(group, each))
            .collect();
        let symbol: &str = group.symbol.as_deref().unwrap_or_default();
        json!({
            "name": group.title(),
            "symbol": symbol,
            "file": group.location.as_ref().map_or(&group.file, |at| &at.file),
            "line": group.location.as_ref().map(|at| at.line),
            "unit": group.file,
            "verdict": group.verdict,
            "warnings": group.warnings,
            "source": group.location.as_ref().and_then(|at| self.source(symbol, &at.file, at.line)),
            "versions": versions,
        })
    }

    fn version(&mut self, group: &'a Group, version: &'a Version) -> Value {
        let other = diff::counterpart(group, version);
        let other = other.filter(|other| !other.listing.is_empty() && !version.listing.is_empty());
        let in_function = |file: &str| group.location.as_ref().is_some_and(|at| at.file == file);
        json!({
            "target": version.title(),
            "verdict": version.verdict,
            "bytes": version.bytes,
            "runs": version.runs,
            "extensions": version.address.map(|_| version.extensions.join(", ")),
            "reason": version.reason,
            "line": version.location.as_ref().filter(|at| in_function(&at.file)).map(|at| at.line),
            "against": other.map(Version::title),
            "diff": other.map(|other| self.runs(&other.listing, &version.listing)),
        })
    }

    fn runs(&mut self, old: &'a [String], new: &'a [String]) -> Vec<Run> {
        let mut numbers =
            |lines: &'a [String]| lines.iter().map(|line| self.lines.number(line)).collect();
        let runs = diff::edits(old, new)
            .into_iter()
            .map(|edit| match edit.as_tag_tuple() {
                (DiffTag::Equal, left, _) => Run(true, numbers(&old[left]), Vec::new()),
                (_, left, right) => Run(false, numbers(&old[left]), numbers(&new[right])),
            });
        runs.collect()
    }

    fn candidate(&mut self, candidate: &'a Candidate) -> Value {
        let verdict = |cloned: bool| if cloned { "CLONE" } else { "NOT CLONED" };
        let levels = candidate.levels.iter().map(|level| {
            json!({
                "target": level.level,
                "verdict": verdict(level.cloned),
                "bytes": level.bytes.filter(|_| level.cloned),
                "reason": level.reason,
                "speedup": level.speedup,
            })
        });
        let location = candidate.location.as_ref();
        json!({
            "name": candidate.name,
            "symbol": candidate.symbol,
            "file": location.map_or(&candidate.file, |at| &at.file),
            "line": location.map(|at| at.line),
            "unit": candidate.file,
            "verdict": verdict(candidate.is_cloned()),
            "warnings": [],
            "source": location.and_then(|at| self.source(&candidate.symbol, &at.file, at.line)),
            "versions": levels.collect::<Vec<Value>>(),
        })
    }

    fn source(&mut self, symbol: &'a str, file: &'a str, line: u32) -> Option<Value> {
        let excerpt: &Excerpt = self.excerpts.get(&(symbol, file, line))?;
        Some(json!({"firstLine": excerpt.first_line, "text": self.lines.number(&excerpt.text)}))
    }
}
