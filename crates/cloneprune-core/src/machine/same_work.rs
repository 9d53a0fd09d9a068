//! Proves that two bodies do the same work.
//!
//! Counting operations would equate `a-b` with `b-a`, so the proof follows the data. Both bodies start from
//! one symbolic state and run, through any plain jumps, to their next branch, call, return or unmodelled
//! instruction. There they must have made the same effects in the same order, and hand on equal values:
//!
//! ```text
//! cmp %rsi,%rdi           mov %rdi,%rcx
//! lea 1(%rdi),%rax        cmp %rcx,%rsi       both branch on below(rdi, rsi),
//! jb  .L1                 lea 1(%rcx),%rdx    and go on with rax of one equal to rdx of the other
//!                         jbe .L2
//! ```
//!
//! Each pair of branches is a join of all the paths that reach it, and is run again whenever a new path makes
//! it less specific. When nothing changes any more, the joins are an invariant of every run of the two.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::execute::{Budget, Machine};
use super::join::Join;
use super::values::{Source, Value, Values};
use super::{
    Body, CalleePair, Condition, Difference, Flow, Instruction, Span, Step, Transfer, Work,
};

/// The limits of one proof, which bound its time and its memory.
const RUNS_OF_EACH_STEP: usize = 100;
const MOST_JOINS: usize = 50_000;

/// One instruction of each body.
type Pair = [usize; 2];

/// How control goes on from a pair of instructions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fork {
    Branch { inverted: bool },
    Throw,
    Tables(Source),
}

struct Proof<'a> {
    machines: [Machine<'a>; 2],
    values: Values,
    budget: Budget,
    /// The lasting locations that either body names. The rest are equal in both at all times.
    tracked: Vec<usize>,
    preserved: Vec<bool>,
    joins: Vec<(Pair, Fork, Join)>,
    join_numbers: FxHashMap<(Pair, Fork), usize>,
    /// Joins to run again, earliest instruction first.
    stale: BTreeSet<(usize, usize)>,
    callees: Vec<CalleePair>,
}

/// Whether the first body can stand in for the second.
pub(crate) fn compare(
    bodies: [&Body; 2],
    works: [&Work; 2],
) -> Result<Vec<CalleePair>, Difference> {
    let mut proof = Proof::new(bodies, works);
    proof.follow([0, 0])?;
    while let Some((_, join)) = proof.stale.pop_first() {
        proof.leave_join(join)?;
    }
    Ok(proof.callees)
}

fn mark(marks: &mut [bool], span: Span) {
    marks[span.range()].fill(true);
}

impl<'a> Proof<'a> {
    fn new(bodies: [&'a Body; 2], works: [&'a Work; 2]) -> Self {
        let mut named = [false; Span::LOCATIONS];
        mark(&mut named, Span::WORLD);
        mark(&mut named, Span::FLOAT_CONTROL);
        let tracked: Vec<_> = (0..Span::LASTING)
            .filter(|&location| named[location] || works.iter().any(|work| work.named()[location]))
            .collect();
        let mut preserved = vec![false; Span::LOCATIONS];
        for span in &works[0].preserved {
            mark(&mut preserved, *span);
        }

        let mut values = Values::new();
        let mut state = vec![Value::default(); Span::LOCATIONS];
        for &location in &tracked {
            state[location] = values.unknown("entry", location as u64, &[]);
        }
        let size: usize = (0..2)
            .map(|side| works[side].steps().len() + bodies[side].instructions.len())
            .sum();
        Self {
            machines: [0, 1]
                .map(|side| Machine::new(side, bodies[side], works[side], state.clone())),
            values,
            budget: Budget(RUNS_OF_EACH_STEP * size),
            tracked,
            preserved,
            joins: Vec::new(),
            join_numbers: FxHashMap::default(),
            stale: BTreeSet::new(),
            callees: Vec::new(),
        }
    }

    /// Runs both bodies from the current state until control forks or leaves.
    fn follow(&mut self, mut from: Pair) -> Result<(), Difference> {
        loop {
            let (first, ours) =
                self.machines[0].run(from[0], &mut self.values, &mut self.budget)?;
            let (second, theirs) =
                self.machines[1].run(from[1], &mut self.values, &mut self.budget)?;
            if self.joins.len() > MOST_JOINS {
                return Err(Difference::TooIntricate);
            }
            let at = [first, second];
            self.match_events(at)?;
            match (ours, theirs) {
                (None, None) => return Ok(()),
                (Some(Step::Branch(ours)), Some(Step::Branch(theirs))) => {
                    return self.branch(at, [*ours, *theirs]);
                }
                (Some(Step::Leave(ours)), Some(Step::Leave(theirs))) => {
                    self.match_references(at)?;
                    return self.match_transfers(at, [ours, theirs]);
                }
                (Some(Step::Indirect(ours)), Some(Step::Indirect(theirs))) => {
                    return self.indirect(at, [ours, theirs]);
                }
                (Some(Step::Call(ours)), Some(Step::Call(theirs))) => {
                    if self.call(at, [ours, theirs])? {
                        return self.arrive(at, Fork::Throw);
                    }
                }
                (Some(Step::Barrier), Some(Step::Barrier)) => self.barrier(at)?,
                _ => return Err(Difference::Instructions(at)),
            }
            from = at.map(|index| index + 1);
        }
    }

