//! The report for code-scanning services and editors, in SARIF 2.1.0.

use std::io::{self, Write};
use std::path::Path;

use cloneprune_core::advice::Lint;
use cloneprune_core::source::SourceLine;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::deny::{ABOVE_BASELINE, REDUNDANT};
use super::model::{Advice, Group, Region, Report, SMALLEST_LIST, Version};
use super::source::shortened;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const CLONED: &str = "cloned";
/// What relative paths start from.
const ROOT: &str = "SRCROOT";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut results: Vec<Value> = Vec::new();
    for group in &report.groups {
        results.extend(group.redundant().map(|version| redundant(group, version)));
    }
    results.extend(report.above_baseline.iter().map(|function| {
        let text = format!(
            "`{}` needs {} outside any dispatch",
            function.title(),
            function.extensions.join(", ")
        );

        result(
            ABOVE_BASELINE,
            &text,
            place(function.location.as_ref(), &function.file),
        )
    }));
    results.extend(report.advice().map(|(code, advice)| advised(code, advice)));
    for candidate in &report.candidates {
        results.extend(candidate.clones().map(|level| {
            let text = format!(
                "`{}` is cloned for {}: it {}",
                candidate.name, level.level, level.reason
            );
            result(
                CLONED,
                &text,
                place(candidate.location.as_ref(), &candidate.file),
            )
        }));
    }

    let notes = report
        .notes
        .iter()
        .map(|note| json!({"level": "note", "message": message(note)}));
    let failures = report.failures.iter().map(|failure| {
        let locations = [json!({"physicalLocation": place(None, &failure.file)})];
        json!({"level": "error", "message": message(&failure.message), "locations": locations})
    });
    let root: String = uri(&std::env::current_dir()?.join("").display().to_string());
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "cloneprune",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules(),
            }},
            "invocations": [{
                "executionSuccessful": report.failures.is_empty(),
                "toolExecutionNotifications": notes.chain(failures).collect::<Vec<Value>>(),
            }],
            "originalUriBaseIds": {ROOT: {"uri": root}},
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    });
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

fn level(rule: &str) -> &'static str {
    if [SMALLEST_LIST, CLONED].contains(&rule) {
        "note"
    } else {
        "warning"
    }
}

fn rules() -> Vec<Value> {
    let own = [
        (REDUNDANT, "a version does the same as another"),
        (SMALLEST_LIST, "an attribute needs fewer targets"),
        (CLONED, "a function is cloned for a newer CPU"),
        (
            ABOVE_BASELINE,
            "a function needs more than the baseline CPU",
        ),
    ];
    let rules = own
        .into_iter()
        .chain(Lint::ALL.map(|lint| (lint.code(), lint.summary())));
    let rules = rules.map(|(id, summary)| {
        json!({"id": id, "shortDescription": {"text": summary}, "defaultConfiguration": {"level": level(id)}})
    });
    rules.collect()
}

fn result(rule: &str, text: &str, place: Value) -> Value {
    json!({
        "ruleId": rule,
        "level": level(rule),
        "message": message(text),
        "locations": [{"physicalLocation": place}],
    })
}

fn redundant(group: &Group, version: &Version) -> Value {
    let (name, target) = (group.title(), version.title());
    let text = format!(
        "the `{target}` version of `{name}` is redundant: {}",
        version.reason
    );

    result(
        REDUNDANT,
        &text,
        place(group.location.as_ref(), &group.file),
    )
}

fn advised(code: &str, advice: &Advice) -> Value {
    let help: &str = advice.help.as_deref().unwrap_or_default();
    let corrected = advice.corrected.as_ref().filter(|text| !text.is_empty());
    let corrected: String = corrected.map_or_else(String::new, |text| format!(": `{text}`"));
    let file: Value = artifact(&advice.location.file);
    let mut result: Value = result(
        code,
        &format!("{}; {help}{corrected}", advice.message),
        json!({"artifactLocation": file, "region": region(&advice.location)}),
    );
    if let Some(edit) = &advice.edit {
        let replacement = json!({"deletedRegion": region(&edit.region), "insertedContent": {"text": edit.replacement}});
        result["fixes"] = json!([{
            "description": message(help),
            "artifactChanges": [{"artifactLocation": file, "replacements": [replacement]}],
        }]);
    }
    result
}

/// Viewers read `[text](target)` in a message as a link, and `{0}` as a placeholder.
fn message(text: &str) -> Value {
    let escapes = [
        ("\\", "\\\\"),
        ("[", "\\["),
        ("]", "\\]"),
        ("{", "{{"),
        ("}", "}}"),
    ];
    let escaped = escapes
        .iter()
        .fold(text.to_owned(), |text, (plain, escape)| {
            text.replace(plain, escape)
        });
    json!({"text": escaped})
}

fn place(location: Option<&SourceLine>, file: &str) -> Value {
    match location {
        Some(SourceLine { file, line }) if *line > 0 => {
            json!({"artifactLocation": artifact(file), "region": {"startLine": line}})
        }
        _ => json!({"artifactLocation": artifact(file)}),
    }
}

fn region(region: &Region) -> Value {
    json!({
        "startLine": region.line.max(1),
        "startColumn": region.column,
        "endLine": region.end_line.max(1),
        "endColumn": region.end_column,
    })
}

fn artifact(file: &str) -> Value {
    let file: String = shortened(Path::new(file));
    if file.starts_with('/') {
        json!({"uri": uri(&file)})
    } else {
        json!({"uri": uri(&file), "uriBaseId": ROOT})
    }
}

fn uri(path: &str) -> String {
    let scheme: &str = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path, ESCAPED))
}
