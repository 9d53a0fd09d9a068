//! `cloneprune audit` on real builds. Its agreement with `check` is tested by the acceptance cases.

mod damage;
mod files;
mod targets;

use serde_json::Value;

use crate::support::{Run, Scratch, Toolchain};

const SAMPLE: &str = include_str!("sample.c");

fn audit(dir: &Scratch, words: &str) -> Value {
    let text = dir
        .cloneprune()
        .words("audit --format json")
        .words(words)
        .succeeds();
    serde_json::from_str(&text).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Each group as `target=verdict` words, sorted.
fn summary(report: &Value) -> Vec<String> {
    let version = |one: &Value| {
        format!(
            "{}={}",
            one["target"].as_str().unwrap_or("?"),
            one["verdict"].as_str().unwrap_or("")
        )
    };
    let group = |group: &Value| {
        let mut words: Vec<String> = list(&group["versions"]).iter().map(version).collect();
        words.sort();
        words.join(" ")
    };
    let mut groups: Vec<String> = list(&report["groups"]).iter().map(group).collect();
    groups.sort();
    groups
}

fn sample_summary(toolchain: &Toolchain) -> [&'static str; 2] {
    match toolchain.arch.as_str() {
        "x86_64" => ["avx2=NOPRUNE default=", "avx2=PRUNE default= sse4.2=PRUNE"],
        _ => ["default= dotprod=PRUNE rng=PRUNE", "default= sve=NOPRUNE"],
    }
}

fn build(toolchain: &Toolchain, dir: &Scratch, source: &str, words: &str) {
    dir.write("a.c", source);
    dir.command(&toolchain.cc)
        .words("-O3 a.c")
        .words(words)
        .succeeds();
}

#[test]
fn every_kind_of_link_gives_the_same_verdicts() {
    for toolchain in Toolchain::sample() {
        let dir = Scratch::new();
        let protection = if toolchain.arch == "x86_64" {
            "-s -fcf-protection -fno-plt"
        } else {
            "-s -mbranch-protection=pac-ret+b-key+bti -mcmodel=tiny"
        };
        for words in [
            "-c",
            "-c -fno-pie -ffunction-sections",
            "-s -fpie -pie",
            "-s -fno-pie -no-pie",
            "-s -fPIC -shared",
            "-s -fstack-protector-all -fpatchable-function-entry=2",
            protection,
        ] {
            build(toolchain, &dir, SAMPLE, &format!("{words} -o a"));
            let report = audit(&dir, "a");
            assert_eq!(
                summary(&report),
                sample_summary(toolchain),
                "{:?} {words}: {report:#}",
                toolchain.cc
            );
            assert_eq!(report["binaries"][0]["removable_resolvers"], 1);
            assert_eq!(
                report["above_baseline"],
                Value::Null,
                "{:?} {words}",
                toolchain.cc
            );
        }
    }
}

/// Two cases change places in one version's table, and nothing else does.
#[test]
fn a_stripped_file_is_judged_by_its_jump_tables_too() {
    for toolchain in Toolchain::sample() {
        let dir = Scratch::new();
        build(toolchain, &dir, SAMPLE, "-fpie -S -o a.s");
        let text = String::from_utf8(dir.read("a.s")).unwrap();
        let mut lines: Vec<&str> = text.lines().collect();
        let is_entry = |line: &&str| {
            line.starts_with("\t.long\t.L")
                || line.starts_with("\t.byte\t(.L")
                || line.starts_with("\t.2byte\t(.L")
        };
        let last = lines.iter().rposition(is_entry).unwrap();
        lines.swap(last, last - 1);
        dir.write("a.s", lines.join("\n") + "\n");
        dir.command(&toolchain.cc)
            .words("-s -pie a.s -o a")
            .succeeds();
        let report = audit(&dir, "a");
        assert_eq!(report["totals"]["redundant_versions"], 1, "{report:#}");
        assert_eq!(report["binaries"][0]["removable_resolvers"], 0);
    }
}

#[test]
fn a_resolver_written_by_hand_is_listed_and_never_pruned() {
    let source = "#include <sys/auxv.h>\n\
        __attribute__((noipa)) static int one(int x) { return x + 1; }\n\
        __attribute__((noipa)) static int other(int x) { return x + 1; }\n\
        static void *pick(void) { return getauxval(AT_HWCAP) & 4 ? one : other; }\n\
        int next(int) __attribute__((ifunc(\"pick\")));\n";
    for toolchain in Toolchain::sample() {
        let dir = Scratch::new();
        build(toolchain, &dir, source, "-s -fPIC -shared -o a");
        let report = audit(&dir, "a");
        let group = &report["groups"][0];
        assert_eq!(summary(&report), ["?= ?=NOPRUNE"]);
        assert_eq!(group["name"], "next");
        assert!(
            group["warnings"][0]
                .as_str()
                .unwrap()
                .contains("calls getauxval"),
            "{group}"
        );
        assert!(
            group["versions"][1]["address"].is_u64() && group["versions"][1]["symbol"].is_null()
        );
    }
}

#[test]
fn guards_are_found_without_symbols() {
    let source = "void scale(int *restrict to, const int *restrict from, long n) {\n\
        for (long i = 0; i < n; i++) to[i] = from[i] * from[i] / 7; }\n";
    for toolchain in Toolchain::sample() {
        let dir = Scratch::new();
        dir.write("a.c", source);
        let (level, baseline) = if toolchain.arch == "x86_64" {
            ("x86-64-v3", "x86-64-v2")
        } else {
            ("sve", "armv8-a")
        };
        for words in ["-c", "-s -shared"] {
            let mut build = dir.cloneprune();
            build
                .arg("--auto")
                .arg(&toolchain.cc)
                .words("-O3 -fPIC a.c -o a")
                .words(words)
                .succeeds();
            for (cpu, target) in [(level, level), (baseline, "default")] {
                let report = audit(&dir, &format!("--cpu {cpu} a"));
                let mut versions = list(&report["groups"][0]["versions"]).iter();
                assert_eq!(
                    versions.find(|one| one["runs"] == true).unwrap()["target"],
                    target,
                    "{report:#}"
                );
                assert_eq!(report["groups"][0]["name"], "scale");
                assert_eq!(report["above_baseline"], Value::Null);
            }
        }
    }
}

#[test]
fn code_above_the_baseline_is_listed_unless_only_a_version_reaches_it() {
    for toolchain in Toolchain::sample() {
        let (target, extension) = if toolchain.arch == "x86_64" {
            ("avx2", "AVX2")
        } else {
            ("+sve", "SVE")
        };
        let source = format!(
            "#define LOOP(name) __attribute__((noipa, target(\"{target}\"))) void name(int *restrict a, int *restrict b, long n) \
             {{ for (long i = 0; i < n; i++) a[i] += b[i]; }}\n\
             LOOP(leaked) static LOOP(helper)\n\
             static void fast(int *a) {{ helper(a, a + 99, 99); }}\n\
             static void slow(int *a) {{ *a = 0; }}\n\
             extern int flag; static void *pick(void) {{ return flag ? fast : slow; }}\n\
             void run(int *) __attribute__((ifunc(\"pick\")));\n"
        );
        let dir = Scratch::new();
        build(toolchain, &dir, &source, "-g -fPIC -shared -o a");
        let report = audit(&dir, "a");
        let [only] = list(&report["above_baseline"]) else {
            panic!("{report:#}")
        };
        assert_eq!(
            (&only["name"], &only["location"]["line"]),
            (&"leaked".into(), &2.into())
        );
        assert!(
            list(&only["extensions"]).contains(&extension.into()),
            "{only}"
        );
        let denied = dir
            .cloneprune()
            .words("audit --deny=above-baseline a")
            .finishes();
        assert_eq!(denied.status.code(), Some(3));
    }
}
