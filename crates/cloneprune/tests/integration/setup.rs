//! The plugin builds itself once, in a cache that can be trusted, or one message names the cure.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Run, Scratch, Toolchain};
use crate::wrapper::{assert_prunes, with_versions};

const COMPILE: &str = "gcc -O2 -c v.c";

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
struct FirstUse(Scratch);

impl FirstUse {
    fn new() -> Self {
        let dir = with_versions();
        let built = plugin_in(&dir.cloneprune().words("flags gcc").succeeds());
        let (built, log) = (built.display(), dir.path("builds"));
        let build = format!(
            "echo >> '{}'; sleep 0.2; cp '{built}' \"$2\"",
            log.display()
        );
        dir.script(
            "host",
            &format!("while [ $# -gt 1 ]; do [ \"$1\" = -o ] && {{ {build}; }}; shift; done"),
        );
        dir.write("builds", "");
        Self(dir)
    }

    fn cloneprune(&self, words: &str) -> Command {
        let mut command = self.0.cloneprune();
        command
            .env("CLONEPRUNE_CACHE", self.0.path("cache"))
            .env("CLONEPRUNE_CXX", self.0.path("host"));
        command.words(words);
        command
    }

    fn builds(&self) -> usize {
        self.0.read("builds").len()
    }

    fn plugin(&self) -> PathBuf {
        plugin_in(&self.cloneprune("flags gcc").succeeds())
    }
}

fn ask_gcc(option: &str) -> PathBuf {
    Command::new("gcc").arg(option).succeeds().trim().into()
}

#[track_caller]
fn assert_one_message(command: &mut Command, cure: &str) {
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
fn many_first_uses_at_once_build_one_plugin() {
    let first = FirstUse::new();
    let start = |n| {
        first
            .cloneprune(&format!("{COMPILE} -o {n}.o"))
            .spawn()
            .unwrap()
    };
    for mut child in (0..32).map(start).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
    first.cloneprune("g++ -O2 -c v.c").succeeds();
    assert_eq!(first.builds(), 1);
    assert_eq!(first.0.read("0.o"), first.0.read("31.o"));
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
fn a_damaged_cache_heals() {
    let first = FirstUse::new();
    let plugin = first.plugin();
    let size = fs::read(&plugin).unwrap().len();
    let damages: [&dyn Fn(); 5] = [
        &|| fs::write(&plugin, vec![0; size]).unwrap(),
        &|| fs::remove_file(&plugin).unwrap(),
        &|| first.0.chmod(&plugin, 0o777),
        &|| {
            drop(
                first
                    .0
                    .command("find")
                    .words("cache -type f -exec truncate -s 5 {} +")
                    .succeeds(),
            )
        },
        &|| fs::remove_dir_all(first.0.path("cache")).unwrap(),
    ];
    for (count, damage) in damages.iter().enumerate() {
        damage();
        assert_prunes(&first.0, &mut first.cloneprune(COMPILE));
        assert_eq!(first.builds(), count + 2);
    }
}

#[test]
fn a_compiler_upgraded_in_place_gets_a_new_plugin() {
    let first = FirstUse::new();
    let cc1 = format!(
        "exec '{}' \"$@\"",
        ask_gcc("-print-prog-name=cc1").display()
    );
    for (count, script) in [cc1.clone(), format!("# upgraded\n{cc1}")]
        .iter()
        .enumerate()
    {
        first.0.script("parts/cc1", script);
        assert_prunes(&first.0, &mut first.cloneprune("gcc -B parts/ -O2 -c v.c"));
        assert_eq!(first.builds(), count + 1);
    }
}

#[test]
fn a_cache_that_others_can_write_is_refused() {
    let first = FirstUse::new();
    first.plugin();
    for (folder, mode) in [("cache", 0o770), ("cache", 0o1777), ("", 0o777)] {
        first.0.chmod(folder, mode);
        assert_one_message(&mut first.cloneprune(COMPILE), "chmod go-w");
        first.0.chmod(folder, 0o700);
    }
    assert!(!first.0.path("v.o").exists());
    assert_one_message(
        first
            .cloneprune(COMPILE)
            .env("CLONEPRUNE_CACHE", "v.c/cache"),
        "cannot write to the cache",
    );
}

#[test]
fn without_a_home_a_private_temporary_cache_serves() {
    let first = FirstUse::new();
    first.0.write("tmp/keep", "");
    let mut command = first.cloneprune(COMPILE);
    command
        .env_remove("CLONEPRUNE_CACHE")
        .env_remove("XDG_CACHE_HOME")
        .env("TMPDIR", first.0.path("tmp"));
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
fn the_cache_may_have_any_name() {
    let first = FirstUse::new();
    let cache = first.0.path(OsStr::from_bytes(b"a \"b' =\xff"));
    assert_prunes(
        &first.0,
        first.cloneprune(COMPILE).env("CLONEPRUNE_CACHE", &cache),
    );
    first.0.write(
        "flags",
        first
            .cloneprune("flags gcc")
            .env("CLONEPRUNE_CACHE", &cache)
            .finishes()
            .stdout,
    );
    assert_prunes(&first.0, first.0.command("gcc").words("@flags -O2 -c v.c"));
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
    first
        .0
        .script("host", "echo 'No space left on device' >&2; exit 1");
    assert!(
        first
            .cloneprune(COMPILE)
            .fails()
            .contains("No space left on device")
    );
    assert!(!first.0.path("v.o").exists());
}
