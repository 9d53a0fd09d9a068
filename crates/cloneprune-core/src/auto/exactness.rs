//! Shows that a clone gives the same bits as its original.
//!
//! With strict arithmetic a compiler must keep every rounding, so it is enough that the clone holds
//! only operations on a list of exact ones. Four liberties let two compilations of one source differ:
//!
//! - Fusing `a * b + c`. If the original fuses nothing, the clone may not. If it does, each addition in
//!   the source must be fused in both or in neither, with no choice of product, and must not be one
//!   that the compiler might work out itself.
//! - Loose arithmetic, as under `-ffast-math`. The clone is compiled strictly, and must come out with the
//!   original's kinds of expression at each place in the source, none of which can be regrouped.
//! - Working out `sin(1.0)` at compile time, more exactly than the library would. Both must make the
//!   same calls. A product of complex numbers leaves no call behind, so its factors must not be known.
//! - Swapping the arguments of `fmin` or `fmax`, whose order tells the library which of two zeros to return.
//!
//! Nor may a clone raise a floating-point exception that its original does not.

mod folding;
mod vectorising;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::work::{Input, Op, Shape, Step, ValueId, Work};
use super::{Conditions, Refusal, refuse_if};
use crate::reason::Reason;
use folding::Foldable;

/// The name of the maths call that stands for a product or quotient of complex numbers in the source.
const COMPLEX_PRODUCT: &str = "complex product";

/// Rules out, before anything is compiled, what no clone could reproduce.
pub fn check_source(conditions: &Conditions, source: &Work) -> Result<(), Refusal> {
    let computes: bool = source.steps().any(Step::computes_floats);
    let carries_floats: bool =
        (source.blocks.iter().filter(|block| block.in_loop != 0)).any(|block| {
            block
                .steps
                .iter()
                .any(|step| step.op == Op::Join && step.shape.is_float)
        });
    let may_reduce: bool = carries_floats || source.has(|op| *op == Op::SimdLane);
    refuse_if([
        (
            computes && conditions.excess_precision,
            Reason::ChangesResults,
            "x87 arithmetic rounds by chance",
        ),
        (
            computes && conditions.simd_loops && may_reduce,
            Reason::ChangesResults,
            "vector width sets the order of a SIMD reduction",
        ),
        (
            conditions.rounding_math
                && conditions.trapping_math
                && source.steps().any(sets_flags_by_chance),
            Reason::ChangesResults,
            "under -frounding-math the program may read the exception flags",
        ),
        (
            may_fold_complex_product(source),
            Reason::ChangesResults,
            "a complex product may be worked out more exactly at compile time",
        ),
    ])
}

/// GCC's choice of instruction, or of branch or selection, decides which flags these raise.
fn sets_flags_by_chance(step: &Step) -> bool {
    step.float_use.is_some() || step.op == Op::Round
}

fn may_fold_complex_product(source: &Work) -> bool {
    let foldable = LazyCell::new(|| Foldable::of(source));
    source.steps().any(|step| {
        matches!(&step.op, Op::MathCall(name) if name == COMPLEX_PRODUCT)
            && foldable.has_known_inputs(step)
    })
}

/// Rules out originals whose liberties a clone could not be shown to share.
pub fn check_baseline(conditions: &Conditions, baseline: &Work) -> Result<(), Refusal> {
    if conditions.loose_math {
        expressions(baseline)?;
    }
    if fuses(baseline) {
        fusion_places(baseline)?;
    }
    check_argument_order(baseline)
}

/// A constant always goes second, so only two variables can change places.
fn check_argument_order(work: &Work) -> Result<(), Refusal> {
    let may_swap = |step: &Step| match &step.op {
        Op::Other(name) | Op::MathCall(name)
            if name.starts_with("fmin") || name.starts_with("fmax") =>
        {
            !matches!(step.inputs.last(), Some(Input::Constant(_)))
        }
        _ => false,
    };
    refuse_if([(
        work.steps().any(may_swap),
        Reason::ChangesResults,
        "`fmin` or `fmax` may return the other of two zeros",
    )])
}

