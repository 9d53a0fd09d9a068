//! Decision lists, kept free of arms and tests that change no CPU's outcome.
//!
//! `if t { yes } else { no }` is the list of `yes`'s arms, each with `t` added, followed by `no`'s arms.
//! That is exact, but repeats whatever the two sides share. One question removes the repeats: would
//! putting this arm at this position change any outcome? An arm goes when the answer for it is no, and a
//! test goes when the answer for its arm without that test is no.

use super::{Condition, Test, Word};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arm<Leaf> {
    pub condition: Condition,
    pub leaf: Leaf,
}

/// A CPU gets the leaf of the first arm whose condition it passes, or else the fallback.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch<Leaf> {
    arms: Vec<Arm<Leaf>>,
    fallback: Leaf,
}

impl<Leaf: Copy + Eq> Dispatch<Leaf> {
    pub fn always(fallback: Leaf) -> Self {
        Self {
            arms: Vec::new(),
            fallback,
        }
    }

    /// Takes time up to the cube of the number of arms, which callers bound.
    pub fn new(arms: Vec<Arm<Leaf>>, fallback: Leaf) -> Self {
        let count = arms.len();
        Self { arms, fallback }.tidy(count)
    }

    pub fn branch(test: Test, passed: &Self, failed: &Self) -> Self {
        if passed == failed {
            return failed.clone();
        }
        let guard = Condition::from(test);
        let mut arms: Vec<_> = passed
            .arms
            .iter()
            .filter_map(|arm| {
                Some(Arm {
                    condition: arm.condition.and(&guard)?,
                    leaf: arm.leaf,
                })
            })
            .collect();
        arms.push(Arm {
            condition: guard,
            leaf: passed.fallback,
        });
        let guarded = arms.len();
        arms.extend_from_slice(&failed.arms);
        let fallback = failed.fallback;
        Self { arms, fallback }.tidy(guarded)
    }

    pub fn arms(&self) -> &[Arm<Leaf>] {
        &self.arms
    }

    pub fn fallback(&self) -> Leaf {
        self.fallback
    }

    /// The leaf of each arm, then the fallback.
    pub fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.arms.iter().map(|arm| arm.leaf).chain([self.fallback])
    }

    /// The outcome for the CPU whose data `cpu` reads.
    pub fn choose(&self, cpu: impl Fn(Word) -> u64) -> Leaf {
        let arm = self.arms.iter().find(|arm| arm.condition.passes(&cpu));
        arm.map_or(self.fallback, |arm| arm.leaf)
    }

    pub fn try_map<New: Copy + Eq, Error>(
        &self,
        mut convert: impl FnMut(Leaf) -> Result<New, Error>,
    ) -> Result<Dispatch<New>, Error> {
        let mut arms = Vec::with_capacity(self.arms.len());
        for arm in &self.arms {
            arms.push(Arm {
                condition: arm.condition.clone(),
                leaf: convert(arm.leaf)?,
            });
        }
        Ok(Dispatch::new(arms, convert(self.fallback)?))
    }

    /// Drops what is needless in the first `count` arms.
    fn tidy(mut self, count: usize) -> Self {
        let left = self.drop_arms(count);
        // First to last, since an arm that keeps a needless test stops the later ones from losing it.
        for position in 0..left {
            self.widen(position);
        }
        self.drop_arms(left.min(self.arms.len()));
        self
    }

    /// Returns how many of the first `count` arms are left.
    fn drop_arms(&mut self, count: usize) -> usize {
        let mut left = 0;
        for position in (0..count).rev() {
            let arm = self.arms.remove(position);
            if !self.is_needless(position, &arm.condition, arm.leaf) {
                self.arms.insert(position, arm);
                left += 1;
            }
        }
        left
    }

    /// Drops an arm's needless tests, and the later arms that no CPU then reaches.
    fn widen(&mut self, position: usize) {
        let Some(Arm { condition, leaf }) = self.arms.get(position).cloned() else {
            return;
        };
        let mut widest = condition.clone();
        for &test in condition.tests() {
            let wider = widest.without(test);
            if !wider.tests().is_empty() && self.is_needless(position, &wider, leaf) {
                widest = wider;
            }
        }
        let hidden = |arm: &mut Arm<Leaf>| arm.condition.implies(&widest);
        self.arms.extract_if(position + 1.., hidden).for_each(drop);
        self.arms[position].condition = widest;
    }

    /// Whether an arm inserted at `position` would leave every CPU's outcome as it is.
    ///
    /// A CPU that the new arm takes from a later one passes both conditions, and no earlier arm is implied
    /// by the two together. So it is enough to ask what each such pair of conditions implies.
    fn is_needless(&self, position: usize, condition: &Condition, leaf: Leaf) -> bool {
        let agrees = |known: &Condition| {
            let implied = |arm: &Arm<Leaf>| known.implies(&arm.condition);
            match self.arms.iter().position(implied) {
                Some(first) => first < position || self.arms[first].leaf == leaf,
                None => self.fallback == leaf,
            }
        };
        agrees(condition)
            && self.arms[position..]
                .iter()
                .filter(|later| later.leaf != leaf)
                .filter_map(|later| later.condition.and(condition))
                .all(|both| agrees(&both))
    }
}
