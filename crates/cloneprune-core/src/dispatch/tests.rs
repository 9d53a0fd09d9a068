use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::arch::IsaBits;
use crate::group::{Group, Verdict, Version};
use crate::reason::Reason;

const MODEL: Word = Word {
    data: CpuData::X86Model,
    offset: 8,
};
const FEATURES: Word = Word {
    data: CpuData::X86Model,
    offset: 12,
};
const FEATURE_COUNT: u8 = 5;
/// What a CPU with each feature also has: 2 builds on 1, and 1 and 3 on 0.
const IMPLIED: [u64; FEATURE_COUNT as usize] = [0b1, 0b11, 0b111, 0b1001, 0b10000];

fn feature(bit: u8) -> Test {
    Test::Feature {
        word: FEATURES,
        bit,
    }
}

fn model(value: u32) -> Test {
    Test::Model { word: MODEL, value }
}

fn cpus() -> impl Iterator<Item = impl Fn(Word) -> u64 + Copy> {
    (0..4 << FEATURE_COUNT).map(|n: u64| move |word| if word == MODEL { n % 4 } else { n / 4 })
}

fn closure(features: u64) -> u64 {
    let present = (0..)
        .zip(IMPLIED)
        .filter(|(bit, _)| features >> bit & 1 == 1);
    present.fold(0, |all, (_, implied)| all | implied)
}

fn any_test() -> impl Strategy<Value = Test> {
    prop_oneof![3 => (0..FEATURE_COUNT).prop_map(feature), 1 => (0..3u32).prop_map(model)]
}

#[derive(Clone, Debug)]
enum Tree {
    Leaf(u8),
    Branch(Test, Box<Tree>, Box<Tree>),
}

impl Tree {
    fn choose(&self, cpu: &impl Fn(Word) -> u64) -> u8 {
        match self {
            Self::Leaf(leaf) => *leaf,
            Self::Branch(test, passed, _) if test.passes(cpu) => passed.choose(cpu),
            Self::Branch(_, _, failed) => failed.choose(cpu),
        }
    }

    fn list(&self) -> Dispatch<u8> {
        match self {
            Self::Leaf(leaf) => Dispatch::always(*leaf),
            Self::Branch(test, yes, no) => Dispatch::branch(*test, &yes.list(), &no.list()),
        }
    }
}

fn any_tree() -> impl Strategy<Value = Tree> {
    (0..4u8)
        .prop_map(Tree::Leaf)
        .prop_recursive(6, 48, 2, |side| {
            (any_test(), side.clone(), side)
                .prop_map(|(test, yes, no)| Tree::Branch(test, yes.into(), no.into()))
        })
}

/// The resolver that GCC builds for versions 1, 2, … with these tests, in order of priority.
fn resolver_of(arch: Arch, versions: &[Vec<Test>]) -> Resolver {
    let always = |version| {
        Dispatch::always(Choice {
            version,
            through_got: false,
        })
    };
    let mut dispatch = always(0);
    for (index, tests) in versions.iter().enumerate().rev() {
        let guard = |passed, test: &Test| Dispatch::branch(*test, &passed, &dispatch);
        dispatch = tests.iter().fold(always(index + 1), guard);
    }
    Resolver {
        arch,
        dispatch,
        conventions: Conventions::default(),
    }
}

fn reduce(arch: Arch, target: &str, versions: &[Vec<Test>], survivors: &[usize]) -> Resolver {
    let version = |tests: &Vec<Test>| {
        let bits = tests.iter().fold(0, |bits, test| match test {
            Test::Feature { bit, .. } => bits | 1 << bit,
            Test::Model { value, .. } => bits | 1 << value,
        });
        Version {
            symbol: String::new(),
            target: target.into(),
            isa: IsaBits(vec![closure(bits)]),
        }
    };
    let group = Group {
        symbol: String::new(),
        resolver: None,
        versions: [Vec::new()].iter().chain(versions).map(version).collect(),
    };
    let verdict = |(index, &survivor): (usize, &usize)| Verdict {
        same_as: (survivor != index).then_some(survivor),
        reason: Reason::Identical,
        detail: String::new(),
        location: None,
        bytes: None,
        extensions: Vec::new(),
        listing: Vec::new(),
    };
    let verdicts: Vec<_> = survivors.iter().enumerate().map(verdict).collect();
    resolver_of(arch, versions).reduce(&group, &verdicts)
}

