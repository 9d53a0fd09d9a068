//! The functions of a file: each once, under all its names, with its cold part and its facts.

use std::ops::Index;

use cloneprune_core::group::Group;
use cloneprune_core::machine::FunctionId;
use rustc_hash::FxHashMap;

use crate::decode::Pointer;
use crate::facts::{Facts, FunctionFacts};
use crate::image::{Image, Place, Symbol, SymbolKind};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub start: Place,
    pub size: u64,
}

impl Part {
    pub fn end(self) -> Place {
        self.start.plus(self.size as i64)
    }

    pub fn holds(self, place: Place) -> bool {
        (self.start..self.end()).contains(&place)
    }
}

/// What was read from a function's code, in place of a compiler's facts.
#[derive(Debug, Default)]
pub(crate) struct Recovered {
    /// The name by which groups refer to it.
    pub label: String,
    /// From each jump table's place to its targets.
    pub tables: FxHashMap<Place, Vec<Place>>,
    /// From each AArch64 instruction that forms part of a table's address, to that table.
    pub table_fields: FxHashMap<Place, Place>,
    pub pinned: Option<String>,
}

pub(crate) struct Function<'a> {
    pub name: &'a str,
    /// The one that holds its entry, then any cold one.
    pub parts: Vec<Part>,
    pub facts: Option<&'a FunctionFacts>,
    pub recovered: Option<Box<Recovered>>,
    pub family: Option<usize>,
    /// Whether it has AArch64's mark of a calling convention other than the usual.
    pub variant_convention: bool,
}

impl Function<'_> {
    pub fn runs(&self) -> impl Iterator<Item = (Place, u64)> {
        self.parts.iter().map(|part| (part.start, part.size))
    }
}

pub(super) struct Functions<'a> {
    image: &'a Image<'a>,
    facts: &'a Facts,
    all: Vec<Function<'a>>,
    /// Every part, in order.
    parts: Vec<(Part, FunctionId)>,
    by_label: FxHashMap<String, FunctionId>,
}

pub(crate) const STO_AARCH64_VARIANT_PCS: u8 = 0x80;

fn name_of<'a>(symbol: &Symbol<'a>) -> &'a str {
    str::from_utf8(symbol.name).unwrap_or_default()
}

impl<'a> Functions<'a> {
    pub fn new(image: &'a Image<'a>, groups: &[Group], facts: &'a Facts) -> Self {
        let mut symbols: Vec<_> = image
            .symbols()
            .filter(|(_, symbol)| {
                matches!(symbol.kind, SymbolKind::Function | SymbolKind::Ifunc) && symbol.size > 0
            })
            .filter_map(|(_, symbol)| {
                Some((
                    symbol,
                    Part {
                        start: symbol.place?,
                        size: symbol.size,
                    },
                ))
            })
            .collect();
        // A function goes by the name that has facts. Cold parts come last, when their owners are known.
        let hot_name = |symbol: &Symbol<'a>| {
            name_of(symbol)
                .strip_suffix(".cold")
                .filter(|hot| image.symbol_named(hot).is_some())
        };
        symbols.sort_by_cached_key(|(symbol, _)| {
            (
                hot_name(symbol).is_some(),
                symbol.kind == SymbolKind::Ifunc,
                !facts.functions.contains_key(name_of(symbol)),
            )
        });

        let mut functions = Self {
            image,
            facts,
            all: Vec::new(),
            parts: Vec::new(),
            by_label: FxHashMap::default(),
        };
        let mut by_start: FxHashMap<Place, FunctionId> = FxHashMap::default();
        for (symbol, part) in symbols {
            if by_start.contains_key(&part.start) {
                continue;
            }
            let owner =
                hot_name(symbol).and_then(|hot| by_start.get(&image.place_named(hot)?).copied());
            let id = owner.unwrap_or_else(|| {
                let facts = facts.functions.get(name_of(symbol));
                functions.all.push(Function {
                    name: name_of(symbol),
                    parts: Vec::new(),
                    facts,
                    recovered: None,
                    // Even numbers are the facts' families, odd ones the groups'.
                    family: facts
                        .and_then(|facts| facts.family)
                        .map(|family| family.wrapping_mul(2)),
                    variant_convention: symbol.other & STO_AARCH64_VARIANT_PCS != 0,
                });
                FunctionId(functions.all.len() as u32 - 1)
            });
            functions.all[id.0 as usize].parts.push(part);
            functions.parts.push((part, id));
            by_start.insert(part.start, id);
        }
        functions.parts.sort_unstable_by_key(|(part, _)| part.start);

