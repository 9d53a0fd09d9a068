//! Proves one function equal to another, callees included.
//!
//! Two bodies may match on condition that their callees do, and those may call back. So every pair that the
//! conditions lead to is compared once and taken to hold, and then each failure is passed back to the pairs
//! that rest on it. What is left is the largest consistent set of equal pairs.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Program;
use crate::machine::{
    Body, CalleePair, Difference, FunctionId, Operation, Work, identical, same_work,
};
use crate::reason::Refusal;

/// A longer body is only tested for identity: its steps alone would take hundreds of megabytes.
pub(super) const MOST_LIFTED_INSTRUCTIONS: usize = 200_000;

pub(super) fn is_too_long_to_lift(body: &Body) -> bool {
    body.instructions.len() > MOST_LIFTED_INSTRUCTIONS
}

/// That a survivor can stand in for another function. Only this module can make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ProvenEqual {
    identical: bool,
    needs_no_more: bool,
}

impl ProvenEqual {
    const IDENTICAL: Self = Self {
        identical: true,
        needs_no_more: true,
    };

    /// Whether the two, and all that they call, are the very same instructions.
    pub fn is_identical(self) -> bool {
        self.identical
    }

    /// Whether the survivor and its callees use no extension more often than their counterparts.
    pub fn needs_no_more(self) -> bool {
        self.needs_no_more
    }
}

/// The survivor, then the function that it would replace.
type Pair = [FunctionId; 2];
type Outcome = Result<ProvenEqual, Difference>;

pub(super) struct Lifted {
    pub work: Work,
    pub operations: BTreeSet<Operation>,
}

pub(super) struct Prover<'a> {
    pub program: &'a dyn Program,
    bodies: FxHashMap<FunctionId, Result<Rc<Body>, Refusal>>,
    lifted: FxHashMap<FunctionId, Option<Rc<Lifted>>>,
    outcomes: FxHashMap<Pair, Outcome>,
}

impl<'a> Prover<'a> {
    pub fn new(program: &'a dyn Program) -> Self {
        Self {
            program,
            bodies: FxHashMap::default(),
            lifted: FxHashMap::default(),
            outcomes: FxHashMap::default(),
        }
    }

    pub fn body(&mut self, function: FunctionId) -> Result<Rc<Body>, Refusal> {
        let read = || self.program.body(function).map(Rc::new);
        self.bodies.entry(function).or_insert_with(read).clone()
    }

    pub fn lifted(&mut self, function: FunctionId) -> Option<Rc<Lifted>> {
        let body = self
            .body(function)
            .ok()
            .filter(|body| !is_too_long_to_lift(body))?;
        let lift = || {
            let work = self.program.work(function, &body)?;
            Some(Rc::new(Lifted {
                operations: work.operations(),
                work,
            }))
        };
        self.lifted.entry(function).or_insert_with(lift).clone()
    }

    /// Keeps memory in proportion to one group. The outcomes stay.
    pub fn forget_bodies(&mut self) {
        // Clearing would keep the room that one long chain of callees took, and sweep it for every group.
        self.bodies = FxHashMap::default();
        self.lifted = FxHashMap::default();
    }

    pub fn are_identical(&mut self, first: FunctionId, second: FunctionId) -> bool {
        let (Ok(ours), Ok(theirs)) = (self.body(first), self.body(second)) else {
            return false;
        };
        identical::compare(&ours, &theirs).is_ok()
            && self
                .prove(first, second)
                .is_ok_and(ProvenEqual::is_identical)
    }

    pub fn prove(&mut self, survivor: FunctionId, replaced: FunctionId) -> Outcome {
        if survivor == replaced {
            return Ok(ProvenEqual::IDENTICAL);
        }
        let mut resting_on: FxHashMap<Pair, Vec<(Pair, usize)>> = FxHashMap::default();
        let mut changed = Vec::new();
        let mut unseen = vec![[survivor, replaced]];
        while let Some(pair) = unseen.pop() {
            changed.push(pair);
            if self.outcomes.contains_key(&pair) {
                continue;
            }
            let outcome = self.compare_bodies(pair, false).map(|(proof, conditions)| {
                for CalleePair { callees, call } in conditions {
                    let callers = resting_on.entry(callees).or_default();
                    if callers.is_empty() {
                        unseen.push(callees);
                    }
                    callers.push((pair, call));
                }
                proof
            });
            self.outcomes.insert(pair, outcome);
        }

        while let Some(callees) = changed.pop() {
            for &(callers, call) in resting_on.get(&callees).into_iter().flatten() {
                let weaker = match (&self.outcomes[&callers], &self.outcomes[&callees]) {
                    (Err(_), _) => continue,
                    (Ok(_), Err(_)) => Err(Difference::Callee(call)),
                    (Ok(ours), Ok(theirs)) => Ok(ProvenEqual {
                        identical: ours.identical && theirs.identical,
                        needs_no_more: ours.needs_no_more && theirs.needs_no_more,
                    }),
                };
                if self.outcomes[&callers] != weaker {
                    self.outcomes.insert(callers, weaker);
                    changed.push(callers);
                }
            }
        }
        self.outcomes[&[survivor, replaced]].clone()
    }

    /// What best tells a reader why two functions differ.
    pub fn difference(&mut self, pair: Pair) -> Option<Difference> {
        self.compare_bodies(pair, true)
            .err()
            .or_else(|| self.prove(pair[0], pair[1]).err())
    }

    /// With `insist`, follows the data even where the operations show that it is hopeless, to find the cause.
    fn compare_bodies(
        &mut self,
        pair: Pair,
        insist: bool,
    ) -> Result<(ProvenEqual, Vec<CalleePair>), Difference> {
        let [Ok(ours), Ok(theirs)] = pair.map(|function| self.body(function)) else {
            return Err(Difference::Unreadable);
        };
        let difference = match identical::compare(&ours, &theirs) {
            Ok(conditions) => return Ok((ProvenEqual::IDENTICAL, conditions)),
            Err(difference) => difference,
        };
        match identical::compare_surroundings(&ours, &theirs) {
            Ok(()) => {}
            Err(named @ Difference::Trait(_)) => return Err(named),
            // An instruction tells a reader more than the count or the table that follows from it.
            Err(_) => return Err(difference),
        }
        if is_too_long_to_lift(&ours) || is_too_long_to_lift(&theirs) {
            return Err(Difference::TooLong);
        }
        let [Some(first), Some(second)] = pair.map(|function| self.lifted(function)) else {
            return Err(difference);
        };
        // Code that differs only in its unwind data says different things about the same frame.
        if difference == Difference::Unwinding || (first.operations != second.operations && !insist)
        {
            return Err(difference);
        }
        let conditions = same_work::compare([&ours, &theirs], [&first.work, &second.work])?;
        let mut extensions = ours.extensions.iter();
        let needs_no_more =
            extensions.all(|(name, uses)| theirs.extensions.get(name) >= Some(uses));
        Ok((
            ProvenEqual {
                identical: false,
                needs_no_more,
            },
            conditions,
        ))
    }
}
