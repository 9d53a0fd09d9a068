//! Estimates the time and size of a body at a level.
//!
//! Two optimised bodies of one function are hard to compare directly: unrolling, peeling and
//! threading shift the compiler's block counts about, in loops that the level does nothing for. So each
//! body is compared with itself. Its *advantage* is the time that its steps would take one lane at a
//! time with baseline instructions, less the time that they do take. Code that gains nothing has no
//! advantage in either body, and the time saved by a clone is the difference between the two advantages.

use super::Level;
use super::work::{Input, Op, Step, Work};

/// The elements that a loop is taken to handle when nothing bounds it.
const ASSUMED_ELEMENTS: f64 = 64.0;

/// Scalable vectors are taken to be 256 bits wide, twice the least.
const SCALABLE_FACTOR: f64 = 2.0;

/// A loop that adds floats in order waits for each sum, however fast the rest is.
const ORDERED_SUM_SHARE: f64 = 0.2;

const BYTES_PER_STEP: f64 = 4.5;
const BYTES_PER_FUNCTION: f64 = 32.0;

/// Times are in simple instructions for one call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub time: f64,
    pub advantage: f64,
    /// The part of the advantage that lies in open-ended loops, which wider vectors would increase.
    pub streaming_advantage: f64,
    pub bytes: f64,
}

/// What a loop's own blocks hold.
#[derive(Clone, Copy, Default)]
struct LoopBody {
    lanes: f64,
    sums_in_order: bool,
}

pub fn estimate(work: &Work, level: Option<Level>) -> Estimate {
    let bodies: Vec<LoopBody> = loop_bodies(work);
    let weights: Vec<f64> = block_weights(work, &bodies);
    let mut total = Estimate {
        bytes: BYTES_PER_FUNCTION,
        ..Estimate::default()
    };
    for (block, weight) in work.blocks.iter().zip(weights) {
        let time: f64 = block.steps.iter().map(|step| time_of(step, level)).sum();
        let scalar_time: f64 = block.steps.iter().map(scalar_time_of).sum();
        let body: LoopBody = bodies.get(block.in_loop).copied().unwrap_or_default();
        let share: f64 = if body.sums_in_order {
            ORDERED_SUM_SHARE
        } else {
            1.0
        };
        let advantage: f64 = weight * share * (scalar_time - time);
        total.time += weight * time;
        total.advantage += advantage;
        let is_open_ended: bool = (work.loop_at(block.in_loop))
            .is_some_and(|around| around.most_repeats.is_none_or(|repeats| repeats >= 8));
        if is_open_ended && body.lanes > 1.0 && !body.sums_in_order {
            total.streaming_advantage += advantage;
        }
        total.bytes += BYTES_PER_STEP * block.steps.iter().map(instructions_in).sum::<f64>();
    }
    total
}

/// How often each block runs in one call, if no loop were vectorised.
pub fn scalar_block_weights(work: &Work) -> Vec<f64> {
    block_weights(work, &vec![LoopBody::default(); work.loops.len()])
}

/// The time that a level's scalar instructions save on a step.
pub fn scalar_gain(step: &Step, from: Option<Level>, to: Level) -> f64 {
    lane_time(step, from) - lane_time(step, Some(to))
}

fn loop_bodies(work: &Work) -> Vec<LoopBody> {
    let mut bodies: Vec<LoopBody> = vec![LoopBody::default(); work.loops.len()];
    for block in work
        .blocks
        .iter()
        .filter(|block| work.loop_at(block.in_loop).is_some())
    {
        let body: &mut LoopBody = &mut bodies[block.in_loop];
        let float_extracts: usize = block
            .steps
            .iter()
            .filter(|step| step.op == Op::Extract && step.shape.is_float)
            .count();
        let scalar_sums: usize = block
            .steps
            .iter()
            .filter(|step| step.op == Op::Add && step.shape.is_float && !step.is_vector())
            .count();
        body.sums_in_order |= float_extracts.min(scalar_sums) >= 2
            || block.steps.iter().any(|step| step.op == Op::OrderedSum);
        for step in block
            .steps
            .iter()
            .filter(|step| matches!(step.op, Op::Load | Op::Store | Op::Gather | Op::Join))
        {
            body.lanes = body.lanes.max(lanes_of(step));
        }
    }
    bodies
}

