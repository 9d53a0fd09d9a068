//! The same work on x86-64, and near misses.

use cloneprune_core::reason::Reason::{OtherWork, SameWork, UsesExtension};

use super::{Unit, X86, check_pairs};

#[test]
fn integers_and_control() {
    let sum = "xor %eax,%eax; xor %ecx,%ecx; 1: add (%rdi,%rcx,8),%rax; add $1,%rcx; cmp %rcx,%rsi; jne 1b; ret";
    let switch = "lea .Ltable~(%rip),%rdx; mov %rsi,%r8; jmp *(%rdx,%rdi,8); .pushsection .rodata; .Ltable~: .quad .La~, .Lb~
        .popsection; .La~: mov %r8,%rax; ret; .Lb~: xor %eax,%eax; ret";
    #[rustfmt::skip]
    check_pairs(X86, "", &[
        ("registers and copies", SameWork, "mov %rdi,%rax; sub %rsi,%rax; ret", "mov %rsi,%rcx; sub %rcx,%rdi; mov %rdi,%rax; ret"),
        ("a-b or b-a", OtherWork, "mov %rdi,%rax; sub %rsi,%rax; ret", "mov %rsi,%rax; sub %rdi,%rax; ret"),
        ("a*b or b*a", SameWork, "mov %rdi,%rax; imul %rsi,%rax; ret", "mov %rsi,%rax; imul %rdi,%rax; ret"),
        ("add or lea", SameWork, "mov %edi,%eax; add %esi,%eax; inc %eax; ret", "lea 1(%rsi,%rdi),%eax; ret"),
        ("two zeros", SameWork, "xor %eax,%eax; ret", "mov $0,%rax; ret"),
        ("a copy that drops the upper half", OtherWork, "mov %rdi,%rax; ret", "mov %edi,%eax; ret"),
        ("a high byte", OtherWork, "movzbl %dl,%eax; ret", "movzbl %dh,%eax; ret"),
        ("a mirrored, inverted branch", SameWork,
            "cmp %rsi,%rdi; jb 1f; mov $1,%eax; ret; 1: mov $2,%eax; ret", "cmp %rdi,%rsi; jbe 1f; mov $2,%eax; ret; 1: mov $1,%eax; ret"),
        ("a mirrored compare alone", OtherWork,
            "cmp %rsi,%rdi; jb 1f; mov $1,%eax; 1: ret", "cmp %rdi,%rsi; jb 1f; mov $1,%eax; 1: ret"),
        ("below, or below or equal", OtherWork, "cmp %rsi,%rdi; setb %al; ret", "cmp %rdi,%rsi; setae %al; ret"),
        ("signed or unsigned", OtherWork, "cmp %rsi,%rdi; setb %al; ret", "cmp %rsi,%rdi; setl %al; ret"),
        ("a mirrored move", SameWork, "cmp %rsi,%rdi; mov %rdx,%rax; cmovl %rcx,%rax; ret", "cmp %rdi,%rsi; mov %rcx,%rax; cmovle %rdx,%rax; ret"),
        ("a carry that inc leaves", OtherWork, "add $1,%rdi; setc %al; ret", "inc %rdi; setc %al; ret"),
        ("a loop in other registers", SameWork, sum, &sum.replace("%ecx", "%edx").replace("%rcx", "%rdx")),
        ("a loop that differs from its third round", OtherWork,
            "xor %eax,%eax; xor %ecx,%ecx; xor %edx,%edx; 1: mov %rcx,%rax; mov %rdx,%rcx; inc %rdx; dec %rdi; jne 1b; ret",
            "xor %eax,%eax; xor %ecx,%ecx; xor %edx,%edx; 1: mov %rcx,%rax; mov %rdx,%rcx; add $2,%rdx; dec %rdi; jne 1b; ret"),
        ("a loop that swaps", OtherWork, "1: xchg %rax,%rdx; dec %rdi; jne 1b; ret", "xchg %rax,%rdx; 1: dec %rdi; jne 1b; ret"),
        ("an increment past a load", SameWork, "mov (%rdi),%rax; add $8,%rdi; jmp use", "add $8,%rdi; mov -8(%rdi),%rax; jmp use"),
        ("a switch in other registers", SameWork, switch, &switch.replace("%r8", "%r9")),
        ("a case that differs", OtherWork, switch, &switch.replace("mov %r8,%rax", "mov %r9,%rax")),
        ("a dividend or a divisor", OtherWork, "div %rax; ret", "xchg %rax,%rdx; div %rdx; ret"),
    ]);
}

