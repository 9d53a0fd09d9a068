//! `cloneprune.toml`.

use crate::support::{Run, Scratch};

use super::{assert_complete, assert_holds, project, run};

/// The settings that reach the plugin from the folder `sub`.
fn settings(dir: &Scratch, options: &str) -> String {
    let flags = run(
        dir,
        &format!("mkdir -p sub; cd sub; cloneprune flags {options} gcc"),
    );
    let settings = flags
        .split_whitespace()
        .filter_map(|flag| flag.strip_prefix("-fplugin-arg-cloneprune-"));
    let chosen =
        settings.filter(|each| !each.starts_with("engine") && !each.starts_with("edition"));
    chosen.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_command_line_wins_over_the_nearest_file() {
    let dir = Scratch::new();
    let text = "\u{feff}auto = ['v3']\r\ninexact = true\r\nskip = ['a', 'b']\r\nonly = 'c'\r\n";
    dir.write("cloneprune.toml", text);
    dir.write("other.toml", "skip = ['d']");
    for (options, expected) in [
        ("", "auto=x86-64-v3 inexact only=c skip=a skip=b"),
        ("--auto --exact --skip e", "auto=x86-64-v3 only=c skip=e"),
        ("--auto=sve", "auto=sve inexact only=c skip=a skip=b"),
        (
            "--only operator=",
            "auto=x86-64-v3 inexact only=operator%3D skip=a skip=b",
        ),
        ("--no-auto", ""),
        ("--config ../other.toml", ""),
        ("--config ../other.toml --auto", "auto skip=d"),
    ] {
        assert_eq!(settings(&dir, options), expected, "{options}");
    }
}

#[test]
fn a_mistake_is_shown_with_its_line() {
    let dir = Scratch::new();
    for (line, message) in [
        ("skips = ['a']", "unknown key `skips`, expected one of"),
        ("auto = ['v9']", "`v9` is not a level"),
        ("auto = 3", "expected true, false or a list of levels"),
        ("only = ['a[']", "unclosed character class"),
        ("skip = a", "must be quoted"),
    ] {
        dir.write(
            "cloneprune.toml",
            format!("# Options\ninexact = false\n{line}\n"),
        );
        for command in ["gcc -c a.c", "build -- true"] {
            let error = dir.cloneprune().words(command).fails();
            assert_holds(&error, &["cloneprune.toml:3: ", message, line]);
        }
    }
}

#[test]
fn a_build_finds_the_file_at_either_end() {
    let (dir, elsewhere) = (project(), Scratch::new());
    let build = format!("cloneprune build -- make -B -C {}", dir.path("").display());
    elsewhere.write("cloneprune.toml", "auto = true");
    assert_complete(&run(&elsewhere, &build));
    std::fs::rename(
        elsewhere.path("cloneprune.toml"),
        dir.path("cloneprune.toml"),
    )
    .unwrap();
    assert_complete(&run(&elsewhere, &build));
}
