//! The same work on AArch64, and near misses.

use cloneprune_core::reason::Reason::{OtherWork, SameWork};

use super::{AARCH64, check_pairs};

#[test]
fn same_work_and_near_misses() {
    let sum = "mov x2,0; 1: ldr x3,[x0],8; add x2,x2,x3; cmp x0,x1; b.ne 1b; mov x0,x2; ret";
    let framed = "paciasp; stp x29,x30,[sp,-16]!; add x2,x1,1; mov x0,x2; bl use; ldp x29,x30,[sp],16; autiasp; ret";
    #[rustfmt::skip]
    check_pairs(AARCH64, "", &[
        ("registers and copies", SameWork, "sub x0,x1,x2; ret", "mov x3,x2; sub x4,x1,x3; mov x0,x4; ret"),
        ("a-b or b-a", OtherWork, "sub x0,x1,x2; ret", "sub x0,x2,x1; ret"),
        ("a*b or b*a", SameWork, "madd x0,x1,x2,x3; ret", "madd x0,x2,x1,x3; ret"),
        ("another addend", OtherWork, "madd x0,x1,x2,x3; ret", "madd x0,x1,x3,x2; ret"),
        ("the operand that is shifted", OtherWork, "add x0,x1,x2,lsl 2; ret", "add x0,x2,x1,lsl 2; ret"),
        ("a copy that drops the upper half", OtherWork, "mov x0,x1; ret", "mov w0,w1; ret"),
        ("zero or the stack pointer", OtherWork, "mov x0,sp; ret", "mov x0,xzr; ret"),
        ("a mirrored, inverted branch", SameWork, "cmp x0,x1; b.lt 1f; mov x0,1; ret; 1: mov x0,2; ret", "cmp x1,x0; b.le 1f; mov x0,2; ret; 1: mov x0,1; ret"),
        ("a mirrored compare alone", OtherWork, "cmp x0,x1; cset x0,lo; ret", "cmp x1,x0; cset x0,lo; ret"),
        ("a mirrored choice", SameWork, "cmp x0,x1; csel x0,x2,x3,hi; ret", "cmp x1,x0; csel x0,x3,x2,hs; ret"),
        ("the choice that is incremented", OtherWork, "cmp x0,x1; csinc x0,x2,x3,eq; ret", "cmp x0,x1; csinc x0,x3,x2,ne; ret"),
        ("a tested bit", OtherWork, "tbz x0,3,1f; mov x0,1; 1: ret", "tbz x0,35,1f; mov x0,1; 1: ret"),
        ("a loop in other registers", SameWork, sum, &sum.replace("x3", "x5").replace("x0,x1", "x1,x0")),
        ("an update before or after", OtherWork, sum, &sum.replace("[x0],8", "[x0,8]!")),
        ("a pair or two loads", SameWork, "ldp x1,x2,[x0]; sub x0,x1,x2; ret", "ldr x2,[x0,8]; ldr x1,[x0]; sub x0,x1,x2; ret"),
        ("swapped stores", OtherWork, "str x2,[x0]; str x3,[x1]; ret", "str x3,[x1]; str x2,[x0]; ret"),
        ("a frame and a call", SameWork, framed, &framed.replace("x2,x1", "x3,x1").replace("x0,x2", "x0,x3")),
        ("a callee-saved vector", OtherWork, "ret", "fmov d8,d0; ret"),
        ("the return address", OtherWork, "ret", "mov x30,x1; ret"),
        ("a mirrored sum", SameWork, "fadd d0,d0,d1; ret", "fadd d31,d1,d0; fmov d0,d31; ret"),
        ("a mirrored difference", OtherWork, "fsub d0,d0,d1; ret", "fsub d0,d1,d0; ret"),
        ("vectors in other registers", SameWork, "add v0.4s,v1.4s,v2.4s; ret", "add v3.4s,v2.4s,v1.4s; mov v0.16b,v3.16b; ret"),
        ("an accumulator", OtherWork, "mla v0.4s,v1.4s,v2.4s; ret", "mla v3.4s,v1.4s,v2.4s; mov v0.16b,v3.16b; ret"),
        ("the lanes that an insertion keeps", OtherWork, "ins v0.s[1],w1; ret", "ins v3.s[1],w1; mov v0.16b,v3.16b; ret"),
        ("order ahead of SVE", SameWork, "mov x1,1; mov x2,2; whilelo p0.s,x1,x2; ret", "mov x2,2; mov x1,1; whilelo p0.s,x1,x2; ret"),
        ("an input of SVE", OtherWork, "mov x1,1; whilelo p0.s,x1,x2; ret", "mov x1,2; whilelo p0.s,x1,x2; ret"),
    ]);
}
