//! The comparison, on hand-written assembly: pairs that differ in one thing each, beside pairs that merge.

mod aarch64;
mod exceptions;
mod generated;
mod identity;
mod removal;
mod x86;

use cloneprune_core::arch::IsaBits;
use cloneprune_core::group::{Group, Verdict, Version};
use cloneprune_core::reason::Reason;
use cloneprune_elf::facts::{CallFacts, FunctionFacts, JumpTable};
use cloneprune_elf::{Facts, Image, JudgeOptions, Judgement, judge};

use crate::support::{Run, Scratch, Toolchain};

const X86: &str = "x86_64";
const AARCH64: &str = "aarch64";

/// An object in the making. Group `N` has the versions `fN_0`, `fN_1` and so on.
struct Unit {
    toolchain: &'static Toolchain,
    text: String,
    groups: Vec<Group>,
    facts: Facts,
}

impl Unit {
    /// `None` where no compiler for the architecture is installed.
    fn new(arch: &str) -> Option<Self> {
        let toolchain = Toolchain::all()
            .iter()
            .find(|toolchain| toolchain.arch == arch)?;
        let text = if arch == AARCH64 {
            ".arch armv8.5-a+sve\n"
        } else {
            ""
        }
        .to_owned();
        Some(Self {
            toolchain,
            text,
            groups: Vec::new(),
            facts: Facts::default(),
        })
    }

    /// In a body, `~` stands for the function's name. Its facts say that it returns 64 bits and a double, and
    /// that `use` and indirect calls take one argument. `.Ltable~` is a jump table to `.La~` and `.Lb~`, or
    /// the other way round if the body says `reversed`.
    fn function(&mut self, name: &str, body: &str) -> &mut FunctionFacts {
        let code = body.replace('~', name);
        self.text += &format!(
            ".text\n.p2align 4\n.type {name}, %function\n{name}:\n.cfi_startproc\n{code}\n.cfi_endproc\n.size {name}, .-{name}\n"
        );
        let [argument, result, float] = if self.toolchain.arch == X86 {
            ["di", "ax", "xmm0"]
        } else {
            ["x0", "x0", "v0"]
        };
        let call = |callee| CallFacts {
            callee,
            arguments: vec![(argument.into(), 8)],
            results: vec![(result.into(), 8)],
        };
        let mut targets = vec![format!(".La{name}"), format!(".Lb{name}")];
        if body.contains("reversed") {
            targets.reverse();
        }
        let table = JumpTable {
            label: format!(".Ltable{name}"),
            targets,
        };
        let facts = FunctionFacts {
            calls: vec![call(Some("use".into())), call(None)],
            results: Some(vec![(result.into(), 8), (float.into(), 8)]),
            jump_tables: body
                .contains(".Ltable~:")
                .then_some(table)
                .into_iter()
                .collect(),
            ordered_accesses: Some(0),
            non_call_exceptions: Some(false),
            ..FunctionFacts::default()
        };
        self.facts.functions.entry(name.to_owned()).or_insert(facts)
    }

    fn group(&mut self, bodies: &[&str]) -> usize {
        let number = self.groups.len();
        let mut versions = Vec::new();
        for (index, body) in bodies.iter().enumerate() {
            let symbol = format!("f{number}_{index}");
            self.function(&symbol, body);
            versions.push(Version {
                symbol,
                target: format!("target{index}"),
                isa: IsaBits::default(),
            });
        }
        self.groups.push(Group {
            symbol: format!("f{number}"),
            resolver: Some(format!("resolver{number}")),
            versions,
        });
        number
    }

    fn facts_of(&mut self, group: usize, version: usize) -> &mut FunctionFacts {
        self.facts
            .functions
            .get_mut(&format!("f{group}_{version}"))
            .unwrap()
    }

    fn judge(&self) -> Judgement {
        let dir = Scratch::new();
        dir.write("unit.s", &self.text);
        dir.command(self.toolchain.tool("as"))
            .words("-L unit.s -o unit.o")
            .succeeds();
        let object = dir.read("unit.o");
        judge(
            &Image::parse(&object).unwrap(),
            &self.groups,
            &self.facts,
            JudgeOptions {
                listings: true,
                lines: true,
            },
        )
    }

    /// The verdict on each group's last version.
    fn verdicts(&self) -> Vec<Verdict> {
        self.judge()
            .verdicts
            .into_iter()
            .map(|mut group| group.pop().unwrap())
            .collect()
    }

    fn reasons(&self) -> Vec<Reason> {
        self.verdicts()
            .iter()
            .map(|verdict| verdict.reason)
            .collect()
    }
}

/// What a pair shows, the verdict on its second body, the default's body, and the second.
type Pair<'a> = (&'a str, Reason, &'a str, &'a str);

fn check_pairs(arch: &str, data: &str, pairs: &[Pair]) {
    let Some(mut unit) = Unit::new(arch) else {
        return;
    };
    for (_, _, default, version) in pairs {
        unit.group(&[default, version]);
    }
    unit.text += data;
    let mut wrong = Vec::new();
    for ((about, expected, ..), verdict) in pairs.iter().zip(unit.verdicts()) {
        let removed = matches!(expected, Reason::Identical | Reason::SameWork);
        if verdict.reason != *expected || verdict.same_as.is_some() != removed {
            wrong.push(format!(
                "{about}: expected {expected:?}, got {:?}: {}",
                verdict.reason, verdict.detail
            ));
        }
    }
    assert!(wrong.is_empty(), "{arch}:\n{}", wrong.join("\n"));
}
