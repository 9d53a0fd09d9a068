//! What `check` and the dump file say about real compilers' output.

mod advice;
mod browser;
mod database;
mod derived;
mod dump;
mod formats;
mod gimple;
mod output;

use std::process::Command;

use cloneprune_core::reason::Reason;
use serde_json::Value;

use crate::support::{Run, Scratch, Toolchain, assert_holds};

/// A folder that holds one of the files in `sources`.
fn with_source(name: &str) -> Scratch {
    let sources: &str = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/integration/report/sources"
    );
    let dir = Scratch::new();
    dir.write(name, std::fs::read(format!("{sources}/{name}")).unwrap());
    dir
}

fn check(dir: &Scratch, options: &str, toolchain: &Toolchain, arguments: &str) -> Command {
    let mut command: Command = dir.cloneprune();
    command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
    command
        .arg("check")
        .words(options)
        .arg(&toolchain.cc)
        .arg("-c")
        .words(arguments);
    command
}

fn json(dir: &Scratch, toolchain: &Toolchain, arguments: &str) -> Value {
    serde_json::from_str(&check(dir, "--format json", toolchain, arguments).succeeds()).unwrap()
}

#[track_caller]
fn each(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().unwrap().iter()
}

#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    each(list)
        .find(|entry| entry["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

pub fn verdict_lines(text: &str) -> Vec<&str> {
    text.lines()
        .filter(|line| line.starts_with("PRUNE: ") || line.starts_with("NOPRUNE: "))
        .collect()
}

#[test]
fn the_manual_lists_exactly_the_reason_codes() {
    let manual: String = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/reports.md"
    ))
    .unwrap();
    let (_, table) = manual.split_once("## Reason codes").unwrap();
    let listed: Vec<&str> = table
        .lines()
        .filter(|line| line.starts_with("| `"))
        .collect();
    let rows: Vec<String> = Reason::ALL
        .iter()
        .map(|reason| format!("| `{}` | {} |", reason.code(), reason.summary()))
        .collect();
    assert!(
        listed == rows,
        "the table in docs/reports.md should be\n{}",
        rows.join("\n")
    );
}
