//! Made-up versions, checked against a resolver that is run on every CPU.

use proptest::prelude::*;

use super::*;

const BASELINE: u64 = 1;

/// From the lowest rank, each with its extensions.
const TARGETS: [(&str, u64); 8] = [
    ("sse2", 0b1),
    ("sse4.2", 0b11),
    ("aes", 0b101),
    ("fma", 0b1011),
    ("avx2", 0b1_0011),
    ("arch=haswell", 0b11_1011),
    ("arch=skylake", 0b11_1111),
    ("arch=x86-64-v3", 0b11_1011),
];

/// Takes each target with its class; the default's is 0.
fn function(classes: &[(&str, usize)]) -> Use {
    let version = |&(target, class): &(&str, usize)| {
        let place = TARGETS.iter().position(|(name, _)| *name == target);
        Version {
            target: target.to_owned(),
            isa: IsaBits(vec![place.map_or(BASELINE, |place| TARGETS[place].1)]),
            features: vec!["avx2".to_owned()],
            rank: place.map_or(0, |place| place as u32 + 1),
            class,
            fuses: false,
        }
    };
    let versions: Vec<Version> = [(DEFAULT, 0)].iter().chain(classes).map(version).collect();
    Use {
        arch: Arch::X86_64,
        list: versions.iter().map(|each| each.target.clone()).collect(),
        versions,
        loses_exceptions: false,
    }
}

/// The class that each CPU runs. A CPU has any extensions, and is one of the models or neither.
fn outcomes(function: &Use, dropped: &[String]) -> Vec<usize> {
    let models = TARGETS[5..7].iter().chain(&[("", BASELINE)]);
    let cpus = models.flat_map(|&(model, least)| (0..64).map(move |more| (model, least | more)));
    let run = |(model, has): (&str, u64)| {
        let passes = |version: &&Version| match version.model() {
            Some(_) => version.target == model,
            None => version.isa.0[0] & !has == 0,
        };
        let listed = function
            .versions
            .iter()
            .filter(|each| !dropped.contains(&each.target));
        listed
            .filter(passes)
            .max_by_key(|each| each.rank)
            .unwrap()
            .class
    };
    cpus.map(run).collect()
}

#[test]
fn a_redundant_target_stays_if_its_cpus_would_fall_to_other_code() {
    assert!(needless_targets(&[&function(&[("sse4.2", 1), ("avx2", 0)])]).is_empty());
    assert_eq!(
        needless_targets(&[&function(&[("sse4.2", 1), ("avx2", 1)])]),
        ["avx2"]
    );
}

#[test]
fn a_target_stays_if_any_use_needs_it() {
    let uses = [
        function(&[("sse2", 0), ("avx2", 0)]),
        function(&[("sse2", 0), ("avx2", 1)]),
    ];
    assert_eq!(needless_targets(&[&uses[0]]), ["sse2", "avx2"]);
    assert_eq!(needless_targets(&[&uses[0], &uses[1]]), ["sse2"]);
}

#[test]
fn a_target_that_adds_nothing_goes_even_if_gcc_compiled_it_differently() {
    assert_eq!(
        needless_targets(&[&function(&[("sse2", 1), ("sse4.2", 1)])]),
        ["sse2", "sse4.2"]
    );
}

#[test]
fn targets_with_one_fault_share_a_cure() {
    let found = lints(&[&function(&[("arch=haswell", 1), ("arch=skylake", 2)])]);
    let old = vec!["arch=haswell".to_owned(), "arch=skylake".to_owned()];
    let cures: Vec<Cure> = found.into_iter().map(|finding| finding.cure).collect();
    assert_eq!(cures, [Cure::Replace(old, "arch=x86-64-v3".to_owned())]);
}

#[test]
fn nothing_goes_where_the_order_or_a_version_is_unknown() {
    let mut tied = function(&[("aes", 0), ("avx2", 0)]);
    let mut incomplete = tied.clone();
    tied.versions[1].rank = tied.versions[2].rank;
    incomplete.versions.pop();
    assert!(needless_targets(&[&tied]).is_empty() && needless_targets(&[&incomplete]).is_empty());
}

#[test]
fn a_target_is_at_fault_only_if_it_is_in_every_use() {
    let plain = function(&[("sse4.2", 0)]);
    let mut raised = plain.clone();
    raised.versions[0].isa = raised.versions[1].isa.clone();
    assert_eq!(lints(&[&raised])[0].lint, Lint::AddsNothing);
    assert!(lints(&[&raised, &plain]).is_empty());
}

#[test]
fn edits_keep_the_other_strings_and_repeat_no_target() {
    let strings = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
    let list = strings("a,b c,d default");
    assert_eq!(
        edited(&list, &strings("a b"), Some("e")),
        strings("e c,d default")
    );
    assert_eq!(
        edited(&list, &strings("c"), Some("a")),
        strings("a,b d default")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_list_is_the_smallest_that_changes_nothing_for_any_cpu(
        names in proptest::sample::subsequence(TARGETS.map(|(name, _)| name).to_vec(), 1..7),
        classes in proptest::collection::vec(proptest::array::uniform8(0..2usize), 1..3),
    ) {
        let class = |name: &str, class: usize| if name == "sse2" { 0 } else { class };
        let pairs = |classes: &[usize; 8]| -> Vec<(&str, usize)> {
            names.iter().zip(classes).map(|(&name, &any)| (name, class(name, any))).collect()
        };
        let uses: Vec<Use> = classes.iter().map(|classes| function(&pairs(classes))).collect();
        let before: Vec<Vec<usize>> = uses.iter().map(|each| outcomes(each, &[])).collect();
        let is_harmless = |dropped: &[String]| {
            uses.iter().zip(&before).all(|(each, before)| outcomes(each, dropped) == *before)
        };
        let dropped = needless_targets(&uses.iter().collect::<Vec<_>>());
        prop_assert!(is_harmless(&dropped));
        for subset in (0..1u32 << names.len()).filter(|set| set.count_ones() as usize > dropped.len()) {
            let more = names.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1);
            let more: Vec<String> = more.map(|(_, name)| (*name).to_owned()).collect();
            prop_assert!(!is_harmless(&more), "{more:?} beats {dropped:?}");
        }
    }
}
