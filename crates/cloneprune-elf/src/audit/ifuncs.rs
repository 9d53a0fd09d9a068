//! From an ifunc's resolver to its versions and their targets.

use cloneprune_core::cpu::{Cpu, Target};
use cloneprune_core::dispatch::{Choice, Dispatch, init_function};

use super::names::{identify, symbols_at};
use super::survey::{Survey, Way};
use super::{Dispatcher, Entry, Member, baseline};
use crate::image::{Image, Place, SymbolKind};
use crate::resolver::{self, follow_choice_at};

/// Versions are compared pair by pair.
const MOST_VERSIONS: usize = 129;

/// `None` for a resolver that is known to have only one answer.
pub(super) fn follow(
    image: &Image,
    survey: &Survey,
    resolver: Place,
    cpu: Option<&Cpu>,
) -> Option<Dispatcher> {
    let mut dispatcher = Dispatcher {
        resolver: Some(resolver),
        not_understood: None,
        members: Vec::new(),
        chosen: None,
    };
    match follow_choice_at(image, resolver) {
        Ok(dispatch) => {
            add_choices(image, &mut dispatcher, &dispatch, cpu);
            // A version whose condition an earlier one's hides is never returned, but it takes room.
            for entry in mentioned(image, survey, resolver) {
                let members = &mut dispatcher.members;
                let is_init = entry.place().is_some_and(|place| {
                    Some(place) == image.place_named(init_function(image.arch()))
                });
                if members.len() < MOST_VERSIONS
                    && !is_init
                    && entry.place().is_some()
                    && members.iter().all(|member| member.entry != entry)
                {
                    members.push(Member {
                        entry,
                        target: None,
                    });
                }
            }
        }
        Err(why) => {
            dispatcher.not_understood = Some(why.to_string());
            let mut entries = mentioned(image, survey, resolver);
            if entries.len() > MOST_VERSIONS {
                entries.truncate(MOST_VERSIONS);
                dispatcher.not_understood = Some(format!(
                    "{why}, and names more than {MOST_VERSIONS} functions"
                ));
            }
            // The one that needs least stands for the default.
            entries.sort_by_cached_key(|entry| {
                let part = entry
                    .place()
                    .and_then(|place| survey.parts.starting_at(place));
                let symbol = identify(image, *entry, None).symbol;
                (
                    !symbol.is_some_and(|symbol| symbol.contains(".default")),
                    part.map_or(0, |part| {
                        baseline::extensions(image, survey.parts.all[part]).len()
                    }),
                )
            });
            let member = |entry| Member {
                entry,
                target: None,
            };
            dispatcher.members = entries.into_iter().map(member).collect();
        }
    }
    (dispatcher.members.len() > 1 || dispatcher.not_understood.is_some()).then_some(dispatcher)
}

fn add_choices(
    image: &Image,
    dispatcher: &mut Dispatcher,
    dispatch: &Dispatch<Choice<resolver::Target>>,
    cpu: Option<&Cpu>,
) {
    let entry = |choice: Choice<resolver::Target>| match choice.version {
        resolver::Target::Place(place) => Entry::Here(image.settled(place)),
        target @ resolver::Target::Symbol(symbol, _) => target
            .place(image)
            .map_or(Entry::Imported(symbol), Entry::Here),
    };
    let members = &mut dispatcher.members;
    members.push(Member {
        entry: entry(dispatch.fallback()),
        target: Some(Target::default_version()),
    });
    // From the least demanding up: a version that serves several conditions was made for the weakest.
    for arm in dispatch.arms().iter().rev() {
        let entry = entry(arm.leaf);
        if members.iter().all(|member| member.entry != entry) {
            members.push(Member {
                entry,
                target: Target::of_condition(image.arch(), &arm.condition),
            });
        }
    }
    for member in members.iter_mut() {
        let names = member
            .entry
            .place()
            .into_iter()
            .flat_map(|place| symbols_at(image, place, SymbolKind::Function));
        let names: Vec<_> = names
            .map(|symbol| String::from_utf8_lossy(symbol.name))
            .collect();
        if let ([only], Some(target)) = (&names[..], &mut member.target) {
            target.respell_as(only);
        }
    }
    let chosen = cpu.map(|cpu| entry(dispatch.choose(|word| cpu.word(word))));
    dispatcher.chosen = members
        .iter()
        .position(|member| Some(member.entry) == chosen);
}

/// The functions whose addresses a resolver takes.
fn mentioned(image: &Image, survey: &Survey, resolver: Place) -> Vec<Entry> {
    let parts = survey.reach(resolver, |way| matches!(way, Way::Jump | Way::Branch));
    let mut places: Vec<Place> = (parts.iter().flat_map(|part| survey.addresses(*part)))
        .filter(|place| survey.parts.starting_at(*place).is_some())
        .collect();
    places.sort_unstable();
    places.dedup();
    let mut imports = Vec::new();
    for part in parts {
        let from = &survey.imports[survey.imports.partition_point(|(user, _)| *user < part)..];
        let symbols = from
            .iter()
            .take_while(|(user, _)| *user == part)
            .map(|(_, symbol)| *symbol);
        imports.extend(symbols.filter(|symbol| image.symbol(*symbol).kind == SymbolKind::Function));
    }
    imports.sort_unstable();
    imports.dedup();
    let here = places.into_iter().map(Entry::Here);
    here.chain(imports.into_iter().map(Entry::Imported))
        .collect()
}
