//! Lints and smallest lists: what they say of GCC is true, and their edits cure what they name.

use serde_json::{Value, json};

use super::{assert_holds, check, each, with_source};
use crate::support::{Run, Scratch, Toolchain};

fn x86_toolchains() -> impl Iterator<Item = &'static Toolchain> {
    Toolchain::sample().filter(|toolchain| toolchain.arch == "x86_64")
}

/// Takes ASCII sources.
pub fn apply(dir: &Scratch, edit: &Value) {
    let region: &Value = &edit["region"];
    let file: &str = region["file"].as_str().unwrap();
    let mut text = String::from_utf8(dir.read(file)).unwrap();
    let offset = |line: &str, column: &str| {
        let [line, column] = [line, column].map(|key| region[key].as_u64().unwrap() as usize - 1);
        text.split_inclusive('\n')
            .take(line)
            .map(str::len)
            .sum::<usize>()
            + column
    };
    let range = offset("line", "column")..offset("end_line", "end_column");
    text.replace_range(range, edit["replacement"].as_str().unwrap());
    dir.write(file, text);
}

#[test]
fn each_lint_finds_its_attribute_and_its_edit_cures_it() {
    for toolchain in x86_toolchains() {
        let dir: Scratch = with_source("lints.cc");
        let run = |cpu: &str, arguments: &str| {
            let output = toolchain
                .program(&dir, "program", cpu)
                .words(arguments)
                .finishes();
            String::from_utf8(output.stdout).unwrap()
        };
        let build = || {
            dir.command(&toolchain.cxx)
                .words("-O2 lints.cc -o program")
                .succeeds()
        };

        let report: Value = super::json(&dir, toolchain, "-O2 lints.cc");
        let found = each(&report["lints"])
            .map(|lint| json!([lint["code"], lint["location"]["line"], lint["functions"][0]]));
        let mut expected: Vec<Value> = vec![
            json!(["adds-nothing", 4, "adds_nothing"]),
            json!(["single-model", 8, "single_model"]),
            json!(["split-targets", 11, "split_targets"]),
            json!(["unreachable", 14, "Holder::unreachable"]),
            json!(["fma-results", 18, "fma_results"]),
        ];
        build();
        assert_ne!(run("Nehalem", ""), run("Haswell", ""));
        if !run("Haswell", "throw").contains("caught") {
            expected.push(json!(["lost-exception", 22, "lost_exception"]));
        }
        assert_eq!(found.collect::<Vec<Value>>(), expected, "{toolchain:?}");

        each(&report["lints"]).for_each(|lint| apply(&dir, &lint["edit"]));
        assert_eq!(
            super::json(&dir, toolchain, "-O2 lints.cc")["lints"],
            json!([])
        );
        build();
        assert_eq!(run("Nehalem", ""), run("Haswell", ""));
        assert_holds(&run("Haswell", "throw"), &["caught"]);
    }
}

#[test]
fn resolvers_choose_as_the_lints_on_models_say() {
    let source = r#"
        #include <cstdio>
        #define VERSION(name, for_target) \
            __attribute__((target(for_target))) const char *name() { return for_target; }
        VERSION(model, "default")
        VERSION(model, "arch=haswell")
        VERSION(hidden, "default")
        VERSION(hidden, "arch=haswell")
        VERSION(hidden, "arch=x86-64-v3")
        int main() { std::printf("%s %s", model(), hidden()); }
    "#;
    for toolchain in x86_toolchains() {
        let dir = Scratch::new();
        dir.write("a.cc", source);
        dir.command(&toolchain.cxx)
            .words("-O2 a.cc -o a")
            .succeeds();
        let chosen =
            ["Haswell", "Broadwell"].map(|cpu| toolchain.program(&dir, "a", cpu).succeeds());
        assert_eq!(
            chosen,
            ["arch=haswell arch=x86-64-v3", "default arch=x86-64-v3"]
        );
        assert_holds(
            &check(&dir, "", toolchain, "-O2 a.cc").succeeds(),
            &[
                "warning[single-model]: ",
                "write `target(\"arch=x86-64-v3\")`",
                "warning[unreachable]: ",
                "--> a.cc:7:",
            ],
        );
    }
}

