//! The plugin's description of a finished unit. It states facts and draws no conclusion.

use cloneprune_core::arch::IsaBits;
use cloneprune_core::gimple;
use cloneprune_core::source::SourceLine;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
pub struct Unit {
    /// The main source file.
    pub source: String,
    pub functions: Vec<Function>,
    pub dispatchers: Vec<Dispatcher>,
    /// Read-only tables that GCC made for itself, whose addresses no program can compare.
    pub anonymous_tables: Vec<String>,
    /// For a report: each use of a macro whose definition holds `target_clones`.
    pub clone_macros: Vec<MacroUse>,
    /// The registers that hold global variables.
    pub global_registers: Vec<String>,
    /// Whether GCC has a dump file waiting for the report.
    pub dump: bool,
}

/// An ifunc that GCC made to choose among versions.
#[derive(Clone, Debug, Deserialize)]
pub struct Dispatcher {
    pub symbol: String,
    pub resolver: String,
    /// The functions whose addresses the resolver takes.
    pub versions: Vec<String>,
    /// Whether callers are compiled to expect no exception from it.
    pub nothrow: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Function {
    pub symbol: String,
    pub location: Option<SourceLine>,
    /// The symbol of the function that GCC copied or outlined this one from, which need not survive.
    pub copy_of: Option<String>,
    pub versioning: Option<Versioning>,
    pub public: bool,
    pub interposable: bool,
    /// Whether the unit takes its address, or it is virtual.
    pub called_indirectly: bool,
    pub comdat_group: Option<String>,
    /// Whether the unit must define it even if unused, as after an explicit instantiation.
    pub owed: bool,
    /// Each of its own and its type's attributes, as `name` or `name(arguments)`.
    pub attributes: Vec<String>,
    /// Optimised GIMPLE, when a report or a dump needs it.
    pub gimple: Option<gimple::Body>,
    /// `None` for a version that was not compiled: its target adds nothing, GCC made it an alias,
    /// or it is in another partition.
    pub output: Option<Output>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Versioning {
    /// The symbol of the first version in GCC's list. Link-time optimisation forgets these lists.
    pub list: Option<String>,
    /// As written in the attribute.
    pub target: String,
    pub isa: IsaBits,
    /// The strings of the `target_clones` attribute that it was made from. Link-time optimisation may forget them.
    pub clone_list: Vec<String>,
    /// Whether link-time optimisation compiles it apart from its resolver, and so not in this unit.
    pub in_other_partition: bool,
    pub may_use_floats: bool,
    /// The versions, dispatchers and other functions with a target that it calls or has inlined.
    pub called_versions: Vec<String>,
    /// For a report.
    pub declaration: Option<Declaration>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Declaration {
    /// Of its name: in the definition, then in the declarations that have `target_clones`.
    pub positions: Vec<Position>,
    /// The extensions of its target, among the few that mark the levels.
    pub features: Vec<String>,
    /// How many versions its resolver tries after it. Unknown at link time.
    pub rank: Option<u32>,
    /// Whether an exception may leave it.
    pub may_throw: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Position {
    pub file: String,
    pub line: u32,
    /// In bytes, from 1. It is 0 where GCC has lost count.
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct MacroUse {
    pub name: String,
    /// Whether the targets come from its arguments.
    pub takes_list: bool,
    /// Of the word `target_clones` in its definition.
    pub keyword: Position,
    /// Of its name in this use, which may be in another macro's definition.
    pub spelled: Position,
    /// Of the outermost macro's use.
    pub expanded: Position,
}

/// What is known of a function's final instructions. Registers go by GCC's names (`di`, `xmm0`, `x0`, `v0`).
#[derive(Clone, Debug, Deserialize)]
pub struct Output {
    /// The bytes of the unit's assembly that were printed for it.
    pub text: std::ops::Range<usize>,
    pub calls: Vec<Call>,
    /// The registers that hold its result, each with the number of bytes in use.
    pub results: Vec<(String, u32)>,
    /// The registers that direct callers believe it changes, as a bit set. `None` where they assume the ABI's.
    pub clobbers: Option<Vec<u64>>,
    /// The stack alignment that direct callers believe it needs, in bits.
    pub stack_boundary: u32,
    /// About how much stack one call takes, without its callees and `alloca`.
    pub frame_bytes: u64,
    pub jump_tables: Vec<JumpTable>,
    /// Accesses whose order the program can observe: volatile ones, atomics and barriers.
    pub ordered_accesses: u32,
    /// Whether instructions other than calls may throw.
    pub non_call_exceptions: bool,
    /// Whether the address of one of its labels is taken, or is the goal of a jump from another function.
    pub labels_escape: bool,
    /// The templates of its inline assembly.
    pub inline_asm: Vec<String>,
    /// The NOPs that are reserved for patching: ahead of its symbol, and after it.
    pub patch_area: (u32, u32),
}

#[derive(Clone, Debug, Deserialize)]
pub struct Call {
    /// `None` for an indirect call.
    pub callee: Option<String>,
    /// The function that it is known to reach, behind any alias or table of addresses.
    pub reaches: Option<String>,
    /// The registers that carry arguments, each with the number of bytes in use.
    pub arguments: Vec<(String, u32)>,
    /// The registers that carry the result, likewise.
    pub results: Vec<(String, u32)>,
}

/// Labels are named as the assembly has them.
#[derive(Clone, Debug, Deserialize)]
pub struct JumpTable {
    pub label: String,
    pub targets: Vec<String>,
}

/// Of one of a function's `attributes`, without its arguments.
pub fn attribute_name(attribute: &str) -> &str {
    attribute
        .split_once('(')
        .map_or(attribute, |(name, _)| name)
}
