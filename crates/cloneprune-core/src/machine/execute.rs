//! Runs one body symbolically, as far as the next point at which the other body must agree.

use super::values::{Source, Value, Values, spread};
use super::{Body, Difference, Flow, Nature, Operation, Span, Step, Target, Work};

/// Bounds the memory of one proof.
const MOST_VALUES: usize = 2_000_000;

/// Something that both bodies must do before they next meet, though not in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Event {
    pub what: Value,
    pub alignment: u8,
    pub instruction: usize,
}

pub(super) struct Machine<'a> {
    /// 0 for the survivor, 1 for the version to remove.
    side: usize,
    pub body: &'a Body,
    pub work: &'a Work,
    pub state: Vec<Value>,
    pub events: Vec<Event>,
}

/// The steps that may still be run.
pub(super) struct Budget(pub usize);

impl Budget {
    pub fn spend(&mut self, steps: usize) -> Result<(), Difference> {
        self.0 = self.0.checked_sub(steps).ok_or(Difference::TooIntricate)?;
        Ok(())
    }
}

impl<'a> Machine<'a> {
    pub fn new(side: usize, body: &'a Body, work: &'a Work, state: Vec<Value>) -> Self {
        Self {
            side,
            body,
            work,
            state,
            events: Vec::new(),
        }
    }

    pub fn first(&self, span: Span) -> Value {
        self.state[span.range().start]
    }

    /// Gives the instruction that it stopped at and that one's last step, which the end of a part lacks.
    pub fn run(
        &mut self,
        mut at: usize,
        values: &mut Values,
        budget: &mut Budget,
    ) -> Result<(usize, Option<&'a Step>), Difference> {
        loop {
            values.running = (self.side, at);
            let steps = self.work.steps_of(at);
            budget.spend(1 + steps.len())?;
            if values.len().max(self.events.len()) > MOST_VALUES {
                return Err(Difference::TooIntricate);
            }
            for step in steps {
                if !self.step(step, values) {
                    return Ok((at, Some(step)));
                }
            }
            at = match self.body.instructions[at].flow {
                Flow::End => return Ok((at, None)),
                Flow::Jump(target) => target,
                _ => at + 1,
            };
        }
    }

    /// False for a step that the two bodies must take together.
    fn step(&mut self, step: &Step, values: &mut Values) -> bool {
        match *step {
            Step::Copy { to, from } => self.state.copy_within(from.range(), to.range().start),
            Step::Constant { to, bits } => self.set_constant(to, bits, values),
            Step::Reference { to, slot } => {
                let value = self.reference(slot, values);
                self.set(to, value);
            }
            Step::Add { to, terms } => self.add(to, terms, values),
            Step::Offset { to, from, by } => {
                self.state.copy_within(from.range(), to.range().start);
                values.add_offset(&mut self.state[to.range()], by);
            }
            Step::Compute {
                to,
                operation,
                ref inputs,
                commutes,
                nature,
            } => {
                let mut inputs: Vec<_> = inputs
                    .iter()
                    .map(|input| self.read(*input, values))
                    .collect();
                if commutes {
                    inputs[..2].sort_unstable();
                }
                match nature {
                    Nature::Pure | Nature::Incidental => {}
                    Nature::Float => inputs.push(self.first(Span::FLOAT_CONTROL)),
                    Nature::Trapping => inputs.push(self.first(Span::WORLD)),
                }
                let result = values.apply(operation, &inputs);
                if matches!(nature, Nature::Float | Nature::Trapping) {
                    self.note(result, 1, values);
                }
                self.set(to, result);
            }
            Step::Select {
                to,
                condition,
                mut choices,
            } => {
                if condition.negated {
                    choices.reverse();
                }
                let inputs =
                    [condition.truth, choices[0], choices[1]].map(|span| self.read(span, values));
                self.set(to, values.apply(Operation::new("select", 0), &inputs));
            }
            Step::Load {
                to,
                address,
                alignment,
                constant,
            } => self.load(to, address, alignment, constant, values),
            Step::Store {
                address,
                value,
                alignment,
            } => {
                let world = self.effect(Operation::new("store", 0), &[address, value], values);
                self.note(world, alignment, values);
            }
            Step::Effect {
                operation,
                ref inputs,
            } => {
                self.effect(operation, inputs, values);
            }
            Step::Branch(_)
            | Step::Call(_)
            | Step::Leave(_)
            | Step::Indirect(_)
            | Step::Barrier => return false,
        }
        true
    }

