//! Sorts functions into classes of equal structure.
//!
//! `f.avx2` calls `g.avx2` where `f.default` calls `g.default`, so whether the versions of `f` are
//! equal depends on those of `g`, which may call `f` in turn. All versions of a function start out
//! as equal callees. When a group splits, the groups that call it are looked at again, until none
//! splits.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::body::Function;
use super::canonical::{self, Line, Operand, Part};
use super::difference::Difference;

/// Compares the functions of one unit, which go by their symbols.
pub struct Comparer<'a> {
    functions: FxHashMap<&'a str, (Function<'a>, OnceCell<Vec<Line<'a>>>)>,
    /// For a version, the one that stands for all that a call could reach with the same effect.
    stand_ins: StandIns<'a>,
    /// As they were before any group split.
    hoped_stand_ins: StandIns<'a>,
}

type StandIns<'a> = FxHashMap<&'a str, &'a str>;

/// All that counts of a line.
type Key<'a> = (Part, &'a str, Vec<Operand<'a>>);

impl<'a> Comparer<'a> {
    /// `groups` holds the symbols of each function's versions.
    pub fn new(functions: impl IntoIterator<Item = Function<'a>>, groups: &[Vec<&'a str>]) -> Self {
        let functions = functions
            .into_iter()
            .map(|function| (function.symbol, (function, OnceCell::new())));
        let mut comparer = Self {
            functions: functions.collect(),
            stand_ins: StandIns::default(),
            hoped_stand_ins: StandIns::default(),
        };
        for group in groups {
            comparer.equate(group);
        }
        comparer.hoped_stand_ins = comparer.stand_ins.clone();
        comparer.split_until_stable(groups);
        comparer
    }

    /// Whether it has that function's body.
    pub fn knows(&self, symbol: &str) -> bool {
        self.functions.contains_key(symbol)
    }

    /// In order of first members. Symbols without a body are left out.
    pub fn classes(&self, symbols: &[&'a str]) -> Vec<Vec<&'a str>> {
        let mut classes: Vec<Vec<&str>> = Vec::new();
        let mut class_of: FxHashMap<Vec<Key>, usize> = FxHashMap::default();
        for &symbol in symbols.iter().filter(|symbol| self.knows(symbol)) {
            let keys: Vec<Key> = self
                .lines(symbol)
                .iter()
                .map(|line| key(line, &self.stand_ins))
                .collect();
            let class: usize = *class_of.entry(keys).or_insert(classes.len());
            classes.resize_with(classes.len().max(class + 1), Vec::new);
            classes[class].push(symbol);
        }
        classes
    }

    /// `None` when the two are equivalent. It must know both.
    pub fn first_difference(&self, left: &str, right: &str) -> Option<Difference<'a>> {
        let (ours, theirs) = (self.lines(left), self.lines(right));
        let first = |stand_ins: &StandIns<'a>| {
            let key_at =
                |lines: &[Line<'a>], at: usize| lines.get(at).map(|line| key(line, stand_ins));
            (0..ours.len().max(theirs.len())).find(|&at| key_at(ours, at) != key_at(theirs, at))
        };
        // A difference of their own says more than a call to versions that differ, perhaps through it.
        let at: usize = first(&self.hoped_stand_ins).or_else(|| first(&self.stand_ins))?;

        let (left, right) = (
            self.functions.get(left)?.0.body,
            self.functions.get(right)?.0.body,
        );
        Some(if left.basic_blocks() != right.basic_blocks() {
            Difference::BasicBlocks(left.basic_blocks(), right.basic_blocks())
        } else if left.statements() != right.statements() {
            Difference::Statements(left.statements(), right.statements())
        } else {
            Difference::between(ours.get(at), theirs.get(at))
        })
    }

    fn lines(&self, symbol: &str) -> &[Line<'a>] {
        self.functions.get(symbol).map_or(&[], |(function, lines)| {
            lines.get_or_init(|| canonical::lines(*function))
        })
    }

    /// Makes calls to any of `symbols` equal, but for those whose body may not be the one that runs.
    fn equate(&mut self, symbols: &[&'a str]) {
        let mut stand_in: Option<&str> = None;
        for &symbol in symbols {
            if self
                .functions
                .get(symbol)
                .is_some_and(|(function, _)| !function.interposable)
            {
                self.stand_ins
                    .insert(symbol, *stand_in.get_or_insert(symbol));
            }
        }
    }

    fn split_until_stable(&mut self, groups: &[Vec<&'a str>]) {
        let callers: FxHashMap<&str, Vec<usize>> = self.calling_groups(groups);
        let mut class_counts: Vec<usize> = vec![1; groups.len()];
        let size = |group: &Vec<&str>| group.iter().map(|symbol| self.lines(symbol).len()).sum();
        let sizes: Vec<usize> = groups.iter().map(size).collect();
        // The smallest first, so that a caller of many groups waits until they have settled.
        let mut queue: BTreeSet<(usize, usize)> = sizes.iter().copied().zip(0..).collect();
        while let Some((_, group)) = queue.pop_first() {
            let classes: Vec<Vec<&str>> = self.classes(&groups[group]);
            if classes.len() <= class_counts[group] {
                continue;
            }
            class_counts[group] = classes.len();
            for class in &classes {
                self.equate(class);
            }
            let affected = groups[group]
                .iter()
                .filter_map(|symbol| callers.get(symbol));
            queue.extend(affected.flatten().map(|&caller| (sizes[caller], caller)));
        }
    }

    fn calling_groups(&self, groups: &[Vec<&'a str>]) -> FxHashMap<&'a str, Vec<usize>> {
        let mut callers: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (index, group) in groups.iter().enumerate() {
            let lines = group.iter().flat_map(|symbol| self.lines(symbol));
            for operand in lines.flat_map(|line| &line.operands) {
                if let Operand::Callee(callee) = operand {
                    callers.entry(callee).or_default().push(index);
                }
            }
        }
        callers
    }
}

fn key<'a>(line: &Line<'a>, stand_ins: &StandIns<'a>) -> Key<'a> {
    let operands = line.operands.iter().map(|&operand| match operand {
        Operand::Callee(symbol) => Operand::Callee(stand_ins.get(symbol).unwrap_or(&symbol)),
        other => other,
    });
    (line.part, line.form, operands.collect())
}
