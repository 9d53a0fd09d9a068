//! Whole builds: `cloneprune build`, the recipes in `docs/builds.md`, ccache and distcc.

mod caches;
mod command;
mod config;
mod recipes;

use std::path::Path;
use std::process::Command;

use crate::support::{CLONEPRUNE, Run, Scratch, assert_holds};
use crate::wrapper::VERSIONED;

/// `--auto` clones it even at -O3, since the baseline has no vector shift by a vector.
pub const HOT: &str = "
void brighten(unsigned *restrict out, const unsigned *restrict in, unsigned long n) {
    for (unsigned long x = 0; x < n; x++)
        out[x] = (in[x] * in[x + 1]) >> (in[x + 2] & 7);
}
";

const MAKEFILE: &str = "CFLAGS = -O2 -g\nprogram: v.o hot.o\n\t$(CC) $(CFLAGS) $^ -o $@\n";

/// A program with one function to clone and one version to remove.
pub fn project() -> Scratch {
    let dir = Scratch::new();
    dir.write("v.c", VERSIONED);
    dir.write("hot.c", HOT);
    dir.write("Makefile", MAKEFILE);
    dir
}

/// Runs a script as a user would, with cloneprune on the PATH and a ccache of the folder's own.
pub fn shell(dir: &Scratch, script: &str) -> Command {
    let own = Path::new(CLONEPRUNE).parent().unwrap().display();
    let mut command = dir.command("sh");
    command
        .args(["-ec", &format!("exec 2>&1\n{script}")])
        .env("PATH", format!("{own}:{}", std::env::var("PATH").unwrap()))
        .env("CCACHE_DIR", dir.path("ccache"));
    command
}

/// Returns all that the script printed.
#[track_caller]
fn run(dir: &Scratch, script: &str) -> String {
    printed(&mut shell(dir, script))
}

#[track_caller]
pub fn printed(command: &mut Command) -> String {
    let output = command.finishes();
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?}\n{text}");
    text
}

#[track_caller]
pub fn assert_complete(summary: &str) {
    assert_holds(
        summary,
        &["2 files compiled", "1 function cloned", "1 version removed"],
    );
    assert!(!summary.contains("cloneprune-report"), "{summary}");
}

/// Runs the program, and says whether it has clones and whether it was pruned.
pub fn changes_in(dir: &Scratch, program: &str) -> (bool, bool) {
    dir.command(dir.path(program)).succeeds();
    let symbols = dir.command("nm").arg(program).succeeds();
    (
        symbols.contains(" brighten."),
        symbols.contains(" T next\n"),
    )
}
