//! A resolver for x86-64. It uses `rax` for the result and `rdx` for the CPU data.

use cloneprune_core::dispatch::{Choice, CpuData, Resolver, Test, Word, init_function};
use cloneprune_core::group::Group;

use super::{Text, operand};

pub(super) fn print(text: &mut Text, resolver: &Resolver, group: &Group) {
    let conventions = resolver.conventions;
    // In Intel syntax a symbol may read as a register or an operator.
    if text.style.intel_syntax {
        text.line(".att_syntax prefix");
    }
    if conventions.landing_pad {
        text.line("endbr64");
    }
    text.line("pushq\t%rax");
    text.cfi("def_cfa_offset 16");
    let init = init_function(resolver.arch);
    if conventions.init_through_got {
        text.line(format_args!("call\t*{init}@GOTPCREL(%rip)"));
    } else {
        text.line(format_args!("call\t{init}@PLT"));
    }
    text.line("popq\t%rax");
    text.cfi("def_cfa_offset 8");

    let done = text.label("done");
    let arms = resolver.dispatch.arms();
    let tests = arms.iter().flat_map(|arm| arm.condition.tests());
    let mut writer = Writer {
        text,
        group,
        through_got: conventions.data_through_got,
        data_in_register: tests.count() > 2,
        chosen: None,
        data: None,
    };
    for (index, arm) in arms.iter().enumerate() {
        let next = writer.text.label(index);
        writer.choose(arm.leaf);
        let Some((last, others)) = arm.condition.tests().split_last() else {
            writer.text.line(format_args!("jmp\t{done}"));
            continue;
        };
        for test in others {
            let (_, failed) = writer.test(*test);
            writer.text.line(format_args!("j{failed}\t{next}"));
        }
        let (passed, _) = writer.test(*last);
        writer.text.line(format_args!("j{passed}\t{done}"));
        if !others.is_empty() {
            writer.text.define(&next);
        }
        if others
            .iter()
            .any(|test| test.word().data != last.word().data)
        {
            writer.data = None;
        }
    }
    writer.choose(resolver.dispatch.fallback());
    text.define(&done);
    text.line("ret");
    if conventions.return_barrier {
        text.line("int3");
    }
    if text.style.intel_syntax {
        text.line(".intel_syntax noprefix");
    }
}

struct Writer<'a> {
    text: &'a mut Text,
    group: &'a Group,
    through_got: bool,
    /// Loading the data's address costs seven bytes, and saves three in each test.
    data_in_register: bool,
    /// What `rax` holds.
    chosen: Option<Choice>,
    /// What `rdx` points to.
    data: Option<CpuData>,
}

impl Writer<'_> {
    fn load_address(&mut self, symbol: &str, through_got: bool, register: &str) {
        let symbol = operand(symbol);
        if through_got {
            self.text
                .line(format_args!("movq\t{symbol}@GOTPCREL(%rip), {register}"));
        } else {
            self.text
                .line(format_args!("leaq\t{symbol}(%rip), {register}"));
        }
    }

    fn choose(&mut self, choice: Choice) {
        if self.chosen.replace(choice) != Some(choice) {
            let symbol = &self.group.versions[choice.version].symbol;
            self.load_address(symbol, choice.through_got, "%rax");
        }
    }

    fn memory(&mut self, word: Word, byte: u8) -> String {
        if !self.through_got && !self.data_in_register {
            return format!("{}+{}(%rip)", word.data.symbol(), word.offset + byte);
        }
        if self.data.replace(word.data) != Some(word.data) {
            self.load_address(word.data.symbol(), self.through_got, "%rdx");
        }
        format!("{}(%rdx)", word.offset + byte)
    }

    /// Gives the condition codes for passing and for failing.
    fn test(&mut self, test: Test) -> (&'static str, &'static str) {
        match test {
            Test::Model { word, value } => {
                let memory = self.memory(word, 0);
                self.text.line(format_args!("cmpl\t${value}, {memory}"));
                ("e", "ne")
            }
            Test::Feature { word, bit } => {
                let memory = self.memory(word, bit / 8);
                self.text
                    .line(format_args!("testb\t${}, {memory}", 1u8 << (bit % 8)));
                ("ne", "e")
            }
        }
    }
}
