//! Estimates what a clone gains over the version below it.
//!
//! The time of each optimised body is added up for each loop of the source, so that a loop which gains
//! is not drowned by a deeper one which merely came out a little differently. A pass through a loop
//! takes as long as its instructions do, or as the chain that it must wait for from the pass before.

use rustc_hash::FxHashMap;

use super::frequency::{block_weights, loop_lanes};

use super::work::{Block, Loop, Op, Step, ValueId, Work};
use super::{Level, cost, promise};

const BYTES_PER_INSTRUCTION: f64 = 4.5;
const BYTES_PER_FUNCTION: f64 = 32.0;

/// A compare and a jump.
const GUARD_TIME: f64 = 2.0;
const GUARD_BYTES: f64 = 13.0;

/// How often a vector loop's scalar companions run, against what the compiler guesses.
const FALLBACK_SHARE: f64 = 0.2;

const FEWEST_STREAMING_REPEATS: u64 = 7;

/// Smaller changes in a loop's time come from how the compiler happened to lay it out.
const NOISE: f64 = 0.12;

/// The power of a loop's time by which it counts.
const DAMPING: f64 = 0.22;

/// Splitting or jamming a loop looks like a loss here, as its copies are each taken to run in full.
const LOSS_WEIGHT: f64 = 0.5;

/// The share of its time that a loop which might be vectorised keeps, on average over tries that fail.
const HOPED_TIME: f64 = 0.85;

/// Loops with more variables than this are taken to have no chain that matters.
const MOST_CHAINS: usize = 32;

/// The loop of the source that each of its operators stands in.
pub struct SourceLoops {
    by_place: FxHashMap<u64, usize>,
    count: usize,
}

impl SourceLoops {
    pub fn of(source: &Work) -> Self {
        let places = source
            .blocks
            .iter()
            .flat_map(|block| block.steps.iter().map(|step| (step.place, block.in_loop)));
        Self {
            by_place: places.filter(|(place, _)| *place != 0).collect(),
            count: source.loops.len().max(1),
        }
    }
}

/// What a body spends on one loop of the source in one call.
#[derive(Clone, Copy, Default)]
struct Spent {
    /// In open-ended vector loops.
    streaming: f64,
    other: f64,
}

impl Spent {
    /// Beside a vector loop, the rest is its remainder and its fallback for overlapping arrays.
    fn total(self) -> f64 {
        self.streaming
            + self.other
                * if self.streaming > 0.0 {
                    FALLBACK_SHARE
                } else {
                    1.0
                }
    }
}

fn spending(work: &Work, level: Option<Level>, source: &SourceLoops) -> Vec<Spent> {
    let lanes: Vec<f64> = loop_lanes(work);
    let stalls = cost::Stalls::of(work);
    let time_of = |step: &Step| cost::time(step, level) + stalls.time(step);
    let mut by_loop: Vec<Vec<(&Block, f64)>> = vec![Vec::new(); work.loops.len().max(1)];
    for (block, weight) in work.blocks.iter().zip(block_weights(work)) {
        by_loop[block.in_loop].push((block, weight));
    }
    let mut spent: Vec<Spent> = vec![Spent::default(); source.count];
    for (number, blocks) in by_loop.iter().enumerate() {
        let steps = || {
            blocks.iter().flat_map(|(block, weight)| {
                block
                    .steps
                    .iter()
                    .map(move |step| (step, weight * time_of(step)))
            })
        };
        let busy: f64 = steps().map(|(_, time)| time).sum();
        let total: f64 = busy.max(chain_time(blocks));
        let is_open_ended = |nest: &Loop| {
            nest.most_repeats
                .is_none_or(|repeats| repeats >= FEWEST_STREAMING_REPEATS)
        };
        let streams: bool = work.loop_at(number).is_some_and(is_open_ended)
            && lanes[number] > 1.0
            && total < 2.0 * busy;

        // What has no place in the source, such as counting, is shared out like the rest.
        let placed =
            || steps().filter_map(|(step, time)| Some((*source.by_place.get(&step.place)?, time)));
        let known: f64 = placed().map(|(_, time)| time).sum();
        if known == 0.0 {
            spent[0].other += total;
            continue;
        }
        for (source_loop, time) in placed() {
            let Spent { streaming, other } = &mut spent[source_loop];
            *if streams && source_loop != 0 {
                streaming
            } else {
                other
            } += total * time / known;
        }
    }
    spent
}

