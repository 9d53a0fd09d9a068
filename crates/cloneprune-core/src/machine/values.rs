//! Symbolic values, numbered so that equal expressions get equal numbers.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Operation;

/// One piece of a node's result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Value(u32);

/// The most inputs and the most pieces of one node.
const ARITY: usize = 8;

impl Value {
    /// A later piece of the result whose first piece this is.
    pub fn piece(self, index: usize) -> Self {
        Self(self.0 + index as u32)
    }

    fn node(self) -> usize {
        self.0 as usize / ARITY
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Node {
    operation: Operation,
    /// Padded with the default value, which no node has.
    inputs: [Value; ARITY],
}

/// Most of a proof's time goes here, so it takes whole words, and of the name only what tells most apart.
impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let name = self.operation.name.as_bytes();
        let ends = [name.first(), name.last()].map(|letter| letter.copied().unwrap_or(0));
        state.write_usize(name.len() << 16 | usize::from(u16::from_le_bytes(ends)));
        state.write_u64(self.operation.detail);
        for pair in self.inputs.chunks_exact(2) {
            state.write_u64(u64::from(pair[0].0) << 32 | u64::from(pair[1].0));
        }
    }
}

/// Which jump table's address a value was computed from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Source {
    #[default]
    NoTable,
    Table(u32),
    Several,
}

#[derive(Clone, Copy, Default)]
struct Notes {
    source: Source,
    /// The instruction of each body that computed it last.
    origins: [Option<u32>; 2],
}

const PACK: Operation = Operation::new("pack", 0);
/// Enough for a proof that fails early, as most do.
const FIRST_ROOM: usize = 3000;
const OFFSET: &str = "offset";

pub(super) struct Values {
    /// Each node's first value, by the node's hash.
    numbers: HashTable<Value>,
    nodes: Vec<(Node, Notes)>,
    /// The body and instruction that are being run.
    pub running: (usize, usize),
}

impl Values {
    pub fn new() -> Self {
        let mut values = Self {
            numbers: HashTable::with_capacity(FIRST_ROOM),
            nodes: Vec::with_capacity(FIRST_ROOM),
            running: (0, 0),
        };
        values.unknown("nothing", 0, &[]);
        values
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// A value that no instruction is to be blamed for, and that stems from no jump table.
    pub fn unknown(&mut self, name: &'static str, detail: u64, inputs: &[Value]) -> Value {
        debug_assert!(inputs.len() <= ARITY);
        let node = Node {
            operation: Operation::new(name, detail),
            inputs: std::array::from_fn(|index| inputs.get(index).copied().unwrap_or_default()),
        };
        let nodes = &mut self.nodes;
        let entry = self.numbers.entry(
            FxBuildHasher.hash_one(node),
            |known| nodes[known.node()].0 == node,
            |known| FxBuildHasher.hash_one(nodes[known.node()].0),
        );
        let add = || {
            nodes.push((node, Notes::default()));
            Value(((nodes.len() - 1) * ARITY) as u32)
        };
        *entry.or_insert_with(add).get()
    }

    /// The result of an operation of the running instruction.
    pub fn apply(&mut self, operation: Operation, inputs: &[Value]) -> Value {
        if inputs.len() > ARITY {
            let mut shorter = inputs[..ARITY - 1].to_vec();
            shorter.push(self.apply(Operation::new("rest", 0), &inputs[ARITY - 1..]));
            return self.apply(operation, &shorter);
        }
        let value = self.unknown(operation.name, operation.detail, inputs);
        let sources = inputs.iter().map(|input| self.source(*input));
        let source = sources.fold(self.source(value), |ours, theirs| match (ours, theirs) {
            (one, Source::NoTable) | (Source::NoTable, one) => one,
            _ if ours == theirs => ours,
            _ => Source::Several,
        });
        let notes = &mut self.nodes[value.node()].1;
        notes.source = source;
        notes.origins[self.running.0] = Some(self.running.1 as u32);
        value
    }

    pub fn source(&self, value: Value) -> Source {
        self.nodes[value.node()].1.source
    }

    pub fn set_source(&mut self, value: Value, source: Source) {
        self.nodes[value.node()].1.source = source;
    }

    /// One value for several pieces.
    pub fn pack(&mut self, pieces: &[Value]) -> Value {
        match pieces {
            [only] => *only,
            _ => self.apply(PACK, pieces),
        }
    }

    /// Splits a number of at most four pieces into a base and a constant that was added to it.
    pub fn split_offset(&self, pieces: &[Value]) -> ([Value; 4], i64) {
        let node = &self.nodes[pieces[0].node()].0;
        let whole = Value((pieces[0].node() * ARITY) as u32);
        let is_sum = node.operation.name == OFFSET
            && node
                .inputs
                .iter()
                .position(|input| *input == Value::default())
                == Some(pieces.len())
            && pieces
                .iter()
                .enumerate()
                .all(|(index, piece)| *piece == whole.piece(index));
        let (from, by) = match is_sum {
            true => (&node.inputs[..pieces.len()], node.operation.detail as i64),
            false => (pieces, 0),
        };
        let mut base = [Value::default(); 4];
        base[..from.len()].copy_from_slice(from);
        (base, by)
    }

    /// Adds a constant in place. Sums are folded, since a scheduler that moves an increment past an access
    /// makes up for it in the access's displacement.
    pub fn add_offset(&mut self, pieces: &mut [Value], by: i64) {
        let (base, earlier) = self.split_offset(pieces);
        let base = &base[..pieces.len()];
        let bits = 4 << pieces.len();
        let total = earlier.wrapping_add(by) as u64 & (u64::MAX >> (64 - bits));
        if total == 0 {
            pieces.copy_from_slice(base);
        } else {
            spread(self.apply(Operation::new(OFFSET, total), base), pieces);
        }
    }

    /// The earliest instructions that make two values differ, as far as their expressions run alike.
    pub fn blame(&self, mut values: [Value; 2]) -> Option<[usize; 2]> {
        let mut blamed = None;
        loop {
            let [(ours, our_notes), (theirs, their_notes)] =
                values.map(|value| &self.nodes[value.node()]);
            if let (Some(first), Some(second)) = (our_notes.origins[0], their_notes.origins[1])
                && ours.operation != PACK
                && theirs.operation != PACK
            {
                blamed = Some([first as usize, second as usize]);
            }
            // Inputs that commute are sorted, so one that both have may stand anywhere.
            let unshared = |node: &Node, other: &Node| {
                node.inputs
                    .into_iter()
                    .find(|input| !other.inputs.contains(input))
            };
            match unshared(ours, theirs).zip(unshared(theirs, ours)) {
                Some(inputs) if ours.operation == theirs.operation => values = inputs.into(),
                _ => return blamed,
            }
        }
    }
}

/// Fills `pieces` with those of a result.
pub(super) fn spread(result: Value, pieces: &mut [Value]) {
    for (index, piece) in pieces.iter_mut().enumerate() {
        *piece = result.piece(index);
    }
}
