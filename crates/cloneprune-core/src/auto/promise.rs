//! Guesses whether a clone could gain anything, so that hopeless ones cost no build time.

use super::Level;
use super::cost;
use super::work::{Block, Op, Step, Work};

/// Straight-line code needs about this many stores and sums to fill a wide vector.
const FEWEST_PARALLEL_STEPS: usize = 8;

/// Whether a function that is not yet optimised has anything that a level could speed up.
pub fn is_worth_copying(source: &Work, from: Option<Level>, to: Level) -> bool {
    source.loops.iter().any(Option::is_some)
        || source.blocks.iter().any(is_parallel)
        || source
            .steps()
            .any(|step| cost::time(step, from) > cost::time(step, Some(to)))
}

/// For each loop of an optimised body, whether it might be vectorised, widened or unrolled.
/// Number zero stands for the code outside all loops.
pub fn hopeful_loops(work: &Work) -> Vec<bool> {
    let count: usize = work.loops.len().max(1);
    let (mut exits, mut blocked, mut parallel) =
        (vec![0; count], vec![false; count], vec![false; count]);
    for block in &work.blocks {
        exits[block.in_loop] += block.exits;
        blocked[block.in_loop] |= block.steps.iter().any(blocks_vectors);
        parallel[block.in_loop] |= is_parallel(block);
    }
    for nest in work.loops.iter().flatten() {
        blocked[nest.parent] = true;
    }
    let is_counted = |number: usize| {
        exits[number] == 1
            && work
                .loop_at(number)
                .is_some_and(|nest| nest.most_repeats.is_some())
    };
    (0..count)
        .map(|number| parallel[number] || (is_counted(number) && !blocked[number]))
        .collect()
}

fn blocks_vectors(step: &Step) -> bool {
    step.volatile || matches!(step.op, Op::Call(_) | Op::Asm(_))
}

fn is_parallel(block: &Block) -> bool {
    let count = |test: fn(&Step) -> bool| block.steps.iter().filter(|step| test(step)).count();
    let computes =
        |step: &Step| matches!(step.op, Op::Add | Op::Subtract | Op::Multiply | Op::Divide);
    count(|step| step.is_vector() && !step.op.only_moves_data()) > 0
        || count(|step| step.op == Op::Store).min(count(computes)) >= FEWEST_PARALLEL_STEPS
}
