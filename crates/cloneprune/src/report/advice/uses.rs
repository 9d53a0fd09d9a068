//! What one unit contributes to the advice: its functions' versions, and where their targets are written.

use cloneprune_core::advice;
use cloneprune_core::arch::Arch;
use cloneprune_core::group::{Group, Verdict};
use cloneprune_gcc::protocol::{Declaration, Function, Unit};
use rustc_hash::FxHashSet;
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

    let described = groups.iter().zip(verdicts).filter_map(|(group, verdicts)| {
        let members = group
            .versions
            .iter()
            .map(|version| lineage.function(&version.symbol));
        let members: Vec<&Function> = members.collect::<Option<_>>()?;
        let versions =
            (members.iter().zip(verdicts).enumerate()).map(|(index, (function, verdict))| {
                version(function, verdict.same_as.unwrap_or(index))
            });
        // An OpenMP body has its versions from the attribute of the function that held it.
        let source = lineage
            .source_of(&group.symbol)
            .and_then(|source| lineage.body(source));
        let holder: &Function = (source.filter(|source| declaration(source).is_some()))
            .or(lineage.body(&group.symbol))?;
        let (written, list) = (
            declaration(holder)?,
            &holder.versioning.as_ref()?.clone_list,
        );
        let expects_none: bool = group
            .resolver
            .as_ref()
            .is_some_and(|resolver| nothrow.contains(resolver));
        let mut declarations = members.iter().copied().filter_map(declaration);
        Some(Use {
            function: names::readable(&group.symbol),
            name: sources.word(written.positions.first()?),
            sites: finder.sites(sources, &written.positions, list),
            versions: advice::Use {
                arch,
                list: list.clone(),
                versions: versions.collect::<Option<_>>()?,
                loses_exceptions: expects_none && declarations.any(|each| each.may_throw),
            },
        })
    });
    described.collect()
}

/// `None` at a link, where GCC has forgotten the order of the versions.
fn version(function: &Function, class: usize) -> Option<advice::Version> {
    let (versioning, declaration) = (function.versioning.as_ref()?, declaration(function)?);
    Some(advice::Version {
        target: versioning.target.clone(),
        isa: versioning.isa.clone(),
        features: declaration.features.clone(),
        rank: declaration.rank?,
        class,
        fuses: function.gimple.as_ref().is_some_and(advice::fuses),
    })
}
