//! Runs the recipes as `docs/builds.md` prints them.

use super::{assert_complete, assert_holds, changes_in, project, run};
use crate::support::Scratch;

/// The blocks of commands under a heading.
pub fn recipes(heading: &str) -> Vec<String> {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/builds.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let (_, rest) = manual.split_once(&format!("# {heading}\n")).unwrap();
    let section = rest.split("\n#").next().unwrap();
    let blocks = section.split("\n\n").map(|block| block.trim_matches('\n'));
    blocks
        .filter(|block| block.starts_with("    "))
        .map(str::to_owned)
        .collect()
}

fn project_for_all() -> Scratch {
    let dir = project();
    let cmake =
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(program v.c hot.c)";
    dir.write("CMakeLists.txt", cmake);
    dir.write(
        "meson.build",
        "project('p', 'c')\nexecutable('program', 'v.c', 'hot.c')",
    );
    dir
}

/// The first recipe uses `cloneprune build`, and the second does without.
fn follow(heading: &str, rebuild: &str) {
    let [under_build, by_name] = &recipes(heading)[..] else {
        panic!("{heading} has not two recipes");
    };
    let dir = project_for_all();
    assert_complete(&run(&dir, under_build));
    assert_eq!(changes_in(&dir, "out/program"), (true, true));

    run(&dir, rebuild);
    assert_eq!(changes_in(&dir, "out/program"), (false, false));
    let pruned = run(&dir, &format!("cloneprune build -- sh -c '{rebuild}'"));
    assert_holds(&pruned, &["2 files compiled", "1 version removed"]);
    assert_eq!(changes_in(&dir, "out/program"), (false, true));

    run(&dir, &format!("rm -r out\n{by_name}"));
    assert_eq!(changes_in(&dir, "out/program"), (true, true));
}

#[test]
fn cmake() {
    follow("CMake", "cmake --build out --clean-first");
}

#[test]
fn meson() {
    follow("Meson", "ninja -C out clean && ninja -C out");
}

#[test]
fn make_and_autotools() {
    for recipe in recipes("Make and autotools") {
        let dir = project();
        dir.write("Makefile.in", format!("CC = @CC@\n{}", super::MAKEFILE));
        dir.write(
            "configure.ac",
            "AC_INIT([p], [1])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        );
        let printed = run(&dir, &format!("autoconf\n{recipe}"));
        if recipe.contains("cloneprune build") {
            assert_complete(&printed);
        }
        assert_eq!(changes_in(&dir, "program"), (true, true), "{recipe}");
    }
}
