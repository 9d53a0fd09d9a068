//! A function's body, reduced to what it costs to run and how it treats floating-point numbers.

use serde::Deserialize;

#[derive(Clone, Debug, Default)]
pub struct Work {
    pub blocks: Vec<Block>,
    /// By the number that blocks give. Number zero is the function itself, and `None`.
    pub loops: Vec<Option<Loop>>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The compiler's guess of how often it runs in one call.
    pub runs: f64,
    /// The innermost loop around it.
    pub in_loop: usize,
    pub heads_loop: bool,
    /// Whether no pass of that loop goes round it.
    pub runs_every_pass: bool,
    /// How many of its edges leave that loop.
    pub exits: usize,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Loop {
    pub parent: usize,
    /// The compiler's guesses of how often it is entered in one call, and how often its body runs.
    pub entries: f64,
    pub runs: f64,
    /// A bound on how often its body runs again after the first time.
    pub most_repeats: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    pub inputs: Vec<Input>,
    pub result: Option<ValueId>,
    /// Of the result or the value stored.
    pub shape: Shape,
    /// Of the first input.
    pub input_shape: Shape,
    pub volatile: bool,
    pub float_use: Option<FloatUse>,
    /// Names the variable that it loads or stores, if that is on the stack and small.
    pub small_local: Option<u32>,
    /// The size of the widest vector that a call passes or receives.
    pub passed_vector_bytes: u32,
    /// Equal for steps that come from one operator in the source. Zero if unknown.
    pub place: u64,
}

/// How a step turns floating-point numbers into a truth or an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatUse {
    /// An ordering, such as `isless`, that raises no exception on a NaN.
    QuietTest,
    /// An ordering that does.
    LoudTest,
    ToSigned,
    ToUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct ValueId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum Input {
    Value(ValueId),
    /// Its text; that of one lane, for a vector of equal lanes.
    Constant(String),
    /// Memory, or an address.
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Shape {
    pub is_float: bool,
    pub element_bits: u64,
    /// The fewest that it can have.
    pub lanes: u32,
    pub scalable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Copy,
    /// Takes one of its inputs, by the path that led here.
    Join,
    Load,
    Store,
    Gather,
    /// Moves, widens or narrows the lanes of vectors.
    Shuffle,
    Extract,
    /// Makes a vector of scalars.
    Build,
    Add,
    Subtract,
    Multiply,
    Divide,
    SquareRoot,
    /// Multiplies and adds with one rounding. The last input is the addend.
    Fused,
    /// Adds a vector's lanes to a scalar, one by one.
    OrderedSum,
    /// Negation, absolute value, or a copy of the sign.
    Sign,
    Convert,
    Round,
    Compare,
    Select,
    MinMax,
    Shift,
    PopCount,
    LeadingZeros,
    Branch,
    /// Gives the lane or the width of a loop that is marked for SIMD.
    SimdLane,
    Call(String),
    /// A call such as `sin`, whose result may differ in the last bit if the compiler works it out itself.
    MathCall(String),
    /// A call such as `memset`, which compilers add and drop at will.
    Helper(String),
    Asm(Asm),
    /// Anything else, by the compiler's name for it. On integers it is exact, whatever it is.
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Asm {
    pub template: String,
    pub constraints: Vec<String>,
    pub clobbers: Vec<String>,
}

impl Work {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.blocks.iter().flat_map(|block| &block.steps)
    }

    pub fn has(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.steps().any(|step| test(&step.op))
    }

    pub fn loop_at(&self, number: usize) -> Option<&Loop> {
        self.loops.get(number)?.as_ref()
    }
}

impl Shape {
    pub fn bits(self) -> u64 {
        self.element_bits.saturating_mul(self.lanes.into())
    }
}

impl Step {
    /// Its inputs, without constants and memory.
    pub fn values(&self) -> impl Iterator<Item = ValueId> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Value(value) => Some(*value),
            _ => None,
        })
    }

    pub fn lanes(&self) -> u32 {
        self.shape.lanes.max(self.input_shape.lanes).max(1)
    }

    pub fn is_vector(&self) -> bool {
        self.lanes() > 1
    }

    /// Whether it works on floating-point numbers, rather than just passing them along.
    pub fn computes_floats(&self) -> bool {
        let passes_along: bool = self.op.only_moves_data()
            || matches!(self.op, Op::Call(_) | Op::Asm(_) | Op::Helper(_));
        (self.shape.is_float || self.input_shape.is_float) && !passes_along
    }
}

impl Op {
    pub fn only_moves_data(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Copy | Join | Load | Store | Gather | Shuffle | Extract | Build | Select
        )
    }
}
