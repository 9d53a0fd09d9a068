//! Paths may hold any bytes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{CAN_SAMPLE, WORKLOAD};
use crate::builds::{assert_complete, changes_in, printed};
use crate::setup::FirstUse;
use crate::support::{CLONEPRUNE, assert_holds};

const ODD: &[u8] = b"a b\"c'd=e=f,g:h$(i)%41\\j\nk\xff(l)";
/// GCC runs this through a makefile.
const PARALLEL_LINK: &str = "-flto=2 -flto-partition=1to1 -rdynamic";

/// `$odd` is the name, and a folder of that name exists.
#[track_caller]
fn run(first: &FirstUse, script: &str) -> String {
    let script = format!("top=$PWD; mkdir -p \"$odd\"; rm -f program\n{script}");
    printed(first.shell(&script).env("odd", OsStr::from_bytes(ODD)))
}

/// Runs each command after `set_up`, which may change `$sources` and `$output`.
#[track_caller]
fn assert_all_work(set_up: &str, link: &str) {
    let first = FirstUse::new();
    let run = |command: &str| {
        let sources = r#"one=$top/v.c two=$top/hot.c output=$top/program"#;
        let collect =
            r#"[ ! -e "$output" ] || [ "$output" = $top/program ] || mv "$output" $top/program"#;
        run(
            &first,
            &format!(
                "{sources}\n{set_up}\nset -- -O2 -g \"$one\" \"$two\" -o \"$output\"\n{command}\n{collect}"
            ),
        )
    };
    for command in [
        "cloneprune --auto gcc \"$@\"",
        &format!("cloneprune --auto --skip \"it's \\$x\" gcc \"$@\" {link}"),
        "cloneprune flags --auto gcc > flags; gcc @flags \"$@\"",
        "eval gcc \"$(cloneprune flags --auto gcc)\" '\"$@\"'",
    ] {
        run(command);
        assert_eq!(changes_in(&first.0, "program"), (true, true), "{command}");
    }
    for build in [
        "gcc \"$@\"",
        r#"sh -c 'for c in "$3" "$4"; do /usr/bin/ccache gcc -O2 -c "$c" -o "${c##*/}.o" || exit; done' - "$@""#,
    ] {
        assert_complete(&run(&format!(
            "cloneprune build --auto --report \"$output.html\" -- {build}"
        )));
    }
    for command in [
        &format!("cloneprune check --auto gcc \"$@\" {link}"),
        "gcc \"$@\"; cloneprune audit \"$output\"",
    ] {
        assert_holds(&run(command), &["1 PRUNE"]);
    }
    run("cloneprune doctor");
}

#[test]
fn of_sources_and_outputs() {
    assert_all_work(
        r#"one=$odd/$odd.c two=$odd/2$odd.c output=$odd/$odd; cp v.c "$one"; cp hot.c "$two""#,
        "-flto -rdynamic",
    );
}

#[test]
fn of_the_working_folder_with_its_configuration_and_table() {
    let table = r#"{"brighten": {"x86_64": ["v3"], "aarch64": ["sve"]}}"#;
    let set_up = format!(
        "cp v.c hot.c \"$odd\"; cd \"$odd\"; one=v.c two=hot.c
        echo 'table = \"t.json\"' > cloneprune.toml; echo '{table}' > t.json"
    );
    assert_all_work(&set_up, PARALLEL_LINK);
}

#[test]
fn of_the_cache() {
    assert_all_work("export CLONEPRUNE_CACHE=$top/$odd/cache", PARALLEL_LINK);
}

/// GCC's own -flto fails there.
#[test]
fn of_tmpdir() {
    assert_all_work("export TMPDIR=$top/$odd", "");
}

#[test]
fn of_cloneprune_itself() {
    let set_up = format!(
        "cp -n '{CLONEPRUNE}' \"$odd\" || true; cloneprune() {{ \"$top/$odd/cloneprune\" \"$@\"; }}"
    );
    assert_all_work(&set_up, PARALLEL_LINK);
}

#[test]
fn of_a_compile_database() {
    let first = FirstUse::new();
    first.0.write(
        "db.json",
        r#"[{"directory": ".", "file": "v.c", "command": "gcc -O2 -c v.c"}]"#,
    );
    let script = r#"mv db.json v.c "$odd"; cloneprune check -p "$odd/db.json""#;
    assert_holds(&run(&first, script), &["PRUNE: next"]);
}

#[test]
fn of_a_workload() {
    let first = FirstUse::new();
    if first.allows(CAN_SAMPLE) {
        first.0.write("work.c", WORKLOAD);
        let script = r#"gcc -O2 work.c -o "$odd/$odd"
            TMPDIR=$odd cloneprune profile -o "$odd.json" -- "$odd/$odd" > findings; cat "$odd.json""#;
        assert_holds(&run(&first, script), &["\"main\": {"]);
    }
}
