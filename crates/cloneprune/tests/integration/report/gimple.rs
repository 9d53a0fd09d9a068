//! The statistics, and each rule of the structural comparison.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{each, json, named, with_source};
use crate::support::{Run, Toolchain};

#[test]
fn each_rule_decides_a_pair_and_leaves_its_control_equivalent() {
    let dir = with_source("gimple-pairs.cc");
    let source = String::from_utf8(dir.read("gimple-pairs.cc")).unwrap();
    let expectations: Vec<(&str, Option<&str>)> = (source.lines())
        .filter_map(|line| match line.strip_prefix("// ")?.split_once(' ')? {
            (name, "matches") => Some((name, None)),
            (name, rest) => Some((name, Some(rest.strip_prefix("differs: ")?))),
        })
        .collect();
    assert_eq!(expectations.len(), source.matches("\nPAIR(").count());

    let mut faults: Vec<String> = Vec::new();
    for toolchain in Toolchain::sample() {
        let report: Value = json(&dir, toolchain, "-O2 -g gimple-pairs.cc");
        for &(name, expected) in &expectations {
            let group: &Value = named(&report["groups"], name);
            let difference = |targets: [&str; 2]| {
                let version = each(&group["versions"])
                    .find(|version| targets.contains(&version["target"].as_str().unwrap()));
                let pair = [&group["versions"][0]["symbol"], &version.unwrap()["symbol"]];
                let comparison = each(&group["gimple"]["comparisons"])
                    .find(|each| [&each["left"], &each["right"]] == pair);
                comparison.unwrap()["difference"].as_str()
            };
            let (control, changed) = (difference(["bmi", "rng"]), difference(["bmi2", "flagm"]));
            let as_expected: bool = changed
                .zip(expected)
                .map_or(changed == expected, |(found, piece)| found.contains(piece));
            if control.is_some() || !as_expected {
                faults.push(format!(
                    "{} {} {name}: control {control:?}, changed {changed:?}",
                    toolchain.arch, toolchain.major
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Blocks and statements by symbol, read from `-fdump-tree-optimized-raw`.
fn counts_in_dump(dump: &str) -> BTreeMap<&str, (u64, u64)> {
    let functions = dump.split("\n;; Function ").skip(1).map(|text| {
        let symbol: &str = text.split(['(', ',']).nth(1).unwrap();
        let starting = |start: &str| {
            text.lines()
                .filter(|line| line.trim_start().starts_with(start))
                .count() as u64
        };
        (
            symbol,
            (
                starting("<bb "),
                starting("gimple_") - starting("gimple_label"),
            ),
        )
    });
    functions.collect()
}

#[test]
fn counts_are_those_of_gccs_own_dump_with_or_without_debug_information() {
    let dir = with_source("summary.c");
    for toolchain in Toolchain::sample() {
        for level in ["-O0", "-O3"] {
            dir.command(&toolchain.cc)
                .words("-S -fdump-tree-optimized-raw=dump summary.c")
                .arg(level)
                .succeeds();
            let dump = String::from_utf8(dir.read("dump")).unwrap();
            std::fs::remove_file(dir.path("dump")).unwrap();
            let expected: BTreeMap<&str, (u64, u64)> = counts_in_dump(&dump);

            let [plain, debug] =
                ["", "-g"].map(|flag| json(&dir, toolchain, &format!("{level} {flag} summary.c")));
            let found = each(&plain["functions"]).map(|function| {
                let count = |field: &str| function[field].as_u64().unwrap();
                (
                    function["symbol"].as_str().unwrap(),
                    (count("basic_blocks"), count("statements")),
                )
            });
            assert_eq!(found.len(), expected.len(), "{toolchain:?} {level}");
            assert_eq!(
                found.collect::<BTreeMap<_, _>>(),
                expected,
                "{toolchain:?} {level}"
            );
            assert_eq!(
                plain["totals"]["statements"],
                expected.values().map(|counts| counts.1).sum::<u64>()
            );

            let findings = |report: &Value| {
                each(&report["groups"])
                    .map(|group| group["gimple"].clone())
                    .collect::<Vec<_>>()
            };
            assert_eq!(plain["functions"], debug["functions"]);
            assert_eq!(findings(&plain), findings(&debug));
        }
    }
}
