//! What makes two functions identical: for each thing that must match, a pair that differs only in that.

use cloneprune_core::reason::Reason::{
    Identical, NotRemovable, NotUnderstood, OtherWork, SameWork, UsesExtension,
};

use super::{AARCH64, Unit, X86, check_pairs};

const DATA: &str = r#"
    .section .rodata.cst8,"aM",%progbits,8
    .Lone: .double 1
    .Lone_again: .double 1
    .Ltwo: .double 2
    .section .rodata.str1.1,"aMS",%progbits,1
    .Ltext: .string "text a"
    .Ltext_again: .string "text a"
    .Lother_text: .string "text b"
    .section .rodata
    fixed: .quad 7
    fixed_again: .quad 7
    .data
    .Lanchor:
    counter: .quad 0
    .Lother_anchor:
    other_counter: .quad 0
"#;

#[test]
fn on_x86() {
    let switch = |entries: &str| {
        format!(
            "lea .Ltable~(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax
            .pushsection .rodata; .Ltable~: {entries}
            .popsection; .La~: mov $1,%eax; ret; .Lb~: mov $2,%eax; ret"
        )
    };
    let forwards = switch(".long .La~-.Ltable~, .Lb~-.Ltable~");
    let backwards = switch(".long .Lb~-.Ltable~, .La~-.Ltable~ /* reversed */");
    let with_cold = |result: u32| {
        format!(
            "test %edi,%edi; js .Lc~; ret; .pushsection .text.unlikely,\"ax\"; .type ~.cold,%function
            ~.cold: .Lc~: mov ${result},%eax; ret; .size ~.cold,.-~.cold; .popsection"
        )
    };
    #[rustfmt::skip]
    check_pairs(X86, DATA, &[
        ("the same stream", Identical, "lea 1(%rdi),%eax; ret", "lea 1(%rdi),%eax; ret"),
        ("a constant", OtherWork, "lea 1(%rdi),%eax; ret", "lea 2(%rdi),%eax; ret"),
        ("a width", OtherWork, "lea 1(%rdi),%eax; ret", "lea 1(%rdi),%rax; ret"),
        ("a register", OtherWork, "lea 1(%rdi),%eax; ret", "lea 1(%rsi),%eax; ret"),
        ("a tail call", OtherWork, "call use; ret", "jmp use; ret"),
        ("the chosen form", UsesExtension, "mov %esi,%ecx; mov %edi,%eax; shl %cl,%eax; ret", "shlx %esi,%edi,%eax; ret"),
        ("the encoding", UsesExtension, "bsf %edi,%eax; ret", "tzcnt %edi,%eax; ret"),
        ("two names of one encoding", Identical, "rep bsf %edi,%eax; ret", "tzcnt %edi,%eax; ret"),
        ("label numbers, padding and branch widths", Identical,
            "1: dec %edi; jne 1b; js 2f; ret; 2: ud2", "7: dec %edi; jne 7b; js 8f; ret; .skip 200, 0x90; 8: ud2"),
        ("a label's position", OtherWork, "1: inc %eax; dec %edi; jne 1b; ret", "inc %eax; 1: dec %edi; jne 1b; ret"),
        ("own jump tables", Identical, &forwards, &forwards),
        ("a jump table's order", OtherWork, &forwards, &backwards),
        ("constants' labels", Identical, "movsd .Lone(%rip),%xmm0; ret", "movsd .Lone_again(%rip),%xmm0; ret"),
        ("constants' bits", OtherWork, "movsd .Lone(%rip),%xmm0; ret", "movsd .Ltwo(%rip),%xmm0; ret"),
        ("strings' labels", Identical, "lea .Ltext(%rip),%rax; ret", "lea .Ltext_again(%rip),%rax; ret"),
        ("strings' bytes", OtherWork, "lea .Ltext(%rip),%rax; ret", "lea .Lother_text(%rip),%rax; ret"),
        ("an offset into a string", OtherWork, "lea .Ltext(%rip),%rax; ret", "lea .Ltext+1(%rip),%rax; ret"),
        ("the same symbol", Identical, "mov far(%rip),%eax; ret", "mov far(%rip),%eax; ret"),
        ("a symbol", OtherWork, "mov far(%rip),%eax; ret", "mov near(%rip),%eax; ret"),
        ("an addend", OtherWork, "mov far(%rip),%eax; ret", "mov far+4(%rip),%eax; ret"),
        ("a symbol or its slot", OtherWork, "mov far(%rip),%rax; ret", "mov far@GOTPCREL(%rip),%rax; ret"),
        ("a TLS model", OtherWork, "mov $own@tpoff,%rax; ret", "mov $own@dtpoff,%rax; ret"),
        ("the second of two symbols", OtherWork, "movq $far,counter(%rip); ret", "movq $near,counter(%rip); ret"),
        ("the same static", Identical, "incq counter(%rip); ret", "incq counter(%rip); ret"),
        ("statics with equal contents", OtherWork, "incq counter(%rip); ret", "incq other_counter(%rip); ret"),
        ("named constants with equal contents", OtherWork, "lea fixed(%rip),%rax; ret", "lea fixed_again(%rip),%rax; ret"),
        ("self-calls", Identical, "call ~; ret", "call ~; ret"),
        ("a self-call or the dispatcher", OtherWork, "call ~; ret", "call dispatcher; ret"),
        ("their own addresses", OtherWork, "lea ~(%rip),%rax; ret", "lea ~(%rip),%rax; ret"),
        ("their labels' addresses", OtherWork, "lea 1f(%rip),%rax; 1: ret", "lea 1f(%rip),%rax; 1: ret"),
        ("a label that data points to", NotRemovable, "ret", "1: ret; .pushsection .data; .quad 1b; .popsection"),
        ("an address space", OtherWork, "mov %fs:(%rdi),%eax; ret", "mov %gs:(%rdi),%eax; ret"),
        ("a lock", OtherWork, "incl (%rdi); ret", "lock incl (%rdi); ret"),
        ("the same unwinding", Identical,
            "push %rbx; .cfi_def_cfa_offset 16; pop %rbx; ret", "push %rbx; .cfi_def_cfa_offset 16; pop %rbx; ret"),
        ("an unwinding rule", OtherWork,
            "push %rbx; .cfi_def_cfa_offset 16; pop %rbx; ret", "push %rbx; .cfi_def_cfa_offset 24; pop %rbx; ret"),
        ("where an unwinding rule starts", OtherWork,
            "push %rbx; .cfi_def_cfa_offset 16; pop %rbx; ret", "push %rbx; pop %rbx; .cfi_def_cfa_offset 16; ret"),
        ("the same cold parts", Identical, &with_cold(1), &with_cold(1)),
        ("a cold part", OtherWork, &with_cold(1), &with_cold(2)),
        ("indirect branch tracking", OtherWork, "call *%rsi; ret", "notrack call *%rsi; ret"),
        ("a profiling call", OtherWork, "ret", "call __fentry__; ret"),
        ("a return thunk", OtherWork, "ret", "jmp __x86_return_thunk"),
        ("bytes that are no instruction", NotUnderstood, ".byte 6; ret", ".byte 6; ret"),
        ("a jump into an instruction", NotUnderstood, "jmp .+3; mov $0xc3,%eax", "jmp .+3; mov $0xc3,%eax"),
    ]);
}

