//! A function as the plugin offers it for cloning.

use std::collections::BTreeMap;

use cloneprune_core::auto::Conditions;
use cloneprune_core::auto::work::{Block, Input, Loop, Shape, Step, ValueId, Work};
use serde::Deserialize;

use super::operation::{Kind, classify, float_use};
use crate::assembly::is_plain_symbol;
use crate::protocol::{Function, attribute_name};

/// Attributes that leave no room for a guard, or let a function change fewer registers than a clone would.
const SPECIAL_ENTRIES: [&str; 12] = [
    "naked",
    "interrupt",
    "no_caller_saved_registers",
    "ms_hook_prologue",
    "streaming",
    "streaming_compatible",
    "locally_streaming",
    "new",
    "in",
    "out",
    "inout",
    "preserves",
];

/// By the time that a larger array has been filled, its first elements have reached the cache.
const SMALL_LOCAL_BYTES: i64 = 128;

#[derive(Debug, Deserialize)]
pub struct Subject {
    pub function: Function,
    conditions: Conditions,
    /// The optimisation options that the user set, each with whether it is on.
    pub given: BTreeMap<String, bool>,
    /// Whether its entry calls a profiler.
    pub profiling: bool,
    split_stack: bool,
    /// Empty for a function that is too large to be cloned.
    #[serde(default)]
    pub work: WireWork,
}

impl Subject {
    /// `options` are those of the compiler's command line.
    pub fn conditions(&self, options: &[String]) -> Conditions {
        let last_of = |prefixes: &[&str]| {
            options
                .iter()
                .rfind(|option| prefixes.iter().any(|prefix| option.starts_with(prefix)))
        };
        let mut conditions: Conditions = self.conditions.clone();
        conditions.freestanding = self.has_attribute("cloneprune freestanding")
            || last_of(&[
                "-ffreestanding",
                "-fhosted",
                "-fno-hosted",
                "-fno-freestanding",
                "-mcmodel=kernel",
            ])
            .is_some_and(|option| option != "-fhosted" && option != "-fno-freestanding");
        conditions.own_target = self.function.versioning.is_some()
            || self.function.symbol.ends_with(".resolver")
            || ["target", "target_version"]
                .iter()
                .any(|name| self.has_attribute(name));
        conditions.special_entry = (SPECIAL_ENTRIES
            .into_iter()
            .find(|name| self.has_attribute(name)))
        .or(self.split_stack.then_some("-fsplit-stack"))
        .map(str::to_owned);
        conditions.copyable &= is_plain_symbol(&self.function.symbol);
        // Such a clone would be right only on CPUs with vectors of that length.
        if conditions.has("fixed vector length") && !conditions.has("sve") {
            conditions.turned_off.push("sve".to_owned());
        }
        // AArch64 keeps no record of what was turned off, other than the option's text.
        for extensions in [last_of(&["-march="]), last_of(&["-mcpu="])]
            .into_iter()
            .flatten()
        {
            conditions.turned_off.extend(
                extensions
                    .split('+')
                    .filter_map(|name| name.strip_prefix("no"))
                    .map(str::to_owned),
            );
        }
        conditions
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        self.function
            .attributes
            .iter()
            .any(|attribute| attribute_name(attribute) == name)
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct WireWork {
    blocks: Vec<WireBlock>,
    loops: Vec<Option<Loop>>,
}

#[derive(Debug, Deserialize)]
struct WireBlock {
    runs: f64,
    in_loop: usize,
    heads_loop: bool,
    runs_every_pass: bool,
    exits: usize,
    statements: Vec<Statement>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Statement {
    pub kind: Kind,
    pub op: String,
    pub inputs: Vec<Input>,
    pub shape: Shape,
    pub input_shape: Shape,
    pub complex: bool,
    /// Of its result.
    pub unsigned: bool,
    /// Of inline assembly.
    pub constraints: Vec<String>,
    pub clobbers: Vec<String>,
    /// Whether the target does this built-in without the library.
    pub is_instruction: bool,
    pub loads: bool,
    pub stores: bool,
    result: Option<ValueId>,
    volatile: bool,
    /// The number and size of the variable on the stack that it loads or stores.
    local: Option<(u32, i64)>,
    vector_bytes: u32,
    place: u64,
}

impl From<WireWork> for Work {
    fn from(work: WireWork) -> Self {
        let block = |block: WireBlock| Block {
            runs: block.runs,
            in_loop: block.in_loop,
            heads_loop: block.heads_loop,
            runs_every_pass: block.runs_every_pass,
            exits: block.exits,
            steps: block.statements.into_iter().map(Step::from).collect(),
        };
        Self {
            blocks: work.blocks.into_iter().map(block).collect(),
            loops: work.loops,
        }
    }
}

impl From<Statement> for Step {
    fn from(mut statement: Statement) -> Self {
        Self {
            float_use: float_use(&statement),
            op: classify(&mut statement),
            inputs: statement.inputs,
            result: statement.result,
            shape: statement.shape,
            input_shape: statement.input_shape,
            volatile: statement.volatile,
            small_local: statement
                .local
                .filter(|(_, bytes)| *bytes <= SMALL_LOCAL_BYTES)
                .map(|(number, _)| number),
            passed_vector_bytes: statement.vector_bytes,
            place: statement.place,
        }
    }
}