pub fn check_clone(conditions: &Conditions, baseline: &Work, clone: &Work) -> Result<(), Refusal> {
    let known: BTreeSet<&Op> = baseline
        .steps()
        .filter(|step| step.computes_floats())
        .map(|step| &step.op)
        .collect();
    for step in clone
        .steps()
        .filter(|step| step.computes_floats() && !known.contains(&step.op))
    {
        match &step.op {
            Op::Fused => return Err(inexact("a fused multiply-add")),
            Op::Other(name) | Op::MathCall(name) => {
                return Err(inexact(format!("`{name}` is not known to be exact")));
            }
            _ => {}
        }
    }
    check_argument_order(clone)?;
    vectorising::check(conditions, baseline, clone)?;
    refuse_if([
        (
            math_calls(baseline) != math_calls(clone),
            Reason::ChangesResults,
            "other calls to the maths library",
        ),
        (
            truncates_before_converting(baseline, clone),
            Reason::ChangesResults,
            "GCC may cut an integer short before it converts it",
        ),
        (
            fuses(baseline) && fusion_places(baseline)? != fusion_places(clone)?,
            Reason::ChangesResults,
            "other multiply-adds are fused",
        ),
        (
            conditions.loose_math && expressions(baseline)? != expressions(clone)?,
            Reason::ChangesResults,
            "loose arithmetic comes out otherwise",
        ),
    ])
}

/// A call that only the clone keeps may be a vector variant, or one that must be optimised away to link.
pub fn check_calls(baseline: &Work, clone: &Work, inexact: bool) -> Result<(), Refusal> {
    let known: BTreeSet<&Op> = baseline
        .steps()
        .map(|step| &step.op)
        .filter(|op| matches!(op, Op::Call(_)))
        .collect();
    for step in clone.steps() {
        match &step.op {
            Op::Call(_) if known.contains(&step.op) || (inexact && step.is_vector()) => {}
            Op::Call(name) if step.is_vector() => {
                return Err(self::inexact(format!("a call to `{name}`")));
            }
            Op::Call(name) => return Err(Refusal::new(Reason::NewCall, name)),
            _ => {}
        }
    }
    Ok(())
}

pub fn fuses(work: &Work) -> bool {
    work.has(|op| *op == Op::Fused)
}

fn inexact(detail: impl Into<String>) -> Refusal {
    Refusal::new(Reason::ChangesResults, detail)
}

/// The vectoriser of GCC 14 to 16 converts a wide integer through a narrow one if its range seems to fit, and
/// takes an unsigned range such as that of `x | 1` for a small signed one. It may do so in either of the two.
fn truncates_before_converting(baseline: &Work, clone: &Work) -> bool {
    let converts =
        |step: &&Step| step.op == Op::Convert && step.shape.is_float && !step.input_shape.is_float;
    let narrows = |step: &Step| step.input_shape.element_bits > step.shape.element_bits;
    let conversions = || baseline.steps().chain(clone.steps()).filter(converts);
    let narrowing: BTreeSet<u64> = conversions()
        .filter_map(|step| narrows(step).then_some(step.place))
        .collect();
    conversions().any(|step| step.is_vector() && !narrows(step) && narrowing.contains(&step.place))
}

fn math_calls(work: &Work) -> BTreeMap<&Op, usize> {
    let mut counts: BTreeMap<&Op, usize> = BTreeMap::new();
    for step in work
        .steps()
        .filter(|step| matches!(step.op, Op::MathCall(_)))
    {
        *counts.entry(&step.op).or_default() += 1;
    }
    counts
}

