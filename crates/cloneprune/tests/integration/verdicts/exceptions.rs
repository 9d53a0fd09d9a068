//! Equal code can handle exceptions differently.

use cloneprune_core::reason::Reason::{Identical, OtherWork, SameWork};

use super::{AARCH64, Unit, X86, check_pairs};

/// A call, and two landing pads.
const CODE: [(&str, &str); 2] = [
    (
        X86,
        "mov %rsi,%rcx; mov %rcx,%rdi; 1: call use; 2: ret; 3: mov %rdx,%rax; ret; 4: xor %eax,%eax; ret",
    ),
    (
        AARCH64,
        "mov x2,x1; mov x0,x2; 1: bl use; 2: ret; 3: mov x0,x1; ret; 4: mov x0,0; ret",
    ),
];

const SITE: &str = "1b-~, 2b-1b, 3b-~, 1";
/// Catches the first type, or else the second.
const ACTIONS: &str = "1, 1, 2, 0";

/// `types` run from the last to the first, and `allowed` is the list of an exception specification.
fn with_table(code: &str, site: &str, actions: &str, types: &str, allowed: u8) -> String {
    let sites = if site.is_empty() {
        String::new()
    } else {
        format!(".uleb128 {site}")
    };
    format!(
        ".cfi_personality 0x1b, personality; .cfi_lsda 0x1b, .Llsda~; {code}
        .pushsection .gcc_except_table,\"a\"; .Llsda~: .byte 0xff, 0; .uleb128 6f-5f; 5: .byte 1; .uleb128 8f-7f
        7: {sites}; 8: .sleb128 {actions}; .quad {types}; 6: .byte {allowed}, 0; .popsection"
    )
}

#[test]
fn every_part_of_an_exception_table_counts() {
    for (arch, code) in CODE {
        let table = |site, actions, types| with_table(code, site, actions, types, 1);
        let usual = table(SITE, ACTIONS, "pear, apple");
        let allowing = |allowed| with_table(code, SITE, "-1, 0", "pear, apple", allowed);
        let renamed = usual.replace("%rcx", "%r8").replace("x2", "x3");
        #[rustfmt::skip]
        check_pairs(arch, "", &[
            ("equal tables", Identical, &usual, &usual),
            ("equal tables, other registers", SameWork, &usual, &renamed),
            ("other work at the landing pad", OtherWork, &usual, &renamed.replace("%rdx", "%rsi").replace("x0,x1", "x0,x4")),
            ("an empty table or none", OtherWork, code, &table("", ACTIONS, "0, 0")),
            ("the personality", OtherWork, &usual, &usual.replace(", personality", ", another")),
            ("a call site's range", OtherWork, &usual, &table("0, 1b-~, 3b-~, 1", ACTIONS, "pear, apple")),
            ("a landing pad", OtherWork, &usual, &table("1b-~, 2b-1b, 4b-~, 1", ACTIONS, "pear, apple")),
            ("passing on or ending the program", OtherWork, &table("1b-~, 2b-1b, 0, 0", ACTIONS, "0, 0"), &table("", ACTIONS, "0, 0")),
            ("an action chain", OtherWork, &usual, &table(SITE, "1, 0", "pear, apple")),
            ("a type", OtherWork, &usual, &table(SITE, ACTIONS, "plum, apple")),
            ("the types' order", OtherWork, &usual, &table(SITE, ACTIONS, "apple, pear")),
            ("a type or anything", OtherWork, &usual, &table(SITE, ACTIONS, "0, apple")),
            ("equal specifications", Identical, &allowing(1), &allowing(1)),
            ("a specification's types", OtherWork, &allowing(1), &allowing(2)),
        ]);
    }
}

#[test]
fn where_any_instruction_may_throw_only_identical_code_merges() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    let usual = with_table(CODE[0].1, SITE, ACTIONS, "pear, apple", 1);
    for version in [usual.clone(), usual.replace("%rcx", "%r8")] {
        let group = unit.group(&[&usual, &version]);
        (0..2).for_each(|version| unit.facts_of(group, version).non_call_exceptions = Some(true));
    }
    assert_eq!(unit.reasons(), [Identical, OtherWork]);
}
