//! Puts a body into a form that does not depend on how GCC happened to number it.
//!
//! Two bodies have the same structure when their blocks, locals and regions can be paired one to
//! one. No pairing is searched for: each body is walked from its entry in an order that only its
//! structure decides, and everything is renumbered by first appearance. Blocks are visited in the
//! order of their new numbers, and so are the definitions of locals and regions after them. Bodies
//! that can be paired then give equal lists of lines.

use rustc_hash::FxHashMap;

use super::body::{Block, Body, Function, Item, Phi, Reference};

/// What makes a version a version.
const IGNORED_ATTRIBUTES: [&str; 3] = ["target", "target_clones", "target_version"];
/// How the forms of statements that do nothing begin.
const IGNORED_STATEMENTS: [&str; 2] = ["statement=gimple_nop ", "statement=gimple_predict "];

/// Where two bodies go on with different parts, the earlier part here is the one that one lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Part {
    LoopHints,
    Statement,
    Edge,
    Phi,
    Declaration,
    Region,
    Signature,
    Attribute,
}

#[derive(Clone, Debug)]
pub(super) struct Line<'a> {
    pub part: Part,
    pub text: &'a str,
    pub form: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operand<'a> {
    /// Something of the function's own, by order of first appearance among its kind.
    Numbered(usize),
    SelfCall,
    Callee(&'a str),
    Address(&'a str),
    /// It carries its function's symbol, so that it equals nothing in another function.
    Opaque {
        construct: &'a str,
        within: &'a str,
    },
}

pub(super) fn lines(function: Function<'_>) -> Vec<Line<'_>> {
    let mut walk = Walk {
        function,
        lines: Vec::new(),
        blocks: Numbering::default(),
        locals: Numbering::default(),
        regions: Numbering::default(),
        dependences: Numbering::default(),
    };
    // Parameters are numbered first, but statements explain a difference best, so they lead.
    let signature: &Item = &function.body.signature;
    let parameters: Vec<Operand> = walk.operands(signature);
    walk.blocks(function.body);
    walk.locals(function.body);
    walk.regions(function.body);
    walk.push(
        Part::Signature,
        &signature.text,
        &signature.form,
        parameters,
    );
    walk.attributes();
    walk.lines
}

#[derive(Default)]
struct Numbering {
    new_of_old: FxHashMap<u32, usize>,
    old_of_new: Vec<u32>,
}

impl Numbering {
    fn number(&mut self, old: u32) -> usize {
        *self.new_of_old.entry(old).or_insert_with(|| {
            self.old_of_new.push(old);
            self.old_of_new.len() - 1
        })
    }

    /// The old number of the one that appeared in place `new`. Once all that appeared are used up,
    /// those that nothing refers to follow, in the order that `rest` gives.
    fn nth_or_rest(&mut self, new: usize, rest: &mut impl Iterator<Item = u32>) -> Option<u32> {
        while new >= self.old_of_new.len() {
            self.number(rest.next()?);
        }
        Some(self.old_of_new[new])
    }
}

struct Walk<'a> {
    function: Function<'a>,
    lines: Vec<Line<'a>>,
    blocks: Numbering,
    locals: Numbering,
    regions: Numbering,
    dependences: Numbering,
}

impl<'a> Walk<'a> {
    fn attributes(&mut self) {
        let mut attributes: Vec<&str> = self
            .function
            .attributes
            .iter()
            .map(String::as_str)
            .collect();
        attributes.retain(|attribute| {
            let name: &str = attribute
                .split_once('(')
                .map_or(attribute, |(name, _)| name);
            !IGNORED_ATTRIBUTES.contains(&name)
        });
        attributes.sort_unstable();
        attributes.dedup();
        for text in attributes {
            self.push(Part::Attribute, text, text, Vec::new());
        }
    }

    fn blocks(&mut self, body: &'a Body) {
        let by_number: FxHashMap<u32, &Block> = body
            .blocks
            .iter()
            .map(|block| (block.number, block))
            .collect();
        let mut unreachable = body.blocks.iter().map(|block| block.number);
        self.blocks.number(body.entry);
        for new in 0.. {
            let Some(old) = self.blocks.nth_or_rest(new, &mut unreachable) else {
                break;
            };
            if let Some(block) = by_number.get(&old) {
                self.block(new, block);
            }
        }
    }

    fn block(&mut self, new: usize, block: &'a Block) {
        if let Some(hints) = &block.loop_hints {
            self.item(Part::LoopHints, hints);
        }
        let first: usize = self.lines.len();
        for statement in &block.statements {
            if !IGNORED_STATEMENTS
                .iter()
                .any(|start| statement.form.starts_with(start))
            {
                self.item(Part::Statement, statement);
            }
        }
        // A block without edges ends too.
        let last: &str = self.lines[first..]
            .last()
            .map_or("an empty block", |line| line.text);
        self.push(Part::Edge, last, "", vec![Operand::Numbered(new)]);

        // A switch has numbered its targets by now; other edges differ in kind.
        let mut edges: Vec<&(String, u32)> = block.edges.iter().collect();
        edges.sort_by_key(|(kind, to)| (kind, self.blocks.new_of_old.get(to).copied()));
        for (kind, to) in edges {
            let to = Operand::Numbered(self.blocks.number(*to));
            self.push(Part::Edge, last, kind, vec![to]);
        }
    }

    /// A PHI comes with its result's declaration, since the order of a block's PHIs means nothing.
    fn locals(&mut self, body: &'a Body) {
        let phis = body.blocks.iter().flat_map(|block| &block.phis);
        let phi_of: FxHashMap<u32, &Phi> = phis.clone().map(|phi| (phi.result, phi)).collect();
        let mut unused = phis.map(|phi| phi.result);
        for new in 0.. {
            let Some(old) = self.locals.nth_or_rest(new, &mut unused) else {
                break;
            };
            if let Some(declaration) = body.locals.get(old as usize) {
                self.item(Part::Declaration, declaration);
            }
            if let Some(phi) = phi_of.get(&old) {
                self.phi(phi);
            }
        }
    }

    fn phi(&mut self, phi: &'a Phi) {
        let mut arguments: Vec<(usize, &Item)> = phi
            .arguments
            .iter()
            .map(|(from, value)| (self.blocks.number(*from), value))
            .collect();
        arguments.sort_by_key(|(from, _)| *from);
        for (from, value) in arguments {
            let mut operands: Vec<Operand> = self.operands(value);
            operands.push(Operand::Numbered(from));
            self.push(Part::Phi, &phi.text, &value.form, operands);
        }
    }

    fn regions(&mut self, body: &'a Body) {
        for new in 0.. {
            let Some(&old) = self.regions.old_of_new.get(new) else {
                break;
            };
            if let Some(Some(region)) = body.regions.get(old as usize) {
                self.item(Part::Region, region);
            }
        }
    }

    fn item(&mut self, part: Part, item: &'a Item) {
        let operands: Vec<Operand> = self.operands(item);
        self.push(part, &item.text, &item.form, operands);
    }

    fn push(&mut self, part: Part, text: &'a str, form: &'a str, operands: Vec<Operand<'a>>) {
        self.lines.push(Line {
            part,
            text,
            form,
            operands,
        });
    }

    fn operands(&mut self, item: &'a Item) -> Vec<Operand<'a>> {
        let within: &str = self.function.symbol;
        let operands = item.references.iter().map(|reference| match reference {
            Reference::Local(old) => Operand::Numbered(self.locals.number(*old)),
            Reference::Block(old) => Operand::Numbered(self.blocks.number(*old)),
            Reference::Region(old) => Operand::Numbered(self.regions.number(*old)),
            Reference::Dependence(old) => Operand::Numbered(self.dependences.number(*old)),
            // GCC recurses through a local alias where the symbol itself could be interposed.
            Reference::Callee(symbol) if symbol.trim_end_matches(".localalias") == within => {
                Operand::SelfCall
            }
            Reference::Callee(symbol) => Operand::Callee(symbol),
            Reference::Address(symbol) => Operand::Address(symbol),
            Reference::Opaque(construct) => Operand::Opaque { construct, within },
        });
        operands.collect()
    }
}
