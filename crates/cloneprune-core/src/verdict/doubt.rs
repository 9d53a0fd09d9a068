//! Tells "differs" from "not known to be equal", for a program that no compiler has described.
//!
//! Without the compiler the comparison assumes the worst: every register that could hold an argument or a result
//! does, every load is volatile, any instruction may throw, and data at two addresses differs. A version that
//! fails only for such reasons might be removed by a rebuild, and the report must not say that it differs.

use std::collections::BTreeSet;

use super::proof::Prover;
use crate::machine::{
    Body, Difference, Flow, FunctionId, Instruction, Step, Target, Work, identical,
};

/// Why the two might be equal although that was not proven, in words that follow "it may equal X, but".
pub(super) fn between(prover: &mut Prover, pair: [FunctionId; 2]) -> Option<&'static str> {
    let bodies = [prover.body(pair[0]).ok()?, prover.body(pair[1]).ok()?];
    let [ours, theirs] = [&*bodies[0], &*bodies[1]];
    if let Err(Difference::Callee(_)) = prover.prove(pair[0], pair[1]) {
        // Only the first call that differs is looked into, and no deeper.
        let callees = |body: &Body| {
            let targets =
                body.instructions
                    .iter()
                    .filter_map(|one| match one.references[0]?.target {
                        Target::Callee { function, .. } => Some(function),
                        _ => None,
                    });
            Vec::from_iter(targets)
        };
        let mut calls = callees(ours).into_iter().zip(callees(theirs));
        let (first, second) =
            calls.find(|(first, second)| prover.prove(*first, *second).is_err())?;
        let deeper = matches!(prover.prove(first, second), Err(Difference::Callee(_)));
        let doubted = deeper || between(prover, [first, second]).is_some();
        return doubted.then_some("that is not known of the versions that they call");
    }
    if differ_only_in_copies(prover, ours, theirs) {
        return Some(
            "they refer to different read-only data or unnamed functions, which may be copies",
        );
    }
    identical::compare_surroundings(ours, theirs).ok()?;
    match pair.map(|function| prover.lifted(function)) {
        [Some(first), Some(second)] => (first.operations == second.operations
            && ingredients(ours, &first.work) == ingredients(theirs, &second.work))
        .then_some("the file does not say which registers carry arguments and results, or which loads are volatile"),
        _ => {
            let catches = |body: &Body| body.instructions.iter().any(|one| one.handler.landing_pad.is_some());
            let handlers = |body: &Body| Vec::from_iter(body.instructions.iter().filter(|one| one.flow == Flow::Call).map(|one| one.handler.actions));
            let widest = |body: &Body| body.instructions.iter().map(|one| one.vector_bits).max();
            (catches(ours) && handlers(ours) == handlers(theirs) && widest(ours) == widest(theirs))
                .then_some("their instructions differ, and the file does not say which of them may throw")
        }
    }
}

fn differ_only_in_copies(prover: &Prover, ours: &Body, theirs: &Body) -> bool {
    let may_be_copy = |body, index| prover.program.may_refer_to_copy(body, index);
    let same_shape = |(ours, theirs): (&Instruction, &Instruction)| {
        ours.encoding == theirs.encoding && ours.flow == theirs.flow
    };
    let pairs = || ours.instructions.iter().zip(&theirs.instructions);
    let mut differing = pairs()
        .enumerate()
        .filter(|(_, (ours, theirs))| ours.references != theirs.references)
        .peekable();
    ours.instructions.len() == theirs.instructions.len()
        && pairs().all(same_shape)
        && ours.tables == theirs.tables
        && differing.peek().is_some()
        && differing.all(|(index, _)| may_be_copy(ours, index) && may_be_copy(theirs, index))
}

/// The numbers and the things that a body names, in whatever order.
fn ingredients(body: &Body, work: &Work) -> (BTreeSet<u64>, BTreeSet<u32>) {
    let steps = (0..body.instructions.len()).flat_map(|index| work.steps_of(index));
    let numbers = steps.filter_map(|step| match step {
        Step::Constant { bits, .. } if *bits != 0 => Some(*bits),
        _ => None,
    });
    let references = body
        .instructions
        .iter()
        .flat_map(|one| one.references)
        .flatten();
    let things = references.filter_map(|reference| match reference.target {
        Target::Exact(token) | Target::Constant(token) => Some(token.0),
        _ => None,
    });
    (numbers.collect(), things.collect())
}
