//! A disk is full.

use super::{CAN_SAMPLE, WORKLOAD};
use crate::builds::changes_in;
use crate::setup::FirstUse;
use crate::support::assert_holds;

/// Runs the script that follows it, with a disk of its own. Only root needs no user namespace for that.
const MOUNT: &str = r#"unshare $([ $(id -u) = 0 ] || echo --map-root-user) --mount \
    sh -ec 'mount -t tmpfs -o size=2m none small; eval "$0"'"#;
const FILL: &str = "cat /dev/zero > small/filler 2>&- || true";
const NO_SPACE: &str = "No space left on device";

/// None if this machine cannot give it the folder `small`.
fn with_small_disk() -> Option<FirstUse> {
    let first = FirstUse::new();
    first.run("mkdir small; cloneprune gcc -O2 -c v.c");
    first.allows(&format!("{MOUNT} true")).then_some(first)
}

/// Runs a command that must fail once `set_up` has run, and returns its messages.
#[track_caller]
fn fails(first: &FirstUse, set_up: &str, command: &str) -> String {
    let files = "find small -type f -exec cksum {} + | sort";
    let script = format!(
        "{set_up}; {files} > before; if {command}; then exit 9; fi; {files} | diff before -"
    );
    first.0.write("script", script);
    first.works(&format!("{MOUNT} '. ./script'"))
}

#[test]
fn no_output_is_half_written() {
    let Some(first) = with_small_disk() else {
        return;
    };
    for output in ["-c", "-S", "-pipe -c", "-flto"] {
        let command = format!("cloneprune gcc -O2 v.c {output} -o small/out");
        assert_holds(&fails(&first, FILL, &command), &[NO_SPACE]);
    }
    for command in [
        "check --report small/r.json gcc -O2 -c v.c",
        "build --report small/r.json -- gcc -O2 -c v.c",
        "audit --report small/r.json v.o",
    ] {
        let set_up = format!("echo older > small/r.json; {FILL}");
        let printed = fails(&first, &set_up, &format!("cloneprune {command}"));
        assert_holds(
            &printed,
            &["cannot write the report to small/r.json", NO_SPACE],
        );
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let first = FirstUse::new();
    first.run("gcc -O2 -c v.c");
    for command in [
        "flags gcc",
        "check gcc -c v.c",
        "audit v.o",
        "build --format json -- true",
        "man",
    ] {
        let printed = first.fails(&format!("cloneprune {command} > /dev/full"));
        assert_holds(&printed, &["cannot write to standard output", NO_SPACE]);
    }
}

#[test]
fn a_full_tmpdir_changes_no_verdict() {
    let Some(first) = with_small_disk() else {
        return;
    };
    first.run(&format!(
        "{MOUNT} '{FILL}; TMPDIR=small cloneprune gcc -pipe -O2 -c v.c'; gcc v.o -o program"
    ));
    assert_eq!(changes_in(&first.0, "program"), (false, true));

    for command in ["gcc", "check gcc", "check gcc -pipe", "build -- gcc"] {
        let command = format!("TMPDIR=small cloneprune {command} -O2 -c v.c -o out");
        assert_holds(&fails(&first, FILL, &command), &[NO_SPACE]);
        assert!(!first.0.path("out").exists());
    }
}

#[test]
fn a_full_cache_is_named_as_the_cause() {
    let Some(first) = with_small_disk() else {
        return;
    };
    // The lock stays, and is empty.
    let set_up = "export CLONEPRUNE_CACHE=small/cache; cloneprune flags gcc > /dev/null; \
        rm -r small/cache/compiler-* small/cache/plugin-*/";
    let cure = [
        "cannot write to the cache",
        NO_SPACE,
        "set CLONEPRUNE_CACHE",
    ];
    for command in ["cloneprune gcc -c v.c", "cloneprune build -- true"] {
        assert_holds(&fails(&first, &format!("{set_up}; {FILL}"), command), &cure);
    }
    first.while_building("[ ! -e greedy ] || cat /dev/zero > \"$2\" || exit");
    let set_up = format!("{set_up}; touch greedy");
    assert_holds(&fails(&first, &set_up, "cloneprune gcc -c v.c"), &cure);
}

#[test]
fn a_profile_writes_no_table_from_part_of_a_recording() {
    let Some(first) =
        with_small_disk().filter(|first| first.allows(&format!("{MOUNT} '{CAN_SAMPLE}'")))
    else {
        return;
    };
    first.0.write("work.c", WORKLOAD);
    first.run("gcc -O2 work.c -o work");
    let nearly = format!("{FILL}; truncate -s -64K small/filler");
    let printed = fails(&first, &nearly, "TMPDIR=small cloneprune profile -- ./work");
    assert_holds(&printed, &["no space left", "set TMPDIR"]);
    assert!(!first.0.path("table.json").exists());

    let printed = fails(
        &first,
        FILL,
        "cloneprune profile -o small/table.json -- ./work",
    );
    assert_holds(&printed, &["cannot write the table", NO_SPACE]);
}