#[test]
fn an_attribute_is_found_however_it_reaches_its_functions() {
    let header = "\u{feff}#define CLONES \\\r\n  __attribute__((target_clones(\"popcnt\", \"sse3\", \"default\")))\r\n\
        #define HOT CLONES __attribute__((hot))\r\n\
        #define KERNEL(name) CLONES int name(int x) { return x * 5; }\r\n\
        #define WITH(...) __attribute__((target_clones(__VA_ARGS__)))\r\n\
        #define LIST \"popcnt\", \"default\"\r\n";
    let source = r#"#include "clones.h"
        HOT int nested(unsigned x) { return __builtin_popcount(x); }
        KERNEL(generated)
        WITH("popcnt", "default") int idle(int x) { return x + 1; }
        WITH("popcnt", "default") int busy(unsigned x) { return __builtin_popcount(x) + 1; }
        __attribute__((target_clones(LIST))) int idle_listed(int x) { return x + 2; }
        __attribute__((target_clones(LIST))) int busy_listed(long x) { return __builtin_popcountl(x); }
        __attribute__((target_clones("popcnt", "default"))) void parallel(unsigned *a) {
        #pragma omp parallel for
            for (int i = 0; i < 99; i++) a[i] = __builtin_popcount(a[i]);
        }
    "#;
    for toolchain in x86_toolchains() {
        let dir = Scratch::new();
        dir.write("clones.h", header);
        dir.write("a.c", source);
        let report: Value = super::json(&dir, toolchain, "-O2 -fopenmp a.c");
        let found = each(&report["attributes"]).map(|each| {
            json!([
                each["location"]["line"],
                each["macro"],
                each["functions"],
                each["smallest"]
            ])
        });
        let both: Value = json!(["popcnt", "default"]);
        assert_eq!(
            found.collect::<Value>(),
            json!([
                [4, null, ["idle"], ["default"]],
                [5, null, ["busy"], both],
                [6, null, ["busy_listed", "idle_listed"], both],
                [8, null, ["parallel", "parallel._omp_fn.0"], both],
                [2, "CLONES", ["generated", "nested"], both],
            ]),
            "{toolchain:?}"
        );
    }
}

#[test]
fn functions_without_a_source_count_for_each_equal_list_but_do_not_swell_it() {
    let function = |name: String, value: &str| {
        format!(
            "__attribute__((target_clones(\"popcnt\", \"default\"))) int {name}(unsigned x) {{ return {value}; }}\n"
        )
    };
    let idle = |stem: &str, first: usize| {
        String::from_iter(
            (first..first + 20).map(|n| function(format!("{stem}{n}"), &format!("x + {n}"))),
        )
    };
    let source: [String; 4] = [
        idle("found", 1),
        "#line 1 \"deleted.c\"\n".to_owned(),
        idle("lost", 21),
        function("busy".to_owned(), "__builtin_popcount(x)"),
    ];
    for toolchain in x86_toolchains() {
        let dir = Scratch::new();
        dir.write("a.c", source.concat());
        let report: Value = super::json(&dir, toolchain, "-O2 a.c");
        assert!(each(&report["attributes"]).all(|each| each["smallest"] == each["targets"]));
        let counts = each(&report["attributes"]).map(|it| each(&it["functions"]).count());
        assert_eq!(Vec::from_iter(counts), [&[3; 20][..], &[41]].concat());
    }
}

#[test]
fn on_aarch64_features_are_joined_with_a_plus() {
    for toolchain in Toolchain::sample().filter(|toolchain| toolchain.arch == "aarch64") {
        let dir = Scratch::new();
        dir.write(
            "a.cc",
            r#"__attribute__((target_clones("default", "dotprod,lse", "sve", "sve2")))
            void add(int *__restrict a, int *b, int n) { while (n--) *a++ += *b++; }"#,
        );
        let report: Value = super::json(&dir, toolchain, "-O3 a.cc");
        assert_eq!(
            report["lints"][0]["corrected"],
            r#"target_clones("default", "dotprod+lse", "sve", "sve2")"#
        );
        assert_eq!(
            report["attributes"][0]["smallest"],
            json!(["default", "sve"])
        );
    }
}

#[test]
fn gathering_facts_for_advice_changes_no_code() {
    for toolchain in x86_toolchains() {
        let dir: Scratch = with_source("lints.cc");
        let compile = |extra: &str| {
            let mut command = dir.cloneprune();
            command
                .arg(&toolchain.cc)
                .words("-O2 -S -o - lints.cc")
                .words(extra)
                .succeeds()
        };
        assert_eq!(compile(""), compile("-fplugin-arg-cloneprune-report=."));
    }
}
