//! The cache is contended, damaged or deleted.

use crate::builds::changes_in;
use crate::setup::{COMPILE, FirstUse, assert_one_message};
use crate::support::{Run, assert_holds};
use crate::wrapper::assert_prunes;

#[test]
fn many_first_uses_at_once_build_one_plugin() {
    let first = FirstUse::new();
    first.while_building("sleep 0.5");
    let start = |n: usize| {
        let command: &str = ["", "build --"][n % 2];
        let mut compile = first.shell(&format!(
            "cloneprune {command} {COMPILE} -o {n}.o > {n}.log 2>&1"
        ));
        compile.spawn().unwrap()
    };
    for (n, mut child) in (0..32)
        .map(start)
        .collect::<Vec<_>>()
        .into_iter()
        .enumerate()
    {
        assert!(
            child.wait().unwrap().success(),
            "{}",
            first.run(&format!("cat {n}.log"))
        );
    }
    assert_prunes(&first.0, &mut first.cloneprune(COMPILE));
    first.run(
        "cloneprune g++ -O2 -c v.c; cloneprune gcc -O2 -c v.c; for o in *.o; do cmp v.o $o; done",
    );
    assert_eq!(first.builds(), 1);
    first.assert_tidy("32 uses");
}

#[test]
fn a_damaged_cache_heals() {
    let first = FirstUse::new();
    first.run("cloneprune build -- gcc -c v.c");
    let damages = [
        "shred --exact -n 1 cache/*/cloneprune.so",
        "rm cache/*/cloneprune.so",
        "find cache -type f -exec truncate -s 0 {} +",
        "find cache -type f -exec truncate -s 5 {} +",
        "find cache -type f -exec cp v.c {} ';'",
        "find cache ! -type d -delete",
        "rm -r cache",
    ];
    for (count, damage) in damages.iter().enumerate() {
        first.assert_builds(&format!("{damage}; cloneprune build --auto -- make"));
        assert_eq!(first.builds(), count + 2, "{damage}");
    }
}

#[test]
fn a_build_outlasts_its_cache() {
    let first = FirstUse::new();
    first.assert_builds("cloneprune build --auto -- sh -c 'make v.o && rm -r cache && make'");
}

#[test]
fn a_build_that_empties_tmpdir_keeps_its_options() {
    let first = FirstUse::new();
    let printed = first.fails("cloneprune build --auto -- sh -c 'rm -r tmp/* && make'");
    assert_holds(&printed, &["there is no summary", "set TMPDIR"]);
    assert_eq!(changes_in(&first.0, "program"), (true, true));
}

#[test]
fn a_cache_that_goes_during_the_first_build_is_named_as_the_cause() {
    let first = FirstUse::new();
    first.while_building("rm -r cache");
    assert_one_message(&mut first.cloneprune(COMPILE), "was deleted while");
    first.while_building("");
    assert_prunes(&first.0, &mut first.cloneprune(COMPILE));
}

#[test]
fn flags_that_outlive_the_cache_fail() {
    let first = FirstUse::new();
    first.run("cloneprune flags gcc > flags; rm -r cache");
    assert_holds(
        &first.0.command("gcc").words("@flags -c v.c").fails(),
        &["cannot load plugin"],
    );
    first.run("cloneprune flags gcc | cmp flags -; gcc @flags -c v.c");
}
