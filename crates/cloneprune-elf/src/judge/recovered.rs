//! Judges a file of which no compiler has told anything, on several threads.

use std::cell::RefCell;
use std::thread;

use cloneprune_core::group::{Group, Verdict};
use cloneprune_core::verdict;
use rustc_hash::FxHashSet;

use super::Object;
use super::functions::{Function, Functions};
use super::references::Tokens;
use super::uses::{Mention, Uses};
use crate::layout::Layout;
use crate::lines::LazyLines;
use crate::unwind::Unwinding;
use crate::{Facts, Image};

/// Fewer are not worth a thread.
const GROUPS_OF_A_THREAD: usize = 16;

/// A file, and the readers of its tables.
#[derive(Clone, Copy)]
pub(crate) struct File<'a> {
    pub image: &'a Image<'a>,
    pub layout: &'a Layout<'a>,
    pub unwinding: &'a Unwinding<'a>,
    pub lines: &'a LazyLines<'a>,
}

/// Groups name functions by their labels. The verdicts do not depend on the number of threads.
pub(crate) fn judge_recovered(
    file: File,
    functions: Vec<Function>,
    mentions: impl Iterator<Item = Mention>,
    groups: &[Group],
    listings: bool,
    threads: usize,
) -> Vec<Vec<Verdict>> {
    let facts = Facts::default();
    let functions = Functions::recovered(file.image, functions, &facts);
    let uses = Uses::of_mentions(&functions, mentions);
    let judge = |batch: &Vec<usize>| {
        let object = Object {
            image: file.image,
            facts: &facts,
            layout: file.layout,
            functions: &functions,
            uses: &uses,
            unwinding: file.unwinding,
            tokens: Tokens::new(file.image, &facts),
            lines: Some(file.lines),
            buffer: RefCell::default(),
            compiled: false,
        };
        let groups: Vec<Group> = batch.iter().map(|index| groups[*index].clone()).collect();
        Vec::from_iter(
            batch
                .iter()
                .copied()
                .zip(verdict::decide(&object, &groups, listings)),
        )
    };
    let batches = batches(&functions, &uses, groups, threads);
    let mut verdicts = thread::scope(|scope| {
        let others: Vec<_> = batches[1..]
            .iter()
            .map(|batch| scope.spawn(|| judge(batch)))
            .collect();
        let mut verdicts = judge(&batches[0]);
        for other in others {
            verdicts.extend(
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        verdicts
    });
    verdicts.sort_unstable_by_key(|(index, _)| *index);
    verdicts.into_iter().map(|(_, verdicts)| verdicts).collect()
}

/// At least one. Whether a version can go may rest on whether its callers do, so all such groups are in the first.
fn batches(
    functions: &Functions,
    uses: &Uses,
    groups: &[Group],
    threads: usize,
) -> Vec<Vec<usize>> {
    let members = |index: usize| {
        groups[index]
            .versions
            .iter()
            .filter_map(|version| functions.named(&version.symbol))
    };
    let mut entangled = FxHashSet::default();
    for version in (0..groups.len()).flat_map(members) {
        entangled.extend(
            uses.callers(version)
                .into_iter()
                .flat_map(|caller| [caller, version]),
        );
    }
    let mut batches = vec![Vec::new(); threads.min(groups.len() / GROUPS_OF_A_THREAD).max(1)];
    for index in 0..groups.len() {
        let is_entangled = members(index).any(|version| entangled.contains(&version));
        let batch = if is_entangled {
            0
        } else {
            index % batches.len()
        };
        batches[batch].push(index);
    }
    batches
}
