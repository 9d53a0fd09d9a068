//! What `cloneprune build` promises of any build.

use std::os::unix::process::ExitStatusExt;

use super::{assert_complete, assert_holds, changes_in, project, run, shell};
use crate::support::{Run, Scratch};

#[test]
fn a_build_is_summed_up_and_makes_the_wrappers_objects() {
    let dir = project();
    assert_complete(&run(
        &dir,
        "cloneprune build --auto --report r.json -- make -j2",
    ));
    assert_eq!(changes_in(&dir, "program"), (true, true));
    let report: serde_json::Value = serde_json::from_slice(&dir.read("r.json")).unwrap();
    assert_eq!(report["groups"][0]["name"], "next");
    assert_eq!(report["candidates"][0]["name"], "brighten");

    let again = run(&dir, "cloneprune build --auto -- make");
    assert_holds(
        &again,
        &["no compile went through", "up to date", "absolute path"],
    );

    let objects = || (dir.read("v.o"), dir.read("hot.o"));
    let built = objects();
    run(&dir, "make -B CC='cloneprune --auto gcc'");
    assert!(built == objects());
}

#[test]
fn a_compile_counts_once_however_it_arrives() {
    let dir = project();
    for build in [
        "--auto -- make -B CC='cloneprune gcc'",
        "-- make -B CC='cloneprune --auto /usr/bin/gcc'",
        "--auto -- make -B CFLAGS='-O2 -flto=2 -rdynamic'",
        "--auto -- cc -O2 v.c hot.c -o program",
    ] {
        assert_complete(&run(&dir, &format!("cloneprune build {build}")));
        assert_eq!(changes_in(&dir, "program"), (true, true), "{build}");
    }
}

#[test]
fn messages_and_the_status_are_the_builds_own() {
    let dir = project();
    dir.write("bad.c", "int f(void) { return missing; }");
    let plain = dir.command("gcc").words("-c bad.c").fails();
    let wrapped = dir.cloneprune().words("build -- gcc -c bad.c").fails();
    assert!(wrapped.starts_with(&plain), "{wrapped}");

    let status = |script: &str| shell(&dir, script).finishes().status;
    assert_eq!(
        status("cloneprune build -- sh -c 'exit 42'").code(),
        Some(42)
    );
    assert_eq!(
        status("cloneprune build -- no-such-program").code(),
        Some(127)
    );
    assert_eq!(
        status("cloneprune build --deny -- gcc -O2 -c v.c").code(),
        Some(3)
    );
    assert_eq!(
        status("exec cloneprune build -- sh -c 'kill $$'").signal(),
        Some(15)
    );
}

#[test]
fn what_was_left_alone_is_explained() {
    let dir = project();
    dir.write("conftest.c", super::HOT);
    let probed = run(&dir, "cloneprune build --auto -- gcc -O2 -c conftest.c");
    assert_holds(&probed, &["1 test program of a configure step"]);

    dir.script("bin/cc", "true");
    let script = "PATH=$PWD/bin:$PATH cloneprune build --auto -- \
        sh -c 'gcc -O0 -c hot.c; gcc -m32 -c hot.c || true; cc -c hot.c'";
    let parts = [
        "1 function skipped",
        "not optimised for speed",
        "-m32 selects",
        "it is not GCC",
    ];
    assert_holds(&run(&dir, script), &parts);
}

#[test]
fn a_package_build_needs_no_home_and_makes_the_same_objects() {
    let dir = project();
    run(&dir, "cloneprune build --auto -- make");
    let expected = dir.read("program");
    // The second HOME is one that the build sets for itself, as debhelper does.
    let script = "mkdir 'a tmp'; unset CLONEPRUNE_CACHE XDG_CACHE_HOME
        HOME=/nonexistent TMPDIR=\"$PWD/a tmp\" \
            cloneprune build --auto -- env HOME=$PWD USER=other fakeroot make -B";
    assert_complete(&run(&dir, script));
    assert!(dir.read("program") == expected);
    assert!(!dir.path(".cache").exists());
}

#[test]
fn every_command_has_a_man_page_and_completions() {
    let dir = Scratch::new();
    dir.cloneprune().words("man pages").succeeds();
    let page = String::from_utf8(dir.read("pages/cloneprune-build.1")).unwrap();
    assert_holds(&page, &["\\-\\-report", "dpkg\\-buildpackage"]);
    assert!(!dir.path("pages/cloneprune-engine.1").exists());
    dir.write(
        "completions",
        dir.cloneprune().words("completions bash").succeeds(),
    );
    let script = ". ./completions; COMP_WORDS=(cloneprune build --inex); COMP_CWORD=2
        _cloneprune cloneprune --inex build; echo $COMPREPLY";
    assert_eq!(
        dir.command("bash").args(["-c", script]).succeeds(),
        "--inexact\n"
    );
}
