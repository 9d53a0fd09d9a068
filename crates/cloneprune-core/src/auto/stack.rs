//! Keeps clones from running a recursive program out of stack.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashSet;

use super::{Refusal, refuse_if};
use crate::reason::Reason;

/// The functions that may call themselves, as far as one unit shows.
pub struct Recursion<'a>(FxHashSet<&'a str>);

impl<'a> Recursion<'a> {
    /// Takes each call as its caller and its callee.
    pub fn among(calls: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let graph: DiGraphMap<&str, ()> = calls.collect();
        let cycles = (kosaraju_scc(&graph).into_iter())
            .filter(|members| members.len() > 1 || graph.contains_edge(members[0], members[0]));
        Self(cycles.flatten().collect())
    }

    /// Wide vectors are spilled to wide, aligned slots, and recursion pays for them at every depth.
    pub fn check_frame(
        &self,
        function: &str,
        original_bytes: u64,
        clone_bytes: u64,
    ) -> Result<(), Refusal> {
        refuse_if([(
            self.0.contains(function) && clone_bytes >= 2 * original_bytes,
            Reason::TooCostly,
            "it is recursive, and its stack frame would double",
        )])
    }
}
