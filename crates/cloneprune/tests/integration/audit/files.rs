//! Folders, archives, debug files, and inputs that are none of those.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use super::{SAMPLE, audit, build, list, sample_summary, summary};
use crate::support::{Run, Scratch, Toolchain};

#[test]
fn a_folder_is_ranked_and_a_broken_file_does_not_stop_it() {
    let dir = Scratch::new();
    dir.write("tree/sub/notes.txt", "not a program");
    dir.write("tree/empty", "");
    build(Toolchain::system(), &dir, SAMPLE, "-s -o tree/sub/large");
    build(
        Toolchain::system(),
        &dir,
        "__attribute__((target_clones(\"default\", \"avx2\"))) int f(void) { return 1; }",
        "-c",
    );
    dir.command("ar")
        .words("rc tree/libsmall.a tree/sub/notes.txt a.o")
        .succeeds();
    dir.write("tree/cut", &dir.read("tree/sub/large")[..3000]);
    symlink("..", dir.path("tree/sub/up")).unwrap();
    symlink("loop", dir.path("tree/loop")).unwrap();
    symlink("sub/large", dir.path("tree/alias")).unwrap();
    dir.command("mkfifo").arg("tree/pipe").succeeds();

    let output = dir
        .cloneprune()
        .words("audit --format json tree")
        .finishes();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("tree/cut: not a well-formed"));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let files = |field: &str| {
        Vec::from_iter(
            list(&report[field])
                .iter()
                .map(|each| each["file"].as_str().unwrap()),
        )
    };
    assert_eq!(
        files("binaries"),
        ["tree/sub/large", "tree/libsmall.a(a.o)"]
    );
    assert_eq!(files("failures"), ["tree/cut"]);

    fs::remove_file(dir.path("tree/cut")).unwrap();
    for (format, expected) in [
        ("text", "by bytes to save"),
        ("sarif", "is redundant"),
        ("html", "libsmall.a(a.o)"),
    ] {
        let text = dir
            .cloneprune()
            .words("audit --diff tree --format")
            .arg(format)
            .succeeds();
        assert!(text.contains(expected), "{text}");
    }
    for (path, cause) in [
        ("tree/sub/notes.txt", "neither an ELF file"),
        ("tree/pipe", "neither a file"),
        ("absent", "No such file"),
    ] {
        let error = dir.cloneprune().arg("audit").arg(path).fails();
        assert!(error.contains(path) && error.contains(cause), "{error}");
    }
}

#[test]
fn names_and_lines_come_from_the_debug_file_of_the_same_build() {
    let toolchain = Toolchain::system();
    let names = |report: &Value| {
        assert_eq!(summary(report), sample_summary(toolchain));
        let name = |group: &Value| {
            Some(format!(
                "{}:{}",
                group["name"].as_str()?,
                group["location"]["file"].as_str()?
            ))
        };
        let mut names: Vec<String> = list(&report["groups"]).iter().filter_map(name).collect();
        names.sort();
        names.join(" ")
    };
    for build_id in ["0x12345678", "none"] {
        let dir = Scratch::new();
        build(
            toolchain,
            &dir,
            SAMPLE,
            &format!("-g -Wl,--build-id={build_id} -o a"),
        );
        dir.command("objcopy")
            .words("--only-keep-debug --compress-debug-sections a a.debug")
            .succeeds();
        dir.command("objcopy")
            .words("--strip-all --add-gnu-debuglink=a.debug a")
            .succeeds();
        assert_eq!(names(&audit(&dir, "a")), "choose:a.c scale:a.c");
        assert_eq!(summary(&audit(&dir, "a.debug")), [""; 0]);

        dir.write("debug/.build-id/12/345678.debug", dir.read("a.debug"));
        build(toolchain, &dir, SAMPLE, "-g -O1 -o a.debug");
        assert_eq!(names(&audit(&dir, "a")), "");
        assert_eq!(
            names(&audit(&dir, "--debug-dir debug a")).is_empty(),
            build_id == "none"
        );
    }
}
