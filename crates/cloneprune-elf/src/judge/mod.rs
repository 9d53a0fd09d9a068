//! The verdicts on an object's groups of versions: reads what the core asks for, and lets it decide.

mod body;
mod functions;
mod recovered;
mod references;
mod uses;

use std::cell::RefCell;

use cloneprune_core::group::{Group, Verdict};
use cloneprune_core::machine::{Body, Flow, FunctionId, Target, Work};
use cloneprune_core::reason::Refusal;
use cloneprune_core::source::SourceLine;
use cloneprune_core::verdict::{self, Program, Promise};
use rustc_hash::FxHashMap;

use crate::decode::{self, Buffer, Decoded};
use crate::layout::Layout;
use crate::lift::{self, Site};
use crate::lines::LazyLines;
use crate::unwind::Unwinding;
use crate::{Facts, Image};
pub(crate) use body::is_table_base;
use functions::Functions;
pub(crate) use functions::{Function, Part, Recovered, STO_AARCH64_VARIANT_PCS};
pub(crate) use recovered::{File, judge_recovered};
use references::Tokens;
use uses::Uses;
pub(crate) use uses::{Mention, describes_code};

#[derive(Clone, Copy, Debug, Default)]
pub struct JudgeOptions {
    /// Fill each verdict's `listing`.
    pub listings: bool,
    /// Look up source lines, where the object has line tables.
    pub lines: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Judgement {
    /// For each group, one for each version.
    pub verdicts: Vec<Vec<Verdict>>,
    /// For each function of the object that nothing but functions refers to, those that do. Cold parts count
    /// as their function. A local function can go when all of these go.
    pub users: FxHashMap<String, Vec<String>>,
}

/// A version that the object does not define is kept, as not understood.
pub fn judge(image: &Image, groups: &[Group], facts: &Facts, options: JudgeOptions) -> Judgement {
    let layout = Layout::new(image);
    let lines = LazyLines::new(&layout);
    let functions = Functions::new(image, groups, facts);
    let object = Object {
        image,
        facts,
        uses: &Uses::scan(image, &functions),
        unwinding: &Unwinding::new(image, &layout),
        tokens: Tokens::new(image, facts),
        lines: options.lines.then_some(&lines),
        layout: &layout,
        functions: &functions,
        buffer: RefCell::default(),
        compiled: true,
    };
    Judgement {
        verdicts: verdict::decide(&object, groups, options.listings),
        users: object.uses.by_name(&functions),
    }
}

struct Object<'a> {
    image: &'a Image<'a>,
    facts: &'a Facts,
    layout: &'a Layout<'a>,
    functions: &'a Functions<'a>,
    uses: &'a Uses,
    unwinding: &'a Unwinding<'a>,
    tokens: Tokens<'a>,
    lines: Option<&'a LazyLines<'a>>,
    buffer: RefCell<Buffer>,
    /// Whether the facts come from the compiler that made the file.
    compiled: bool,
}

impl Object<'_> {
    /// `None` for the end of a part.
    fn decode(&self, body: &Body, index: usize) -> Option<Decoded> {
        let instruction = &body.instructions[index];
        let place = self
            .layout
            .place(instruction.address)
            .filter(|_| instruction.flow != Flow::End)?;
        decode::instruction_at(self.image, place)
    }
}

impl Program for Object<'_> {
    fn function(&self, symbol: &str) -> Option<FunctionId> {
        self.functions.named(symbol)
    }

    fn body(&self, function: FunctionId) -> Result<Body, Refusal> {
        body::read(self, function)
    }

    fn work(&self, function: FunctionId, body: &Body) -> Option<Work> {
        let facts = self.functions[function].facts;
        // Where any instruction may throw, a landing pad sees the registers of every moment.
        let only_calls_throw = facts.is_some_and(|facts| facts.non_call_exceptions == Some(false));
        let has_handlers = body
            .instructions
            .iter()
            .any(|one| one.handler != Default::default());
        if self.facts.global_registers || (has_handlers && !only_calls_throw) {
            return None;
        }
        let mut buffer = self.buffer.borrow_mut();
        let parts = buffer.read(self.image, self.functions[function].runs());
        let mut all = parts.iter().flat_map(|part| &**part);
        let sites = body.instructions.iter().map(|instruction| {
            if instruction.flow == Flow::End {
                return None;
            }
            // The body is without the padding.
            let decoded = all.find(|one| self.layout.address(one.place) == instruction.address)?;
            let callee = decoded
                .destination()
                .map(|pointer| self.functions.names_at(&pointer));
            Some(Site {
                instruction,
                decoded,
                callee,
            })
        });
        lift::lift(self.image.arch(), facts, sites)
    }

    fn pinned(&self, function: FunctionId, group: &Group) -> Option<String> {
        let stated = self.functions[function]
            .facts
            .and_then(|facts| facts.pinned.clone())
            .or_else(|| self.functions[function].recovered.as_ref()?.pinned.clone());
        let resolver = group
            .resolver
            .as_ref()
            .and_then(|resolver| self.functions.named(resolver));
        stated.or_else(|| self.uses.escape(self.functions, function, resolver))
    }

    fn has_facts(&self) -> bool {
        self.compiled
    }

    fn may_refer_to_copy(&self, body: &Body, index: usize) -> bool {
        let pointers = self.decode(body, index).map(|decoded| decoded.pointers);
        let place = pointers
            .into_iter()
            .flatten()
            .flatten()
            .find_map(|pointer| pointer.place);
        place.is_some_and(|place| {
            let is_named = self.image.symbol_covering(place).is_some();
            let is_function = self.functions.entered_at(place).is_some();
            let is_literal = self.image.section(place.section).executable
                && !self.image.is_plt(place.section)
                && self.functions.holding(place).is_none();
            self.image.is_read_only_data(place) || is_literal || (is_function && !is_named)
        })
    }

    fn callers(&self, function: FunctionId) -> Vec<FunctionId> {
        self.uses.callers(function)
    }

    fn promise(&self, function: FunctionId) -> Promise {
        let facts = self.functions[function].facts;
        facts.map_or_else(Promise::default, |facts| Promise {
            clobbers: facts.clobbers.clone(),
            stack_boundary: facts.stack_boundary,
        })
    }

    fn text(&self, body: &Body, index: usize) -> String {
        let Some(decoded) = self.decode(body, index) else {
            return "(the end)".to_owned();
        };
        // The body's encoding is also without the parts of a table's address.
        let encoding = body.instructions[index].encoding;
        let mut text = Decoded {
            encoding,
            ..decoded
        }
        .text();
        for (reference, pointer) in body.instructions[index]
            .references
            .iter()
            .zip(&decoded.pointers)
        {
            let name = match reference
                .zip(*pointer)
                .map(|(reference, pointer)| (reference.target, pointer))
            {
                None => continue,
                Some((Target::Table(table), _)) => format!("table{}", table + 1),
                Some((Target::TableBase(_), _)) => "table base".to_owned(),
                Some((_, pointer)) => self.tokens.name(&pointer),
            };
            text += &format!(" <{name}>");
        }
        text
    }

    fn line(&self, body: &Body, index: usize) -> Option<SourceLine> {
        let lines = self.lines?;
        let instruction = &body.instructions[index];
        let address = instruction.address - u64::from(instruction.flow == Flow::End);
        lines.find(body.instructions[0].address, address)
    }
}
