//! Finds the values that a compiler might work out itself, in some copy of a statement.
//!
//! It works out `i * 0.1 + 0.3` with two roundings, where the machine fuses them into one. Unrolling decides for
//! which `i` that happens, so two compilations that fuse at the same places can still give other bits.
//!
//! What is known spreads from constants and integer arguments (a test may reveal those), along any path into a
//! join, through read-only tables, and through memory that the function stores known values to.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::auto::work::{Input, Op, Step, ValueId, Work};

/// The text of the constant that stands for a read-only object, or for its address.
const TABLE: &str = "table";
/// A zero makes a product or a sum exact, so clearing an array does not count as storing known values.
const ZEROS: [&str; 2] = ["0", "0x0.0p+0"];

#[derive(Default)]
pub(super) struct Foldable {
    defined: FxHashSet<ValueId>,
    known: FxHashSet<ValueId>,
    /// Values that may point into a read-only object.
    into_tables: FxHashSet<ValueId>,
    /// For integers and for floats, whether memory may hold known ones.
    stored: [bool; 2],
}

impl Foldable {
    pub fn of(work: &Work) -> Self {
        let steps: Vec<&Step> = work.steps().collect();
        let mut users: FxHashMap<ValueId, Vec<usize>> = FxHashMap::default();
        for (index, step) in steps.iter().enumerate() {
            for value in step.values() {
                users.entry(value).or_default().push(index);
            }
        }
        let mut found = Self {
            defined: steps.iter().filter_map(|step| step.result).collect(),
            ..Self::default()
        };
        let mut pending: BTreeSet<usize> = (0..steps.len()).collect();
        while let Some(index) = pending.pop_first() {
            let step: &Step = steps[index];
            if found.note_store(step) {
                pending.extend(0..steps.len());
            }
            if let Some(result) = step
                .result
                .filter(|result| found.note_result(step, *result))
            {
                pending.extend(users.get(&result).into_iter().flatten());
            }
        }
        found
    }

    pub fn has_known_inputs(&self, step: &Step) -> bool {
        step.inputs.iter().all(|input| self.is_known(step, input))
    }

    fn is_known(&self, step: &Step, input: &Input) -> bool {
        let takes_integers: bool =
            !step.input_shape.is_float && (step.op == Op::Convert || !step.shape.is_float);
        match input {
            Input::Value(value) if self.defined.contains(value) => self.known.contains(value),
            Input::Value(_argument) => takes_integers,
            Input::Constant(_) => true,
            Input::Other => false,
        }
    }

    fn reaches_table(&self, step: &Step) -> bool {
        step.inputs.iter().any(|input| match input {
            Input::Value(value) => self.into_tables.contains(value),
            Input::Constant(text) => text == TABLE,
            Input::Other => false,
        })
    }

    /// Tells whether that is news.
    fn note_store(&mut self, step: &Step) -> bool {
        let before: [bool; 2] = self.stored;
        if matches!(step.op, Op::Store | Op::Helper(_))
            && !step.shape.is_float
            && self.reaches_table(step)
        {
            self.stored = [true; 2];
        } else if step.op == Op::Store {
            // A masked store has its address, alignment and mask first.
            let stores_known: bool = match step.inputs.get(3).or(step.inputs.first()) {
                Some(Input::Constant(text)) => !ZEROS.contains(&text.as_str()),
                value => value.is_some_and(|value| self.is_known(step, value)),
            };
            self.stored[usize::from(step.shape.is_float)] |= stores_known;
        }
        self.stored != before
    }

    /// Tells whether that is news.
    fn note_result(&mut self, step: &Step, result: ValueId) -> bool {
        let any_known = |skipped: usize, taken: usize| {
            let mut choices = step.inputs.iter().skip(skipped).take(taken);
            choices.any(|input| self.is_known(step, input))
        };
        let reaches_table: bool = self.reaches_table(step);
        let is_known: bool = match step.op {
            Op::Load | Op::Gather => reaches_table || self.stored[usize::from(step.shape.is_float)],
            Op::Join | Op::Build => any_known(0, usize::MAX),
            // The rest of their inputs only say which lanes to take.
            Op::Select => any_known(1, usize::MAX),
            Op::Shuffle => any_known(0, 2),
            Op::Call(_) | Op::Asm(_) | Op::Helper(_) => false,
            _ => self.has_known_inputs(step),
        };
        let now_points: bool =
            reaches_table && !step.shape.is_float && self.into_tables.insert(result);
        (is_known && self.known.insert(result)) || now_points
    }
}
