//! Finds the versions in a finished file, stripped or not, and has them judged.
//!
//! A compiler tells the judge where functions and jump tables are and which versions form a group. Here all
//! that is read from the file instead: bounds from symbols and unwind data, then one survey of what each piece
//! of code refers to, and from that libgcc's data, the groups, the jump tables and the cold parts.

mod baseline;
mod functions;
mod guards;
mod ifuncs;
mod libgcc;
mod names;
mod survey;
mod tables;
mod verdicts;

use cloneprune_core::cpu::{Cpu, Target};
use cloneprune_core::group::Verdict;
use cloneprune_core::source::SourceLine;

use crate::image::{Image, Place};
use crate::judge::File;
use crate::layout::Layout;
use crate::lines::LazyLines;
use crate::unwind::Unwinding;
use functions::Program;
use survey::{Parts, Survey};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Fill each verdict's `listing`.
    pub listings: bool,
    /// Mark the versions that this CPU runs.
    pub cpu: Option<&'a Cpu>,
    /// How many threads may compare versions, beside the caller's.
    pub spare_threads: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Audit {
    pub groups: Vec<AuditedGroup>,
    /// The functions that no dispatch protects, and that need more than the baseline.
    pub above_baseline: Vec<Unguarded>,
    /// What could not be examined.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct AuditedGroup {
    /// The symbol that callers use.
    pub symbol: Option<String>,
    /// `None` where one of cloneprune's guards chooses.
    pub resolver: Option<Identity>,
    pub location: Option<SourceLine>,
    /// Why the conditions are unknown. The versions are then the functions whose addresses the resolver takes.
    pub not_understood: Option<String>,
    /// The default is first.
    pub versions: Vec<AuditedVersion>,
}

#[derive(Clone, Debug)]
pub struct AuditedVersion {
    pub identity: Identity,
    pub target: Option<String>,
    pub verdict: Verdict,
    /// Whether the CPU in the options runs it.
    pub chosen: bool,
}

#[derive(Clone, Debug)]
pub struct Unguarded {
    pub identity: Identity,
    pub location: Option<SourceLine>,
    pub extensions: Vec<&'static str>,
}

/// What is known of which function something is.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub symbol: Option<String>,
    /// In an object, the offset in its section. `None` for a function of another file.
    pub address: Option<u64>,
}

/// A choice among versions, as it was found.
struct Dispatcher {
    resolver: Option<Place>,
    not_understood: Option<String>,
    /// The default is first.
    members: Vec<Member>,
    /// The index of the member that the CPU in the options runs.
    chosen: Option<usize>,
}

struct Member {
    entry: Entry,
    target: Option<Target>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Here(Place),
    Imported(crate::image::SymbolId),
}

impl Entry {
    fn place(self) -> Option<Place> {
        match self {
            Self::Here(place) => Some(place),
            Self::Imported(_) => None,
        }
    }
}

/// `debug` is the file's separate debug file, if it has one.
pub fn audit<'data>(
    mut image: Image<'data>,
    debug: Option<&Image<'data>>,
    options: Options,
) -> Audit {
    if image.sections().next().is_none() {
        let gaps = vec!["it has no section headers, so its code cannot be found".to_owned()];
        return Audit {
            gaps,
            ..Audit::default()
        };
    }
    if let Some(debug) = debug.filter(|_| !image.has_symbol_table()) {
        image.adopt_symbols(debug);
    }
    let parts = Parts::of(&image);
    let resolvers = image.resolvers();
    // Most files choose nothing, and need no survey.
    let dispatches =
        !resolvers.is_empty() || libgcc::constructor(&image).is_some() || guards::may_be_in(&image);
    let survey = dispatches.then(|| Survey::of(&image, &parts));
    if let Some(survey) = survey.as_ref().filter(|_| image.is_linked()) {
        let found = libgcc::recognise(&image, survey, &resolvers);
        image.supply_symbols(&found);
    }

    let layout = Layout::new(&image);
    let debug_layout = debug.map(Layout::new);
    let lines = LazyLines::new(debug_layout.as_ref().unwrap_or(&layout));
    let mut audit = Audit {
        gaps: parts.gaps(&image),
        ..Audit::default()
    };
    let mut exposed = vec![true; parts.all.len()];
    if let Some(survey) = &survey {
        let unwinding = Unwinding::new(&image, &layout);
        let file = File {
            image: &image,
            layout: &layout,
            unwinding: &unwinding,
            lines: &lines,
        };
        let cpu = options.cpu.filter(|cpu| cpu.arch() == image.arch());
        let dispatchers = find_dispatchers(&image, survey, &resolvers, cpu);
        let program = Program::recover(file, survey, &dispatchers);
        exposed = baseline::exposed(&image, &program, &dispatchers);
        audit.groups = verdicts::judge(file, program, dispatchers, options);
    }
    let exposed = parts
        .all
        .iter()
        .zip(exposed)
        .filter(|(_, exposed)| *exposed);
    for (part, _) in exposed {
        let extensions = baseline::extensions(&image, *part);
        if !extensions.is_empty() && !baseline::is_vector_variant(&image, *part) {
            let address = layout.address(part.start);
            audit.above_baseline.push(Unguarded {
                identity: names::identify(&image, Entry::Here(part.start), None),
                location: lines.find(address, address),
                extensions,
            });
        }
    }
    audit
}

/// `resolvers` are those of the file's ifuncs, in order.
fn find_dispatchers(
    image: &Image,
    survey: &Survey,
    resolvers: &[Place],
    cpu: Option<&Cpu>,
) -> Vec<Dispatcher> {
    let follow = |resolver: &Place| ifuncs::follow(image, survey, *resolver, cpu);
    let mut dispatchers: Vec<_> = resolvers.iter().filter_map(follow).collect();
    let unused = libgcc::unused_resolvers(image, survey);
    let unused = unused
        .iter()
        .filter(|place| resolvers.binary_search(place).is_err());
    dispatchers.extend(
        unused
            .filter_map(follow)
            .filter(|found| found.not_understood.is_none()),
    );
    dispatchers.extend(guards::find(image, survey, cpu));
    dispatchers
}
