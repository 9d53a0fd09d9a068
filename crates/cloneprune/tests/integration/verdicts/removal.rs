//! Which of several equal versions stays, and what keeps an equal version from going.

use cloneprune_core::arch::IsaBits;
use cloneprune_core::reason::Reason::{Identical, NotRemovable, OtherWork, SameWork, TooLarge};

use super::{AARCH64, Unit, X86};

const PLAIN: &str = "addsd %xmm1,%xmm0; ret";
const VEX: &str = "vaddsd %xmm1,%xmm0,%xmm0; ret";

fn survivors(unit: &Unit) -> Vec<Vec<Option<usize>>> {
    let groups = unit.judge().verdicts;
    groups
        .iter()
        .map(|group| group.iter().map(|verdict| verdict.same_as).collect())
        .collect()
}

#[test]
fn the_least_demanding_version_stays() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    let cases = [
        ([PLAIN, VEX, VEX], [0, 1, 3]),
        (["ret", PLAIN, PLAIN], [0, 3, 1]),
        (["ret", VEX, PLAIN], [0, 3, 1]),
        // Neither target includes the other, so only the instructions can tell.
        (["ret", VEX, PLAIN], [0, 1, 2]),
        (["ret", VEX, PLAIN], [0, 1, 6]),
    ];
    for (bodies, sets) in cases {
        let group = unit.group(&bodies);
        for (version, set) in unit.groups[group].versions.iter_mut().zip(sets) {
            version.isa = IsaBits(vec![set]);
        }
    }
    let second_goes = [None, Some(2), None];
    assert_eq!(
        survivors(&unit),
        [
            [None, Some(0), Some(0)],
            second_goes,
            second_goes,
            second_goes,
            [None; 3]
        ]
    );
}

/// As with `-mavx` and `arch=core2`, whose CPUs would meet the default's VEX spelling.
#[test]
fn a_default_that_needs_more_takes_no_version_s_place() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    for bodies in [[VEX, PLAIN], [PLAIN, PLAIN]] {
        let group = unit.group(&bodies);
        for (version, set) in unit.groups[group].versions.iter_mut().zip([3, 1]) {
            version.isa = IsaBits(vec![set]);
        }
    }
    assert_eq!(unit.reasons(), [NotRemovable, Identical]);
}

#[test]
fn callees_must_be_equal_of_one_family_and_safe_from_interposition() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    // Two cycles, of which the second has a difference at its far end.
    unit.group(&["call f1_0; ret", "call f1_1; ret"]);
    unit.group(&["call f0_0; inc %eax; ret", "call f0_1; add $1,%eax; ret"]);
    unit.group(&["call f3_0; ret", "call f3_1; ret"]);
    unit.group(&["call f2_0; inc %eax; ret", "call f2_1; dec %eax; ret"]);
    for (callee, family, interposable) in [
        ("copy", [1, 1], false),
        ("stranger", [2, 3], false),
        ("open", [4, 4], true),
    ] {
        for (index, family) in family.into_iter().enumerate() {
            let facts = unit.function(&format!("{callee}{index}"), ".globl ~; ret");
            (facts.family, facts.interposable) = (Some(family), Some(interposable));
        }
        unit.group(&[&format!("jmp {callee}0@PLT"), &format!("jmp {callee}1@PLT")]);
    }
    assert_eq!(
        unit.reasons(),
        [
            SameWork, SameWork, OtherWork, OtherWork, Identical, OtherWork, OtherWork
        ]
    );
    let judgement = unit.judge();
    assert!(
        judgement.verdicts[2][1]
            .detail
            .starts_with("calls a function that differs")
    );
    assert_eq!(judgement.users["copy1"], ["f4_1"]);
}

#[test]
fn a_survivor_s_callees_must_run_on_the_same_cpus() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    for (name, body) in [("vex", VEX), ("plain", PLAIN)] {
        unit.function(name, body).family = Some(0);
    }
    unit.group(&["ret", "jmp vex", "jmp plain"]);
    assert_eq!(unit.reasons(), [NotRemovable]);
}

#[test]
fn a_version_whose_address_can_be_seen_stays() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    for _ in 0..6 {
        unit.group(&[PLAIN, PLAIN]);
    }
    unit.function("resolver0", "lea f0_1(%rip),%rax; ret");
    unit.function("user", "call f0_1; lea f1_1(%rip),%rax; jmp f2_1+4");
    unit.text +=
        "lea f3_1(%rip),%rax; .data; .quad f4_1; .section __mcount_loc,\"a\"; .quad f0_1\n";
    unit.facts_of(5, 1).pinned = Some("it is special".into());
    assert_eq!(
        unit.reasons(),
        [
            Identical,
            NotRemovable,
            NotRemovable,
            NotRemovable,
            NotRemovable,
            NotRemovable
        ]
    );
    assert_eq!(
        unit.verdicts()[1].detail,
        "equals target0, but user takes its address"
    );
}

#[test]
fn a_survivor_keeps_what_direct_callers_rely_on() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    let bodies = ["mov %rdi,%rcx; mov %rcx,%rax; ret", "mov %rdi,%rax; ret"];
    for (clobbers, boundaries) in [
        ([3, 1], [64, 64]),
        ([1, 3], [128, 64]),
        ([1, 3], [64, 128]),
        ([3, 1], [64, 64]),
        ([3, 1], [64, 64]),
    ] {
        let group = unit.group(&bodies);
        for version in 0..2 {
            let facts = unit.facts_of(group, version);
            (facts.clobbers, facts.stack_boundary) =
                (Some(vec![clobbers[version]]), Some(boundaries[version]));
        }
    }
    unit.function("user", "call f0_1; call f1_1; call f2_1; ret");
    // Nothing calls the fourth, and the fifth's only caller goes too.
    unit.group(&["call f4_0; ret", "call f4_1; ret"]);
    assert_eq!(
        unit.reasons(),
        [
            NotRemovable,
            NotRemovable,
            SameWork,
            SameWork,
            SameWork,
            SameWork
        ]
    );
}

#[test]
fn a_proof_without_end_is_given_up() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    unit.group(&["1: inc %eax; jmp 1b", "1: inc %ecx; jmp 1b"]);
    assert_eq!(unit.reasons(), [TooLarge]);
}

#[test]
fn the_jump_over_wide_padding_is_no_use_of_the_next_function() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    unit.group(&["ret", "ret"]);
    unit.text = unit.text.replace(".p2align 4", ".p2align 8");
    assert_eq!(unit.reasons(), [Identical]);
}

#[test]
fn literal_pools_match_by_their_contents() {
    let Some(mut unit) = Unit::new(AARCH64) else {
        return;
    };
    for (number, constants) in [["1", "1"], ["1", "1<<60"], ["one", "other"]]
        .into_iter()
        .enumerate()
    {
        unit.group(&["ldr d0, .LC~; ret"; 2]);
        for (version, constant) in constants.into_iter().enumerate() {
            let name = format!("f{number}_{version}");
            let end = format!(".size {name}, .-{name}\n");
            unit.text = unit
                .text
                .replace(&end, &format!("{end}.LC{name}: .xword {constant}\n"));
        }
    }
    assert_eq!(unit.reasons(), [Identical, OtherWork, OtherWork]);
}
