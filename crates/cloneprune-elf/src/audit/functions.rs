//! Joins parts into functions, and says all that the judge needs to know of them.
//!
//! A cold part has unwind data of its own, so in a stripped file it looks like a function. It is told by its
//! use: one other part jumps to it, nothing else refers to it, and it does something that no function does.

use cloneprune_core::machine::FunctionId;
use rustc_hash::FxHashMap;

use super::survey::{Link, Survey, Way};
use super::tables::{self, Table};
use super::verdicts::label;
use super::{Dispatcher, names};
use crate::image::{Image, Place, SymbolKind};
use crate::judge::{File, Function, Mention, Recovered, STO_AARCH64_VARIANT_PCS};

pub(super) struct Program<'a> {
    pub survey: &'a Survey<'a>,
    tables: Vec<Table>,
    /// By part: the part that holds its function's entry.
    owners: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entered {
    Never,
    /// Only by this part's jumps, and whether one of those is conditional or misses the start.
    From(usize, bool),
    Otherwise,
}

impl<'a> Program<'a> {
    pub fn recover(file: File, survey: &'a Survey<'a>, dispatchers: &[Dispatcher]) -> Self {
        let parts = survey.parts;
        let mut program = Self {
            survey,
            tables: tables::recover(file, survey),
            owners: (0..parts.all.len()).collect(),
        };
        let mut entered = vec![Entered::Never; parts.all.len()];
        // A jump into the middle of a part, by which a cold part goes back.
        let mut returns_to = vec![None; parts.all.len()];
        for (from, link) in program.links() {
            let Some(to) = link.part().filter(|to| *to != from) else {
                continue;
            };
            let inside = link.to != parts.all[to].start;
            let odd = inside || link.way == Way::Branch;
            if inside && link.way != Way::Address {
                returns_to[from] = Some(to);
            }
            entered[to] = match (entered[to], link.way) {
                (_, Way::Call | Way::Address) => Entered::Otherwise,
                (Entered::Never, _) => Entered::From(from, odd),
                (Entered::From(known, was_odd), _) if known == from => {
                    Entered::From(from, odd || was_odd)
                }
                _ => Entered::Otherwise,
            };
        }
        let members = dispatchers
            .iter()
            .flat_map(|dispatcher| &dispatcher.members);
        let entries = (members.filter_map(|member| member.entry.place()))
            .chain(
                dispatchers
                    .iter()
                    .filter_map(|dispatcher| dispatcher.resolver),
            )
            .chain(program.pointed_to_by_data());
        for part in entries.filter_map(|place| parts.starting_at(place)) {
            entered[part] = Entered::Otherwise;
        }

        for (part, entered) in entered.iter().enumerate() {
            let Entered::From(owner, odd) = *entered else {
                continue;
            };
            let start = parts.all[part].start;
            let starts_framed = || {
                let frame = file
                    .unwinding
                    .frame(file.layout, file.layout.address(start));
                frame.is_ok_and(|frame| frame.is_some_and(|frame| frame.starts_framed))
            };
            let is_cold = match names::symbols_at(file.image, start, SymbolKind::Function).next() {
                Some(symbol) => memchr::memmem::find(symbol.name, b".cold").is_some(),
                None => odd || returns_to[part] == Some(owner) || starts_framed(),
            };
            if is_cold {
                program.owners[part] = owner;
            }
        }
        // Two parts that only jump to each other, or a chain of them, are no function with its cold part.
        let claimed = program.owners.clone();
        for (part, owner) in program.owners.iter_mut().enumerate() {
            if claimed[*owner] != *owner {
                *owner = part;
            }
        }
        program
    }

    /// What each part refers to, by its code or through its jump tables.
    pub fn links(&self) -> impl Iterator<Item = (usize, Link)> {
        let survey = self.survey;
        let by_code = (0..survey.parts.all.len())
            .flat_map(|part| survey.links(part).iter().map(move |link| (part, *link)));
        let by_table = self.tables.iter().flat_map(|table| {
            // A case that is never taken may have its label at the very end.
            let end = survey.parts.all[table.part].end();
            let targets = table.targets.iter().filter(move |to| **to != end);
            targets.map(|&to| (table.part, Link::new(survey.parts, to, Way::Branch)))
        });
        by_code.chain(by_table)
    }

