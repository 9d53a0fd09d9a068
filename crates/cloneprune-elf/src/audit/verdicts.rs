//! Hands the groups that were found to the judge, and names what it has judged.

use cloneprune_core::cpu::Target;
use cloneprune_core::group::{Group, Verdict, Version};
use cloneprune_core::reason::Reason;

use super::functions::Program;
use super::survey::Parts;
use super::{AuditedGroup, AuditedVersion, Dispatcher, Entry, Identity, Member, Options, names};
use crate::image::{Image, Place};
use crate::judge::{File, judge_recovered};

/// The name by which the judge knows the function at a place. Symbols may be missing, or repeat.
pub(super) fn label(place: Place) -> String {
    format!("\0{}:{}", place.section.0, place.offset)
}

/// The label of no function, for a version in another file.
const ELSEWHERE: &str = "\0";

pub(super) fn judge(
    file: File,
    program: Program,
    dispatchers: Vec<Dispatcher>,
    options: Options,
) -> Vec<AuditedGroup> {
    let groups: Vec<Group> = dispatchers
        .iter()
        .map(|dispatcher| group(file.image, dispatcher))
        .collect();
    let (functions, mentions) = program.for_judge(file.image, &dispatchers);
    let threads = 1 + options.spare_threads;
    let verdicts = judge_recovered(
        file,
        functions,
        mentions,
        &groups,
        options.listings,
        threads,
    );
    (dispatchers.into_iter().zip(verdicts))
        .map(|(dispatcher, verdicts)| audited(file, program.survey.parts, dispatcher, verdicts))
        .collect()
}

fn identify(image: &Image, member: &Member) -> Identity {
    names::identify(image, member.entry, member.target.as_ref())
}

fn group(image: &Image, dispatcher: &Dispatcher) -> Group {
    let version = |member: &Member| Version {
        symbol: member
            .entry
            .place()
            .map_or_else(|| ELSEWHERE.to_owned(), label),
        target: match &member.target {
            Some(target) => target.name.clone(),
            None => names::title(&identify(image, member)),
        },
        isa: member.target.as_ref().map(Target::isa).unwrap_or_default(),
    };
    Group {
        symbol: String::new(),
        resolver: dispatcher.resolver.map(label),
        versions: dispatcher.members.iter().map(version).collect(),
    }
}

fn audited(
    file: File,
    parts: &Parts,
    dispatcher: Dispatcher,
    verdicts: Vec<Verdict>,
) -> AuditedGroup {
    let members = dispatcher.members.iter().zip(verdicts).enumerate();
    let versions: Vec<AuditedVersion> = members
        .map(|(index, (member, mut verdict))| {
            if let Some(place) = member.entry.place() {
                if let Some(part) = parts.starting_at(place) {
                    verdict.bytes.get_or_insert(parts.all[part].size);
                } else if index != 0 {
                    verdict.reason = Reason::CannotTell;
                    verdict.detail = "no symbol or unwind data says where it ends".to_owned();
                }
            }
            AuditedVersion {
                identity: identify(file.image, member),
                target: member.target.as_ref().map(|target| target.name.clone()),
                verdict,
                chosen: dispatcher.chosen == Some(index),
            }
        })
        .collect();
    let default = dispatcher
        .members
        .first()
        .and_then(|member| member.entry.place());
    let address = default
        .or(dispatcher.resolver)
        .map(|place| file.layout.address(place));
    let default_symbol = versions
        .first()
        .and_then(|first| first.identity.symbol.as_deref());
    AuditedGroup {
        symbol: names::of_group(file.image, dispatcher.resolver, default_symbol),
        resolver: (dispatcher.resolver)
            .map(|place| names::identify(file.image, Entry::Here(place), None)),
        location: address.and_then(|address| file.lines.find(address, address)),
        not_understood: dispatcher.not_understood,
        versions,
    }
}
