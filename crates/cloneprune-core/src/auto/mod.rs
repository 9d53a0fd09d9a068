//! Automatic versions: which functions to clone for which levels, and which clones to keep.
//!
//! The compiler tries, and a [`Trial`] judges. A clone stays if it is safe (`eligibility`), gives the
//! original's bits (`exactness`), and saves enough time for its size (`estimate`).

mod cost;
mod eligibility;
mod estimate;
mod exactness;
mod frequency;
mod level;
pub mod profile;
mod promise;
mod stack;
pub mod table;
mod trial;
pub mod work;

pub use eligibility::{Conditions, MOST_STATEMENTS};
pub use level::{Level, UnknownLevel};
pub use stack::Recursion;
pub use trial::{Attempt, Effort, Policy, Trial};

use crate::candidate::LevelOutcome;
use crate::reason::{Reason, Refusal};

impl Refusal {
    pub fn into_outcome(self, level: Level) -> LevelOutcome {
        LevelOutcome {
            level,
            cloned: false,
            reason: self.reason,
            detail: self.detail,
            speedup: None,
            bytes: None,
        }
    }
}

/// Fails with the first rule that holds.
fn refuse_if<const N: usize>(rules: [(bool, Reason, &str); N]) -> Result<(), Refusal> {
    match rules.into_iter().find(|(holds, ..)| *holds) {
        Some((_, reason, detail)) => Err(Refusal::new(reason, detail)),
        None => Ok(()),
    }
}