    /// What data other than jump tables points to.
    pub fn pointed_to_by_data(&self) -> impl Iterator<Item = Place> {
        let mut tables: Vec<_> = self.tables.iter().map(|table| table.bytes).collect();
        tables.sort_unstable_by_key(|table| table.start);
        self.survey.data.iter().filter_map(move |&(field, to)| {
            let before = &tables[..tables.partition_point(|table| table.start <= field)];
            (!before.last().is_some_and(|table| table.holds(field))).then_some(to)
        })
    }

    pub fn for_judge<'i>(
        &self,
        image: &'i Image<'i>,
        dispatchers: &[Dispatcher],
    ) -> (
        Vec<Function<'i>>,
        impl Iterator<Item = Mention> + use<'_, 'a>,
    ) {
        let parts = self.survey.parts;
        let mut functions = Vec::new();
        let mut ids = vec![0; parts.all.len()];
        for (index, part) in parts
            .all
            .iter()
            .enumerate()
            .filter(|(index, _)| self.owners[*index] == *index)
        {
            let symbol = names::symbols_at(image, part.start, SymbolKind::Function).next();
            ids[index] = functions.len();
            functions.push(Function {
                name: symbol
                    .and_then(|symbol| str::from_utf8(symbol.name).ok())
                    .unwrap_or(UNNAMED),
                parts: vec![*part],
                facts: None,
                recovered: None,
                family: None,
                variant_convention: symbol
                    .is_some_and(|symbol| symbol.other & STO_AARCH64_VARIANT_PCS != 0),
            });
        }
        for (index, &owner) in self
            .owners
            .iter()
            .enumerate()
            .filter(|(index, owner)| index != *owner)
        {
            ids[index] = ids[owner];
            functions[ids[owner]].parts.push(parts.all[index]);
        }

        let entered_at = |place| parts.starting_at(place).map(|part| ids[part]);
        for (number, dispatcher) in dispatchers.iter().enumerate() {
            if let Some(resolver) = dispatcher.resolver.and_then(entered_at) {
                recovered(&mut functions[resolver]);
            }
            for id in dispatcher
                .members
                .iter()
                .filter_map(|member| entered_at(member.entry.place()?))
            {
                functions[id].family.get_or_insert(number);
                let recovered = recovered(&mut functions[id]);
                if dispatcher.not_understood.is_some() {
                    recovered.pinned = Some("its resolver is not understood".to_owned());
                }
            }
        }
        adopt_copies(&mut functions);
        for table in &self.tables {
            let recovered = recovered(&mut functions[ids[table.part]]);
            recovered
                .tables
                .insert(table.bytes.start, table.targets.clone());
            recovered
                .table_fields
                .extend(table.fields.iter().map(|field| (*field, table.bytes.start)));
        }

        // The judge asks only who uses versions and their copies.
        let is_judged: Vec<bool> = ids
            .iter()
            .map(|id| functions[*id].family.is_some())
            .collect();
        let links = self
            .links()
            .filter(move |(_, link)| link.part().is_some_and(|part| is_judged[part]));
        let by_code = links.map(move |(part, link)| Mention {
            user: Some(FunctionId(ids[part] as u32)),
            place: link.to,
            direct: link.way != Way::Address,
        });
        let by_data = self.pointed_to_by_data().map(|place| Mention {
            user: None,
            place,
            direct: false,
        });
        (functions, by_code.chain(by_data))
    }
}

const UNNAMED: &str = "a function without a name";

fn recovered<'f>(function: &'f mut Function) -> &'f mut Recovered {
    let start = function.parts[0].start;
    function.recovered.get_or_insert_with(|| {
        Box::new(Recovered {
            label: label(start),
            ..Recovered::default()
        })
    })
}

/// GCC names its copies of a version after it, as in `sum.avx2.constprop.0`. They join its family.
fn adopt_copies(functions: &mut [Function]) {
    let named = functions.iter().filter(|function| function.name != UNNAMED);
    let families: FxHashMap<&str, usize> = named
        .filter_map(|function| Some((function.name, function.family?)))
        .collect();
    for function in functions
        .iter_mut()
        .filter(|function| function.family.is_none())
    {
        let name = function.name;
        function.family = name
            .rmatch_indices('.')
            .find_map(|(dot, _)| families.get(&name[..dot]).copied());
    }
}