    fn require_equal(&self, at: Pair, pair: [Value; 2]) -> Result<(), Difference> {
        if pair[0] == pair[1] {
            return Ok(());
        }
        Err(Difference::Instructions(
            self.values.blame(pair).unwrap_or(at),
        ))
    }

    fn match_locations(
        &self,
        at: Pair,
        locations: impl IntoIterator<Item = usize>,
    ) -> Result<(), Difference> {
        locations.into_iter().try_for_each(|location| {
            self.require_equal(
                at,
                self.machines
                    .each_ref()
                    .map(|machine| machine.state[location]),
            )
        })
    }

    fn match_events(&mut self, at: Pair) -> Result<(), Difference> {
        self.match_locations(at, Span::WORLD.range())?;
        let [ours, theirs] = self.machines.each_mut().map(|machine| {
            machine.events.sort_unstable();
            std::mem::take(&mut machine.events)
        });
        for index in 0..ours.len().max(theirs.len()) {
            let (ours, theirs) = (ours.get(index), theirs.get(index));
            let at = [
                ours.map_or(at[0], |event| event.instruction),
                theirs.map_or(at[1], |event| event.instruction),
            ];
            let (ours, theirs) = ours.zip(theirs).ok_or(Difference::Instructions(at))?;
            self.require_equal(at, [ours.what, theirs.what])?;
            if ours.alignment > theirs.alignment {
                return Err(Difference::Alignment(at));
            }
        }
        Ok(())
    }

    fn instructions(&self, at: Pair) -> [&'a Instruction; 2] {
        [0, 1].map(|side| &self.machines[side].body.instructions[at[side]])
    }

    fn match_references(&mut self, at: Pair) -> Result<(), Difference> {
        let [ours, theirs] = self.instructions(at);
        let alike = ours.refers_like(theirs, at[1], &mut self.callees);
        alike.then_some(()).ok_or(Difference::Instructions(at))
    }

    fn match_transfers(&self, at: Pair, transfers: [&Transfer; 2]) -> Result<(), Difference> {
        if transfers[0].operation != transfers[1].operation {
            return Err(Difference::Instructions(at));
        }
        let narrow = self
            .machines
            .iter()
            .any(|machine| machine.work.narrow_vectors);
        let reads = transfers.iter().flat_map(|transfer| {
            let upper_lanes = if narrow {
                &[][..]
            } else {
                &transfer.upper_lanes
            };
            transfer.reads.iter().chain(upper_lanes)
        });
        self.match_locations(at, reads.flat_map(|span| span.range()))
    }

    fn branch(&mut self, at: Pair, conditions: [Condition; 2]) -> Result<(), Difference> {
        self.require_equal(
            at,
            [0, 1].map(|side| self.machines[side].first(conditions[side].truth)),
        )?;
        self.arrive(
            at,
            Fork::Branch {
                inverted: conditions[0].negated != conditions[1].negated,
            },
        )
    }

    fn indirect(&mut self, at: Pair, transfers: [&Transfer; 2]) -> Result<(), Difference> {
        self.match_locations(at, Span::TARGET.range())?;
        let source = self.values.source(self.machines[0].first(Span::TARGET));
        if !matches!(source, Source::Table(_)) {
            self.match_transfers(at, transfers)?;
        }
        let [ours, theirs] = self.machines.each_ref().map(|machine| &machine.body.tables);
        self.budget.spend(ours.len())?;
        if !ours.iter().map(Vec::len).eq(theirs.iter().map(Vec::len)) {
            return Err(Difference::JumpTables);
        }
        self.arrive(at, Fork::Tables(source))
    }

    /// Tells whether the call has a landing pad.
    fn call(&mut self, at: Pair, transfers: [&Transfer; 2]) -> Result<bool, Difference> {
        self.match_references(at)?;
        self.match_transfers(at, transfers)?;
        let [ours, theirs] = self.instructions(at).map(|instruction| instruction.handler);
        if ours.actions != theirs.actions
            || ours.landing_pad.is_some() != theirs.landing_pad.is_some()
        {
            return Err(Difference::Handlers(at));
        }
        let world = self.advance_world(at);
        for machine in &mut self.machines {
            // A caller may know that its callee spares a register, so the old value may well live on.
            for &location in self
                .tracked
                .iter()
                .filter(|location| !self.preserved[**location])
            {
                let old = machine.state[location];
                machine.state[location] =
                    self.values
                        .unknown("after call", location as u64, &[world, old]);
            }
        }
        let results = transfers.iter().flat_map(|transfer| &transfer.results);
        self.overwrite(results.chain(&[Span::WORLD, Span::FLOAT_CONTROL]), world);
        Ok(ours.landing_pad.is_some())
    }

