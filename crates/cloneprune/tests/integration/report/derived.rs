//! GCC's copies and outlined bodies are reported under their source function.

use serde_json::Value;

use super::{assert_holds, check, each, json, named, verdict_lines, with_source};
use crate::support::{Run, Toolchain};

#[test]
fn copies_are_listed_and_compared_though_nothing_has_versions() {
    let dir = with_source("copies.c");
    for toolchain in Toolchain::sample() {
        let report: Value = json(&dir, toolchain, "-O3 copies.c");
        let kinds = |name: &str| -> Vec<&Value> {
            each(&named(&report["copies"], name)["copies"])
                .map(|copy| &copy["kind"])
                .collect()
        };
        assert_eq!(kinds("repeat"), ["constprop", "constprop"]);
        assert_eq!(kinds("guard"), ["part"]);
        assert_eq!(kinds("peek"), ["isra"]);
        assert_eq!(each(&report["groups"]).count(), 0);
    }
    let text: String = check(&dir, "", Toolchain::system(), "-O3 copies.c").succeeds();
    assert_holds(
        &text,
        &[
            "\nFunction guard\n",
            "    guard.part.0  part\n",
            "Compare guard vs guard.part.0: DIFFERENT (basic blocks: ",
            "DIFFERENT (statement: `visit (6);` vs `visit (3);`)",
            "no function has versions",
        ],
    );
}

#[test]
fn an_openmp_stub_warns_against_dropping_the_attribute() {
    let dir = with_source("openmp.c");
    for toolchain in Toolchain::sample().filter(|toolchain| toolchain.arch == "x86_64") {
        let text: String = check(&dir, "", toolchain, "-O3 -fopenmp openmp.c").succeeds();
        assert_eq!(
            verdict_lines(&text),
            ["PRUNE: scale", "NOPRUNE: scale._omp_fn.0"],
            "{text}"
        );
        assert_holds(
            &text,
            &["Warning: keep the attribute", "OpenMP body of scale"],
        );
        let report: Value = json(&dir, toolchain, "-O3 -fopenmp openmp.c");
        assert_eq!(
            named(&report["groups"], "scale._omp_fn.0")["outlined_from"],
            "scale"
        );
        assert_eq!(
            named(&report["copies"], "scale")["copies"],
            serde_json::json!([{"symbol": "scale._omp_fn.0", "kind": "omp_fn"}])
        );
    }
}
