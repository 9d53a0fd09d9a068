//! Guesses whether a clone could gain anything, so that hopeless ones cost no build time.

use super::Level;
use super::estimate::{scalar_block_weights, scalar_gain};
use super::work::{Op, Step, Work};

/// Straight-line code needs about this many stores to fill a wide vector.
const FEWEST_STORES: usize = 8;

/// The share of the steps' time that scalar instructions alone must promise to save.
const LEAST_SCALAR_SHARE: f64 = 0.01;

pub fn is_promising(source: &Work, from: Option<Level>, to: Level) -> bool {
    has_vectorisable_loop(source)
        || has_parallel_block(source)
        || gains_on_scalars(source, from, to)
}

fn has_vectorisable_loop(work: &Work) -> bool {
    let mut touches_memory: Vec<bool> = vec![false; work.loops.len()];
    let mut exits: Vec<usize> = vec![0; work.loops.len()];
    let mut blocked: Vec<bool> = vec![false; work.loops.len()];
    for block in work
        .blocks
        .iter()
        .filter(|block| work.loop_at(block.in_loop).is_some())
    {
        touches_memory[block.in_loop] |= block
            .steps
            .iter()
            .any(|step| matches!(step.op, Op::Load | Op::Store | Op::Multiply));
        exits[block.in_loop] += block.exits;
        blocked[block.in_loop] |= block.steps.iter().any(blocks_vectors);
    }
    (0..work.loops.len())
        .any(|number| touches_memory[number] && !blocked[number] && exits[number] == 1)
}

fn blocks_vectors(step: &Step) -> bool {
    step.volatile || matches!(step.op, Op::Call(_) | Op::Asm(_))
}

fn has_parallel_block(work: &Work) -> bool {
    work.steps().any(Step::is_vector)
        || work.blocks.iter().any(|block| {
            let count =
                |test: fn(&Op) -> bool| block.steps.iter().filter(|step| test(&step.op)).count();
            count(|op| *op == Op::Store) >= FEWEST_STORES
                && count(|op| matches!(op, Op::Add | Op::Subtract | Op::Multiply)) >= FEWEST_STORES
        })
}

fn gains_on_scalars(work: &Work, from: Option<Level>, to: Level) -> bool {
    let (mut gain, mut steps): (f64, f64) = (0.0, 0.0);
    for (block, weight) in work.blocks.iter().zip(scalar_block_weights(work)) {
        gain += weight
            * block
                .steps
                .iter()
                .map(|step| scalar_gain(step, from, to))
                .sum::<f64>();
        steps += weight * block.steps.len() as f64;
    }
    gain > LEAST_SCALAR_SHARE * steps
}
