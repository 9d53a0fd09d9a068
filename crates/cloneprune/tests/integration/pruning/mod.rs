//! What pruning promises. Each test builds plainly and pruned, and compares with binutils and by running.

mod debugging;
mod linking;
mod options;
mod remains;
mod routing;
mod verdicts;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::{Run, Scratch, Toolchain};

/// A folder that holds all of `sources/`, and a compiler.
struct Workshop {
    dir: Scratch,
    toolchain: &'static Toolchain,
}

/// A row of `readelf --syms`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Symbol {
    size: u64,
    kind: String,
    binding: String,
    visibility: String,
}

impl Workshop {
    fn new(toolchain: &'static Toolchain) -> Self {
        let dir = Scratch::new();
        let sources =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/integration/pruning/sources");
        for entry in sources.read_dir().unwrap().flatten() {
            dir.write(entry.file_name(), fs::read(entry.path()).unwrap());
        }
        Self { dir, toolchain }
    }

    fn driver(&self, words: &str) -> &Path {
        if words.contains(".cc") || words.contains("inline-") {
            &self.toolchain.cxx
        } else {
            &self.toolchain.cc
        }
    }

    #[track_caller]
    fn plain(&self, words: &str) {
        self.dir
            .command(self.driver(words))
            .arg("-w")
            .words(words)
            .succeeds();
    }

    #[track_caller]
    fn pruned(&self, words: &str) {
        self.dir
            .cloneprune()
            .arg(self.driver(words))
            .arg("-w")
            .words(words)
            .succeeds();
    }

    /// Makes the files `plain` and `pruned`.
    #[track_caller]
    fn both(&self, words: &str) {
        self.plain(&format!("{words} -o plain"));
        self.pruned(&format!("{words} -o pruned"));
    }

    /// The newest CPU that is quick to run on.
    fn cpu(&self) -> &'static str {
        let cpus = self.toolchain.cpus();
        if cpus[0] == "native" {
            "native"
        } else {
            cpus[cpus.len() - 1]
        }
    }

    #[track_caller]
    fn output(&self, program: &str, cpu: &str) -> String {
        self.toolchain.program(&self.dir, program, cpu).succeeds()
    }

    #[track_caller]
    fn assert_same_output(&self, cpu: &str, context: &str) {
        let compiler = &self.toolchain.cc;
        assert_eq!(
            self.output("pruned", cpu),
            self.output("plain", cpu),
            "{compiler:?} {context} on {cpu}"
        );
    }

    fn inspect(&self, tool: &str, words: &str) -> String {
        self.dir
            .command(self.toolchain.tool(tool))
            .words(words)
            .succeeds()
    }

    /// The functions and ifuncs that a file defines.
    fn functions(&self, file: &str) -> BTreeMap<String, Symbol> {
        let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [
                _,
                _,
                size,
                kind @ ("FUNC" | "IFUNC"),
                binding,
                visibility,
                section,
                name,
            ] if section != "UND" => {
                let [kind, binding, visibility] = [kind, binding, visibility].map(String::from);
                Some((
                    name.into(),
                    Symbol {
                        size: size.parse().unwrap(),
                        kind,
                        binding,
                        visibility,
                    },
                ))
            }
            _ => None,
        };
        self.inspect("readelf", &format!("-sW {file}"))
            .lines()
            .filter_map(row)
            .collect()
    }

    fn ifuncs(&self, file: &str) -> Vec<String> {
        let functions = self.functions(file).into_iter();
        functions
            .filter(|(_, symbol)| symbol.kind == "IFUNC")
            .map(|(name, _)| name)
            .collect()
    }

    /// The total of the sections whose names begin with `prefix`.
    fn bytes_in(&self, file: &str, prefix: &str) -> u64 {
        let table = self.inspect("size", &format!("-A {file}"));
        let rows = table.lines().filter(|row| row.starts_with(prefix));
        rows.map(|row| {
            row.split_whitespace()
                .nth(1)
                .unwrap()
                .parse::<u64>()
                .unwrap()
        })
        .sum()
    }
}

fn workshops() -> impl Iterator<Item = Workshop> {
    Toolchain::sample().map(Workshop::new)
}
