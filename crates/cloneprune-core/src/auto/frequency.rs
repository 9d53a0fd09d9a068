//! How often each block of a body runs in one call.
//!
//! The compiler's own counts are trusted within one pass through a loop. Its guess at the number of
//! passes is not: it is too low for vectors to show a gain, and each transformation scales it in its own
//! way. Every loop is taken to handle the same number of elements instead, unless it has a lower bound.

use rustc_hash::FxHashSet;

use super::cost;
use super::work::{Op, Work};

const ASSUMED_ELEMENTS: f64 = 256.0;

pub fn block_weights(work: &Work) -> Vec<f64> {
    let lanes: Vec<f64> = loop_lanes(work);

    let scalable: FxHashSet<usize> = work
        .blocks
        .iter()
        .filter(|block| block.steps.iter().any(|step| step.shape.scalable))
        .map(|block| block.in_loop)
        .collect();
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
            let bound: f64 = match nest.most_repeats {
                // The compiler's bound is for the narrowest that scalable vectors can be.
                Some(repeats) if scalable.contains(&number) && lanes[number] > 1.0 => {
                    (repeats as f64 + 1.0) / cost::SCALABLE_FACTOR
                }
                Some(repeats) => repeats as f64 + 1.0,

                None => f64::MAX,
            };
            passes *= (ASSUMED_ELEMENTS / lanes[number]).min(bound)
                * share_of_pass(nest.entries, nest.parent);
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

/// The elements that one pass through each loop handles.
///
/// A loop around another is not vectorised itself. Its vectors are those of unrolled inner loops.
pub fn loop_lanes(work: &Work) -> Vec<f64> {
    let mut lanes: Vec<f64> = vec![1.0; work.loops.len()];
    for block in work
        .blocks
        .iter()
        .filter(|block| work.loop_at(block.in_loop).is_some())
    {
        for step in block
            .steps
            .iter()
            .filter(|step| matches!(step.op, Op::Load | Op::Store | Op::Gather))
        {
            lanes[block.in_loop] = lanes[block.in_loop].max(cost::lanes(step));
        }
    }
    for nest in work.loops.iter().flatten() {
        lanes[nest.parent] = 1.0;
    }
    lanes
}
