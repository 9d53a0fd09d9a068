//! Whether two bodies are the same instructions, with the same references, tables and unwinding.

use super::{Body, CalleePair, Difference};

/// What must match whichever way two bodies are compared.
pub(crate) fn compare_surroundings(first: &Body, second: &Body) -> Result<(), Difference> {
    let lacking = |ours: &Body, theirs: &Body| {
        let mut traits = ours.traits.iter();
        traits
            .find(|one| theirs.traits.binary_search(one).is_err())
            .cloned()
    };
    if let Some(one) = lacking(second, first).or_else(|| lacking(first, second)) {
        Err(Difference::Trait(one))
    } else if first.ordered_accesses != second.ordered_accesses {
        Err(Difference::OrderedAccesses)
    } else if first.personality != second.personality {
        Err(Difference::Unwinding)
    } else {
        Ok(())
    }
}

pub(crate) fn compare(first: &Body, second: &Body) -> Result<Vec<CalleePair>, Difference> {
    let mut callees = Vec::new();
    for (index, (ours, theirs)) in first
        .instructions
        .iter()
        .zip(&second.instructions)
        .enumerate()
    {
        if ours.encoding != theirs.encoding
            || ours.flow != theirs.flow
            || !ours.refers_like(theirs, index, &mut callees)
        {
            return Err(Difference::Instructions([index; 2]));
        }
        if ours.handler != theirs.handler {
            return Err(Difference::Handlers([index; 2]));
        }
    }
    let lengths = [first, second].map(|body| body.instructions.len());
    if lengths[0] != lengths[1] {
        let shared = lengths[0].min(lengths[1]);
        Err(Difference::Instructions(
            lengths.map(|length| shared.min(length - 1)),
        ))
    } else if first.tables != second.tables {
        Err(Difference::JumpTables)
    } else if first.frame != second.frame {
        Err(Difference::Unwinding)
    } else {
        compare_surroundings(first, second).map(|()| callees)
    }
}
