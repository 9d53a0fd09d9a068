//! The wrapper does what the compiler would, and nothing else when there are no versions.

use std::process::Command;

use crate::support::{Run, Scratch, Toolchain};

const PLAIN: &str = r#"
int printf(const char *, ...);
static int step(int n) { switch (n) { case 0: return 3; case 1: return 9; default: return n; } }
int main(int count, char **words) { printf("%d\n", step(count)); return 0; }
"#;

/// Its one version is redundant.
pub const VERSIONED: &str = r#"
#ifdef __x86_64__
__attribute__((target_clones("default", "popcnt")))
#else
__attribute__((target_clones("default", "dotprod")))
#endif
int next(int n) { return n + 1; }
int main(void) { return next(-1); }
"#;

pub fn with_versions() -> Scratch {
    let dir = Scratch::new();
    dir.write("v.c", VERSIONED);
    dir
}

/// Runs a command that compiles `v.c` to `v.o`.
#[track_caller]
pub fn assert_prunes(dir: &Scratch, command: &mut Command) {
    command.succeeds();
    let symbols = dir.command("nm").arg("v.o").succeeds();
    assert!(
        symbols.contains(" T next\n"),
        "{command:?} left an ifunc:\n{symbols}"
    );
    std::fs::remove_file(dir.path("v.o")).unwrap();
}

#[track_caller]
fn assert_same_output(dir: &Scratch, toolchain: &Toolchain, words: &str) {
    dir.command(&toolchain.cc)
        .words(words)
        .words("-o out")
        .succeeds();
    let bare = dir.read("out");
    dir.cloneprune()
        .arg(&toolchain.cc)
        .words(words)
        .words("-o out")
        .succeeds();
    assert!(
        bare == dir.read("out"),
        "{} {words}",
        toolchain.cc.display()
    );
}

#[test]
fn output_without_versions_is_the_bare_compilers() {
    let dir = Scratch::new();
    dir.write("a.c", PLAIN);
    for toolchain in Toolchain::all() {
        assert_same_output(&dir, toolchain, "-O2 -g -c a.c");
    }
    for toolchain in Toolchain::sample() {
        for words in [
            "-O0 -g3 -pipe -fPIC -c a.c",
            "-O2 -g -frecord-gcc-switches -c a.c",
            "-O2 -fverbose-asm -c a.c",
            "-O2 -g -flto -frandom-seed=1 -c a.c",
            "-O2 -g -xc++ -c a.c",
            "-O2 -g -S a.c",
            "-O2 -g a.c",
        ] {
            assert_same_output(&dir, toolchain, words);
        }
    }
}

#[test]
fn precompiled_headers_work() {
    for toolchain in Toolchain::sample() {
        let dir = Scratch::new();
        dir.write("a.h", "static inline int one(void) { return 1; }\n");
        dir.write(
            "a.c",
            "#include \"a.h\"\nint two(void) { return 2 * one(); }\n",
        );
        dir.cloneprune()
            .arg(&toolchain.cc)
            .words("-O2 -g a.h")
            .succeeds();
        dir.write("a.h", "#error the precompiled header was not used\n");
        assert_same_output(&dir, toolchain, "-O2 -g -c a.c");
    }
}

#[test]
fn a_program_is_compiled_linked_and_runs() {
    for toolchain in Toolchain::sample() {
        let dir = with_versions();
        dir.cloneprune()
            .arg(&toolchain.cxx)
            .words("-O2 v.c -o v")
            .succeeds();
        let symbols = dir.command(toolchain.tool("nm")).arg("v").succeeds();
        assert!(!symbols.contains(" i "), "{symbols}");
        toolchain.program(&dir, "v", toolchain.cpus()[0]).succeeds();
    }
}

#[test]
fn commands_with_nothing_for_us_keep_their_output_and_status() {
    let dir = with_versions();
    dir.write("a.s", "nop\n");
    dir.write("bad.c", "int f( {\n");
    for words in [
        "--version",
        "-v",
        "",
        "-dumpmachine",
        "-print-file-name=libc.so",
        "-E v.c",
        "-MM v.c",
        "-### -S v.c",
        "-c a.s",
        "-fsyntax-only bad.c",
        "-m32 -S v.c -o -",
    ] {
        let bare = dir.command("gcc").words(words).finishes();
        let wrapped = dir
            .cloneprune()
            .env("CLONEPRUNE_CACHE", "unused")
            .arg("gcc")
            .words(words)
            .finishes();
        assert_eq!(bare, wrapped, "{words}");
    }
    assert!(!dir.path("unused").exists());
}