/// For each addition in the source, whether it is fused.
fn fusion_places(work: &Work) -> Result<BTreeMap<u64, bool>, Refusal> {
    let (origins, foldable) = (Origins::of(work), Foldable::of(work));
    let mut places: BTreeMap<u64, bool> = BTreeMap::new();
    for step in work
        .steps()
        .filter(|step| step.computes_floats() && kind_of(&step.op) & SUM != 0)
    {
        let fused: bool = step.op == Op::Fused;
        let had_choice: bool = fused
            && step
                .inputs
                .last()
                .is_some_and(|addend| origins.of_input(addend) & PRODUCT != 0);
        if had_choice || step.place == 0 || places.insert(step.place, fused) == Some(!fused) {
            return Err(inexact("multiply-adds can be fused in several ways"));
        }
        if fused && foldable.has_known_inputs(step) {
            return Err(inexact(
                "a multiply-add may be worked out unfused at compile time",
            ));
        }
    }
    Ok(places)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Expression<'a> {
    /// Of all but conversions. Without it, `a * x + b * x` could become a `(a + b) * x` that stands elsewhere too.
    place: Option<u64>,
    op: &'a Op,
    element_bits: u64,
    /// For each, its possible origins and its constant value.
    inputs: Vec<(Kinds, Option<&'a str>)>,
}

/// The kinds of expression in a body, provided that loose arithmetic has no way to vary them.
fn expressions(work: &Work) -> Result<BTreeSet<Expression<'_>>, Refusal> {
    let origins = Origins::of(work);
    let mut expressions: BTreeSet<Expression> = BTreeSet::new();
    for step in work.steps().filter(|step| step.computes_floats()) {
        let mut inputs: Vec<(Kinds, Option<&str>)> = (step.inputs.iter())
            .map(|input| {
                (
                    origins.of_input(input),
                    if let Input::Constant(text) = input {
                        Some(text.as_str())
                    } else {
                        None
                    },
                )
            })
            .collect();
        let fed_by = |at: std::ops::Range<usize>| {
            inputs
                .get(at)
                .into_iter()
                .flatten()
                .fold(0, |all, input| all | input.0)
        };
        let can_vary: bool = match step.op {
            Op::Add | Op::Subtract => fed_by(0..2) & SUM != 0,
            Op::Multiply => fed_by(0..2) & PRODUCT != 0,
            Op::Fused => fed_by(0..2) & PRODUCT != 0 || fed_by(2..3) & SUM != 0,
            // Two roundings may become one.
            Op::Convert => narrows_float(step) && fed_by(0..1) & CONVERSION != 0,
            Op::Sign => false,
            _ => true,
        };
        // Conversions of other formats may truncate, or not round at all.
        let is_unusual = |shape: Shape| shape.is_float && !matches!(shape.element_bits, 32 | 64);
        if can_vary || is_unusual(step.shape) || is_unusual(step.input_shape) {
            return Err(inexact(
                "loose arithmetic, such as -ffast-math's, may be reordered or estimated",
            ));
        }
        if matches!(step.op, Op::Add | Op::Multiply | Op::Fused) && inputs.len() >= 2 {
            inputs[..2].sort_unstable();
        }
        expressions.insert(Expression {
            place: (step.op != Op::Convert).then_some(step.place),
            op: &step.op,
            element_bits: step.shape.element_bits,
            inputs,
        });
    }
    Ok(expressions)
}

fn narrows_float(step: &Step) -> bool {
    let (from, to): (Shape, Shape) = (step.input_shape, step.shape);
    from.is_float && to.is_float && to.element_bits < from.element_bits
}

/// A set of kinds of floating-point operation.
type Kinds = u8;
const SUM: Kinds = 1;
const PRODUCT: Kinds = 2;
/// From an integer that a `double` may not hold exactly.
const CONVERSION: Kinds = 4;

fn kind_of(op: &Op) -> Kinds {
    match op {
        Op::Add | Op::Subtract | Op::Fused | Op::OrderedSum => SUM,
        Op::Multiply => PRODUCT,
        _ => 0,
    }
}

