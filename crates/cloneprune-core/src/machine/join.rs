//! What is known where several paths meet: the most specific state that describes them all.
//!
//! A location that holds the same value on every path keeps it. Any other gets an unknown, which it shares
//! with the locations, of either body, that agree with it on every path. Classes only ever split, so a
//! join changes no more often than it has locations.

use rustc_hash::FxHashMap;

use super::values::{Value, Values};

pub(super) struct Join {
    pub state: Vec<Value>,
    /// For a location that holds one of this join's unknowns, the first location of its class.
    leaders: Vec<Option<u16>>,
}

impl Join {
    pub fn new(state: Vec<Value>) -> Self {
        Self {
            leaders: vec![None; state.len()],
            state,
        }
    }

    /// Takes in one more path, and tells whether that changed anything. `number` is the join's own.
    pub fn widen(&mut self, number: usize, incoming: &[Value], values: &mut Values) -> bool {
        let mut classes = FxHashMap::default();
        for (location, &value) in incoming.iter().enumerate() {
            let expected = match self.leaders[location] {
                Some(leader) => incoming[usize::from(leader)],
                None => self.state[location],
            };
            if value != expected {
                let leader = *classes
                    .entry((self.state[location], value))
                    .or_insert(location as u16);
                self.leaders[location] = Some(leader);
                self.state[location] =
                    values.unknown("join", (number as u64) << 16 | u64::from(leader), &[]);
            }
        }
        !classes.is_empty()
    }
}
