//! What a compiler knows about an object and its bytes do not say. A fact that is missing makes the
//! comparison stricter, never laxer.

use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// By symbol.
    pub functions: FxHashMap<String, FunctionFacts>,
    /// Symbols of read-only tables whose addresses no program can compare, which may match by contents.
    /// That needs relocations that name the table itself, as they do if it is global, or a section to itself.
    pub anonymous_tables: Vec<String>,
    /// Whether the unit keeps a variable in a register, which every call and return then passes along.
    pub global_registers: bool,
}

/// Registers by GCC's names (`di`, `xmm0`, `x0`, `v0`), each with the number of bytes in use.
pub type Registers = Vec<(String, u32)>;

#[derive(Clone, Debug, Default)]
pub struct FunctionFacts {
    /// A callee may be listed many times. One that is not listed may use every register that the ABI allows.
    pub calls: Vec<CallFacts>,
    /// The registers that hold its result.
    pub results: Option<Registers>,
    pub jump_tables: Vec<JumpTable>,
    /// The number of volatile accesses, atomics and barriers. Loads may change places only if it is zero.
    pub ordered_accesses: Option<u32>,
    /// Whether instructions other than calls may throw.
    pub non_call_exceptions: Option<bool>,
    /// The registers that direct callers believe it changes, as a bit set. `None` where they assume the ABI's.
    pub clobbers: Option<Vec<u64>>,
    /// The stack alignment that direct callers believe it needs.
    pub stack_boundary: Option<u32>,
    /// Whether a definition from elsewhere may take its place. Unless stated, any symbol that is not local may.
    pub interposable: Option<bool>,
    /// Shared by the versions of one group and by the compiler's copies of them.
    pub family: Option<usize>,
    /// Phrases such as "the attribute `ms_abi`". Functions are equal only if they have the same ones.
    pub traits: Vec<String>,
    /// Whether it holds inline assembly, whose NOPs are then not taken for padding.
    pub inline_asm: bool,
    /// Why it cannot be removed. It may still take another version's place.
    pub pinned: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct CallFacts {
    /// `None` for an indirect call.
    pub callee: Option<String>,
    pub arguments: Registers,
    pub results: Registers,
}

/// Labels are named as the object's symbol table has them.
#[derive(Clone, Debug, Default)]
pub struct JumpTable {
    pub label: String,
    pub targets: Vec<String>,
}