#[test]
fn a_failed_compile_keeps_its_messages_and_status() {
    let dir = Scratch::new();
    dir.write("bad.c", "int f( {\n");
    for words in ["-c bad.c", "-c absent.c", "-c bad.c -o", "-c @absent"] {
        let bare = dir.command("gcc").words(words).finishes();
        assert_eq!(
            bare,
            dir.cloneprune().arg("gcc").words(words).finishes(),
            "{words}"
        );
    }
    assert_eq!(dir.list(""), ["bad.c"]);
}

#[test]
fn other_compilers_get_their_arguments_unchanged() {
    let dir = Scratch::new();
    for (identity, why) in [
        (
            "clang version 14.0.6\nTarget: x86_64-pc-linux-gnu",
            "not GCC",
        ),
        (
            "Target: riscv64-linux-gnu\ngcc version 9.1.0 (GCC)",
            "riscv64-linux-gnu",
        ),
        (
            "Target: x86_64-w64-mingw32\ngcc version 14.1.0 (GCC)",
            "mingw32",
        ),
    ] {
        dir.script(
            "cc",
            &format!("[ \"$1\" = -v ] && exec echo '{identity}' >&2\necho \"$@\"; exit 7"),
        );
        let cloneprune = || {
            let mut command = dir.cloneprune();
            command.env("CLONEPRUNE_CACHE", "cache");
            command
        };
        let output = cloneprune()
            .words("--auto ./cc -c a.c -- --help")
            .finishes();
        assert_eq!(
            (output.status.code(), &*output.stdout),
            (Some(7), &b"-c a.c -- --help\n"[..])
        );
        assert!(
            cloneprune()
                .words("check ./cc -c a.c")
                .fails()
                .contains(why)
        );
        assert!(cloneprune().words("doctor ./cc").fails().contains(why));
    }
}

#[test]
fn response_files_are_read() {
    let dir = with_versions();
    dir.write("outer", "-O2 '@inner file'");
    dir.write("inner file", "-c \"v.c\"");
    assert_prunes(&dir, dir.cloneprune().words("gcc @outer"));

    dir.write("dump", "-fdump-tree-cloneprune-details");
    assert_prunes(&dir, dir.cloneprune().words("gcc @outer @dump"));
    assert!(
        dir.list("")
            .iter()
            .any(|name| name.ends_with(".cloneprune"))
    );
}

#[test]
fn launchers_and_scripts_may_stand_before_gcc() {
    let dir = with_versions();
    let mut cached = dir.cloneprune();
    cached
        .env("CCACHE_DIR", dir.path("ccache"))
        .words("ccache gcc -O2 -c v.c");
    assert_prunes(&dir, &mut cached);
    assert_prunes(&dir, &mut cached);
    let counts = dir
        .command("ccache")
        .words("-d ccache --print-stats")
        .succeeds();
    assert!(
        counts.contains("direct_cache_hit\t1\n") || counts.contains("preprocessed_cache_hit\t1\n"),
        "{counts}"
    );

    assert_prunes(&dir, dir.cloneprune().words("musl-gcc -O2 -c v.c"));
}

#[test]
fn the_printed_flags_work_without_the_wrapper() {
    let dir = with_versions();
    let flags = dir.cloneprune().words("flags gcc").succeeds();
    dir.write("flags", flags);
    assert_prunes(&dir, dir.command("gcc").words("@flags -O2 -c v.c"));
    assert_prunes(&dir, dir.cloneprune().words("gcc @flags -O2 -c v.c"));
}

#[test]
fn options_reach_the_plugin_or_are_refused() {
    let dir = Scratch::new();
    let flags = |words: &str| dir.cloneprune().arg("flags").words(words).succeeds();
    assert!(flags("--auto gcc").contains(" -fplugin-arg-cloneprune-auto "));
    let all = flags("--auto=x86-64-v2,sve --inexact --only a --only b --skip c gcc");
    for setting in [
        "auto=x86-64-v2+sve",
        "inexact",
        "only=a",
        "only=b",
        "skip=c",
    ] {
        assert!(
            all.contains(&format!(" -fplugin-arg-cloneprune-{setting} ")),
            "{all}"
        );
    }
    for (words, cure) in [
        ("--auto=avx2 gcc", "x86-64-v3"),
        ("--inexact gcc", "add --auto"),
        ("--auto check gcc", "check"),
        ("--atuo gcc", "--auto"),
    ] {
        let message = dir.cloneprune().words(words).fails();
        assert!(message.contains(cure), "{message}");
    }
}
