//! Finds where a function's list of targets is written.
//!
//! GCC keeps no place for an attribute. It knows where the function is declared, and the plugin notes each use
//! of a macro that holds `target_clones`. The list is then the one that stands in a declaration, itself or
//! through such a macro, and that does not contradict the list that GCC saw.

use std::ops::Range;
use std::rc::Rc;

use cloneprune_gcc::protocol::{Declaration, MacroUse, Position};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{File, Quote, Sources};

/// Ranges are of the quote's text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// Spans the attribute, with the brackets around it if it is alone in them.
    pub quote: Quote,
    /// What is between its parentheses.
    pub list: Range<usize>,
    /// Whether the list is only strings, rather than made by macros.
    pub is_literal: bool,
    /// The macro whose definition this is in.
    pub macro_name: Option<String>,
    /// Whether this is a use of a macro that takes the list, and may stand for more than the attribute.
    pub is_call: bool,
}

impl Site {
    pub fn list_text(&self) -> &str {
        self.quote.text.get(self.list.clone()).unwrap_or_default()
    }
}

/// A file as GCC names it, and a token of it.
type Spot<'a> = (&'a str, usize);

pub struct Finder<'a> {
    macros: FxHashMap<Spot<'a>, Vec<&'a MacroUse>>,
    /// A macro that is used here makes a function, so it is no part of the next one's declaration.
    names: FxHashSet<Spot<'a>>,
}

impl<'a> Finder<'a> {
    pub fn new(
        sources: &mut Sources,
        uses: &'a [MacroUse],
        declarations: impl Iterator<Item = &'a Declaration>,
    ) -> Self {
        let mut macros: FxHashMap<Spot, Vec<&MacroUse>> = FxHashMap::default();
        // Far into a long line GCC has lost count of columns, and all uses there look alike.
        let mut seen: FxHashSet<&MacroUse> = FxHashSet::default();
        for each in uses.iter().filter(|each| seen.insert(each)) {
            if let Some(spot) = spot(sources, &each.expanded) {
                macros.entry(spot).or_default().push(each);
            }
        }
        let positions = declarations.flat_map(|declaration| &declaration.positions);
        let names = positions
            .filter_map(|position| spot(sources, position))
            .collect();
        Self { macros, names }
    }

    /// One for each declaration that has the attribute. Empty where none is found.
    pub fn sites(
        &self,
        sources: &mut Sources,
        positions: &[Position],
        list: &[String],
    ) -> Vec<Site> {
        let mut sites: Vec<Site> = Vec::new();
        for position in positions.iter().filter(|_| !list.is_empty()) {
            for site in self.sites_near(sources, position, list) {
                if !sites.iter().any(|known| known.quote == site.quote) {
                    sites.push(site);
                }
            }
        }
        sites
    }

    fn sites_near(&self, sources: &mut Sources, position: &Position, list: &[String]) -> Vec<Site> {
        let Some((path, name)) = spot(sources, position) else {
            return Vec::new();
        };
        let file: Rc<File> = sources.open(path);
        let is_generated: bool = self.macros.contains_key(&(path, name));
        let tokens: Range<usize> = if is_generated {
            name..name + 1
        } else {
            file.declaration_around(name)
        };

        let mut sites: Vec<Site> = Vec::new();
        for token in tokens.filter(|&token| !file.tokens[token].in_directive) {
            if matches!(file.spelling(token), "target_clones" | "__target_clones__") {
                sites.extend(site_at(&file, token, list));
            } else if token == name || !self.names.contains(&(path, token)) {
                let uses = self.macros.get(&(path, token)).into_iter().flatten();
                sites.extend(uses.filter_map(|each| site_of_macro(sources, each, list)));
            }
        }
        sites
    }
}

fn spot<'a>(sources: &mut Sources, position: &'a Position) -> Option<Spot<'a>> {
    let token: usize = sources
        .open(&position.file)
        .token_at(position.line, position.column)?;
    Some((&position.file, token))
}

fn site_of_macro(sources: &mut Sources, each: &MacroUse, list: &[String]) -> Option<Site> {
    let (path, token) = spot(
        sources,
        if each.takes_list {
            &each.spelled
        } else {
            &each.keyword
        },
    )?;
    Some(Site {
        macro_name: (!each.takes_list).then(|| each.name.clone()),
        is_call: each.takes_list,
        ..site_at(&sources.open(path), token, list)?
    })
}

/// The site whose list follows the word `keyword`, unless it plainly differs from `list`.
fn site_at(file: &File, keyword: usize, list: &[String]) -> Option<Site> {
    let open: usize = Some(keyword + 1).filter(|&open| file.spelling(open) == "(")?;
    let close: usize = file
        .closing(open, "(", ")")
        .filter(|&close| close > open + 1)?;
    let arguments: Vec<&str> = (open + 1..close)
        .map(|token| file.spelling(token))
        .collect();
    let strings: Option<Vec<&str>> = (arguments.split(|word| *word == ","))
        .map(|argument| match argument {
            [word] => word.strip_prefix('"')?.strip_suffix('"'),
            _ => None,
        })
        .collect();
    if strings.as_ref().is_some_and(|strings| strings != list) {
        return None;
    }

    let whole: Range<usize> = with_brackets(file, keyword..close + 1);
    let quote: Quote = file.quote(whole.clone())?;
    let shift: usize = file.bytes_of(&whole).start - quote.span.start;
    let bytes: Range<usize> = file.bytes_of(&(open + 1..close));
    Some(Site {
        quote,
        list: bytes.start - shift..bytes.end - shift,
        is_literal: strings.is_some(),
        macro_name: None,
        is_call: false,
    })
}

fn with_brackets(file: &File, mut tokens: Range<usize>) -> Range<usize> {
    const SURROUNDINGS: [(&[&str], &[&str]); 4] = [
        (&["gnu", ":", ":"], &[]),
        (&["__gnu__", ":", ":"], &[]),
        (&["[", "["], &["]", "]"]),
        (&["__attribute__", "(", "("], &[")", ")"]),
    ];
    let reads = |start: usize, words: &[&str]| {
        (start..)
            .zip(words)
            .all(|(token, word)| file.spelling(token) == *word)
    };
    for (before, after) in SURROUNDINGS {
        if let Some(start) = tokens.start.checked_sub(before.len())
            && reads(start, before)
            && reads(tokens.end, after)
        {
            tokens = start..tokens.end + after.len();
        }
    }
    tokens
}
