//! A function's GIMPLE as the plugin describes it.

use serde::Deserialize;

/// A body, with what the comparison needs to know of its declaration.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub symbol: &'a str,
    pub interposable: bool,
    /// As `name` or `name(arguments)`.
    pub attributes: &'a [String],
    pub body: &'a Body,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Body {
    pub(super) signature: Item,
    /// The number of the block that runs first.
    pub(super) entry: u32,
    /// Without GCC's entry and exit blocks.
    pub(super) blocks: Vec<Block>,
    /// Exception regions, by GCC's numbers. `None` for one that was deleted.
    pub(super) regions: Vec<Option<Item>>,
    /// The declarations of SSA names, variables, parameters and private tables.
    pub(super) locals: Vec<Item>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Block {
    pub number: u32,
    /// What the source asked for the loop that this block heads.
    pub loop_hints: Option<Item>,
    pub phis: Vec<Phi>,
    /// Without labels and debug statements.
    pub statements: Vec<Item>,
    /// Each as its kind and the block that it leads to.
    pub edges: Vec<(String, u32)>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Phi {
    pub text: String,
    pub result: u32,
    /// Each as the block that it comes from and its value.
    pub arguments: Vec<(u32, Item)>,
}

/// A statement, a declaration or an operand.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Item {
    /// As GCC prints it. It is shown, and never compared.
    pub text: String,
    /// Its tree in prefix order, as `aspect=value` words with a space after each.
    pub form: String,
    /// What the form leaves out because its name or number means nothing, in order.
    pub references: Vec<Reference>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reference {
    Local(u32),
    Block(u32),
    Region(u32),
    /// A dependence clique, or a base within one.
    Dependence(u32),
    /// The symbol of a function that is called.
    Callee(String),
    /// The symbol of a function whose address is a value.
    Address(String),
    /// The name of a construct that the plugin cannot describe.
    Opaque(String),
}

impl Body {
    /// Without entry and exit.
    pub fn basic_blocks(&self) -> usize {
        self.blocks.len()
    }

    /// The symbol that each direct call names.
    pub fn callees(&self) -> impl Iterator<Item = &str> {
        let references = self
            .all_statements()
            .flat_map(|statement| &statement.references);
        references.filter_map(|reference| match reference {
            Reference::Callee(symbol) => Some(symbol.as_str()),
            _ => None,
        })
    }

    /// The name of each of GCC's internal functions that it calls, such as `FMA`.
    pub fn internal_calls(&self) -> impl Iterator<Item = &str> {
        self.all_statements().filter_map(|statement| {
            let rest: &str = statement
                .form
                .strip_prefix("statement=gimple_call callee=")?;
            rest.split(' ').next()
        })
    }

    fn all_statements(&self) -> impl Iterator<Item = &Item> {
        self.blocks.iter().flat_map(|block| &block.statements)
    }

    /// Without PHIs, labels and debug statements.
    pub fn statements(&self) -> usize {
        self.blocks.iter().map(|block| block.statements.len()).sum()
    }
}
