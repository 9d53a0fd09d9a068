//! Turns a cure into words, the corrected attribute, and an edit of the source.

use std::collections::BTreeSet;
use std::ops::Range;

use cloneprune_core::advice::{self, Cure, DEFAULT};

use super::Use;
use super::subject::Subject;
use crate::report::model::{Advice, Edit};
use crate::report::source::{Quote, Site};

const NO_CONTRACTION: &str = "optimize(\"fp-contract=off\")";

/// A range of the quote's text, and what to put there.
type Patch = (Range<usize>, String);

pub fn title(subject: &Subject) -> String {
    match subject.site {
        Some(Site {
            macro_name: Some(name),
            ..
        }) => format!("the attribute in `{name}`"),
        _ => "this attribute".to_owned(),
    }
}

pub fn advice(subject: &Subject, uses: &[&Use], message: String, cure: Option<&Cure>) -> Advice {
    let functions: BTreeSet<&String> = uses.iter().map(|each| &each.function).collect();
    let corrected: Option<Corrected> = cure.and_then(|cure| corrected(subject, cure));
    let site: Option<&Site> = subject.site.filter(|_| subject.has_one_list());
    let patch: Option<Patch> = site
        .zip(corrected.as_ref())
        .and_then(|(site, new)| patch(site, new));
    let quote: &Quote = subject.quote;
    Advice {
        message,
        location: quote.region(&quote.span),
        macro_name: subject.site.and_then(|site| site.macro_name.clone()),
        functions: functions.into_iter().cloned().collect(),
        help: cure.map(|cure| help(subject, cure, corrected.as_ref())),
        corrected: corrected.map(|corrected| corrected.text()),
        edit: patch.as_ref().map(|(range, replacement)| Edit {
            region: quote.region(range),
            replacement: replacement.clone(),
        }),
        quote: quote.clone(),
        patched: patch.map(|(range, _)| range),
    }
}

enum Corrected {
    Gone,
    List(Vec<String>),
    WithoutContraction(Vec<String>),
    /// The target of a version that is written by hand.
    Target(String),
}

impl Corrected {
    fn text(&self) -> String {
        match self {
            Self::Gone => String::new(),
            Self::List(list) => format!("target_clones({})", quoted(list)),
            Self::WithoutContraction(list) => {
                format!("target_clones({}), {NO_CONTRACTION}", quoted(list))
            }
            Self::Target(target) => format!("target(\"{target}\")"),
        }
    }
}

fn corrected(subject: &Subject, cure: &Cure) -> Option<Corrected> {
    let list: Vec<String> = subject.list();
    let edited: Vec<String> = match cure {
        Cure::Replace(_, new) if list.is_empty() => return Some(Corrected::Target(new.clone())),
        _ if list.is_empty() => return None,
        Cure::Drop(old) => advice::edited(&list, old, None),
        Cure::Replace(old, new) => advice::edited(&list, old, Some(new)),
        Cure::ForbidContraction => return Some(Corrected::WithoutContraction(list)),
        // The macro's other functions should not lose their versions.
        Cure::CatchInside if subject.site.is_some_and(|site| site.macro_name.is_some()) => {
            return None;
        }
        Cure::CatchInside => return Some(Corrected::Gone),
        Cure::WriteByHand(target) => return Some(Corrected::Target(target.clone())),
    };
    // GCC warns of a list of one.
    Some(if edited == [DEFAULT] {
        Corrected::Gone
    } else {
        Corrected::List(edited)
    })
}

fn patch(site: &Site, corrected: &Corrected) -> Option<Patch> {
    match corrected {
        Corrected::List(list) if site.is_literal => Some((site.list.clone(), quoted(list))),
        _ if site.is_call => None,
        Corrected::Gone if site.is_literal => Some((site.quote.span.clone(), String::new())),
        Corrected::WithoutContraction(_) => {
            let text: &str = &site.quote.text;
            let end: usize = site.list.end + text.get(site.list.end..)?.find(')')? + 1;
            let is_scoped: bool = text
                .get(site.quote.span.start..site.list.start)?
                .contains("::");
            let scope: &str = if is_scoped { "gnu::" } else { "" };
            Some((end..end, format!(", {scope}{NO_CONTRACTION}")))
        }
        _ => None,
    }
}

fn help(subject: &Subject, cure: &Cure, corrected: Option<&Corrected>) -> String {
    let made_by_macros = subject.site.filter(|site| !site.is_literal);
    let within: String = made_by_macros.map_or_else(String::new, |site| {
        let words: Vec<&str> = site.list_text().split_whitespace().collect();
        format!(" in `{}`", words.join(" "))
    });
    match (cure, corrected) {
        (Cure::Drop(_), Some(Corrected::Gone)) => "remove the attribute".to_owned(),
        (Cure::Drop(old), _) => format!("remove {}{within}", quoted(old)),
        (Cure::Replace(old, new), _) => format!("put \"{new}\" in place of {}{within}", quoted(old)),
        (Cure::WriteByHand(_), _) => "no level has them all, so write that version by hand, in C++".to_owned(),
        (Cure::ForbidContraction, _) => {
            "if results must agree, compile with -ffp-contract=off, or say so in the attribute".to_owned()
        }
        (Cure::CatchInside, _) => {
            "catch it inside the function, or build with GCC 13 or later; failing that, do without versions".to_owned()
        }
    }
}

fn quoted(list: &[String]) -> String {
    let strings: Vec<String> = list.iter().map(|string| format!("\"{string}\"")).collect();
    strings.join(", ")
}
