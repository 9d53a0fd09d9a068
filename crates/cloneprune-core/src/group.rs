//! A function's versions, and what was decided about each.

use crate::arch::IsaBits;
use crate::reason::Reason;
use crate::source::SourceLine;

/// The versions of one source function. The default is first.
#[derive(Clone, Debug)]
pub struct Group {
    /// The symbol that callers use: the dispatcher's, or the default's when the unit has none.
    pub symbol: String,
    pub resolver: Option<String>,
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug)]
pub struct Version {
    pub symbol: String,
    /// As written in the attribute.
    pub target: String,
    pub isa: IsaBits,
}

/// One for each version of a group, in the group's order.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The index of the version that stays in this one's place. `None` keeps this one.
    pub same_as: Option<usize>,
    pub reason: Reason,
    /// A phrase that a maintainer can act on, such as "256-bit vectors (AVX2) in the loop at line 12".
    pub detail: String,
    /// The source line of the instruction that `detail` is about.
    pub location: Option<SourceLine>,
    pub bytes: Option<u64>,
    /// The extensions above the baseline that its instructions use.
    pub extensions: Vec<String>,
    /// Its instructions without addresses, label numbers or padding, where a report asked for them.
    pub listing: Vec<String>,
}

impl Verdict {
    /// For a version that stays, and of which nothing else is known yet.
    pub fn kept(reason: Reason, detail: &str) -> Self {
        Self {
            same_as: None,
            reason,
            detail: detail.to_owned(),
            location: None,
            bytes: None,
            extensions: Vec::new(),
            listing: Vec::new(),
        }
    }
}