/// The kinds of operation whose results can reach each value without further arithmetic.
struct Origins(FxHashMap<ValueId, Kinds>);

impl Origins {
    fn of(work: &Work) -> Self {
        let mut flows_to: FxHashMap<ValueId, Vec<ValueId>> = FxHashMap::default();
        let mut pending: Vec<(ValueId, Kinds)> = Vec::new();
        for (step, result) in work.steps().filter_map(|step| Some((step, step.result?))) {
            let passes_on: bool = step.op.only_moves_data() && step.op != Op::Load;
            let from: Shape = step.input_shape;
            if step.op == Op::Convert
                && step.shape.is_float
                && !from.is_float
                && from.element_bits > 32
            {
                pending.push((result, CONVERSION));
            } else if passes_on || matches!(step.op, Op::Sign | Op::Convert) {
                for value in step.values() {
                    flows_to.entry(value).or_default().push(result);
                }
            } else if step.shape.is_float {
                pending.push((result, kind_of(&step.op)));
            }
        }
        let mut origins: FxHashMap<ValueId, Kinds> = FxHashMap::default();
        while let Some((value, kinds)) = pending.pop() {
            let known: &mut Kinds = origins.entry(value).or_default();
            if kinds & !*known != 0 {
                *known |= kinds;
                pending.extend(
                    flows_to
                        .get(&value)
                        .into_iter()
                        .flatten()
                        .map(|next| (*next, kinds)),
                );
            }
        }
        Self(origins)
    }

    fn of_input(&self, input: &Input) -> Kinds {
        match input {
            Input::Value(value) => self.0.get(value).copied().unwrap_or(0),
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::auto::work::Block;

    /// Each operation takes the result of the one before, `lanes` at a time.
    fn chain(ops: &[Op], lanes: u32) -> Work {
        let shape = Shape {
            is_float: true,
            element_bits: 32,
            lanes,
            scalable: false,
        };
        let step = |(op, at): (&Op, u32)| Step {
            op: op.clone(),
            inputs: vec![Input::Value(ValueId(at - 1)), Input::Other],
            result: Some(ValueId(at)),
            shape,
            input_shape: shape,
            volatile: false,
            float_use: None,
            small_local: None,
            passed_vector_bytes: 0,
            place: at.into(),
        };
        let block = Block {
            steps: ops.iter().zip(1..).map(step).collect(),
            ..Block::default()
        };
        Work {
            blocks: vec![block],
            loops: Vec::new(),
        }
    }

    fn arithmetic() -> impl Strategy<Value = Vec<Op>> {
        prop::collection::vec(
            prop::sample::select(vec![Op::Add, Op::Multiply, Op::Copy, Op::Shuffle]),
            1..12,
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn strict_arithmetic_may_widen_but_not_change(ops in arithmetic(), at: prop::sample::Index) {
            let (strict, baseline) = (Conditions::default(), chain(&ops, 1));
            prop_assert_eq!(check_clone(&strict, &baseline, &chain(&ops, 8)), Ok(()));
            for inexact in [Op::Fused, Op::Other("REDUC_PLUS".into()), Op::MathCall("sinf".into())] {
                let mut changed: Vec<Op> = ops.clone();
                *at.get_mut(&mut changed) = inexact;
                prop_assert!(check_clone(&strict, &baseline, &chain(&changed, 8)).is_err());
            }
        }

        #[test]
        fn loose_arithmetic_may_widen_only_what_cannot_be_regrouped(ops in arithmetic()) {
            let loose = Conditions { loose_math: true, ..Conditions::default() };
            let computed: Vec<&Op> = ops.iter().filter(|op| !op.only_moves_data()).collect();
            let can_regroup: bool = computed.windows(2).any(|pair| pair[0] == pair[1]);
            prop_assert_eq!(check_clone(&loose, &chain(&ops, 1), &chain(&ops, 8)).is_err(), can_regroup);
        }
    }
}
