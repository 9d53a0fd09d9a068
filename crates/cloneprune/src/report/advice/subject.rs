//! Which uses a piece of advice must hold for.
//!
//! To count a use too many only makes the advice cautious, while to miss one makes it wrong. So lists that are
//! made by the same macro count as one, and a use whose attribute was not found counts for every equal list.

use std::collections::BTreeMap;

use cloneprune_core::advice;
use rustc_hash::FxHashSet;

use super::Use;
use crate::report::source::{Quote, Site};

/// An attribute, or a function whose attribute was not found or whose versions are written by hand.
pub struct Subject<'a> {
    pub quote: &'a Quote,
    pub site: Option<&'a Site>,
    pub uses: Vec<&'a Use>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Place((&'a str, u32, usize)),
    Macros(&'a str),
    List(&'a [String]),
}

impl<'a> Subject<'a> {
    pub fn versions(&self) -> Vec<&'a advice::Use> {
        self.uses.iter().map(|each| &each.versions).collect()
    }

    /// Macros may make the list differ between compilations.
    pub fn has_one_list(&self) -> bool {
        let first: &Vec<String> = &self.uses[0].versions.list;
        self.uses.iter().all(|each| each.versions.list == *first)
    }

    /// The strings of the first use, and the targets that the others add.
    pub fn list(&self) -> Vec<String> {
        let mut list: Vec<String> = self.uses[0].versions.list.clone();
        for target in self
            .uses
            .iter()
            .flat_map(|each| advice::targets(&each.versions.list))
        {
            if !advice::targets(&list).any(|known| known == target) {
                list.push(target.to_owned());
            }
        }
        list
    }
}

/// In source order.
pub fn gather(uses: &[Use]) -> Vec<Subject<'_>> {
    let mut subjects: BTreeMap<Key, Subject> = BTreeMap::new();
    let mut add = |key, quote, site, each| {
        let empty = Subject {
            quote,
            site,
            uses: Vec::new(),
        };
        subjects.entry(key).or_insert(empty).uses.push(each);
    };
    let (lost, found): (Vec<&Use>, Vec<&Use>) = uses.iter().partition(|each| each.sites.is_empty());
    for &each in &found {
        for site in &each.sites {
            let key = if site.is_literal {
                Key::Place(site.quote.start())
            } else {
                Key::Macros(site.list_text())
            };
            add(key, &site.quote, Some(site), each);
        }
    }
    for &each in &lost {
        let list: &[String] = &each.versions.list;
        let key = if list.is_empty() {
            Key::Place(each.name.start())
        } else {
            Key::List(list)
        };
        add(key, &each.name, None, each);
    }

    // One stray stands for all with its versions, or each attribute would repeat every one of them.
    let mut strays: BTreeMap<&[String], Vec<&Use>> = BTreeMap::new();
    let mut seen: FxHashSet<&advice::Use> = FxHashSet::default();
    for each in lost.into_iter().filter(|each| seen.insert(&each.versions)) {
        strays.entry(&each.versions.list).or_default().push(each);
    }
    for subject in subjects
        .values_mut()
        .filter(|subject| subject.site.is_some())
    {
        let mut lists: Vec<&[String]> = subject
            .uses
            .iter()
            .map(|each| &each.versions.list[..])
            .collect();
        lists.sort();
        lists.dedup();
        subject
            .uses
            .extend(lists.iter().filter_map(|list| strays.get(list)).flatten());
    }
    for each in found {
        if let Some(subject) = subjects.get_mut(&Key::List(&each.versions.list)) {
            subject.uses.push(each);
        }
    }
    let mut subjects: Vec<Subject> = subjects.into_values().collect();
    subjects.sort_by_key(|subject| subject.quote.start());
    subjects
}