        for (number, group) in groups.iter().enumerate() {
            for version in &group.versions {
                if let Some(id) = functions.named(&version.symbol) {
                    functions.all[id.0 as usize]
                        .family
                        .get_or_insert(2 * number + 1);
                }
            }
        }
        functions
    }

    /// For functions that were found by other means than their symbols.
    pub fn recovered(image: &'a Image<'a>, all: Vec<Function<'a>>, facts: &'a Facts) -> Self {
        let (mut parts, mut by_label) = (Vec::new(), FxHashMap::default());
        for (id, function) in (0..).map(FunctionId).zip(&all) {
            parts.extend(function.parts.iter().map(|part| (*part, id)));
            by_label.extend(
                function
                    .recovered
                    .as_ref()
                    .map(|found| (found.label.clone(), id)),
            );
        }
        parts.sort_unstable_by_key(|(part, _)| part.start);
        Self {
            image,
            facts,
            all,
            parts,
            by_label,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (FunctionId, &Function<'a>)> {
        (0..).map(FunctionId).zip(&self.all)
    }

    pub fn parts(&self) -> &[(Part, FunctionId)] {
        &self.parts
    }

    pub fn named(&self, name: &str) -> Option<FunctionId> {
        let labelled = self.by_label.get(name).copied();
        labelled.or_else(|| self.entered_at(self.image.place_named(name)?))
    }

    pub fn holding(&self, place: Place) -> Option<FunctionId> {
        // Most references are to data or the PLT.
        if !(self.parts.first()?.0.start.section..=self.parts.last()?.0.start.section)
            .contains(&place.section)
        {
            return None;
        }
        let after = self.parts.partition_point(|(part, _)| part.start <= place);
        self.parts[..after]
            .last()
            .filter(|(part, _)| part.holds(place))
            .map(|(_, id)| *id)
    }

    pub fn entered_at(&self, place: Place) -> Option<FunctionId> {
        self.holding(place)
            .filter(|id| self[*id].parts[0].start == place)
    }

    /// The function that a call through this pointer is sure to reach.
    pub fn certain_callee(&self, pointer: &Pointer) -> Option<FunctionId> {
        let id = self.entered_at(pointer.place?)?;
        let interposable = match pointer.symbol.map(|symbol| self.image.symbol(symbol)) {
            Some(symbol) if symbol.kind == SymbolKind::Ifunc => true,
            Some(symbol) if !symbol.local => {
                self.facts
                    .functions
                    .get(name_of(symbol))
                    .and_then(|facts| facts.interposable)
                    != Some(false)
            }
            _ => false,
        };
        (!interposable).then_some(id)
    }

    /// The names by which the source may have called what a pointer refers to.
    pub fn names_at(&self, pointer: &Pointer) -> Vec<&'a str> {
        let named = pointer
            .symbol
            .filter(|symbol| self.image.symbol(*symbol).kind != SymbolKind::Section);
        let aliases = pointer
            .place
            .into_iter()
            .flat_map(|place| self.image.symbols_at(place));
        named
            .into_iter()
            .chain(aliases)
            .map(|symbol| name_of(self.image.symbol(symbol)))
            .collect()
    }
}

impl<'a> Index<FunctionId> for Functions<'a> {
    type Output = Function<'a>;

    fn index(&self, id: FunctionId) -> &Function<'a> {
        &self.all[id.0 as usize]
    }
}
