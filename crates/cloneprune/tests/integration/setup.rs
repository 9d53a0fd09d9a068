//! The plugin builds itself once, or one message names the cure.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use crate::builds::{printed, project, shell};
use crate::support::{Run, Scratch, Toolchain};
use crate::wrapper::{assert_prunes, with_versions};

pub const COMPILE: &str = "gcc -O2 -c v.c";

fn plugin_in(flags: &str) -> PathBuf {
    flags
        .split(" -fplugin-arg")
        .next()
        .unwrap()
        .strip_prefix("-fplugin=")
        .unwrap()
        .into()
}

/// A folder with an empty cache, and a host compiler that counts its builds. To save seconds on each
/// it hands over a plugin that the real one built.
pub struct FirstUse(pub Scratch);

impl FirstUse {
    pub fn new() -> Self {
        let dir = project();
        let built = plugin_in(&dir.cloneprune().words("flags gcc").succeeds());
        fs::copy(built, dir.path("built.so")).unwrap();
        dir.chmod("built.so", 0o644);
        dir.write("builds", "");
        fs::create_dir(dir.path("tmp")).unwrap();
        let first = Self(dir);
        first.while_building("");
        first
    }

    /// Has the host compiler run a script first, in which `$here` is the folder and `$2` the output.
    pub fn while_building(&self, script: &str) {
        let lines = [
            "while [ $# -gt 1 ] && [ \"$1\" != -o ]; do shift; done",
            "[ \"$1\" = -o ] || exit 0",
            "here=${0%/*}; echo >> \"$here/builds\"",
            script,
            "cp \"$here/built.so\" \"$2\"",
        ];
        self.0.script("host", &lines.join("\n"));
    }

    pub fn cloneprune(&self, words: &str) -> Command {
        let mut command = self.confine(self.0.cloneprune());
        command.words(words);
        command
    }

    pub fn shell(&self, script: &str) -> Command {
        self.confine(shell(&self.0, script))
    }

    /// Returns all that the script printed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        printed(&mut self.shell(script))
    }

    pub fn builds(&self) -> usize {
        self.0.read("builds").len()
    }

    fn confine(&self, mut command: Command) -> Command {
        command
            .env("CLONEPRUNE_CACHE", self.0.path("cache"))
            .env("CLONEPRUNE_CXX", self.0.path("host"))
            .env("TMPDIR", self.0.path("tmp"));
        command
    }
}

pub fn ask_gcc(option: &str) -> PathBuf {
    Command::new("gcc").arg(option).succeeds().trim().into()
}

#[track_caller]
pub fn assert_one_message(command: &mut Command, cure: &str) {
    let message = command.fails();
    assert!(
        message.contains(cure) && message.lines().count() == 1,
        "{message}"
    );
}

#[test]
fn doctor_approves_every_installed_compiler() {
    for toolchain in Toolchain::all() {
        let findings = Scratch::new()
            .cloneprune()
            .arg("doctor")
            .arg(&toolchain.cc)
            .succeeds();
        assert!(
            findings.contains(&format!("GCC {}.", toolchain.major)),
            "{findings}"
        );
        assert!(findings.ends_with("works with cloneprune.\n"), "{findings}");
    }
}

#[test]
fn a_warm_cache_runs_the_compiler_once() {
    let first = FirstUse::new();
    first.0.script("cc", "echo >> runs; exec gcc \"$@\"");
    first.cloneprune("./cc -c v.c").succeeds();
    first.0.write("runs", "");
    assert_prunes(&first.0, &mut first.cloneprune("./cc -O2 -c v.c"));
    assert_eq!(first.0.read("runs"), b"\n");
}

#[test]
fn without_a_home_a_private_temporary_cache_serves() {
    let first = FirstUse::new();
    let mut command = first.cloneprune(COMPILE);
    command
        .env_remove("CLONEPRUNE_CACHE")
        .env_remove("XDG_CACHE_HOME");
    assert_prunes(&first.0, command.env("HOME", first.0.path("absent")));
    assert_prunes(&first.0, command.env_remove("HOME"));
    assert_eq!(first.builds(), 1);
    assert!(!first.0.path("absent").exists());
    let cache = first.0.path("tmp").join(&first.0.list("tmp")[0]);
    assert_eq!(
        cache.metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
}

#[test]
fn an_uninstalled_gcc_has_its_headers_in_the_build_and_source_folders() {
    let dir = with_versions();
    dir.write("build/Makefile", "srcdir = ../source/gcc\nGMPINC = \n");
    dir.write("source/keep", "");
    let headers = ask_gcc("-print-file-name=plugin").join("include");
    symlink(&headers, dir.path("source/gcc")).unwrap();
    symlink(
        headers.join("plugin-version.h"),
        dir.path("build/plugin-version.h"),
    )
    .unwrap();
    dir.script(
        "build/cc1",
        &format!(
            "exec '{}' \"$@\"",
            ask_gcc("-print-prog-name=cc1").display()
        ),
    );
    dir.script(
        "build/xgcc",
        "case $* in *-print-file-name=plugin) exec echo plugin;; esac; exec gcc \"$@\"",
    );
    let mut command = dir.cloneprune();
    assert_prunes(
        &dir,
        command
            .env("CLONEPRUNE_CACHE", "cache")
            .words("build/xgcc -Bbuild/ -O2 -c v.c"),
    );
}

#[test]
fn each_missing_part_has_one_message_with_the_cure() {
    let first = FirstUse::new();
    let no_headers = "*-print-file-name=plugin) exec echo plugin;;";
    let disabled = "*-fplugin=*) echo 'cc1: error: plugin support is disabled' >&2; exit 1;;";
    let old = "-v) printf 'Target: x86_64-linux-gnu\\ngcc version 11.4.0 (GCC)\\n' >&2; exit;;";
    let package = format!("gcc-{}-plugin-dev", Toolchain::system().major);
    for (cases, cure) in [
        (no_headers, package.as_str()),
        (&format!("{no_headers} {disabled}"), "--enable-plugin"),
        (old, "GCC 11.4.0 is too old; install GCC 12"),
    ] {
        first
            .0
            .script("cc", &format!("case $* in {cases} esac; exec gcc \"$@\""));
        for words in [
            "./cc -c v.c",
            "check ./cc -c v.c",
            "flags ./cc",
            "doctor ./cc",
        ] {
            assert_one_message(&mut first.cloneprune(words), cure);
        }
    }
    assert_one_message(
        &mut first.cloneprune("absent-gcc -c v.c"),
        "cannot find the compiler `absent-gcc`",
    );
    assert_one_message(
        first.cloneprune(COMPILE).env("CLONEPRUNE_CXX", "absent"),
        "apt install g++",
    );

    first.0.script(
        "host",
        "echo 'system.h:1: fatal error: gmp.h: No such file or directory' >&2; exit 1",
    );
    assert_one_message(&mut first.cloneprune(COMPILE), "libgmp-dev");
    first.while_building("echo 'tree.h: error: it has changed' >&2; exit 1");
    assert!(
        first
            .cloneprune(COMPILE)
            .fails()
            .contains("tree.h: error: it has changed")
    );
    assert!(!first.0.path("v.o").exists());
}
