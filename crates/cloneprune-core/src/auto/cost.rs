//! What single steps cost. Times are in simple instructions, of which a CPU starts a few each cycle.

use rustc_hash::FxHashMap;

use super::Level;
use super::work::{Input, Op, Step, Work};

pub const INSTRUCTIONS_PER_CYCLE: f64 = 3.5;

/// Scalable vectors are taken to be 256 bits wide, twice the least.
pub const SCALABLE_FACTOR: f64 = 2.0;

/// Fewer of a CPU's units handle vectors than integers.
const VECTOR_FACTOR: f64 = 1.3;

/// Many CPUs run a 512-bit operation as two halves, or on fewer units.
const WIDEST_VECTOR_FACTOR: f64 = 2.0;

/// A load that spans several recent stores must wait until they have reached the cache.
const STALL_TIME: f64 = 40.0;

/// The narrowest store, in bits, to each small array on the stack.
pub struct Stalls(FxHashMap<u32, u64>);

impl Stalls {
    pub fn of(work: &Work) -> Self {
        let mut narrowest: FxHashMap<u32, u64> = FxHashMap::default();
        for step in work.steps().filter(|step| step.op == Op::Store) {
            if let Some(array) = step.small_local {
                let bits: &mut u64 = narrowest.entry(array).or_insert(u64::MAX);
                *bits = step.shape.bits().min(*bits);
            }
        }
        Self(narrowest)
    }

    pub fn time(&self, step: &Step) -> f64 {
        let stored: Option<&u64> = step.small_local.and_then(|array| self.0.get(&array));
        let stalls: bool = step.op == Op::Load
            && step.is_vector()
            && stored.is_some_and(|bits| *bits < step.shape.bits());
        if stalls { STALL_TIME } else { 0.0 }
    }
}

pub fn lanes(step: &Step) -> f64 {
    let scalable: bool = step.shape.scalable || step.input_shape.scalable;
    f64::from(step.lanes()) * if scalable { SCALABLE_FACTOR } else { 1.0 }
}

/// The step's share of the CPU, when nothing waits for its result. `None` is x86-64's baseline.
pub fn time(step: &Step, level: Option<Level>) -> f64 {
    let lacks = |needed: Level| level < Some(needed);
    let is_integer: bool = !step.shape.is_float && !step.input_shape.is_float;
    let by_variable: bool = matches!(step.inputs.get(1), Some(Input::Value(_)));
    let either: f64 = match step.op {
        Op::Copy | Op::Join | Op::SimdLane => 0.0,
        Op::Convert if is_integer => 0.2,
        Op::PopCount if lacks(Level::V2) => 14.0,
        Op::Round if lacks(Level::V2) => 8.0,
        Op::Divide | Op::SquareRoot => 10.0,
        Op::Call(_) | Op::MathCall(_) | Op::Helper(_) => 20.0,
        Op::Store => 1.5,
        Op::Branch => 2.0,
        _ => 1.0,
    };
    if !step.is_vector() {
        return match step.op {
            Op::Shift if by_variable && lacks(Level::V3) => 2.0,
            Op::LeadingZeros if lacks(Level::V3) => 4.0,
            _ => either,
        };
    }
    // Lower levels have no instruction for some of these, and take several.
    let bits: u64 = step.shape.element_bits;
    let is_widest: bool = step.shape.bits().max(step.input_shape.bits()) >= 512;
    let factor: f64 = if is_widest {
        WIDEST_VECTOR_FACTOR
    } else {
        VECTOR_FACTOR
    };
    factor
        * match step.op {
            Op::Gather => 1.5 * lanes(step),
            Op::Multiply if is_integer && bits == 64 && lacks(Level::V4) => 6.0,
            Op::Multiply | Op::MinMax if is_integer && bits == 32 && lacks(Level::V2) => 4.0,
            Op::Select if lacks(Level::V2) => 3.0,
            Op::Shuffle | Op::Extract => 1.5,
            Op::Build => 1.5 * instructions(step),
            _ => either,
        }
}

/// The cycles until the step's result can be used.
pub fn latency(step: &Step) -> f64 {
    match step.op {
        Op::Copy | Op::Join => 0.0,
        Op::Convert if !step.shape.is_float && !step.input_shape.is_float => 0.5,
        Op::Load => 5.0,
        Op::Divide | Op::SquareRoot | Op::Gather | Op::Call(_) | Op::MathCall(_) => 15.0,
        Op::OrderedSum => 3.0 * lanes(step),
        Op::Multiply | Op::Extract | Op::Build => 3.0,
        _ if step.shape.is_float => 3.0,
        _ => 1.0,
    }
}

pub fn instructions(step: &Step) -> f64 {
    match step.op {
        Op::Copy | Op::SimdLane => 0.0,
        Op::Join => 0.5,
        Op::Build => step.inputs.chunk_by(Input::eq).count() as f64,
        Op::Call(_) | Op::MathCall(_) | Op::Helper(_) => 1.0 + step.inputs.len() as f64,
        Op::Branch => 1.5,
        _ => 1.0,
    }
}
