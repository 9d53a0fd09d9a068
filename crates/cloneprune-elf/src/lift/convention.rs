//! The registers that pass between a function and the code that it calls or returns to.

use cloneprune_core::machine::{Flow, Operation, Span, Step, Transfer};
use rustc_hash::FxHashMap;

use super::Site;
use crate::facts::{FunctionFacts, Registers};

/// An ABI. Its lists hold for every call of which nothing more is known.
pub(super) struct Convention {
    pub stack_pointer: Span,
    /// The stack pointer among them.
    pub preserved: Vec<Span>,
    pub arguments: Vec<Span>,
    pub results: Vec<Span>,
    /// All general registers, for thunks and other callees with rules of their own.
    pub general: Vec<Span>,
    /// The register that a call leaves its return address in.
    pub link: Option<Span>,
    pub exception: Vec<Span>,
    /// From GCC's name. `Some(None)` for a register that counts as part of the world.
    pub register: fn(&str) -> Option<Option<Span>>,
}

#[derive(Default)]
struct Signature {
    arguments: Vec<Span>,
    results: Vec<Span>,
}

pub(super) struct Calls<'a> {
    convention: Convention,
    /// By callee. `None` where the facts name a register that is not known.
    listed: Option<FxHashMap<Option<&'a str>, Option<Signature>>>,
    results: Option<Vec<Span>>,
}

impl Convention {
    fn spans(&self, registers: &Registers) -> Option<Vec<Span>> {
        let mut spans = Vec::new();
        for (name, bytes) in registers {
            let Some(span) = (self.register)(name)? else {
                continue;
            };
            // More bytes than it holds would spill into a register that is not named.
            if *bytes as usize > span.bytes() {
                return None;
            }
            spans.push(if *bytes == 0 {
                span
            } else {
                span.low(*bytes as usize)
            });
        }
        Some(spans)
    }
}

fn extend_without_repeats(spans: &mut Vec<Span>, more: Vec<Span>) {
    for span in more {
        if !spans.contains(&span) {
            spans.push(span);
        }
    }
}

impl<'a> Calls<'a> {
    pub fn new(convention: Convention, facts: Option<&'a FunctionFacts>) -> Self {
        let listed = facts.map(|facts| {
            let mut listed: FxHashMap<_, Option<Signature>> = FxHashMap::default();
            for call in &facts.calls {
                let entry = listed
                    .entry(call.callee.as_deref())
                    .or_insert_with(|| Some(Signature::default()));
                *entry = entry.take().and_then(|mut signature| {
                    extend_without_repeats(
                        &mut signature.arguments,
                        convention.spans(&call.arguments)?,
                    );
                    extend_without_repeats(
                        &mut signature.results,
                        convention.spans(&call.results)?,
                    );
                    Some(signature)
                });
            }
            listed
        });
        let results = facts.and_then(|facts| convention.spans(facts.results.as_ref()?));
        Self {
            convention,
            listed,
            results,
        }
    }

    /// The last step of a call, a return or a jump that may leave. An indirect one has set [`Span::TARGET`].
    pub fn step(&self, site: &Site, operation: Operation, is_return: bool) -> Step {
        let convention = &self.convention;
        let mut transfer = Transfer {
            operation,
            reads: vec![convention.stack_pointer],
            upper_lanes: Vec::new(),
            results: Vec::new(),
        };
        match (is_return, &self.results) {
            (true, Some(results)) => transfer.reads.extend(results),
            (true, None) => read_unsized(&mut transfer, &convention.results),
            (false, _) => self.add_signature(site, &mut transfer),
        }
        if site.instruction.flow == Flow::Call {
            transfer.results.extend(convention.link);
            return Step::Call(Box::new(transfer));
        }
        transfer
            .reads
            .extend(convention.preserved.iter().chain(&convention.link));
        match site.instruction.flow {
            Flow::Indirect => Step::Indirect(Box::new(transfer)),
            _ => Step::Leave(Box::new(transfer)),
        }
    }

    fn add_signature(&self, site: &Site, transfer: &mut Transfer) {
        let names: Vec<_> = match &site.callee {
            Some(names) => names.iter().copied().map(Some).collect(),
            None => {
                transfer.reads.push(Span::TARGET);
                vec![None]
            }
        };
        let entries = names
            .iter()
            .filter_map(|name| self.listed.as_ref()?.get(name));
        let signatures: Option<Vec<_>> = entries.map(Option::as_ref).collect();
        if let Some(signatures) = signatures.filter(|signatures| !signatures.is_empty()) {
            for signature in signatures {
                transfer.reads.extend(&signature.arguments);
                transfer.results.extend(&signature.results);
            }
            return;
        }
        read_unsized(transfer, &self.convention.arguments);
        transfer.results.extend(&self.convention.results);
        // A call that the compiler did not list comes from inline assembly or a template, and follows no ABI.
        let is_thunk = names
            .iter()
            .flatten()
            .any(|name| name.contains("_thunk") || name.starts_with("__call_indirect"));
        if self.listed.is_some() || is_thunk {
            transfer.reads.extend(&self.convention.general);
        }
    }
}

/// For registers of which it is not known how much is in use.
fn read_unsized(transfer: &mut Transfer, registers: &[Span]) {
    transfer
        .reads
        .extend(registers.iter().map(|register| register.low(16)));
    transfer
        .upper_lanes
        .extend(registers.iter().map(|register| register.above(16)));
}