    fn barrier(&mut self, at: Pair) -> Result<(), Difference> {
        let [ours, theirs] = self.instructions(at);
        if ours.encoding != theirs.encoding {
            return Err(Difference::Instructions(at));
        }
        self.match_references(at)?;
        self.match_locations(at, self.tracked.iter().copied())?;
        let world = self.advance_world(at);
        for &location in &self.tracked {
            let value = self
                .values
                .unknown("after barrier", location as u64, &[world]);
            self.machines
                .iter_mut()
                .for_each(|machine| machine.state[location] = value);
        }
        Ok(())
    }

    /// Names an event whose inputs were found equal.
    fn advance_world(&mut self, at: Pair) -> Value {
        self.values.unknown(
            "event",
            at[0] as u64,
            &[self.machines[0].first(Span::WORLD)],
        )
    }

    /// Gives both bodies the same new values, which `cause` made.
    fn overwrite<'s>(&mut self, spans: impl Iterator<Item = &'s Span>, cause: Value) {
        for location in spans.flat_map(|span| span.range()) {
            let value = self.values.unknown("result", location as u64, &[cause]);
            self.machines
                .iter_mut()
                .for_each(|machine| machine.state[location] = value);
        }
    }

    fn arrive(&mut self, at: Pair, fork: Fork) -> Result<(), Difference> {
        self.budget.spend(1)?;
        let states = self.machines.iter().map(|machine| &machine.state);
        let state: Vec<_> = states
            .flat_map(|state| self.tracked.iter().map(|location| state[*location]))
            .collect();
        let number = *self
            .join_numbers
            .entry((at, fork))
            .or_insert(self.joins.len());
        match self.joins.get_mut(number) {
            None => self.joins.push((at, fork, Join::new(state))),
            Some((_, _, join)) => {
                if !join.widen(number, &state, &mut self.values) {
                    return Ok(());
                }
            }
        }
        self.stale.insert((at[0], number));
        Ok(())
    }

    fn leave_join(&mut self, number: usize) -> Result<(), Difference> {
        let (at, fork, ref join) = self.joins[number];
        let state = join.state.clone();
        for (index, successor) in self.successors(at, fork)?.into_iter().enumerate() {
            for (machine, saved) in self
                .machines
                .iter_mut()
                .zip(state.chunks(self.tracked.len()))
            {
                for (location, value) in self.tracked.iter().zip(saved) {
                    machine.state[*location] = *value;
                }
            }
            if fork == Fork::Throw && index == 1 {
                let work = self.machines[0].work;
                let thrown =
                    self.values
                        .unknown("thrown", 0, &[self.machines[0].first(Span::WORLD)]);
                self.overwrite(work.exception.iter(), thrown);
            }
            self.follow(successor)?;
        }
        Ok(())
    }

    fn successors(&mut self, at: Pair, fork: Fork) -> Result<Vec<Pair>, Difference> {
        let next = at.map(|index| index + 1);
        let [ours, theirs] = self.instructions(at);
        let successors = match (fork, ours.flow, theirs.flow) {
            (Fork::Branch { inverted: false }, Flow::Branch(first), Flow::Branch(second)) => {
                Some(vec![next, [first, second]])
            }
            (Fork::Branch { inverted: true }, Flow::Branch(first), Flow::Branch(second)) => {
                Some(vec![[next[0], second], [first, next[1]]])
            }
            (Fork::Branch { .. }, ..) => None,
            (Fork::Throw, ..) => {
                let pads = ours.handler.landing_pad.zip(theirs.handler.landing_pad);
                pads.map(|pads| vec![next, pads.into()])
            }
            (Fork::Tables(source), ..) => {
                let [ours, theirs] = self.machines.each_ref().map(|machine| &machine.body.tables);
                let mut targets = Vec::new();
                for (table, (ours, theirs)) in (0..).zip(ours.iter().zip(theirs)) {
                    if !matches!(source, Source::Table(known) if known != table) {
                        targets.extend(
                            ours.iter()
                                .zip(theirs)
                                .map(|(first, second)| [*first, *second]),
                        );
                    }
                }
                targets.sort_unstable();
                targets.dedup();
                Some(targets)
            }
        };
        successors.ok_or(Difference::Instructions(at))
    }
}
