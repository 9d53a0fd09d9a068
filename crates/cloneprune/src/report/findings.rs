//! Chooses which GIMPLE comparisons a report shows, so that their number grows linearly.

use cloneprune_core::gimple::Comparer;

use super::model::{Comparison, GimpleFindings};

/// Up to this many functions, or else classes, are compared pair by pair.
const FEW: usize = 4;

impl GimpleFindings {
    /// `None` unless two of `symbols` have GIMPLE.
    pub fn of<'a>(comparer: &Comparer<'a>, symbols: &[&'a str]) -> Option<Self> {
        let described: Vec<&str> = symbols
            .iter()
            .copied()
            .filter(|symbol| comparer.knows(symbol))
            .collect();
        if described.len() < 2 {
            return None;
        }
        let classes: Vec<Vec<&str>> = comparer.classes(&described);
        let shown: Vec<&str> = if described.len() <= FEW {
            described
        } else {
            classes.iter().map(|class| class[0]).collect()
        };
        let lefts: usize = if shown.len() <= FEW { shown.len() } else { 1 };
        let pairs =
            (0..lefts).flat_map(|left| (left + 1..shown.len()).map(move |right| (left, right)));
        let comparisons = pairs.map(|(left, right)| Comparison {
            left: shown[left].to_owned(),
            right: shown[right].to_owned(),
            difference: comparer
                .first_difference(shown[left], shown[right])
                .map(|difference| difference.to_string()),
        });
        Some(Self {
            comparisons: comparisons.collect(),
            classes: classes
                .into_iter()
                .map(|class| class.into_iter().map(str::to_owned).collect())
                .collect(),
        })
    }

    /// Whether some pairs are told only through their classes.
    pub fn is_folded(&self) -> bool {
        self.classes.iter().map(Vec::len).sum::<usize>() > FEW
    }
}
