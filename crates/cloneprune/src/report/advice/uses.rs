//! What one unit contributes to the advice: its functions' versions, and where their targets are written.

use cloneprune_core::advice;
use cloneprune_core::arch::Arch;
use cloneprune_core::group::{Group, Verdict};
use cloneprune_gcc::protocol::{Declaration, Function, Unit};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::report::lineage::Lineage;
use crate::report::source::{Finder, Quote, Site, Sources};
use crate::report::{Report, names};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Use {
    pub function: String,
    /// Its name in the source.
    pub name: Quote,
    pub sites: Vec<Site>,
    pub versions: advice::Use,
}

impl Report {
    /// Adds what advice will need and, with `excerpts`, the source of each function that has versions.
    pub fn read_sources(
        &mut self,
        unit: &Unit,
        arch: Arch,
        groups: &[Group],
        verdicts: &[Vec<Verdict>],
        excerpts: bool,
    ) {
        let mut sources = Sources::default();
        self.uses = uses(&mut sources, unit, arch, groups, verdicts);
        if excerpts {
            self.read_excerpts();
        }
    }

    /// Quotes each function's source, where this machine has it.
    pub fn read_excerpts(&mut self) {
        let mut sources = Sources::default();
        let groups = self
            .groups
            .iter()
            .map(|group| (group.symbol.as_ref(), &group.location));
        let cloned = self.candidates.iter().filter(|each| each.is_cloned());
        self.excerpts = groups
            .chain(cloned.map(|each| (Some(&each.symbol), &each.location)))
            .filter_map(|(symbol, location)| sources.excerpt(symbol?, location.as_ref()?))
            .collect();
    }
}

fn declaration(function: &Function) -> Option<&Declaration> {
    function.versioning.as_ref()?.declaration.as_ref()
}

fn uses(
    sources: &mut Sources,
    unit: &Unit,
    arch: Arch,
    groups: &[Group],
    verdicts: &[Vec<Verdict>],
) -> Vec<Use> {
    let lineage = Lineage::new(unit, groups);
    let finder = Finder::new(
        sources,
        &unit.clone_macros,
        unit.functions.iter().filter_map(declaration),
    );
    let nothrow = unit.dispatchers.iter().filter(|each| each.nothrow);
    let nothrow: FxHashSet<&String> = nothrow.map(|each| &each.resolver).collect();
    let functions: FxHashMap<&str, &Function> = unit
        .functions
        .iter()
        .map(|each| (each.symbol.as_str(), each))
        .collect();

    let described = groups.iter().zip(verdicts).filter_map(|(group, verdicts)| {
        let versions =
            (group.versions.iter().zip(verdicts).enumerate()).map(|(index, (version, verdict))| {
                let function: &Function = functions.get(version.symbol.as_str())?;
                Some(advice::Version {
                    target: version.target.clone(),
                    isa: version.isa.clone(),
                    features: declaration(function)?.features.clone(),
                    rank: declaration(function)?.rank?,
                    class: verdict.same_as.unwrap_or(index),
                    fuses: advice::fuses(function.gimple.iter().flat_map(|body| body.callees())),
                })
            });
        let own: &Declaration = declaration(lineage.body(&group.symbol)?)?;
        // An OpenMP body has its versions from the attribute of the function that held it.
        let source = lineage
            .source_of(&group.symbol)
            .and_then(|source| declaration(lineage.body(source)?));
        let written: &Declaration = source.unwrap_or(own);
        let may_throw = |version: &cloneprune_core::group::Version| {
            let function = functions.get(version.symbol.as_str());
            function
                .and_then(|function| declaration(function))
                .is_some_and(|each| each.may_throw)
        };
        Some(Use {
            function: names::readable(&group.symbol),
            name: sources.word(written.positions.first()?),
            sites: finder.sites(sources, written),
            versions: advice::Use {
                arch,
                list: written.clone_list.clone(),
                versions: versions.collect::<Option<_>>()?,
                loses_exceptions: group
                    .resolver
                    .as_ref()
                    .is_some_and(|resolver| nothrow.contains(resolver))
                    && group.versions.iter().any(may_throw),
            },
        })
    });
    described.collect()
}
