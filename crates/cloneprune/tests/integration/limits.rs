//! The limits of size in docs/limits.md, each from both sides.

use std::fmt::Write;

use serde_json::Value;

use crate::support::{Run, Scratch, Toolchain};

/// A folder that holds `unit.cc`. `None` unless the system's compiler is for x86-64.
fn unit(source: &str) -> Option<Scratch> {
    let dir = Scratch::new();
    dir.write("unit.cc", source);
    (Toolchain::system().arch == "x86_64").then_some(dir)
}

fn report(dir: &Scratch, options: &str) -> Value {
    let mut check = dir.cloneprune();
    check.words("check --format json").words(options);
    let json: String = (check.arg(&Toolchain::system().cxx))
        .words("-O2 -c unit.cc")
        .succeeds();
    serde_json::from_str(&json).unwrap()
}

/// The reason code and the words of each entry.
fn reasons(list: &Value) -> Vec<(&str, &str)> {
    let entries = list.as_array().unwrap().iter();
    entries
        .map(|entry| ["reason_code", "reason"].map(|key| entry[key].as_str().unwrap()))
        .map(Into::into)
        .collect()
}

/// Two versions run `assembly` so many times, and then one instruction that each encodes in its own way.
fn check_repeats(assembly: &str, [within, past]: [usize; 2], words: &str) {
    let mut source = String::new();
    for (name, count) in [("within", within), ("past", past)] {
        for (target, encoding) in [("default", "load"), ("bmi", "store")] {
            let code = format!(".rept {count}; {assembly}; .endr; {{{encoding}}} mov %rsi,%rax");
            source += &format!(
                "__attribute__((target(\"{target}\"))) void {name}() {{ asm(\"{code}\"); }}\n"
            );
        }
    }
    let Some(dir) = unit(&source) else { return };
    let report: Value = report(&dir, "");
    let [within, past] = [0, 1].map(|group| reasons(&report["groups"][group]["versions"])[1]);
    assert_eq!(within.0, "same-work");
    assert!(past.0 == "too-large" && past.1.contains(words), "{past:?}");
}

#[test]
fn the_instructions_of_a_proof() {
    check_repeats("mov %rdi,%rax", [199_990, 200_001], "200000 instructions");
}

#[test]
fn the_branches_of_a_proof() {
    check_repeats("jz 1f; 1:", [49_990, 50_010], "too intricate");
}

#[test]
fn the_values_of_a_proof() {
    check_repeats("add %rsi,%rax; call use", [9_000, 95_000], "too intricate");
}

#[test]
fn the_bytes_of_a_version() {
    let version = |name: &str, bytes: usize| {
        // Long instructions, so that there are few: `movabs $0,%rax`.
        let code = format!(".rept {}; .byte 0x48,0xb8; .quad 0; .endr", bytes / 10);
        format!(
            "__attribute__((target_clones(\"default\",\"bmi\"))) void {name}() {{ asm(\"{code}\"); }}\n"
        )
    };
    let source = version("within", (8 << 20) - 20) + &version("past", (8 << 20) + 20);
    let Some(dir) = unit(&source) else { return };
    let report: Value = report(&dir, "");
    let [within, past] = [0, 1].map(|group| reasons(&report["groups"][group]["versions"])[1]);
    assert_eq!(within.0, "identical");
    assert!(
        past.0 == "too-large" && past.1.contains("8 MiB"),
        "{past:?}"
    );
}

/// A program that prints the result of one of so many versions, which have so many distinct results.
fn many_versions(versions: usize, distinct: usize) -> Option<Scratch> {
    const FEATURES: [&str; 12] = [
        "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "avx", "avx2", "bmi", "bmi2", "fma", "aes",
        "pclmul",
    ];
    // With sets of one size, none hides another from the resolver.
    let size: u32 = if versions <= 67 { 2 } else { 3 };
    let sets = (0..1u32 << FEATURES.len()).filter(|set| set.count_ones() == size);
    let targets = sets.map(|set| {
        let chosen = (0..FEATURES.len()).filter(|at| set >> at & 1 == 1);
        Vec::from_iter(chosen.map(|at| FEATURES[at])).join(",")
    });
    let targets = ["default".to_owned()].into_iter().chain(targets);
    let mut source = String::new();
    for (number, target) in targets.take(versions).enumerate() {
        let result: usize = number % distinct + 1;
        let attribute = format!("__attribute__((target(\"{target}\")))");
        writeln!(source, "{attribute} int f() {{ return {result}; }}").unwrap();
    }
    unit(&(source + "int main() { __builtin_printf(\"%d\", f()); }\n"))
}

