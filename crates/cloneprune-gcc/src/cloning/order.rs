//! Spells an attempt as the plugin takes it: a symbol, a `target` attribute, and optimisation options.

use std::collections::BTreeMap;

use cloneprune_core::arch::Arch;
use cloneprune_core::auto::{Attempt, Effort};

/// The loop transformations that -O3 adds to -O2.
const LOOP_OPTIONS: [&str; 10] = [
    "fpeel-loops",
    "funroll-completely-grow-size",
    "funswitch-loops",
    "fsplit-loops",
    "floop-interchange",
    "floop-unroll-and-jam",
    "fversion-loops-for-strides",
    "ftree-loop-distribution",
    "fpredictive-commoning",
    "ftree-partial-pre",
];

const LOOSE_MATH_OPTIONS: [&str; 3] = [
    "funsafe-math-optimizations",
    "fassociative-math",
    "freciprocal-math",
];

/// `given` holds the options that the user set, which stay as they are unless results depend on them.
/// A function with an `optimize` attribute is `hand_tuned`, and gains no option at all.
pub fn order(
    attempt: &Attempt,
    function: &str,
    given: &BTreeMap<String, bool>,
    hand_tuned: bool,
) -> Vec<String> {
    let target: String = match attempt.level.arch() {
        Arch::X86_64 => attempt.features.join(","),
        Arch::Aarch64 => attempt
            .features
            .iter()
            .flat_map(|feature| ["+", feature])
            .collect(),
    };
    let mut tuning: Vec<(&str, &str)> = vec![("fvect-cost-model=", "dynamic")];
    if attempt.effort == Effort::Full {
        let forbids_unrolling: bool = given.get("-funroll-loops") == Some(&false)
            || given.get("-fpeel-loops") == Some(&false);
        let skipped: usize = if forbids_unrolling { 2 } else { 0 };
        tuning.push(("O", "3"));
        tuning.extend(LOOP_OPTIONS[skipped..].iter().map(|name| (*name, "1")));
    }
    if !attempt.vector_remainders {
        tuning.push(("-param=vect-epilogues-nomask=", "0"));
    }
    tuning.retain(|(name, _)| !hand_tuned && !given.contains_key(&format!("-{name}")));
    // With it, GCC leaves out `vzeroupper` before calls to baseline code, which then stalls.
    tuning.push(("fipa-ra", "0"));
    // Peeling trusts the type's alignment, and a search that starts otherwise would read into the next page.
    tuning.push(("-param=vect-max-peeling-for-alignment=", "0"));
    if !attempt.may_replace_loops {
        tuning.push(("ftree-loop-distribute-patterns", "0"));
    }
    if !attempt.may_fuse {
        tuning.push(("ffp-contract=", "off"));
    }

    if attempt.strict_math {
        tuning.extend(LOOSE_MATH_OPTIONS.map(|name| (name, "0")));
    }
    let settings = tuning
        .into_iter()
        .map(|(name, value)| format!("{name}={value}"));
    [attempt.level.clone_symbol(function), target]
        .into_iter()
        .chain(settings)
        .collect()
}
