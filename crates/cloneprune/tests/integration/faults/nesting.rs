//! cloneprune is wrapped around itself.

use crate::builds::{assert_complete, changes_in};
use crate::setup::FirstUse;
use crate::support::{CLONEPRUNE, assert_holds};

#[test]
fn wrapping_twice_is_the_same_as_once() {
    let first = FirstUse::new();
    first.0.script("script/gcc", "exec cloneprune gcc \"$@\"");
    first.run(&format!(
        "cloneprune --auto gcc -O2 v.c hot.c -o once; mkdir link copy
        ln -s '{CLONEPRUNE}' link/gcc; cp '{CLONEPRUNE}' copy/gcc; ln copy/gcc copy/cloneprune-1"
    ));
    for (path, compiler) in [
        ("", "cloneprune --auto cloneprune gcc"),
        ("", "cloneprune cloneprune --auto gcc"),
        ("", "copy/cloneprune-1 --auto copy/cloneprune-1 gcc"),
        ("", "cloneprune --auto ccache cloneprune gcc"),
        ("", "ccache cloneprune --auto ccache gcc"),
        ("$PWD/script:", "cloneprune --auto gcc"),
        ("$PWD/copy:", "cloneprune --auto gcc"),
        ("$PWD/link:/usr/lib/ccache:", "cloneprune --auto gcc"),
        (
            "/usr/lib/ccache:$PWD/link:$PWD/script:",
            "cloneprune --auto gcc",
        ),
    ] {
        first.works(&format!(
            "PATH={path}$PATH make -B CFLAGS=-O2 CC='{compiler}'; cmp once program"
        ));
    }
    for folder in ["script", "link", "copy"] {
        first.assert_builds(&format!(
            "PATH=$PWD/{folder}:$PATH cloneprune build --auto -- make"
        ));
    }
}

#[test]
fn a_script_that_leads_only_back_is_refused() {
    let first = FirstUse::new();
    first
        .0
        .script("bin/gcc", &format!("exec '{CLONEPRUNE}' gcc \"$@\""));
    first.0.script("a:b/cc", "exec cloneprune \"$0\" \"$@\"");
    first
        .0
        .script("cached/gcc", "exec cloneprune ccache gcc \"$@\"");
    for command in [
        "PATH=$PWD/cached:$PATH gcc -c v.c",
        "PATH=$PWD/bin gcc --version",
        "a:b/cc -c v.c",
    ] {
        assert_holds(&first.fails(command), &["leads back to cloneprune"]);
    }
}

#[test]
fn a_build_within_a_build_keeps_the_options_and_counts_in_both() {
    let first = FirstUse::new();
    first.0.script(
        "inner",
        "cloneprune build \"$@\" -- make -B CC='ccache gcc' 2> inner.log",
    );
    first.assert_builds("cloneprune build --auto --report r.txt -- ./inner");
    assert_complete(&first.run("cat inner.log"));
    assert_holds(&first.run("cat r.txt"), &["PRUNE: next", "hot.c:"]);

    first.run("cloneprune build --auto -- ./inner --no-auto");
    assert_eq!(changes_in(&first.0, "program"), (false, true));
    let checked = first.run("cloneprune build -- cloneprune check gcc -O2 -c v.c");
    assert_holds(&checked, &["PRUNE: next", "no compile went through"]);
    first.assert_tidy("nested builds");
}
