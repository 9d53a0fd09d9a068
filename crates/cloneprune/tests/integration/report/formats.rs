//! Text, JSON and `--diff`.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{assert_holds, check, each, json, named, verdict_lines, with_source};
use crate::support::{Run, Scratch, Toolchain};

#[test]
fn text_has_one_verdict_for_each_group_and_explains_disagreements() {
    let dir = with_source("summary.c");
    let text: String = check(&dir, "", Toolchain::system(), "-O3 summary.c").succeeds();
    let mut verdicts: Vec<&str> = verdict_lines(&text);
    verdicts.sort_unstable();
    assert_eq!(
        verdicts,
        [
            "NOPRUNE: add",
            "NOPRUNE: bits",
            "NOPRUNE: scale",
            "NOPRUNE: shift",
            "PRUNE: next"
        ]
    );
    assert_holds(
        &text,
        &[
            "Functions of summary.c\n",
            "\nPRUNE: next\n  summary.c:12, resolver next.resolver\n",
            "Compare next vs next.bmi: EQUIVALENT\n",
            "Compare scale vs scale.avx2: DIFFERENT (basic blocks: ",
            "Compare scale.bmi vs scale.avx2: DIFFERENT (basic blocks: ",
            "Compare shift vs shift.bmi2: EQUIVALENT\n    bmi2 is kept despite equivalent GIMPLE",
            "Class 1: add, add.bmi, add.aes, add.pclmul, add.sse3: EQUIVALENT\n    Class 2: add.avx2\n",
            "5 groups: 1 PRUNE, 4 NOPRUNE\n",
            "6 of 15 versions redundant, ",
        ],
    );
    assert_eq!(text.matches("Compare add").count(), 1);
    assert!(!text.contains('\u{1b}'));
}

#[test]
fn json_gives_targets_verdicts_and_sizes() {
    let dir = with_source("summary.c");
    for toolchain in Toolchain::sample() {
        let (idle, wide) = if toolchain.arch == "x86_64" {
            ("bmi", "avx2")
        } else {
            ("rng", "sve")
        };
        let report: Value = json(&dir, toolchain, "-O3 summary.c");
        assert_eq!(report["format"], 1);
        assert_eq!(named(&report["groups"], "next")["verdict"], "PRUNE");

        let scale: &Value = named(&report["groups"], "scale");
        assert_eq!([&scale["symbol"], &scale["verdict"]], ["scale", "NOPRUNE"]);
        let version = |target: &str| {
            each(&scale["versions"])
                .find(|version| version["target"] == target)
                .unwrap()
        };
        let outcome = |target: &str| {
            json!(
                ["verdict", "same_as", "reason_code"]
                    .map(|field| version(target).get(field).unwrap())
            )
        };
        assert_eq!(scale["versions"][0]["target"], "default");
        assert_eq!(outcome("default"), json!([null, null, "default"]));
        assert_eq!(outcome(idle), json!(["PRUNE", "default", "identical"]));
        assert_eq!(outcome(wide), json!(["NOPRUNE", null, "uses-extension"]));
        assert!(
            version(wide)["reason"]
                .as_str()
                .unwrap()
                .starts_with("uses ")
        );

        let versions = each(&report["groups"]).flat_map(|group| each(&group["versions"]));
        let redundant = versions.filter(|version| version["verdict"] == "PRUNE");
        let bytes: u64 = redundant
            .map(|version| version["bytes"].as_u64().unwrap())
            .sum();
        assert_eq!(report["totals"]["redundant_bytes"], bytes);
    }
}

#[test]
fn the_diff_is_coloured_only_when_asked_for() {
    let dir = with_source("summary.c");
    let diff = |variables: &[&str]| {
        let mut command = check(&dir, "--diff", Toolchain::system(), "-O2 summary.c");
        command
            .envs(variables.iter().map(|name| (name, "1")))
            .succeeds()
    };
    let plain: String = diff(&[]);
    assert_holds(
        &plain,
        &[
            "  --- bits\n  +++ bits.popcnt\n  @@ -",
            "\n  +    popcnt ",
            "\n  -    call ",
            "next.bmi lists the same instructions as next.",
        ],
    );
    assert_holds(
        &diff(&["CLICOLOR_FORCE"]),
        &["\u{1b}[32m+    popcnt ", "\u{1b}[31m-    call "],
    );
    assert_eq!(diff(&["CLICOLOR_FORCE", "NO_COLOR"]), plain);
}

#[test]
fn cxx_groups_go_by_demangled_names_and_public_symbols() {
    let dir = Scratch::new();
    dir.write(
        "names.cc",
        r#"
        #define CLONES __attribute__((target_clones("default", "popcnt")))
        namespace dsp { template <class T, unsigned long N> CLONES T times(T a) { return a * N; } }
        struct Counter { int value; CLONES int next() const; };
        CLONES int Counter::next() const { return value + 1; }
        __attribute__((target("default"))) int hand(int a) { return a; }
        __attribute__((target("popcnt"))) int hand(int a) { return a; }
        int use(int a) { return dsp::times<int, 3>(a) + hand(a); }"#,
    );
    let report: Value = json(&dir, Toolchain::system(), "-O2 names.cc");
    for (name, symbol) in [
        ("dsp::times<int, 3ul>", "_ZN3dsp5timesIiLm3EEET_S1_"),
        ("Counter::next", "_ZNK7Counter4nextEv"),
        ("hand", "_Z4handi"),
    ] {
        assert_eq!(named(&report["groups"], name)["symbol"], symbol);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let dir = with_source("summary.c");
    for options in ["--format text", "--format json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = check(&dir, options, Toolchain::system(), "summary.c")
            .stdout(Stdio::from(writer))
            .finishes();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}

#[test]
fn a_link_is_reported_without_temporary_names() {
    let dir = with_source("summary.c");
    let report = || {
        dir.cloneprune()
            .words("check gcc -O1 -flto -shared -fPIC summary.c")
            .succeeds()
    };
    let text: String = report();
    assert_holds(&text, &["Functions of link-time partition 0\n"]);
    assert_eq!(text, report());
}
