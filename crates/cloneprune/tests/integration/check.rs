//! `check` takes any compiler command, and writes no file.

use std::fs::File;

use crate::report::verdict_lines;
use crate::support::Run;
use crate::wrapper::{VERSIONED, with_versions};

#[test]
fn no_command_line_makes_it_write_a_file() {
    let dir = with_versions();
    dir.write("arguments", "-c -o from-file.o -MD");
    dir.write("tmp/keep", "");
    for words in [
        "",
        "-c",
        "-S -o v.s",
        "--compile --output=v.o --write-dependencies",
        "-c -ov.o -MMD -MP -MF v.d -MT target",
        "-c -Wp,-MD,v.d,-MP",
        "-c -Xpreprocessor -MD -Xpreprocessor v.d",
        "-c -save-temps=cwd -dumpdir ./ -dumpbase v",
        "-c -g -gsplit-dwarf -gz -Wa,-adhln=v.lst",
        "-c --coverage -fprofile-note=v.gcno -fstack-usage -fcallgraph-info",
        "-c -fdump-tree-all -fdump-tree-cloneprune -fdump-rtl-final=v.rtl -fopt-info-all=v.txt",
        "-c -aux-info v.aux -time=v.time -fcompare-debug -fsave-optimization-record",
        "-flto -o v -Wl,-Map,v.map -Xlinker --dependency-file=v.d -save-temps",
        "@arguments",
    ] {
        let mut command = dir.cloneprune();
        command
            .env("TMPDIR", dir.path("tmp"))
            .env("DEPENDENCIES_OUTPUT", "env.d");
        let report = command.words("check gcc -O2 v.c").words(words).succeeds();
        assert_eq!(dir.list(""), ["arguments", "tmp", "v.c"], "{words}");
        assert_eq!(dir.list("tmp"), ["keep"], "{words}");
        // Under -flto the one call is inlined or dispatched, and counters make versions differ.
        assert!(
            words.contains("-flto") || verdict_lines(&report).len() == 1,
            "{words}\n{report}"
        );
    }
}

#[test]
fn several_sources_and_standard_input_make_one_report() {
    let dir = with_versions();
    dir.write("other", VERSIONED.replace("next", "other"));
    let mut command = dir.cloneprune();
    command
        .words("check gcc -O2 v.c absent.o -xc - -o program")
        .stdin(File::open(dir.path("other")).unwrap());
    let report = command.succeeds();
    let mut found = verdict_lines(&report);
    found.sort_unstable();
    assert_eq!(found, ["PRUNE: next", "PRUNE: other"]);
}

#[test]
fn a_long_command_line_still_fits() {
    let dir = with_versions();
    dir.write("arguments", format!("{} -c v.c", "-Wall ".repeat(14_000)));
    let report = dir
        .cloneprune()
        .words("check gcc -O2 @arguments")
        .succeeds();
    assert_eq!(verdict_lines(&report), ["PRUNE: next"]);
}

#[test]
fn lto_is_off_for_a_compile_and_analysed_at_a_link() {
    let dir = with_versions();
    let report = dir
        .cloneprune()
        .words("check gcc -O2 -flto -c v.c")
        .succeeds();
    assert_eq!(verdict_lines(&report), ["PRUNE: next"]);
    assert!(report.contains("-fno-lto"), "{report}");

    dir.cloneprune()
        .words("gcc -O2 -flto -fPIC -c v.c")
        .succeeds();
    let report = dir
        .cloneprune()
        .words("check gcc -O2 -flto -shared v.o")
        .succeeds();
    assert_eq!(verdict_lines(&report), ["PRUNE: next"]);
}

#[test]
fn the_profile_of_the_real_output_is_read() {
    let dir = with_versions();
    dir.write("out/keep", "");
    for (output, link) in [("-c -o out/x.o", "out/x.o"), ("-o out/v", ""), ("-o p", "")] {
        dir.command("gcc")
            .words("-O2 -fprofile-generate v.c")
            .words(output)
            .succeeds();
        let mut program = output.rsplit(' ').next().unwrap();
        if !link.is_empty() {
            dir.command("gcc")
                .words("-fprofile-generate")
                .arg(link)
                .succeeds();
            program = "a.out";
        }
        dir.command(dir.path(program)).succeeds();
        dir.cloneprune()
            .words("check gcc -O2 -fprofile-use -Werror=missing-profile v.c")
            .words(output)
            .succeeds();
    }
}

#[test]
fn the_compilers_failure_is_ours() {
    let dir = with_versions();
    dir.write("bad.c", "int f( {\n");
    let output = dir
        .cloneprune()
        .words("check --format json gcc -c v.c bad.c")
        .finishes();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stdout.is_empty());
    assert!(String::from_utf8_lossy(&output.stderr).contains("bad.c:1:"));
}

#[test]
fn it_says_why_there_is_nothing_to_analyse() {
    let dir = with_versions();
    dir.command("gcc").words("-c v.c").succeeds();
    for (words, why) in [
        ("-E v.c", "with -E"),
        ("-m32 -c v.c", "-m32"),
        ("-c a.S", "assembly"),
        ("", "no input"),
        ("v.o", "this link generates no code"),
    ] {
        let report = dir.cloneprune().words("check gcc").words(words).succeeds();
        assert!(report.contains(why), "{words}\n{report}");
    }
}
