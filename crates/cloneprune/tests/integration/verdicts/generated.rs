//! Generated programs, judged and then run. A renaming must be accepted, and whatever is accepted must
//! compute the same on a real or emulated CPU, which shares no code with the comparison.
//!
//! These mutate single instructions, among them many that GCC seldom prints. `tests/differential/pairs.py`
//! mutates source code.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{AARCH64, Unit, X86};
use crate::support::{Run, Scratch};

const PROGRAMS: usize = 150;
const MUTANTS: usize = 8;
const REGISTERS: usize = 4;

/// In a template, `Q`, `D`, `W` and `B` are a general register at 8, 4, 2 and 1 bytes, `V` is a vector register's
/// number, `M` an offset into memory and `C` a condition. Templates on one line are near misses of each other.
struct Dialect {
    arch: &'static str,
    templates: &'static str,
    general: [[&'static str; REGISTERS]; 4],
    conditions: &'static [&'static str],
    /// Sets every register, and the flags, from memory.
    load: fn(&str, usize, usize) -> String,
    /// Around a stretch of instructions: skips it on a condition, or runs it three times.
    skip: [&'static str; 2],
    repeat: [&'static str; 2],
    outputs: &'static str,
}

const X86_DIALECT: Dialect = Dialect {
    arch: X86,
    templates: "mov Q,Q | mov D,D | mov W,W | mov B,B | movzbl B,D | movzwl W,D | xchg D,D
        movslq D,Q | movsbl B,D | movswq W,Q | movsbq B,Q
        add Q,Q | add D,D | add B,B | lea (Q,Q),Q | lea 1(Q,Q),D | lea -1(Q,Q,2),Q | lea (,Q,4),D
        add $1,Q | inc Q | dec Q | sub $-1,Q | sub $1,D | add $-1,D | add $255,B | inc W
        sub Q,Q | sub D,D | cmp Q,Q | cmp D,D | cmp $0,D | test D,D | test B,B | and D,D
        xor D,D | xor B,B | or Q,Q | mov $0,D | mov $-1,Q | mov $-1,D
        adc Q,Q | sbb D,D | neg D | not Q | imul Q,Q | imul $3,D,D | bswap D
        shl $1,D | shl $2,D | shl $3,Q | sar $5,D | rol $9,Q | bt D,D | shld $3,Q,Q
        mov D,%ecx; shr %cl,Q | mov D,%ecx; shr %cl,D | mov Q,%rax; mul Q; mov %rdx,Q | mov D,%eax; cltd; mov %edx,D
        popcnt Q,Q | andn D,D,D | shlx Q,Q,Q | mov Q,%rdx; mulx Q,Q,Q | bsr D,D
        setC B | cmovC Q,Q | cmovC D,D
        mov M(%rdi),Q | mov M(%rdi),D | mov M(%rdi),B | add M(%rdi),Q | movsbl M(%rdi),D
        mov Q,M(%rdi) | mov W,M(%rdi) | add D,M(%rdi) | xchg D,M(%rdi) | lock xadd D,M(%rdi) | push Q; pop Q
        movq Q,%xmmV | movd D,%xmmV | movq %xmmV,Q | movd %xmmV,D | pinsrw $1,D,%xmmV | pextrw $5,%xmmV,D
        movaps %xmmV,%xmmV | vmovaps %xmmV,%xmmV | vmovaps %ymmV,%ymmV | movsd %xmmV,%xmmV | movss %xmmV,%xmmV | movq %xmmV,%xmmV | vmovsd %xmmV,%xmmV,%xmmV
        movhlps %xmmV,%xmmV | movlhps %xmmV,%xmmV | vmovhlps %xmmV,%xmmV,%xmmV | movhps M(%rdi),%xmmV | movlps M(%rdi),%xmmV | movss M(%rdi),%xmmV
        subsd %xmmV,%xmmV | vsubsd %xmmV,%xmmV,%xmmV | minss %xmmV,%xmmV | vminss %xmmV,%xmmV,%xmmV | cmpltsd %xmmV,%xmmV
        cvtsi2sd D,%xmmV | vcvtsi2sd Q,%xmmV,%xmmV | cvtss2sd %xmmV,%xmmV | sqrtss %xmmV,%xmmV | cvttsd2si %xmmV,Q | cvtps2pd %xmmV,%xmmV | cvtpd2ps %xmmV,%xmmV
        paddd %xmmV,%xmmV | vpaddd %xmmV,%xmmV,%xmmV | vpaddd %ymmV,%ymmV,%ymmV | psubw %xmmV,%xmmV | psrlq $3,%xmmV | vpsrlq $3,%xmmV,%xmmV
        pxor %xmmV,%xmmV | vxorps %xmmV,%xmmV,%xmmV | andnpd %xmmV,%xmmV | vpandn %ymmV,%ymmV,%ymmV | pcmpgtb %xmmV,%xmmV
        punpckldq %xmmV,%xmmV | vpunpckldq %ymmV,%ymmV,%ymmV | unpckhps %xmmV,%xmmV | pshufd $27,%xmmV,%xmmV | pmovzxbw %xmmV,%xmmV | shufps $9,%xmmV,%xmmV | insertps $80,%xmmV,%xmmV
        vextracti128 $1,%ymmV,%xmmV | vinserti128 $1,%xmmV,%ymmV,%ymmV | vpbroadcastd %xmmV,%ymmV | vzeroupper
        ucomisd %xmmV,%xmmV | vucomisd %xmmV,%xmmV | ptest %xmmV,%xmmV",
    general: [
        ["%r8", "%r9", "%r10", "%r11"],
        ["%r8d", "%r9d", "%r10d", "%r11d"],
        ["%r8w", "%r9w", "%r10w", "%r11w"],
        ["%r8b", "%r9b", "%r10b", "%r11b"],
    ],
    conditions: &["e", "ne", "b", "ae", "a", "be", "l", "ge", "g", "le", "s", "o", "p"],
    load: |general, vector, at| format!("mov {at}(%rdi),{general}; vmovups {at}(%rdi),%ymm{vector}; cmp $5,{general}"),
    skip: ["jC 1f", "1:"],
    repeat: ["mov $3,%esi; 2:", "dec %esi; jne 2b"],
    outputs: "mov Q,(%rdi) | mov D,(%rdi) | mov B,(%rdi) | setC (%rdi)
        movss %xmmV,32(%rdi) | movsd %xmmV,32(%rdi) | movups %xmmV,32(%rdi) | vmovups %ymmV,32(%rdi)",
};

const AARCH64_DIALECT: Dialect = Dialect {
    arch: AARCH64,
    templates: "mov Q,Q | mov D,D | sxtw Q,D | uxtb D,D | ubfx Q,Q,20,20 | bfi Q,Q,40,8 | lsl Q,Q,3 | lsl Q,Q,40 | asr Q,Q,5
        add Q,Q,Q | add D,D,D | adds Q,Q,Q | add Q,Q,Q,lsl 2 | add Q,Q,D,sxtw | add Q,Q,D,uxtw | add D,D,D,uxtb 1
        add Q,Q,1 | sub Q,Q,1 | subs D,D,1 | adds D,D,1 | add D,D,4096 | cmp D,0 | cmn Q,1
        sub Q,Q,Q | subs D,D,D | cmp Q,Q | cmp D,D | neg Q,Q | ccmp Q,Q,4,C | ccmn D,3,2,C
        and Q,Q,Q | ands D,D,D | bic Q,Q,Q | orn D,D,D | eor Q,Q,Q,lsr 7 | tst D,255 | orr Q,Q,15 | mvn Q,Q
        mov Q,0 | mov D,-1 | mov Q,-1 | movk Q,7,lsl 16 | movk D,7,lsl 16
        madd Q,Q,Q,Q | msub D,D,D,D | umaddl Q,D,D,Q | smulh Q,Q,Q | udiv D,D,D | lsr Q,Q,Q | clz Q,Q | adcs Q,Q,Q | sbc D,D,D | extr Q,Q,Q,9
        csel Q,Q,Q,C | csinc D,D,D,C | csinv Q,Q,Q,C | csneg Q,Q,Q,C | cset D,C
        ldr Q,[x0,M] | ldr D,[x0,M] | ldrsb D,[x0,M] | ldrsb Q,[x0,M] | ldrsw Q,[x0,M] | ldrh D,[x0,M] | ldr sV,[x0,M] | ldur qV,[x0,M]
        str Q,[x0,M] | strb D,[x0,M] | stp Q,Q,[x0,M] | stp D,D,[x0,M] | stp dV,dV,[x0,M] | str Q,[sp,-16]!; ldr Q,[sp],16
        fmov dV,Q | fmov sV,D | fmov Q,dV | fmov D,sV | fmov dV,dV | fmov sV,sV | mov vV.16b,vV.16b | mov vV.8b,vV.8b | fmov vV.d[1],Q
        fsub dV,dV,dV | fdiv sV,sV,sV | fneg dV,dV | fcvt dV,sV | fcvt sV,dV | scvtf dV,D | ucvtf sV,Q | fcvtzs Q,sV | fcsel dV,dV,dV,C | fcmp dV,dV | fcmp sV,0.0
        ins vV.s[1],D | ins vV.d[1],vV.d[0] | dup vV.8h,D | dup vV.2d,Q | umov D,vV.h[5] | dup sV,vV.s[3] | addv sV,vV.4s | addp dV,vV.2d
        add vV.4s,vV.4s,vV.4s | sub vV.2s,vV.2s,vV.2s | mla vV.8h,vV.8h,vV.8h | bsl vV.16b,vV.16b,vV.16b | add dV,dV,dV | mul vV.4s,vV.4s,vV.s[1]
        xtn vV.4h,vV.4s | xtn2 vV.8h,vV.4s | shrn vV.4h,vV.4s,3 | shrn2 vV.8h,vV.4s,3 | umull2 vV.4s,vV.8h,vV.8h | uaddw vV.4s,vV.4s,vV.4h | usra vV.4s,vV.4s,2
        movi vV.4s,1 | orr vV.4s,1 | bic vV.8h,1 | zip1 vV.4s,vV.4s,vV.4s | ext vV.16b,vV.16b,vV.16b,3",
    general: [["x8", "x9", "x10", "x11"], ["w8", "w9", "w10", "w11"], [""; 4], [""; 4]],
    conditions: &["eq", "ne", "lo", "hs", "hi", "ls", "lt", "ge", "gt", "le", "mi", "vs"],
    load: |general, vector, at| format!("ldr {general},[x0,{at}]; ldr q{vector},[x0,{at}]; cmp {general},5"),
    skip: ["b.C 1f", "1:"],
    repeat: ["mov x1,3; 2:", "sub x1,x1,1; cbnz x1,2b"],
    outputs: "str Q,[x0] | str D,[x0] | strb D,[x0] | cset x2,C; str x2,[x0]
        str sV,[x0,32] | str dV,[x0,32] | str qV,[x0,32]",
};

/// Prints a digest of what each function leaves in memory, over inputs in which words are often equal or extreme.
const DRIVER: &str = r#"
#include <stdio.h>
extern void (*const functions[])(unsigned long *);
int main(void) {
  for (int f = 0; functions[f]; f++) {
    unsigned long seed = 1, digest = 0, memory[16];
    for (int round = 0; round < 48; round++) {
      for (int i = 0; i < 16; i++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        memory[i] = round % 3 && seed >> 63 ? (seed >> 40) % 3 - 1 : seed ^ seed >> 29;
      }
      functions[f](memory);
      for (int i = 0; i < 16; i++) digest = (digest ^ digest >> 31 ^ memory[i]) * 0x9e3779b97f4a7c15;
    }
    printf("%lx\n", digest);
  }
}
"#;

#[derive(Clone)]
struct Line {
    /// The templates among which it was chosen.
    family: &'static str,
    template: &'static str,
    /// One for each placeholder.
    choices: [usize; 8],
}

struct Generator {
    dialect: &'static Dialect,
    random: TestRng,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn pick(&mut self, list: &'static str, separator: char) -> &'static str {
        let items: Vec<_> = list.split(separator).collect();
        items[self.below(items.len())].trim()
    }

    fn line(&mut self, family: &'static str) -> Line {
        Line {
            family,
            template: self.pick(family, '|'),
            choices: std::array::from_fn(|_| self.below(1000)),
        }
    }

    fn program(&mut self) -> Vec<Line> {
        let mut lines = Vec::new();
        for _ in 0..5 {
            let family = self.pick(self.dialect.templates, '\n');
            lines.push(self.line(family));
        }
        for [opening, closing] in [self.dialect.skip, self.dialect.repeat] {
            if self.below(3) == 0 {
                let start = self.below(lines.len());
                let end = start + 1 + self.below(lines.len() - start);
                lines.insert(
                    end,
                    Line {
                        family: "",
                        ..self.line(closing)
                    },
                );
                lines.insert(
                    start,
                    Line {
                        family: "",
                        ..self.line(opening)
                    },
                );
                break;
            }
        }
        let outputs: Vec<_> = self
            .dialect
            .outputs
            .lines()
            .map(|family| self.line(family))
            .collect();
        [lines, outputs].concat()
    }

    fn mutate(&mut self, program: &[Line]) -> Vec<Line> {
        let mut mutant = program.to_vec();
        let at = self.below(mutant.len() - 1);
        let movable = !mutant[at].family.is_empty();
        match self.below(5) {
            0 if movable => mutant.swap(at, at + 1),
            1 | 2 if movable => mutant[at].template = self.pick(mutant[at].family, '|'),
            3 => mutant[at].choices.swap(self.below(2), 1 + self.below(2)),
            _ => mutant[at].choices[self.below(3)] += 1,
        }
        mutant
    }

    /// Each register's number is turned on by `renaming`.
    fn print(&self, program: &[Line], renaming: usize) -> String {
        let Dialect {
            general,
            conditions,
            load,
            ..
        } = self.dialect;
        let register = |choice: usize| (choice + renaming) % REGISTERS;
        let mut text: String = (0..REGISTERS)
            .map(|index| load(general[0][register(index)], register(index), 32 * index) + "\n")
            .collect();
        for line in program {
            let mut choices = line.choices.into_iter();
            for letter in line.template.chars() {
                let mut choice = || choices.next().unwrap();
                match (letter, "QDWB".find(letter)) {
                    (_, Some(width)) => text += general[width][register(choice())],
                    ('V', _) => text += &register(choice()).to_string(),
                    ('M', _) => text += &(choice() % 3 * 8).to_string(),
                    ('C', _) => text += conditions[choice() % conditions.len()],
                    _ => text.push(letter),
                }
            }
            text.push('\n');
        }
        text + "ret"
    }
}

fn check(dialect: &'static Dialect) {
    let Some(mut unit) = Unit::new(dialect.arch) else {
        return;
    };
    let mut generator = Generator {
        dialect,
        random: TestRng::deterministic_rng(RngAlgorithm::ChaCha),
    };
    for _ in 0..PROGRAMS {
        let program = generator.program();
        let mut bodies = vec![generator.print(&program, 0), generator.print(&program, 1)];
        for _ in 0..MUTANTS {
            let mutant = generator.mutate(&program);
            bodies.push(generator.print(&mutant, 0));
        }
        unit.group(&bodies.iter().map(String::as_str).collect::<Vec<_>>());
    }
    unit.facts
        .functions
        .values_mut()
        .for_each(|facts| facts.results = Some(Vec::new()));
    let verdicts = unit.judge().verdicts;

    let versions = unit.groups.iter().flat_map(|group| &group.versions);
    let table: String = versions
        .map(|version| format!(".quad {}\n", version.symbol))
        .collect();
    let dir = Scratch::new();
    dir.write(
        "unit.s",
        format!(
            "{}.data\n.globl functions\nfunctions:\n{table}.quad 0\n.section .note.GNU-stack\n",
            unit.text
        ),
    );
    dir.write("driver.c", DRIVER);
    dir.command(&unit.toolchain.cc)
        .words("-O1 driver.c unit.s -o driver")
        .succeeds();
    let output = unit
        .toolchain
        .program(&dir, "driver", unit.toolchain.cpus().last().unwrap())
        .succeeds();
    let digests: Vec<_> = output.lines().collect();
    assert_eq!(digests.len(), PROGRAMS * (2 + MUTANTS));

    let (mut renamed, mut harmless, mut harmful) = (0, 0, 0);
    for (verdicts, digests) in verdicts.iter().zip(digests.chunks(2 + MUTANTS)) {
        renamed += usize::from(verdicts[1].same_as == Some(0));
        for (index, verdict) in verdicts.iter().enumerate() {
            harmful += usize::from(digests[index] != digests[0]);
            if let Some(survivor) = verdict.same_as {
                harmless += usize::from(verdict.listing != verdicts[survivor].listing && index > 1);
                let [ours, theirs] =
                    [index, survivor].map(|index| verdicts[index].listing.join("\n"));
                assert_eq!(
                    digests[index], digests[survivor],
                    "a false PRUNE of\n{ours}\nfor\n{theirs}"
                );
            }
        }
    }
    // The rest hold an instruction that is not modelled.
    assert!(
        renamed * 10 >= PROGRAMS * 9,
        "only {renamed} renamings were accepted"
    );
    assert!(
        harmless > PROGRAMS && harmful > PROGRAMS,
        "{harmless} accepted and {harmful} harmful mutants are too few to tell"
    );
}

#[test]
fn on_x86() {
    check(&X86_DIALECT);
}

#[test]
fn on_aarch64() {
    check(&AARCH64_DIALECT);
}