fn tests_left(resolver: &Resolver) -> Vec<Test> {
    let arms = resolver.dispatch.arms().iter();
    arms.flat_map(|arm| arm.condition.tests())
        .copied()
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_list_chooses_as_its_tree_does(tree in any_tree()) {
        let list = tree.list();
        for cpu in cpus() {
            prop_assert_eq!(list.choose(cpu), tree.choose(&cpu));
        }
    }

    #[test]
    fn a_version_has_at_most_one_arm(
        versions in prop::collection::vec(prop::collection::vec(any_test(), 1..4), 1..8)
    ) {
        let leaves: Vec<_> = resolver_of(Arch::X86_64, &versions).dispatch.leaves().collect();
        for (index, leaf) in leaves.iter().enumerate() {
            prop_assert!(!leaves[..index].contains(leaf));
        }
    }

    #[test]
    fn every_real_cpu_gets_the_survivor_of_its_old_version(
        versions in prop::collection::vec((prop::collection::vec(any_test(), 1..3), 0..3usize), 1..8)
    ) {
        let classes: Vec<_> = [0].into_iter().chain(versions.iter().map(|v| v.1)).collect();
        let first_of = |class| classes.iter().position(|other| other == class).unwrap();
        let survivors: Vec<_> = classes.iter().map(first_of).collect();
        let versions: Vec<_> = versions.into_iter().map(|v| v.0).collect();
        let reduced = reduce(Arch::X86_64, "avx", &versions, &survivors);
        for cpu in cpus().filter(|cpu| closure(cpu(FEATURES)) == cpu(FEATURES)) {
            let passes = |tests: &Vec<Test>| tests.iter().all(|test| test.passes(&cpu));
            let old = versions.iter().position(passes).map_or(0, |index| index + 1);
            prop_assert_eq!(reduced.dispatch.choose(cpu).version, survivors[old]);
        }
    }
}

#[test]
fn tests_made_in_reverse_order_give_the_same_list() {
    let [a, b, default] = [1, 2, 0].map(Dispatch::always);
    let branch = |bit, yes: &_, no: &_| Dispatch::branch(feature(bit), yes, no);
    assert_eq!(
        branch(1, &branch(0, &a, &b), &branch(0, &a, &default)),
        branch(0, &a, &branch(1, &b, &default))
    );
}

#[test]
fn a_version_equal_to_the_default_keeps_its_test_only_above_one_that_differs() {
    let versions = [vec![feature(2)], vec![feature(1)]];
    let left = |survivors| tests_left(&reduce(Arch::X86_64, "avx", &versions, survivors));
    assert_eq!(left(&[0, 0, 2]), [feature(2), feature(1)]);
    assert_eq!(left(&[0, 1, 0]), [feature(2)]);
    assert_eq!(left(&[0, 0, 0]), []);
}

#[test]
fn only_an_implied_feature_test_stands_in_for_another() {
    let left = |arch, target, first, second| {
        tests_left(&reduce(
            arch,
            target,
            &[vec![first], vec![second]],
            &[0, 2, 2],
        ))
        .len()
    };
    assert_eq!(left(Arch::X86_64, "avx", feature(2), feature(1)), 1);
    assert_eq!(left(Arch::Aarch64, "sve+lse", feature(2), feature(1)), 1);
    assert_eq!(left(Arch::X86_64, "avx", feature(3), feature(1)), 2);
    assert_eq!(left(Arch::X86_64, "arch=haswell", model(2), feature(1)), 2);
    assert_eq!(left(Arch::X86_64, "arch=haswell", feature(2), model(1)), 2);
    assert_eq!(left(Arch::X86_64, "avx,no-sse4", feature(2), feature(1)), 2);
    assert_eq!(left(Arch::Aarch64, "sve+rpres", feature(2), feature(1)), 2);
}