#[test]
fn on_aarch64() {
    let switch = |entries: &str| {
        format!(
            "adrp x1,.Ltable~; add x1,x1,:lo12:.Ltable~; ldrb w1,[x1,w0,uxtw]; adr x2,1f; add x1,x2,w1,sxtb 2; br x1
            1: .pushsection .rodata; .Ltable~: {entries}
            .popsection; .La~: mov w0,1; ret; .Lb~: mov w0,2; ret"
        )
    };
    let forwards = switch(".byte (.La~-1b)/4, (.Lb~-1b)/4");
    let backwards = switch(".byte (.Lb~-1b)/4, (.La~-1b)/4 /* reversed */");
    let load = |symbol: &str| format!("adrp x0,{symbol}; ldr d0,[x0,:lo12:{symbol}]; ret");
    #[rustfmt::skip]
    check_pairs(AARCH64, DATA, &[
        ("the same stream", Identical, "add w0,w0,1; ret", "add w0,w0,1; ret"),
        ("a constant", OtherWork, "add w0,w0,1; ret", "add w0,w0,2; ret"),
        ("a width", OtherWork, "add w0,w0,1; ret", "add x0,x0,1; ret"),
        ("an extension", UsesExtension, "add x0,x0,16; ret", "incb x0; ret"),
        ("label numbers and padding", Identical, "cbz x0,1f; ret; 1: b use", "cbz x0,2f; ret; nop; nop; 2: b use"),
        ("a label's position", OtherWork, "1: add x0,x0,1; sub x1,x1,1; cbnz x1,1b; ret", "add x0,x0,1; 1: sub x1,x1,1; cbnz x1,1b; ret"),
        ("own jump tables", Identical, &forwards, &forwards),
        ("jump tables, in other registers", SameWork, &forwards, &forwards.replace("x2", "x3")),
        ("a jump table's order", OtherWork, &forwards, &backwards),
        ("constants' labels", Identical, &load(".Lone"), &load(".Lone_again")),
        ("constants' bits", OtherWork, &load(".Lone"), &load(".Ltwo")),
        ("an anchor's name", Identical, &load(".Lanchor"), &load("counter")),
        ("an anchor", OtherWork, &load(".Lanchor"), &load(".Lother_anchor")),
        ("a displacement from an anchor", OtherWork, &load(".Lanchor"), &load(".Lanchor+8")),
        ("a symbol", OtherWork, &load("far"), &load("near")),
        ("self-calls", Identical, "bl ~; ret", "bl ~; ret"),
        ("their own addresses", OtherWork, "adr x0,~; ret", "adr x0,~; ret"),
        ("an ordering", OtherWork, "ldr x0,[x0]; ret", "ldar x0,[x0]; ret"),
        ("signed return addresses", Identical, "paciasp; .cfi_negate_ra_state; autiasp; ret", "paciasp; .cfi_negate_ra_state; autiasp; ret"),
        ("an unwinding rule", OtherWork, ".cfi_offset 19,-16; ret", ".cfi_offset 20,-16; ret"),
        ("a variant calling convention", OtherWork, "ret", ".variant_pcs ~; ret"),
    ]);
}

