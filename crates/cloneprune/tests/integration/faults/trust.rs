//! The compiler loads code from the cache, so nobody else may be able to change it.

use crate::setup::{COMPILE, FirstUse, assert_one_message};
use crate::support::{CLONEPRUNE, Run, assert_holds};

const IS_ROOT: &str = "chown 4242 v.c";
const AS_OTHER: &str = "setpriv --reuid 4242 --regid 4242 --clear-groups";

/// The cache is `above/cache`, and its name is a link.
fn behind_a_link() -> FirstUse {
    let first = FirstUse::new();
    first.run(
        "mkdir -m 700 above above/cache; ln -s above/cache cache; cloneprune build -- gcc -S v.c",
    );
    first
}

#[track_caller]
fn assert_refused(first: &FirstUse, change: &str, cure: &str, undo: &str) {
    first.run(change);
    for command in [COMPILE, "check gcc -c v.c", "flags gcc", "build -- make"] {
        assert_one_message(&mut first.cloneprune(command), cure);
    }
    assert!(!first.0.path("v.o").exists());
    first.run(&format!("{undo}; cloneprune flags gcc"));
}

#[test]
fn a_cache_that_others_can_write_is_refused() {
    let first = behind_a_link();
    for change in ["770 cache", "1777 cache", "777 above", "777 ."] {
        assert_refused(
            &first,
            &format!("chmod {change}"),
            "chmod go-w",
            "chmod 700 . above cache",
        );
    }
    first.run("chmod 1777 above; chmod 770 .; cloneprune flags gcc");
}

#[test]
fn a_cache_that_another_user_controls_is_refused() {
    let first = behind_a_link();
    if !first.allows(IS_ROOT) {
        return;
    }
    for (change, cure) in [
        ("chown 4242 above/cache", "belongs to another user"),
        ("chown -h 4242 cache", "belongs to another user"),
        ("chown 4242 above", "another user owns or can write"),
        (
            "chgrp 4242 above; chmod 770 above",
            "another user owns or can write",
        ),
    ] {
        assert_refused(&first, change, cure, "chown -h 0:0 above above/cache cache");
    }
}

#[test]
fn a_home_that_others_control_gives_way_to_tmpdir() {
    let first = FirstUse::new();
    let flags = first.run(
        "unset CLONEPRUNE_CACHE XDG_CACHE_HOME; mkdir -m 777 home; HOME=$PWD/home cloneprune flags gcc",
    );
    assert_holds(&flags, &["/tmp/cloneprune-cache-"]);
}

#[test]
fn a_part_of_the_cache_that_others_could_have_written_is_made_again() {
    let first = behind_a_link();
    let mut changes = vec![
        "chmod 777 cache/*/cloneprune.so",
        "chmod 777 cache/plugin-*/",
        "cp cache/*/cloneprune.so elsewhere; ln -sf $PWD/elsewhere cache/*/cloneprune.so",
    ];
    changes.extend(
        first
            .allows(IS_ROOT)
            .then_some("chown 4242 cache/*/cloneprune.so"),
    );
    for (count, change) in changes.iter().enumerate() {
        first.run(&format!("{change}; cloneprune {COMPILE}"));
        assert_eq!(first.builds(), count + 2, "{change}");
    }
    for change in [
        "rm cache/compiler-*; cloneprune cc -S v.c; chmod 666 cache/compiler-*; chmod 777 cache/*shims*/cc",
        "cd cache/*shims*; chmod 777 .; ln -s /bin/false make; cd $OLDPWD",
        "rm -r cache/*; umask 0",
    ] {
        let find =
            "find above/cache tmp ! -name tmp ! -type l -perm /022 -print -o -path 'tmp/*' -prune";
        let build = format!("cloneprune build --auto -- sh -c \"make; {find} > shared\"");
        first.assert_builds(&format!("{change}; {build}"));
        assert_eq!(first.run("cat shared"), "", "{change}");
    }
}

#[test]
fn an_unwritable_cache_serves_if_it_has_the_plugin() {
    let first = FirstUse::new();
    assert_one_message(
        first
            .cloneprune(COMPILE)
            .env("CLONEPRUNE_CACHE", "v.c/cache"),
        "cannot write to the cache",
    );

    // Root may write anywhere.
    let is_root: bool = first
        .shell("chown -R 4242:4242 .")
        .finishes()
        .status
        .success();
    let user: &str = if is_root { AS_OTHER } else { "" };
    first.0.command("cp").args([CLONEPRUNE, "."]).succeeds();
    let compile = format!("{user} ./cloneprune {COMPILE}");
    let printed = first.fails(&format!("{user} mkdir -m 500 cache; {compile}"));
    assert_holds(
        &printed,
        &[
            "cannot write to the cache",
            "Permission denied",
            "CLONEPRUNE_CACHE",
        ],
    );
    assert!(!first.0.path("v.o").exists());

    first.run(&format!(
        "chmod 700 cache; {compile}; rm v.o cache/compiler-*; chmod 500 cache"
    ));
    assert_holds(
        &first.run(&format!("{compile}; chmod 700 cache; nm v.o")),
        &[" T next\n"],
    );
}