#[test]
fn effects_and_calls() {
    #[rustfmt::skip]
    check_pairs(X86, "", &[
        ("swapped loads", SameWork, "mov (%rdi),%rax; sub (%rsi),%rax; ret", "mov (%rsi),%rcx; mov (%rdi),%rax; sub %rcx,%rax; ret"),
        ("swapped stores", OtherWork, "mov %eax,(%rdi); mov %edx,(%rsi); ret", "mov %edx,(%rsi); mov %eax,(%rdi); ret"),
        ("a load past a store", OtherWork, "mov (%rdi),%eax; mov %edx,(%rsi); ret", "mov %edx,(%rsi); mov (%rdi),%eax; ret"),
        ("a load that nothing uses", OtherWork, "ret", "mov (%rdi),%ecx; ret"),
        ("a load ahead of its test", OtherWork, "test %rdi,%rdi; je 1f; mov (%rdi),%ecx; 1: ret", "test %rdi,%rdi; mov (%rdi),%ecx; je 1f; 1: ret"),
        ("a division past a store", OtherWork, "div %rcx; mov %r8,(%rdi); ret", "mov %r8,(%rdi); div %rcx; ret"),
        ("a register that a call does not read", SameWork, "mov %rdx,%rsi; mov %rsi,%rdi; call use; ret", "mov %rdx,%rdi; call use; ret"),
        ("one that an unlisted call may read", OtherWork, "mov %rdx,%r11; call unlisted; ret", "call unlisted; ret"),
        ("an argument", OtherWork, "mov %rsi,%rdi; call use; ret", "mov %rdx,%rdi; call use; ret"),
        ("a value that the callee may spare", OtherWork, "mov %rsi,%r8; call use; mov %r8,%rax; ret", "mov %rdx,%r8; call use; mov %r8,%rax; ret"),
        ("a callee-saved register", OtherWork, "ret", "mov %rdi,%rbx; ret"),
        ("an indirect callee", OtherWork, "call *%rsi; ret", "call *%rdx; ret"),
        ("an indirect tail call", SameWork, "jmp *(%rsi)", "mov (%rsi),%rax; jmp *%rax"),
        ("its argument", OtherWork, "jmp *%rsi", "mov %rdx,%rdi; jmp *%rsi"),
        ("order ahead of a system call", SameWork, "mov $1,%eax; mov $2,%edi; syscall; ret", "mov $2,%edi; mov $1,%eax; syscall; ret"),
        ("any register at a system call", OtherWork, "mov $1,%r9d; syscall; ret", "mov $2,%r9d; syscall; ret"),
        ("a string's count", OtherWork, "mov %rsi,%rcx; rep stosb; ret", "mov %rdx,%rcx; rep stosb; ret"),
        ("x87 through another pointer", SameWork, "fldt (%rdi); ret", "mov %rdi,%rcx; fldt (%rcx); ret"),
        ("an x87 register", OtherWork, "fadd %st(1),%st; ret", "fadd %st(2),%st; ret"),
    ]);
}

#[test]
fn vectors() {
    #[rustfmt::skip]
    check_pairs(X86, "", &[
        ("VEX spelling", SameWork, "movapd %xmm1,%xmm0; subsd %xmm2,%xmm0; ret", "vsubsd %xmm2,%xmm1,%xmm0; ret"),
        ("VEX operands swapped", OtherWork, "movapd %xmm1,%xmm0; subsd %xmm2,%xmm0; ret", "vsubsd %xmm1,%xmm2,%xmm0; ret"),
        ("a mirrored sum", SameWork, "addsd %xmm1,%xmm0; ret", "vaddsd %xmm0,%xmm1,%xmm0; ret"),
        ("a mirrored minimum", OtherWork, "minsd %xmm1,%xmm0; ret", "vminsd %xmm0,%xmm1,%xmm0; ret"),
        ("a mirrored float compare", OtherWork, "comisd %xmm1,%xmm0; seta %al; ret", "comisd %xmm0,%xmm1; setb %al; ret"),
        ("a conversion", SameWork, "pxor %xmm0,%xmm0; cvtsi2sd %edi,%xmm0; ret", "vxorps %xmm3,%xmm3,%xmm3; vcvtsi2sd %edi,%xmm3,%xmm0; ret"),
        ("a lane that a scalar keeps", OtherWork, "addss %xmm1,%xmm0; ret", "vaddss %xmm0,%xmm1,%xmm0; ret"),
        ("upper lanes that are read", OtherWork,
            "paddd %xmm1,%xmm0; vmovdqu %ymm0,(%rdi); ret", "vpaddd %xmm1,%xmm0,%xmm0; vmovdqu %ymm0,(%rdi); ret"),
        ("a survivor that needs alignment", OtherWork, "paddd (%rdi),%xmm0; ret", "vpaddd (%rdi),%xmm0,%xmm0; ret"),
        ("a survivor that needs less", SameWork, "movdqu (%rdi),%xmm1; paddd %xmm1,%xmm0; ret", "paddd (%rdi),%xmm0; ret"),
        ("an aligned store", OtherWork, "movaps %xmm0,(%rdi); ret", "movups %xmm0,(%rdi); ret"),
        ("a stack slot", SameWork, "paddd 8(%rsp),%xmm0; ret", "vpaddd 8(%rsp),%xmm0,%xmm0; ret"),
        ("a sum past a change of rounding", OtherWork, "addsd %xmm1,%xmm0; ldmxcsr (%rdi); ret", "ldmxcsr (%rdi); addsd %xmm1,%xmm0; ret"),
        ("forms of one fused product", SameWork, "vfmadd132sd %xmm1,%xmm2,%xmm0; ret", "vfmadd213sd %xmm2,%xmm1,%xmm0; ret"),
        ("another addend", OtherWork, "vfmadd132sd %xmm1,%xmm2,%xmm0; ret", "vfmadd213sd %xmm1,%xmm2,%xmm0; ret"),
        ("fused or not", UsesExtension, "mulsd %xmm1,%xmm0; addsd %xmm2,%xmm0; ret", "vfmadd132sd %xmm1,%xmm2,%xmm0; ret"),
        ("a mask", OtherWork, "vpaddd %zmm1,%zmm2,%zmm0{%k1}; ret", "vpaddd %zmm1,%zmm2,%zmm0{%k2}; ret"),
        ("the lanes of a broadcast", OtherWork, "vcvtpd2ps (%rdi){1to2},%xmm0; ret", "vcvtpd2ps (%rdi){1to4},%xmm0; ret"),
        ("what a mask leaves", OtherWork, "vpaddd %zmm1,%zmm2,%zmm0{%k1}; ret", "vpaddd %zmm1,%zmm2,%zmm3{%k1}; vmovaps %zmm3,%zmm0; ret"),
        ("an implied selector", OtherWork,
            "movaps %xmm3,%xmm0; blendvps %xmm1,%xmm2; movaps %xmm2,%xmm0; ret", "movaps %xmm4,%xmm0; blendvps %xmm1,%xmm2; movaps %xmm2,%xmm0; ret"),
    ]);
}

