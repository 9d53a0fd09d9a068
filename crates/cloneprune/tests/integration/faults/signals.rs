//! Ctrl-C, which reaches every process of a job, and `kill`, which reaches only cloneprune.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;

use super::{CAN_SAMPLE, Job, STALL};
use crate::setup::FirstUse;
use crate::support::assert_holds;

const COMPILE: &str = "gcc -B parts/ -O2 -c v.c";

/// The command must end by the signal, since only then does a shell's loop stop too.
#[track_caller]
fn assert_stops(first: &FirstUse, command: &str, signal: Signal) {
    let job = Job::stalled(first, &format!("exec cloneprune {command}"));
    if signal == Signal::INT {
        job.signal_all(signal);
    } else {
        job.signal_leader(signal);
    }
    let (status, printed) = job.end();
    assert_eq!(
        status.signal(),
        Some(signal.as_raw()),
        "{command}\n{printed}"
    );
    assert!(!printed.contains("cloneprune:"), "{command}\n{printed}");
    first.assert_tidy(command);
    assert!(
        !first.0.path("v.o").exists() && !first.0.path("r.json").exists(),
        "{command}"
    );
}

#[test]
fn the_first_build_of_the_plugin_can_be_stopped() {
    let first = FirstUse::new();
    first.while_building(&format!("echo half > \"$2\"; sh -c '{STALL}'"));
    for command in [
        COMPILE,
        "flags gcc",
        "check gcc -c v.c",
        "build -- gcc -c v.c",
    ] {
        assert_stops(&first, command, Signal::INT);
    }
    assert_stops(&first, COMPILE, Signal::TERM);

    // Nothing can clean up after this one, until the next use.
    let job = Job::stalled(&first, "exec cloneprune flags gcc");
    job.signal_all(Signal::KILL);
    job.end();
    first.while_building("");
    first.assert_builds("cloneprune build --auto -- make");
    first.assert_tidy("the next use");
}

#[test]
fn a_compile_can_be_stopped() {
    let first = FirstUse::new();
    first.while_assembling(STALL);
    for options in ["", "-pipe", "-S -o v.o"] {
        assert_stops(&first, &format!("{COMPILE} {options}"), Signal::INT);
    }
}

#[test]
fn check_doctor_and_build_can_be_stopped() {
    let first = FirstUse::new();
    first.while_assembling(STALL);
    let entry = |n| serde_json::json!({"directory": ".", "file": n, "command": COMPILE});
    first
        .0
        .write("db.json", format!("[{}, {}]", entry("1"), entry("2")));
    for command in [
        &format!("check --report r.json {COMPILE}"),
        "check --report r.json -j1 -p db.json",
        "doctor gcc -B parts/",
        &format!("build --report r.json -- sh -c '{COMPILE} && touch r.json'"),
    ] {
        for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
            assert_stops(&first, command, signal);
        }
    }
}

#[test]
fn a_profile_can_be_stopped() {
    let first = FirstUse::new();
    if first.allows(CAN_SAMPLE) {
        first.0.script("workload", STALL);
        for signal in [Signal::INT, Signal::TERM] {
            assert_stops(&first, "profile -o r.json -- ./workload", signal);
        }
    }
}

#[test]
fn a_build_decides_what_a_signal_comes_to() {
    let first = FirstUse::new();
    first
        .0
        .script("build", &format!("trap 'exit 7' INT; sh -c '{STALL}'"));
    let job = Job::stalled(&first, "exec cloneprune build -- ./build");
    job.signal_leader(Signal::INT);
    assert_eq!(job.end().0.code(), Some(7));

    let ignored = "nohup cloneprune build -- sh -c 'kill -HUP $PPID $$; echo went on'";
    assert_holds(&first.run(ignored), &["went on"]);
}

#[test]
fn the_report_of_a_failed_build_says_so() {
    let first = FirstUse::new();
    first.fails("cloneprune build --report r.txt -- sh -c 'gcc -O2 -c v.c; exit 2'");
    assert_holds(
        &first.run("cat r.txt"),
        &["PRUNE: next", "The build failed"],
    );
}