    fn read(&self, span: Span, values: &mut Values) -> Value {
        values.pack(&self.state[span.range()])
    }

    fn set(&mut self, span: Span, result: Value) {
        spread(result, &mut self.state[span.range()]);
    }

    fn note(&mut self, what: Value, alignment: u8, values: &Values) {
        self.events.push(Event {
            what,
            alignment,
            instruction: values.running.1,
        });
    }

    fn set_constant(&mut self, to: Span, bits: u64, values: &mut Values) {
        let pieces = [
            bits & 0xff,
            bits >> 8 & 0xff,
            bits >> 16 & 0xffff,
            bits >> 32,
        ];
        for (index, location) in to.range().enumerate() {
            self.state[location] = match pieces.get(index) {
                None | Some(0) => values.unknown("constant", 0, &[]),
                Some(piece) => values.apply(Operation::new("constant", *piece), &[]),
            };
        }
    }

    fn reference(&self, slot: usize, values: &mut Values) -> Value {
        let Some(reference) = self.body.instructions[values.running.1].references[slot] else {
            return values.unknown("no reference", self.side as u64, &[]);
        };
        let (name, number) = match reference.target {
            Target::Exact(token) | Target::Constant(token) => ("address", token.0),
            Target::Callee { function, .. } => ("function", function.0),
            Target::Table(table) => ("table", table as u32),
            Target::TableBase(_) => ("table base", 0),
        };
        let detail = u64::from(reference.relocation) << 32 | u64::from(number);
        let value = values.apply(Operation::new(name, detail), &[]);
        if let Target::Table(_) = reference.target {
            values.set_source(value, Source::Table(number));
        }
        value
    }

    fn add(&mut self, to: Span, terms: [Span; 2], values: &mut Values) {
        let terms = terms.map(|term| values.split_offset(&self.state[term.range()]));
        let mut bases = terms.map(|(base, _)| values.pack(&base[..to.range().len()]));
        bases.sort_unstable();
        self.set(to, values.apply(Operation::new("sum", 0), &bases));
        values.add_offset(
            &mut self.state[to.range()],
            terms[0].1.wrapping_add(terms[1].1),
        );
    }

    fn load(
        &mut self,
        to: Span,
        address: Span,
        alignment: u8,
        constant: bool,
        values: &mut Values,
    ) {
        let operation = Operation::new("load", to.bytes() as u64);
        let result = if constant {
            let address = self.read(address, values);
            values.apply(operation, &[address])
        } else {
            let inputs = [self.read(address, values), self.first(Span::WORLD)];
            let result = values.apply(operation, &inputs);
            self.note(result, alignment, values);
            if self.body.ordered_accesses != Some(0) {
                self.set(Span::WORLD, values.unknown("after load", 0, &[result]));
            }
            result
        };
        self.set(to, result);
    }

    fn effect(&mut self, operation: Operation, inputs: &[Span], values: &mut Values) -> Value {
        let spans = [Span::WORLD].into_iter().chain(inputs.iter().copied());
        let inputs: Vec<_> = spans.map(|span| self.read(span, values)).collect();
        let world = values.apply(operation, &inputs);
        // Spilling a table's address does not make later loads reads of that table.
        values.set_source(world, Source::NoTable);
        self.set(Span::WORLD, world);
        world
    }
}
