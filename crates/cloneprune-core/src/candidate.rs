//! A function that automatic versioning looked at, and what came of each level.

use crate::auto::Level;
use crate::reason::Reason;
use crate::source::SourceLine;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub symbol: String,
    pub location: Option<SourceLine>,
    /// From the lowest level to the highest.
    pub levels: Vec<LevelOutcome>,
}

#[derive(Clone, Debug)]
pub struct LevelOutcome {
    pub level: Level,
    pub cloned: bool,
    pub reason: Reason,
    /// A phrase that says more than the reason does, or nothing.
    pub detail: String,
    /// Estimated, against the next lower version. 1.0 is no gain.
    pub speedup: Option<f64>,
    pub bytes: Option<u64>,
}
