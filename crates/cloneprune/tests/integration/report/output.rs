//! Where reports go, `--deny`, and SARIF.

use serde_json::{Value, json};

use super::{assert_holds, each};
use crate::support::{Run, Scratch};

const SOURCE: &str = "/* é */ __attribute__((target_clones(\"sse2\", \"popcnt\", \"default\")))\n\
    int bits(unsigned x) { return __builtin_popcount(x); }\n";

fn with_lint() -> Scratch {
    let dir = Scratch::new();
    dir.write("a.c", SOURCE);
    dir
}

#[test]
fn a_file_takes_the_format_of_its_name_and_is_whole_or_untouched() {
    let dir: Scratch = with_lint();
    let check = |options: &str| {
        let mut command = dir.cloneprune();
        command
            .env("CLICOLOR_FORCE", "1")
            .arg("check")
            .words(options)
            .words("gcc -O2 -c a.c");
        command
    };
    std::os::unix::fs::symlink("r.json", dir.path("link")).unwrap();
    for (options, file, start) in [
        ("--report r.json", "r.json", "{\n  \"format\": 1"),
        ("--report r.sarif.json", "r.sarif.json", "{\n  \"$schema\""),
        ("--report r.HTML", "r.HTML", "<!doctype html>"),
        ("--report link", "r.json", "Functions of a.c\n"),
        ("--report r.json --format html", "r.json", "<!doctype html>"),
    ] {
        assert_eq!(check(options).succeeds(), "");
        assert!(dir.read(file).starts_with(start.as_bytes()), "{options}");
    }
    assert_holds(
        &check("--report absent/r.json").fails(),
        &["cannot write the report to absent/r.json"],
    );

    let before: Vec<u8> = dir.read("r.json");
    dir.write("a.c", "broken");
    check("--report r.json").fails();
    assert_eq!(dir.read("r.json"), before);
    assert_eq!(
        dir.list(""),
        ["a.c", "link", "r.HTML", "r.json", "r.sarif.json"]
    );
}

#[test]
fn deny_fails_on_just_what_it_names() {
    let dir: Scratch = with_lint();
    for (option, status) in [
        ("", 0),
        ("--deny", 3),
        ("--deny=redundant", 3),
        ("--deny=lints", 3),
        ("--deny=unreachable,adds-nothing", 3),
        ("--deny=unreachable", 0),
        ("--deny=everything", 2),
    ] {
        let output = dir
            .cloneprune()
            .arg("check")
            .words(option)
            .words("gcc -O2 -c a.c")
            .finishes();
        assert_eq!(output.status.code(), Some(status), "{option}");
        assert_eq!(output.stdout.is_empty(), status == 2, "{option}");
    }
}

#[test]
fn sarif_has_rules_places_and_fixes() {
    let dir = Scratch::new();
    dir.write("a #1%.c", SOURCE);
    let log: String = dir
        .cloneprune()
        .words("check --format sarif gcc -O2 -c")
        .arg("a #1%.c")
        .succeeds();
    let log: Value = serde_json::from_str(&log).unwrap();
    let run: &Value = &log["runs"][0];
    let found: Value = each(&run["results"])
        .map(|result| result["ruleId"].clone())
        .collect();
    assert_eq!(found, json!(["redundant", "adds-nothing", "smallest-list"]));
    for result in each(&run["results"]) {
        assert!(each(&run["tool"]["driver"]["rules"]).any(|rule| rule["id"] == result["ruleId"]));
        let file: &Value = &result["locations"][0]["physicalLocation"]["artifactLocation"];
        assert_eq!(
            *file,
            json!({"uri": "a%20%231%25.c", "uriBaseId": "SRCROOT"})
        );
    }
    assert_eq!(
        run["results"][1]["fixes"][0]["artifactChanges"][0]["replacements"],
        json!([{
            "deletedRegion": {"startLine": 1, "startColumn": 38, "endLine": 1, "endColumn": 65},
            "insertedContent": {"text": "\"popcnt\", \"default\""},
        }])
    );
}

#[test]
fn quoted_source_cannot_reach_the_terminal() {
    let dir = Scratch::new();
    dir.write("a.c", SOURCE.replace('é', "\u{1b}[2J\u{202e}"));
    let text: String = dir
        .cloneprune()
        .env("CLICOLOR_FORCE", "1")
        .words("check gcc -O2 -c a.c")
        .succeeds();
    assert!(
        text.contains("adds-nothing") && !text.contains("\u{1b}[2J") && !text.contains('\u{202e}')
    );
}