#[test]
fn missing_facts_make_it_stricter() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    let loads = [
        "mov (%rdi),%rax; sub (%rsi),%rax; ret",
        "mov (%rsi),%rcx; mov (%rdi),%rax; sub %rcx,%rax; ret",
    ];
    let volatile = unit.group(&loads);
    unit.group(&loads);
    unit.group(&["mov %rdi,%rdx; mov %rdx,%rax; ret", "mov %rdi,%rax; ret"]);
    unit.group(&["mov %rdi,%rcx; mov %rcx,%rax; ret", "mov %rdi,%rax; ret"]);
    unit.group(&["addsd %xmm1,%xmm0; ret", "vaddsd %xmm1,%xmm0,%xmm0; ret"]);
    unit.group(&["ret", "vmovaps %xmm0,%xmm0; ret"]);
    (0..2).for_each(|version| unit.facts_of(volatile, version).ordered_accesses = Some(2));
    assert_eq!(
        unit.reasons(),
        [OtherWork, SameWork, SameWork, SameWork, SameWork, SameWork]
    );
    unit.facts.global_registers = true;
    assert!(
        unit.verdicts()
            .iter()
            .all(|verdict| verdict.same_as.is_none())
    );
    unit.facts = Default::default();
    assert_eq!(
        unit.reasons(),
        [
            OtherWork, OtherWork, OtherWork, SameWork, SameWork, OtherWork
        ]
    );
}

#[test]
fn reasons_name_the_instruction_and_its_line() {
    let Some(mut unit) = Unit::new(X86) else {
        return;
    };
    unit.text += ".file 1 \"sum.c\"\n";
    unit.group(&[".loc 1 3; ret", ".loc 1 3; popcnt %edi,%eax; ret"]);
    unit.group(&["ret", ".loc 1 10; vmovdqu (%rdi),%ymm0; .loc 1 12; 1: vpaddd %ymm0,%ymm0,%ymm0; dec %esi; jne 1b; ret"]);
    unit.group(&[
        "add $1000,%edi; mov %edi,%eax; ret",
        "mov %edi,%eax; .loc 1 4; add $1001,%eax; .loc 1 5; ret",
    ]);
    let verdicts = unit.verdicts();
    let details: Vec<_> = verdicts
        .iter()
        .map(|verdict| verdict.detail.as_str())
        .collect();
    let expected = [
        "popcnt (POPCNT) at line 3",
        "256-bit vectors (AVX2) in the loop at line 12",
        "does other work: `add $1001,%eax` against the default's `add $1000,%edi` at line 4",
    ];
    assert_eq!(details, expected);
    assert_eq!(verdicts[0].location.as_ref().unwrap().file, "sum.c");
    assert_eq!(verdicts[1].extensions, ["AVX", "AVX2"]);
}