/// The time that a loop with these blocks spends on its longest chain from one pass to the next.
fn chain_time(blocks: &[(&Block, f64)]) -> f64 {
    let Some(at) = blocks.iter().position(|(block, _)| block.heads_loop) else {
        return 0.0;
    };
    let (header, passes) = blocks[at];
    let (variables, first_steps) = header
        .steps
        .split_at(header.steps.partition_point(|step| step.op == Op::Join));
    let usual = blocks[at + 1..]
        .iter()
        .chain(&blocks[..at])
        .filter(|(_, weight)| *weight >= passes / 4.0);
    let steps: Vec<&Step> = first_steps
        .iter()
        .chain(usual.flat_map(|(block, _)| &block.steps))
        .collect();
    let cycles = |variable: &Step| {
        let mut ready: FxHashMap<ValueId, f64> = variable
            .result
            .into_iter()
            .map(|value| (value, 0.0))
            .collect();
        let waits = |step: &Step, ready: &FxHashMap<ValueId, f64>| {
            let inputs = step.values().filter_map(|value| ready.get(&value));
            inputs.copied().reduce(f64::max)
        };
        // A branch that only chooses a value becomes a conditional move, which waits for the condition.
        let mut condition: Option<f64> = None;
        for step in &steps {
            let mut wait: Option<f64> = waits(step, &ready);
            match step.op {
                Op::Branch => condition = wait.map(|wait| wait + 2.0),
                Op::Join => wait = wait.into_iter().chain(condition).reduce(f64::max),
                Op::Load | Op::Store | Op::Call(_) => condition = None,
                _ => {}
            }
            if let (Some(result), Some(wait)) = (step.result, wait) {
                ready.insert(result, wait + cost::latency(step));
            }
        }
        waits(variable, &ready).unwrap_or(0.0)
    };
    passes
        * cost::INSTRUCTIONS_PER_CYCLE
        * variables
            .iter()
            .take(MOST_CHAINS)
            .map(cycles)
            .fold(0.0, f64::max)
}

#[derive(Clone, Copy, Debug)]
pub struct Gain {
    pub speedup: f64,
    /// The time saved, with each loop's share damped as `worth` says.
    pub worth: f64,
    /// What vectors of twice the width might add to that.
    pub worth_of_widening: f64,
    pub bytes: f64,
}

pub fn gain(
    below: &Work,
    below_level: Option<Level>,
    clone: &Work,
    level: Level,
    source: &SourceLoops,
) -> Gain {
    let totals = |spent: &[Spent]| {
        spent
            .iter()
            .copied()
            .map(Spent::total)
            .collect::<Vec<f64>>()
    };
    let before: Vec<f64> = totals(&spending(below, below_level, source));
    let with_new_instructions: Vec<f64> = totals(&spending(below, Some(level), source));
    let spent: Vec<Spent> = spending(clone, Some(level), source);
    let mut after: Vec<f64> = totals(&spent);
    for (time, same_code) in after.iter_mut().zip(with_new_instructions) {
        if (*time - same_code).abs() < NOISE * same_code {
            *time = same_code;
        }
    }
    after[0] += GUARD_TIME;
    Gain {
        speedup: before.iter().sum::<f64>() / after.iter().sum::<f64>(),
        worth: before
            .iter()
            .zip(&after)
            .map(|(before, after)| worth(*before, *after))
            .sum(),
        worth_of_widening: spent
            .iter()
            .map(|spent| worth(spent.total(), spent.total() - spent.streaming / 3.0))
            .sum(),
        bytes: bytes(clone),
    }
}

/// What a first clone can be expected to be worth for each of its bytes, judged by the optimised original.
pub fn best_hope(
    baseline: &Work,
    own_level: Option<Level>,
    level: Level,
    source: &SourceLoops,
) -> f64 {
    let hopeful: Vec<bool> = promise::hopeful_loops(baseline);
    let mut may_gain: Vec<bool> = vec![false; source.count];
    for block in baseline
        .blocks
        .iter()
        .filter(|block| hopeful[block.in_loop])
    {
        for number in block
            .steps
            .iter()
            .filter_map(|step| source.by_place.get(&step.place))
        {
            may_gain[*number] |= *number != 0 || block.in_loop == 0;
        }
    }
    let before = spending(baseline, own_level, source)
        .into_iter()
        .map(Spent::total);
    let same_code = spending(baseline, Some(level), source)
        .into_iter()
        .map(Spent::total);
    let best = same_code.zip(may_gain).map(
        |(time, may_gain)| {
            if may_gain { time * HOPED_TIME } else { time }
        },
    );
    before
        .zip(best)
        .map(|(before, after)| worth(before, after))
        .sum::<f64>()
        / bytes(baseline)
}

fn bytes(clone: &Work) -> f64 {
    GUARD_BYTES
        + BYTES_PER_FUNCTION
        + BYTES_PER_INSTRUCTION * clone.steps().map(cost::instructions).sum::<f64>()
}

/// Nesting is weak evidence of where a program spends its time: short functions are called more often,
/// and outer loops run fewer times than assumed. So the share saved counts in full, and the time itself
/// only by a small power.
fn worth(before: f64, after: f64) -> f64 {
    let longer: f64 = before.max(after).max(1.0);
    let saved: f64 = (before - after) / longer * longer.powf(DAMPING);
    if saved < 0.0 {
        saved * LOSS_WEIGHT
    } else {
        saved
    }
}