fn count_versions(dir: &Scratch, codes: [&str; 3]) -> [usize; 3] {
    let report: Value = report(dir, "");
    let reasons = reasons(&report["groups"][0]["versions"]);
    codes.map(|wanted| reasons.iter().filter(|(code, _)| *code == wanted).count())
}

#[test]
fn the_versions_of_a_group() {
    const CODES: [&str; 3] = ["identical", "other-work", "too-large"];
    let toolchain: &Toolchain = Toolchain::system();
    // The last has more choices than a resolver that is followed.
    for (versions, distinct, expected) in [
        (64, 32, [32, 31, 0]),
        (67, 67, [0, 64, 2]),
        (140, 7, [133, 6, 0]),
    ] {
        let Some(dir) = many_versions(versions, distinct) else {
            return;
        };
        assert_eq!(count_versions(&dir, CODES), expected);
        (dir.command(&toolchain.cxx).words("-O1 unit.cc -o plain")).succeeds();
        (dir.cloneprune().arg(&toolchain.cxx))
            .words("-O1 unit.cc -o pruned")
            .succeeds();
        for cpu in toolchain.cpus() {
            let [plain, pruned] =
                ["plain", "pruned"].map(|name| toolchain.program(&dir, name, cpu).succeeds());
            assert_eq!(plain, pruned, "{versions} versions on {cpu}");
        }
    }
}

/// One function has `statement` so many times, and another once more.
fn check_automatic_limit(statement: &str, limit: usize, words: &str) {
    let function = |name: &str, count: usize| {
        let body: String = format!("{statement}\n").repeat(count);
        format!("void {name}() {{\n{body}}}\n")
    };
    let functions: String = function("within", limit) + &function("past", limit + 1);
    let Some(dir) = unit(&format!("bool more() noexcept;\n{functions}")) else {
        return;
    };
    let report: Value = report(&dir, "--auto");
    let reason_of = |name: &str| {
        let mut candidates = report["candidates"].as_array().unwrap().iter();
        reasons(&candidates.find(|each| each["name"] == name).unwrap()["levels"])[0]
    };
    let (within, past) = (reason_of("within"), reason_of("past"));
    assert_eq!(within.0, "no-gain");
    assert!(past.0 == "too-large" && past.1.contains(words), "{past:?}");
}

#[test]
fn the_loops_of_an_automatic_version() {
    check_automatic_limit("while (more()) {}", 500, "500 loops");
}

#[test]
fn the_statements_of_an_automatic_version() {
    // The return is a statement too.
    check_automatic_limit("asm(\"\");", 199_999, "200,000 statements");
}

#[test]
fn a_long_string_is_compared_and_compiled_whole_though_quoted_in_part() {
    let start: String = "a".repeat(5000);
    let version = |(target, end): (&str, &str)| {
        format!(
            "__attribute__((target(\"{target}\"))) void f() {{ __builtin_puts(\"{start}{end}\"); }}\n"
        )
    };
    let versions = [("default", "x"), ("bmi", "x"), ("bmi2", "y")];
    let Some(dir) = unit(&versions.map(version).concat()) else {
        return;
    };
    assert_eq!(
        report(&dir, "")["groups"][0]["gimple"]["classes"],
        serde_json::json!([["_Z1fv", "_Z1fv.bmi"], ["_Z1fv.bmi2"]])
    );
    (dir.cloneprune().arg(&Toolchain::system().cxx))
        .words("-O2 -c unit.cc -fdump-tree-cloneprune")
        .succeeds();
    assert!(String::from_utf8_lossy(&dir.read("unit.o")).contains(&format!("{start}y\0")));
}

#[test]
fn the_length_of_a_name() {
    let mut source = String::from(
        "template <class, class> struct Pair {};\ntemplate <class> void f() {}\nusing T0 = int;\n",
    );
    for depth in 1..=14 {
        writeln!(source, "using T{depth} = Pair<T{0}, T{0}>;", depth - 1).unwrap();
    }
    source += "template void f<T8>();\ntemplate void f<T14>();\n";
    let Some(dir) = unit(&source) else { return };
    let report: Value = report(&dir, "");
    let functions = report["functions"].as_array().unwrap().iter();
    let mut starts = Vec::from_iter(functions.map(|each| &each["name"].as_str().unwrap()[..5]));
    starts.sort_unstable();
    assert_eq!(starts, ["_Z1fI", "f<Pai"]);
}
