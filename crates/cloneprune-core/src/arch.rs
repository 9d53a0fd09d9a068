//! The architectures that cloneprune understands.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arch {
    #[serde(rename = "x86_64")]
    X86_64,
    #[serde(rename = "aarch64")]
    Aarch64,
}

/// The extensions that a function was compiled for, as bits whose meaning only their producer knows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct IsaBits(pub Vec<u64>);

impl IsaBits {
    /// Unknown when either set is.
    pub fn union(&self, other: &Self) -> Self {
        let words = self.0.iter().zip(&other.0);
        Self(words.map(|(ours, theirs)| ours | theirs).collect())
    }

    /// False when either set is unknown.
    pub fn is_subset_of(&self, other: &Self) -> bool {
        !self.0.is_empty()
            && self.0.len() == other.0.len()
            && self
                .0
                .iter()
                .zip(&other.0)
                .all(|(ours, theirs)| ours & !theirs == 0)
    }
}
