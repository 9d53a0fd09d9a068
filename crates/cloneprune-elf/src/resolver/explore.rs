//! Walks all paths through a resolver.
//!
//! A version with k features fails in k ways, so paths multiply. But they meet again at the next
//! version's first test, differing only in registers that are never read again. Each fork therefore
//! remembers which locations its outcome was computed from, and serves any state that agrees on those.

use std::rc::Rc;

use cloneprune_core::arch::Arch;
use cloneprune_core::dispatch::{Choice, Dispatch, Resolver, Test};
use rustc_hash::FxHashMap;

use super::flags::Answers;
use super::machine::{Findings, Flow, Locations, Machine, State, Stop};
use super::value::Target;
use super::{NotUnderstood, aarch64, x86_64};
use crate::image::{Image, Place};

const MAX_INSTRUCTIONS: usize = 50_000;
const MAX_FORKS: usize = 4_000;
/// The forks on one path, each of which is a level of recursion.
const MAX_DEPTH: usize = 300;
const MAX_ARMS: usize = 128;
const TOO_LARGE: &str = "loops, or has too many paths to follow";

pub fn follow(
    image: &Image,
    entry: Place,
    choice_only: bool,
) -> Result<Resolver<Target>, NotUnderstood> {
    let stack_pointer = match image.arch() {
        Arch::X86_64 => x86_64::STACK_POINTER,
        Arch::Aarch64 => aarch64::STACK_POINTER,
    };
    let mut explorer = Explorer {
        image,
        findings: Findings {
            choice_only,
            ..Findings::default()
        },
        seen: FxHashMap::default(),
        instructions: 0,
        forks: 0,
    };
    let outcome = explorer.run(entry, State::on_entry(stack_pointer), &[], 0)?;
    Ok(Resolver {
        arch: image.arch(),
        dispatch: Rc::unwrap_or_clone(outcome.dispatch),
        conventions: explorer.findings.conventions,
    })
}

#[derive(Clone)]
struct Outcome {
    dispatch: Rc<Dispatch<Choice<Target>>>,
    depends_on: Locations,
}

struct Explorer<'a> {
    image: &'a Image<'a>,
    findings: Findings,
    seen: FxHashMap<Place, Vec<(State, Outcome)>>,
    instructions: usize,
    forks: usize,
}

impl Explorer<'_> {
    /// `answers` serve the first instruction alone. A later one that asks again forks again, which keeps
    /// paths alike and costs only arms that [`Dispatch::branch`] removes.
    fn run(
        &mut self,
        mut place: Place,
        mut state: State,
        mut answers: &[(Test, bool)],
        depth: usize,
    ) -> Result<Outcome, NotUnderstood> {
        let (mut read, mut written) = (0, 0);
        loop {
            self.instructions += 1;
            if self.instructions > MAX_INSTRUCTIONS {
                return Err(TOO_LARGE.into());
            }
            let mut machine = Machine {
                image: self.image,
                answers: Answers(answers),
                findings: &mut self.findings,
                state: &mut state,
                read: 0,
                written: 0,
            };
            let step = match self.image.arch() {
                Arch::X86_64 => x86_64::step(&mut machine, place),
                Arch::Aarch64 => aarch64::step(&mut machine, place),
            };
            read |= machine.read & !written;
            written |= machine.written;
            let rest = match step {
                Ok(Flow::To(next)) => {
                    (place, answers) = (next, &[]);
                    continue;
                }
                Ok(Flow::Return(choice)) => Outcome {
                    dispatch: Rc::new(Dispatch::always(choice)),
                    depends_on: 0,
                },
                Err(Stop::Fork(test)) => self.fork(place, state, answers, test, depth + 1)?,
                Err(Stop::Lost(why)) => return Err(why),
            };
            return Ok(Outcome {
                depends_on: read | rest.depends_on & !written,
                ..rest
            });
        }
    }

    fn fork(
        &mut self,
        place: Place,
        state: State,
        answers: &[(Test, bool)],
        test: Test,
        depth: usize,
    ) -> Result<Outcome, NotUnderstood> {
        let earlier = self.seen.get(&place).filter(|_| answers.is_empty());
        let serves =
            |(old, outcome): &&(State, Outcome)| old.agrees_with(&state, outcome.depends_on);
        if let Some((_, outcome)) = earlier.and_then(|all| all.iter().find(serves)) {
            return Ok(outcome.clone());
        }
        self.forks += 1;
        if self.forks > MAX_FORKS || depth > MAX_DEPTH {
            return Err(TOO_LARGE.into());
        }
        let mut side = |answer| {
            let answers = [answers, &[(test, answer)]].concat();
            self.run(place, state.clone(), &answers, depth)
        };
        let (passed, failed) = (side(true)?, side(false)?);
        let outcome = Outcome {
            dispatch: Rc::new(Dispatch::branch(test, &passed.dispatch, &failed.dispatch)),
            depends_on: passed.depends_on | failed.depends_on,
        };
        if outcome.dispatch.arms().len() > MAX_ARMS {
            return Err(TOO_LARGE.into());
        }
        if answers.is_empty() {
            self.seen
                .entry(place)
                .or_default()
                .push((state, outcome.clone()));
        }
        Ok(outcome)
    }
}
