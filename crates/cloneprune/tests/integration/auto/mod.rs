//! The behaviour of `--auto`, beyond the programs in `tests/cases/auto`.

mod bits;
mod choice;
mod failures;
mod judge;
mod options;
mod running;
mod tools;

use std::process::Command;

use crate::support::{Run, Scratch, Toolchain};

/// What `main.c` prints.
const ANSWER: &str = "9804\n";

/// The sources, and a compiler to build them with.
struct Project {
    dir: Scratch,
    toolchain: &'static Toolchain,
}

impl Project {
    fn new(toolchain: &'static Toolchain) -> Self {
        let dir = Scratch::new();
        dir.write("kernel.c", include_str!("sources/kernel.c"));
        dir.write("main.c", include_str!("sources/main.c"));
        dir.write("hooks.c", include_str!("sources/hooks.c"));
        dir.write("load.c", include_str!("sources/load.c"));
        dir.write("floats.c", include_str!("sources/floats.c"));
        Self { dir, toolchain }
    }

    fn sample() -> impl Iterator<Item = Self> {
        Toolchain::sample().map(Self::new)
    }

    /// With the system's compiler, unless that is for another architecture.
    fn x86_64() -> Option<Self> {
        Self::sample().next().filter(Self::is_x86_64)
    }

    fn is_x86_64(&self) -> bool {
        self.toolchain.arch == "x86_64"
    }

    /// The suffix of the lower default level.
    fn level(&self) -> &'static str {
        if self.is_x86_64() { "x86_64_v3" } else { "sve" }
    }

    /// The emulated CPU with the highest level.
    fn best_cpu(&self) -> &'static str {
        self.toolchain.cpus().last().unwrap()
    }

    fn bare(&self, arguments: &str) -> Command {
        let mut command = self.dir.command(&self.toolchain.cc);
        command.words(arguments);
        command
    }

    /// Keeps every safe clone, so that the tests do not depend on the estimate.
    fn wrapped(&self, options: &str, arguments: &str) -> Command {
        let mut command = self.dir.cloneprune();
        command.env("CLONEPRUNE_TEST_KEEP_ALL", "1").words(options);
        command.arg(&self.toolchain.cc).words(arguments);
        command
    }

    #[track_caller]
    fn auto(&self, arguments: &str) {
        self.wrapped("--auto", arguments).succeeds();
    }

    fn tool(&self, name: &str, arguments: &str) -> String {
        let mut command = self.dir.command(self.toolchain.tool(name));
        command.words(arguments).succeeds()
    }

    /// The suffixes of a function's clones, which must be local.
    fn clones(&self, file: &str, function: &str) -> Vec<String> {
        let symbols: String = self.tool("nm", file);
        let prefix: String = format!(" t {function}.");
        let suffixes = symbols.lines().filter_map(|line| line.split_once(&prefix));
        (suffixes.map(|(_, suffix)| suffix.to_owned()))
            .filter(|suffix| !suffix.contains("cold") && suffix != "localalias")
            .collect()
    }

    fn disassembly(&self, file: &str, symbol: &str) -> String {
        self.tool("objdump", &format!("-r --disassemble={symbol} {file}"))
    }

    fn program(&self, cpu: &str) -> Command {
        self.toolchain.program(&self.dir, "a.out", cpu)
    }

    /// Runs `main.c`, and names the version of `kernel` that ran. `file` holds that function.
    fn version_run_by(&self, mut program: Command, file: &str) -> String {
        let output: String = program.arg("%ld\n").succeeds();
        assert!(output.starts_with(ANSWER), "{output}");
        let offset: i64 = output.lines().last().unwrap().parse().unwrap();
        let listing: String = self.tool("nm", &format!("-n --defined-only {file}"));
        let symbols = listing.lines().map(|line| {
            let fields: Vec<&str> = line.split(' ').collect();
            (i64::from_str_radix(fields[0], 16).unwrap(), fields[2])
        });
        let (outer, _) = symbols.clone().find(|(_, name)| *name == "outer").unwrap();
        let mut before = symbols.filter(|(address, _)| *address < outer + offset);
        before.next_back().unwrap().1.to_owned()
    }
}
