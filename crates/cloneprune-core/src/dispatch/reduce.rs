//! Sends each removed version's CPUs to its survivor, and drops the tests that then decide nothing.
//!
//! With `avx2` and `avx` sharing a body, the list `avx2 -> avx, avx -> avx, else default` still needs both
//! tests as pure logic. But a CPU that runs `avx2` code has all that `avx` code needs, so the first goes.

use super::{Arm, Choice, Dispatch, Resolver};
use crate::arch::Arch;
use crate::group::{Group, Verdict};

/// The AArch64 features whose run-time test means just what GCC's ISA bits say. Others have no bit
/// (`rpres`), share one (`sve2-pmull128`), or imply in GCC what hardware may lack (`sme` without SVE).
const EXACT_AARCH64_FEATURES: &[&str] = &[
    "fp", "simd", "crc", "lse", "rdm", "rdma", "dotprod", "fp16", "sve", "sve2",
];

impl Resolver {
    /// The resolver that chooses only among the versions that stay. `verdicts` are in the group's order.
    pub fn reduce(&self, group: &Group, verdicts: &[Verdict]) -> Self {
        let survivor = |choice: Choice| self.choice_of(verdicts[choice.version].same_as, choice);
        let old = self.dispatch.arms();
        let mut arms = Vec::new();
        for (position, arm) in old.iter().enumerate() {
            let leaf = survivor(arm.leaf);
            let caught_later = old[position + 1..]
                .iter()
                .take_while(|later| survivor(later.leaf) == leaf)
                .any(|later| self.real_cpus_imply(group, arm, later));
            if !caught_later {
                let condition = arm.condition.clone();
                arms.push(Arm { condition, leaf });
            }
        }
        Self {
            dispatch: Dispatch::new(arms, survivor(self.dispatch.fallback())),
            ..*self
        }
    }

    fn choice_of(&self, survivor: Option<usize>, old: Choice) -> Choice {
        let Some(version) = survivor else {
            return old;
        };
        // The GOT reaches any symbol, so it serves for a version that the resolver never chose.
        let known = self.dispatch.leaves().find(|leaf| leaf.version == version);
        known.unwrap_or(Choice {
            version,
            through_got: true,
        })
    }

    /// Whether each CPU that can run `arm`'s version passes `later`'s tests.
    fn real_cpus_imply(&self, group: &Group, arm: &Arm<Choice>, later: &Arm<Choice>) -> bool {
        let version = |arm: &Arm<Choice>| &group.versions[arm.leaf.version];
        let tests_its_isa = |arm: &Arm<Choice>| {
            let uses = self.dispatch.leaves().filter(|leaf| *leaf == arm.leaf);
            !arm.condition
                .tests()
                .iter()
                .any(|test| test.word().is_model())
                && uses.count() == 1
                && isa_is_what_is_tested(self.arch, &version(arm).target)
        };
        version(later).isa.is_subset_of(&version(arm).isa)
            && tests_its_isa(arm)
            && tests_its_isa(later)
    }
}

pub(crate) fn isa_is_what_is_tested(arch: Arch, target: &str) -> bool {
    match arch {
        Arch::X86_64 => !target.contains("no-"),
        Arch::Aarch64 => target
            .split('+')
            .all(|feature| EXACT_AARCH64_FEATURES.contains(&feature)),
    }
}
