//! Finds floating-point operations that behave otherwise in a vector than alone.
//!
//! A vector loop runs each statement for every lane and then picks among the results, and its quiet comparisons
//! signal. Either raises an exception that the original never does, which kills a program that traps on it.

use std::collections::{BTreeMap, BTreeSet};

use crate::auto::work::{Block, FloatUse, Op, Step, ValueId, Work};
use crate::auto::{Conditions, Refusal, refuse_if};
use crate::reason::Reason;

/// GCC unrolls a loop of so many passes whole, which makes its body a part of the loop around it.
const MOST_UNROLLED_PASSES: u64 = 16;

pub fn check(conditions: &Conditions, baseline: &Work, clone: &Work) -> Result<(), Refusal> {
    let new = Vectorised::between(baseline, clone);
    // Even where the original has vectors too, as the instructions differ from level to level.
    let tests_quietly =
        |step: &Step| step.is_vector() && step.float_use == Some(FloatUse::QuietTest);
    let may_raise: bool = clone.steps().any(tests_quietly)
        || new.has(baseline, |step| step.float_use == Some(FloatUse::QuietTest))
        || runs_skipped_steps(baseline, &new)
        || computes_past_exit(clone, &new);
    let stops_wrapping =
        |step: &Step| step.float_use == Some(FloatUse::ToUnsigned) && step.shape.element_bits >= 32;
    refuse_if([
        (
            conditions.trapping_math && may_raise,
            Reason::ChangesResults,
            "a vector loop may raise a new floating-point exception",
        ),
        (
            new.has(baseline, stops_wrapping),
            Reason::ChangesResults,
            "a cast to unsigned wraps otherwise in a vector",
        ),
    ])
}

/// What only the clone does in vectors.
struct Vectorised {
    places: BTreeSet<u64>,
    /// The original's loops that hold any of those places.
    loops: BTreeSet<usize>,
}

impl Vectorised {
    fn between(baseline: &Work, clone: &Work) -> Self {
        let places: BTreeSet<u64> = &vector_places(clone) - &vector_places(baseline);
        let loops = (baseline.blocks.iter())
            .filter(|block| block.steps.iter().any(|step| places.contains(&step.place)))
            .map(|block| block.in_loop)
            .filter(|number| *number != 0)
            .collect();
        Self { places, loops }
    }

    /// All of a loop's steps count, since one of an inlined function shares its place with other copies.
    fn has(&self, baseline: &Work, test: impl Fn(&Step) -> bool) -> bool {
        baseline.blocks.iter().any(|block| {
            let in_loop: bool = self.loops.contains(&block.in_loop);
            (block.steps.iter())
                .any(|step| test(step) && (in_loop || self.places.contains(&step.place)))
        })
    }
}

/// GCC knows that arithmetic may trap, but runs comparisons and casts whatever condition they stand under.
fn runs_skipped_steps(baseline: &Work, new: &Vectorised) -> bool {
    let (regular, skipped): (Vec<&Block>, Vec<&Block>) = baseline
        .blocks
        .iter()
        .partition(|block| block.runs_every_pass);
    let compared: BTreeSet<(usize, ValueId)> =
        regular.into_iter().flat_map(loudly_compared).collect();
    let branching: BTreeSet<usize> = skipped.iter().map(|block| block.in_loop).collect();
    baseline.blocks.iter().any(|block| {
        let mut nest = unrolled_into(baseline, block.in_loop);
        let is_skipped: bool =
            !block.runs_every_pass || nest.clone().skip(1).any(|outer| branching.contains(&outer));
        let may_raise = |step: &Step| match step.float_use {
            // A NaN would have signalled in an earlier test, as in the two of a clamp.
            Some(FloatUse::LoudTest) => step
                .values()
                .any(|value| !compared.contains(&(block.in_loop, value))),
            other => other.is_some(),
        };
        is_skipped
            && nest.any(|number| new.loops.contains(&number))
            && block.steps.iter().any(may_raise)
    })
}

/// A loop, and those that unrolling may dissolve it in.
fn unrolled_into(work: &Work, number: usize) -> impl Iterator<Item = usize> + Clone {
    let outer = |number: &usize| {
        let inner = work.loop_at(*number)?;
        (inner.most_repeats? <= MOST_UNROLLED_PASSES).then_some(inner.parent)
    };
    std::iter::successors(Some(number), outer).take_while(|number| *number != 0)
}

/// A loop that tests a whole vector for an early exit has worked on the lanes behind that exit.
fn computes_past_exit(clone: &Work, new: &Vectorised) -> bool {
    let mut exits: BTreeMap<usize, usize> = BTreeMap::new();
    for block in &clone.blocks {
        *exits.entry(block.in_loop).or_default() += block.exits;
    }
    let loops_with = |test: &dyn Fn(&Block, &Step) -> bool| -> BTreeSet<usize> {
        let has_one = |block: &&Block| {
            block
                .steps
                .iter()
                .any(|step| step.is_vector() && test(block, step))
        };
        clone
            .blocks
            .iter()
            .filter(has_one)
            .map(|block| block.in_loop)
            .collect()
    };
    let searching = loops_with(&|block, step| {
        step.op == Op::Branch && block.exits > 0 && exits[&block.in_loop] > 1
    });
    let computing = loops_with(&|_, step| {
        step.computes_floats() && (step.place == 0 || new.places.contains(&step.place))
    });
    !searching.is_disjoint(&computing)
}

fn vector_places(work: &Work) -> BTreeSet<u64> {
    let vectors = work.steps().filter(|step| step.is_vector());
    vectors
        .map(|step| step.place)
        .filter(|place| *place != 0)
        .collect()
}

/// Each with the block's loop.
fn loudly_compared(block: &Block) -> impl Iterator<Item = (usize, ValueId)> {
    (block.steps.iter())
        .filter(|step| step.float_use == Some(FloatUse::LoudTest))
        .flat_map(Step::values)
        .map(|value| (block.in_loop, value))
}