#[test]
fn facts_that_the_bytes_do_not_show() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    let load = "mov (%rdi),%eax; ret";
    let volatile = unit.group(&[load, load]);
    unit.facts_of(volatile, 1).ordered_accesses = Some(1);
    let attribute = unit.group(&[load, load]);
    unit.facts_of(attribute, 1).traits = vec!["the attribute `ms_abi`".into()];
    for bodies in [
        ["nop; ret", "nop; nop; ret"],
        ["1: jmp 2f; 2: ret", "1: jmp 2f; .p2align 4; 2: ret"],
    ] {
        let assembly = unit.group(&bodies);
        (0..2).for_each(|version| unit.facts_of(assembly, version).inline_asm = true);
    }
    let verdicts = unit.verdicts();
    assert_eq!(unit.reasons(), [OtherWork, OtherWork, OtherWork, Identical]);
    assert!(verdicts[volatile].detail.contains("volatile"));
    assert!(verdicts[attribute].detail.contains("ms_abi"));
}

#[test]
fn anonymous_tables_match_by_contents_only_when_the_reference_is_beyond_doubt() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    unit.text += ".section .rodata; .globl a, b, c\n";
    for (name, last) in [("a", 2), ("b", 2), ("c", 3), ("d", 2), ("e", 2), ("f", 3)] {
        unit.text += &format!("{name}: .long 1, {last}; .size {name}, 8\n");
        unit.facts.anonymous_tables.push(name.into());
    }
    // `e-8` and `f-8` lie at `d` and `e`, which are equal, but the index leads on to tables that differ.
    for tables in [["a", "b"], ["a", "c"], ["b-8", "c-8"], ["e-8", "f-8"]] {
        let [first, second] = tables.map(|table| format!("mov {table}(,%rdi,4),%eax; ret"));
        unit.group(&[&first, &second]);
    }
    assert_eq!(unit.reasons(), [Identical, OtherWork, OtherWork, OtherWork]);
}

#[test]
fn listings_hold_no_addresses() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    unit.group(&[
        "ret",
        "lea .Ltext(%rip),%rdi; .p2align 4; 5: call use; test %eax,%eax; jne 5b; ret",
    ]);
    unit.text += DATA;
    let expected = [
        "    lea (%rip),%rdi <\"text a\">",
        "L1:",
        "    call <use>",
        "    test %eax,%eax",
        "    jne L1",
        "    ret",
    ];
    assert_eq!(unit.verdicts()[0].listing, expected);
}
