//! Finds floating-point operations that behave otherwise in a vector than alone.
//!
//! A vector loop runs each statement for every lane and then picks among the results, and its quiet comparisons
//! signal. Either raises an exception that the original never does, which kills a program that traps on it.

use std::collections::BTreeSet;

use crate::auto::work::{Block, FloatUse, Input, Step, ValueId, Work};
use crate::auto::{Conditions, Refusal, refuse_if};
use crate::reason::Reason;

pub fn check(conditions: &Conditions, baseline: &Work, clone: &Work) -> Result<(), Refusal> {
    let new_places: BTreeSet<u64> = &vector_places(clone) - &vector_places(baseline);
    let is_new = |step: &Step| new_places.contains(&step.place);
    let in_loops = || baseline.blocks.iter().filter(|block| block.in_loop != 0);
    let vectorised: BTreeSet<usize> = in_loops()
        .filter(|block| block.steps.iter().any(is_new))
        .map(|block| block.in_loop)
        .collect();
    let compared: BTreeSet<(usize, ValueId)> = in_loops()
        .filter(|block| block.runs_every_pass)
        .flat_map(loudly_compared)
        .collect();

    let may_raise = |block: &Block, step: &Step| match step.float_use {
        Some(FloatUse::QuietTest) => is_new(step) || vectorised.contains(&block.in_loop),
        _ if block.runs_every_pass || !vectorised.contains(&block.in_loop) => false,
        // A NaN would have signalled in an earlier test, as in the two of a clamp.
        Some(FloatUse::LoudTest) => {
            values(step).any(|value| !compared.contains(&(block.in_loop, value)))
        }
        Some(FloatUse::ToSigned | FloatUse::ToUnsigned) => is_new(step),
        None => false,
    };
    let raises: bool =
        (baseline.blocks.iter()).any(|block| block.steps.iter().any(|step| may_raise(block, step)));
    // Even where the original has vectors too, as the instructions differ from level to level.
    let tests_quietly =
        |step: &Step| step.is_vector() && step.float_use == Some(FloatUse::QuietTest);
    let stops_wrapping = |step: &Step| {
        step.float_use == Some(FloatUse::ToUnsigned)
            && step.shape.element_bits >= 32
            && is_new(step)
    };
    refuse_if([
        (
            conditions.trapping_math && (raises || clone.steps().any(tests_quietly)),
            Reason::ChangesResults,
            "a vector loop may raise a new floating-point exception",
        ),
        (
            baseline.steps().any(stops_wrapping),
            Reason::ChangesResults,
            "a cast to unsigned wraps otherwise in a vector",
        ),
    ])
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
        .flat_map(values)
        .map(|value| (block.in_loop, value))
}

fn values(step: &Step) -> impl Iterator<Item = ValueId> {
    step.inputs.iter().filter_map(|input| match input {
        Input::Value(value) => Some(*value),
        _ => None,
    })
}
