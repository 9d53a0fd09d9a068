//! Words for a maintainer: what a kept version has that the default lacks.

use std::collections::BTreeSet;

use super::Program;
use super::proof::{MOST_LIFTED_INSTRUCTIONS, Prover, is_too_long_to_lift};
use crate::group::Verdict;
use crate::machine::{Body, Difference, Flow, FunctionId, Step};
use crate::reason::Reason;

/// Fills in the reason, detail and location of a version that equals none that stays.
pub(super) fn kept(
    prover: &mut Prover,
    default: Option<FunctionId>,
    version: FunctionId,
    verdict: &mut Verdict,
) {
    let program = prover.program;
    let bodies = default.and_then(|default| {
        Some((
            default,
            prover.body(default).ok()?,
            prover.body(version).ok()?,
        ))
    });
    let Some((default, baseline, body)) = bodies else {
        verdict.reason = Reason::NotUnderstood;
        verdict.detail = "the default's code is missing or not understood".to_owned();
        return;
    };
    let (reason, detail, instruction) =
        match telling_extension(prover, [default, version], [&baseline, &body]) {
            Some((index, detail)) => (Reason::UsesExtension, detail, Some(index)),
            None => describe(
                program,
                prover.difference([default, version]),
                [&baseline, &body],
            ),
        };
    verdict.reason = reason;
    verdict.location = instruction.and_then(|index| program.line(&body, index));
    verdict.detail = match &verdict.location {
        Some(location) => format!("{detail} at line {}", location.line),
        None => detail,
    };
}

