//! Verdicts that rest on what the plugin tells of a unit.

use serde_json::Value;

use super::{Workshop, workshops};
use crate::support::{Run, Toolchain};

/// The versions of each group, as `check` reports them.
fn groups(shop: &Workshop, words: &str) -> Vec<Value> {
    let mut check = shop.dir.cloneprune();
    check.words("check --format json").arg(shop.driver(words));
    let report: Value = serde_json::from_str(&check.arg("-w").words(words).succeeds()).unwrap();
    report["groups"].as_array().unwrap().clone()
}

/// One field of each version but the default.
fn column<'a>(groups: &'a [Value], name: &str, field: &str) -> Vec<&'a str> {
    let group: &Value = groups.iter().find(|group| group["name"] == name).unwrap();
    let versions = group["versions"].as_array().unwrap()[1..].iter();
    versions.map(|each| each[field].as_str().unwrap()).collect()
}

#[test]
fn a_target_that_adds_nothing_is_skipped_along_with_its_callees() {
    for shop in workshops() {
        shop.both("-O2 skipped.c");
        shop.assert_same_output(shop.cpu(), "");
        if shop.toolchain.arch != "x86_64" {
            continue;
        }
        let groups = groups(&shop, "-O2 -c skipped.c");
        let context = &shop.toolchain.cc;
        assert_eq!(column(&groups, "leaf", "target"), ["popcnt", "sse2"]);
        for (name, skipped) in [
            ("caller", true),
            ("recursive", true),
            ("twin1", true),
            ("twin2", true),
            ("lopsided", false),
            ("above", false),
            ("rounded", false),
        ] {
            let code = column(&groups, name, "reason_code");
            assert_eq!(
                code.ends_with(&["adds-nothing"]),
                skipped,
                "{context:?} {name}"
            );
        }
    }
}

#[test]
fn a_resolver_without_an_ifunc_goes() {
    let shop = Workshop::new(Toolchain::system());
    shop.both("-O2 -g skipped.c");
    let leaves = |file| {
        let names = shop.functions(file).into_keys();
        names
            .filter(|name| name.starts_with("leaf."))
            .collect::<Vec<_>>()
    };
    assert!(leaves("plain").contains(&"leaf.resolver".into()));
    assert_eq!(leaves("pruned"), ["leaf.default"]);
}

const PARTITIONED: &str =
    "-O2 -flto --param lto-partitions=4 --param lto-min-partition=1 skipped.c";

#[test]
fn a_group_stays_in_one_partition() {
    for shop in workshops() {
        shop.both(PARTITIONED);
        shop.assert_same_output(shop.cpu(), PARTITIONED);
        let is_indirect = |file| {
            shop.ifuncs(file)
                .iter()
                .any(|name| name.starts_with("recursive"))
        };
        assert!(
            is_indirect("plain") && !is_indirect("pruned"),
            "{:?}",
            shop.toolchain.cc
        );
    }
}

#[test]
fn a_group_split_among_partitions_says_so() {
    let shop = Workshop::new(Toolchain::system());
    let flags = format!("-fchecking {PARTITIONED}");
    shop.both(&flags);
    shop.assert_same_output(shop.cpu(), &flags);
    let groups = groups(&shop, &flags);
    let reason = column(&groups, "recursive", "reason")[0];
    assert!(reason.contains("-flto-partition=one"), "{reason}");
}

#[test]
fn a_barrier_does_not_hide_which_registers_matter() {
    let shop = Workshop::new(Toolchain::system());
    if shop.toolchain.arch != "x86_64" {
        return;
    }
    // The versions leave different scratch values in a register that could carry a result.
    shop.dir.write(
        "barrier.c",
        r#"__attribute__((target_clones("default", "avx"))) void f(float *p, float a, float b) {
          asm volatile(TEXT ::: "memory");
          p[0] = b - a, p[1] = a / b;
        }"#,
    );
    let verdict = |text: &str| {
        let groups = groups(&shop, &format!("-O2 -c -DTEXT={text:?} barrier.c"));
        groups[0]["verdict"].clone()
    };
    assert_eq!([verdict(""), verdict("pause")], ["PRUNE", "NOPRUNE"]);
}
