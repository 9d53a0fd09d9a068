//! What follows about a CPU from its passing a version's test.
//!
//! It has that version's extensions and the command line's, and may have any others. A version for a model
//! tests for the model alone, so no extension implies it.

use super::{Use, Version};
use crate::arch::{Arch, IsaBits};
use crate::dispatch::isa_is_what_is_tested;

/// GCC takes these for Intel's whole Core family, which holds most other models.
const FAMILIES: [&str; 2] = ["corei7", "nehalem"];

impl Version {
    /// The model that an x86 resolver tests for, as in `arch=haswell`.
    pub(super) fn model(&self) -> Option<&str> {
        let mut parts = self.target.split(',');
        let name: &str = parts.find_map(|part| part.strip_prefix("arch="))?;
        (!name.starts_with("x86-64")).then_some(name)
    }

    pub(super) fn is_for_family(&self) -> bool {
        self.model().is_some_and(|name| FAMILIES.contains(&name))
    }

    /// Whether no CPU passes both tests. Models with the same extensions may be one under two names.
    pub(super) fn excludes(&self, other: &Self) -> bool {
        let is_one_model = |version: &Self| version.model().is_some() && !version.is_for_family();
        is_one_model(self) && is_one_model(other) && self.isa != other.isa
    }
}

impl Use {
    pub(super) fn default(&self) -> &Version {
        &self.versions[0]
    }

    pub(super) fn others(&self) -> impl Iterator<Item = &Version> + Clone {
        self.versions.iter().skip(1)
    }

    pub(super) fn known_of(&self, version: &Version) -> IsaBits {
        // On AArch64 a test may pass where GCC's idea of the feature's implications does not hold.
        if self.arch == Arch::Aarch64 && !isa_is_what_is_tested(self.arch, &version.target) {
            return self.default().isa.clone();
        }
        version.isa.union(&self.default().isa)
    }

    /// Whether every CPU that has the `known` extensions passes the version's test.
    pub(super) fn surely_passes(&self, known: &IsaBits, version: &Version) -> bool {
        version.model().is_none()
            && isa_is_what_is_tested(self.arch, &version.target)
            && version.isa.is_subset_of(known)
    }

    /// Whether the version is made from the default's source, for nothing that the default lacks.
    pub(super) fn adds_nothing(&self, version: &Version) -> bool {
        !self.list.is_empty() && self.surely_passes(&self.default().isa, version)
    }

    /// A version that takes every CPU with the `known` extensions before `version` is tried.
    pub(super) fn taken_earlier(&self, known: &IsaBits, version: &Version) -> Option<&Version> {
        self.others()
            .filter(|other| other.rank > version.rank && self.surely_passes(known, other))
            .max_by_key(|other| other.rank)
    }
}