/// The instruction that best shows what the target adds: a wide vector before any other, and one in a loop
/// before one outside. An operation of the default's in a newer spelling shows nothing.
fn telling_extension(
    prover: &mut Prover,
    functions: [FunctionId; 2],
    [baseline, body]: [&Body; 2],
) -> Option<(usize, String)> {
    if is_too_long_to_lift(baseline) || is_too_long_to_lift(body) {
        return None;
    }
    let widest = baseline
        .instructions
        .iter()
        .map(|one| one.vector_bits)
        .fold(128, u16::max);
    let lifted = functions.map(|function| prover.lifted(function));
    let known: BTreeSet<_> = lifted[0]
        .iter()
        .flat_map(|lifted| &lifted.operations)
        .map(|operation| operation.name)
        .collect();
    let is_new = |index| {
        lifted[1].as_ref().is_none_or(|lifted| {
            let is_new = |step: &Step| {
                step.essence()
                    .is_some_and(|operation| !known.contains(operation.name))
            };
            lifted
                .work
                .steps_of(index)
                .iter()
                .any(|step| matches!(step, Step::Barrier) || is_new(step))
        })
    };
    let looping = in_loops(body);
    let candidates = body
        .instructions
        .iter()
        .enumerate()
        .filter_map(|(index, instruction)| {
            let extension = instruction.extension?;
            let (wide, new) = (instruction.vector_bits > widest, is_new(index));
            let added = baseline.extensions.get(extension) < body.extensions.get(extension);
            let rank = (looping[index], wide, new, std::cmp::Reverse(index));
            (wide || (added && new)).then_some((rank, extension))
        });
    let ((in_loop, wide, _, std::cmp::Reverse(index)), extension) = candidates.max()?;
    let what = if wide {
        format!("{}-bit vectors", body.instructions[index].vector_bits)
    } else {
        let text = prover.program.text(body, index);
        text.split_whitespace()
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let place = if in_loop { " in the loop" } else { "" };
    Some((index, format!("{what} ({extension}){place}")))
}

/// Takes for a loop any backward branch that spans no return. Blocks that were moved out of line do span one.
fn in_loops(body: &Body) -> Vec<bool> {
    let mut opened = vec![0i32; body.instructions.len() + 1];
    let mut last_exit = None;
    for (index, instruction) in body.instructions.iter().enumerate() {
        match instruction.flow {
            Flow::Leave | Flow::End => last_exit = Some(index),
            Flow::Jump(target) | Flow::Branch(target)
                if target <= index && last_exit < Some(target) =>
            {
                opened[target] += 1;
                opened[index + 1] -= 1;
            }
            _ => {}
        }
    }
    let depths = opened.iter().scan(0, |depth, change| {
        *depth += change;
        Some(*depth > 0)
    });
    depths.collect()
}

fn describe(
    program: &dyn Program,
    difference: Option<Difference>,
    [baseline, body]: [&Body; 2],
) -> (Reason, String, Option<usize>) {
    let ours = |index| program.text(body, index);
    let other = |detail: String, index| (Reason::OtherWork, detail, index);
    match difference {
        Some(Difference::Instructions([first, second])) => {
            let (ours, theirs) = (ours(second), program.text(baseline, first));
            let contrast = if ours == theirs {
                format!("other values reach `{ours}`")
            } else {
                format!("`{ours}` against the default's `{theirs}`")
            };
            other(format!("does other work: {contrast}"), Some(second))
        }
        Some(Difference::Handlers([_, index])) => other(
            format!("handles exceptions from `{}` differently", ours(index)),
            Some(index),
        ),
        Some(Difference::Alignment([first, second])) => {
            let theirs = program.text(baseline, first);
            other(
                format!("accepts an unaligned address, unlike the default's `{theirs}`"),
                Some(second),
            )
        }
        Some(Difference::Callee(index)) => other(
            format!(
                "calls a function that differs from the default's: `{}`",
                ours(index)
            ),
            Some(index),
        ),
        Some(Difference::JumpTables) => other("has other jump tables".to_owned(), None),
        Some(Difference::Unwinding) => {
            other("has other unwind data or exception tables".to_owned(), None)
        }
        Some(Difference::OrderedAccesses) => {
            other("has other volatile or atomic accesses".to_owned(), None)
        }
        Some(Difference::Trait(name)) => other(format!("differs from the default in {name}"), None),
        Some(Difference::TooIntricate) => (
            Reason::TooLarge,
            "is not identical to the default, and too intricate to follow its data".to_owned(),
            None,
        ),
        Some(Difference::TooLong) => (
            Reason::TooLarge,
            format!(
                "is not identical to the default, and one of them has more than {MOST_LIFTED_INSTRUCTIONS} instructions"
            ),
            None,
        ),
        Some(Difference::Unreadable) => (
            Reason::NotUnderstood,
            Reason::NotUnderstood.summary().to_owned(),
            None,
        ),
        None => other(
            "holds operations that the default lacks, or lacks some of its".to_owned(),
            None,
        ),
    }
}

/// A body as assembly, with labels numbered from the top, and its jump tables last.
pub(super) fn listing(program: &dyn Program, body: &Body) -> Vec<String> {
    let target = |flow| match flow {
        Flow::Jump(target) | Flow::Branch(target) => Some(target),
        _ => None,
    };
    let reached = body
        .instructions
        .iter()
        .flat_map(|one| [target(one.flow), one.handler.landing_pad]);
    let labels: BTreeSet<_> = reached
        .flatten()
        .chain(body.tables.iter().flatten().copied())
        .collect();
    let labels = Vec::from_iter(labels);
    let label = |index| format!("L{}", labels.partition_point(|label| *label < index) + 1);

    let mut lines = Vec::new();
    for (index, instruction) in body.instructions.iter().enumerate() {
        if labels.binary_search(&index).is_ok() {
            lines.push(format!("{}:", label(index)));
        }
        if instruction.flow == Flow::End {
            continue;
        }
        let mut line = format!("    {}", program.text(body, index));
        if let Some(target) = target(instruction.flow) {
            line += &format!(" {}", label(target));
        }
        if let (Flow::Call, Some(pad)) = (instruction.flow, instruction.handler.landing_pad) {
            line += &format!(" (throws to {})", label(pad));
        }
        lines.push(line);
    }
    for (number, table) in body.tables.iter().enumerate() {
        let targets: Vec<_> = table.iter().map(|target| label(*target)).collect();
        lines.push(format!("table{}: {}", number + 1, targets.join(" ")));
    }
    lines
}