/// The compiler's counts are trusted within one pass through a loop, but not for the number of passes.
fn block_weights(work: &Work, bodies: &[LoopBody]) -> Vec<f64> {
    let share_of_pass = |runs: f64, around: usize| {
        let passes: f64 = work.loop_at(around).map_or(1.0, |around| around.runs);
        if passes > 0.0 {
            (runs / passes).min(1.0)
        } else {
            0.0
        }
    };
    let passes_of = |mut number: usize| {
        let mut passes: f64 = 1.0;
        while let Some(nest) = work.loop_at(number) {
            let assumed: f64 = ASSUMED_ELEMENTS / bodies[number].lanes.max(1.0);
            let bound: f64 = nest
                .most_repeats
                .map_or(f64::MAX, |repeats| repeats as f64 + 1.0);
            passes *= assumed.min(bound) * share_of_pass(nest.entries, nest.parent);
            number = nest.parent;
        }
        passes
    };
    let passes: Vec<f64> = (0..work.loops.len()).map(passes_of).collect();
    let weight =
        |runs: f64, around: usize| passes.get(around).unwrap_or(&1.0) * share_of_pass(runs, around);
    work.blocks
        .iter()
        .map(|block| weight(block.runs, block.in_loop))
        .collect()
}

fn lanes_of(step: &Step) -> f64 {
    let scalable: bool = step.shape.scalable || step.input_shape.scalable;
    f64::from(step.lanes()) * if scalable { SCALABLE_FACTOR } else { 1.0 }
}

/// The time of the step on one lane.
fn lane_time(step: &Step, level: Option<Level>) -> f64 {
    let lacks = |needed: Level| level < Some(needed);
    let by_variable: bool = matches!(step.inputs.get(1), Some(Input::Value(_)));
    match step.op {
        Op::Copy | Op::Join | Op::Shuffle | Op::Extract | Op::Build | Op::SimdLane => 0.0,
        Op::Convert if !step.shape.is_float && !step.input_shape.is_float => 0.0,
        Op::PopCount if lacks(Level::V2) => 14.0,
        Op::Round if lacks(Level::V2) => 8.0,
        Op::Shift if by_variable && lacks(Level::V3) => 2.0,
        Op::LeadingZeros if lacks(Level::V3) => 3.0,
        Op::Divide | Op::SquareRoot => 8.0,
        Op::Call(_) | Op::MathCall(_) | Op::Helper => 20.0,
        _ => 1.0,
    }
}

fn scalar_time_of(step: &Step) -> f64 {
    lanes_of(step) * lane_time(step, None)
}

fn time_of(step: &Step, level: Option<Level>) -> f64 {
    // SSE2 has no instruction for these, and takes several.
    let emulated: bool = level.is_none() && !step.shape.is_float;
    match step.op {
        _ if !step.is_vector() => lane_time(step, level),
        Op::Gather | Op::OrderedSum => lanes_of(step),
        Op::Multiply
            if step.shape.element_bits == 64 && !step.shape.is_float && level < Some(Level::V4) =>
        {
            6.0
        }
        Op::Multiply | Op::MinMax if emulated && step.shape.element_bits == 32 => 4.0,
        Op::Select if emulated => 3.0,
        Op::Shuffle | Op::Extract | Op::Build => instructions_in(step),
        _ => lane_time(step, level),
    }
}

fn instructions_in(step: &Step) -> f64 {
    match step.op {
        Op::Copy | Op::SimdLane => 0.0,
        Op::Join => 0.5,
        Op::Build => step
            .inputs
            .iter()
            .collect::<Vec<&Input>>()
            .chunk_by(|left, right| left == right)
            .count() as f64,
        Op::Call(_) | Op::MathCall(_) | Op::Helper => 1.0 + step.inputs.len() as f64,
        Op::Branch => 1.5,
        _ => 1.0,
    }
}
