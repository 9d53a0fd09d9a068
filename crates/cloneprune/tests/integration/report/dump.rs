//! The file that `-fdump-tree-cloneprune` and `-fdump-tree-all` write.

use std::process::Command;

use super::{assert_holds, check, with_source};
use crate::support::{Run, Scratch, Toolchain};

/// Compiles twice, since a dump must replace the one before.
fn dump_of(dir: &Scratch, command: &mut Command) -> String {
    command.succeeds();
    command.succeeds();
    let mut dumps: Vec<String> = dir.list("");
    dumps.retain(|name| name.ends_with("t.cloneprune"));
    assert_eq!(dumps.len(), 1, "{command:?}");
    String::from_utf8(dir.read(&dumps[0])).unwrap()
}

#[test]
fn it_holds_each_functions_gimple_once_and_then_the_report() {
    for toolchain in Toolchain::sample() {
        let report: String =
            check(&with_source("summary.c"), "", toolchain, "-O1 -g summary.c").succeeds();
        // The dump has no advice.
        let (verdicts, _) = report.split_once("\nnote[smallest-list]").unwrap();
        let verdicts: &str = verdicts.split("\nwarning[").next().unwrap();
        for option in ["-fdump-tree-cloneprune", "-fdump-tree-all"] {
            let dir = with_source("summary.c");
            let mut command: Command = dir.cloneprune();
            command
                .env("CLICOLOR_FORCE", "1")
                .arg(&toolchain.cc)
                .words("-O1 -g -c summary.c")
                .arg(option);
            let dump: String = dump_of(&dir, &mut command);
            assert!(
                dump.contains(&format!("{verdicts}\nTotals\n")),
                "{toolchain:?} {option}\n{dump}"
            );
            assert_eq!(dump.matches("\nint plain (int a)\n").count(), 1);
            assert_holds(&dump, &["\nPRUNE: next\n", "visit (sum"]);
        }
    }
}

#[test]
fn newer_compilers_take_the_option_without_the_wrapper() {
    for toolchain in Toolchain::sample().filter(|toolchain| toolchain.major >= 14) {
        let dir = with_source("summary.c");
        let flags: String = dir.cloneprune().arg("flags").arg(&toolchain.cc).succeeds();
        let mut command: Command = dir.command(&toolchain.cc);
        command
            .words(&flags)
            .words("-O1 -c -fdump-tree-cloneprune summary.c");
        assert_holds(
            &dump_of(&dir, &mut command),
            &["\nPRUNE: next\n", "\nint plain (int a)\n"],
        );
    }
}

#[test]
fn describing_a_unit_does_not_change_its_object() {
    let dir = Scratch::new();
    dir.write("a.cc", "#include <map>\nint count(int key) { static std::map<int, int> seen; static int calls; return ++seen[key] + ++calls; }");
    let compiler = &Toolchain::system().cxx;
    dir.command(compiler)
        .words("-O2 -g -c a.cc -o plain.o")
        .succeeds();
    let dump: String = dump_of(
        &dir,
        dir.cloneprune()
            .arg(compiler)
            .words("-O2 -g -c a.cc -fdump-tree-cloneprune"),
    );
    assert_holds(&dump, &["no function has versions"]);
    assert!(dir.read("a.o") == dir.read("plain.o"));
}
