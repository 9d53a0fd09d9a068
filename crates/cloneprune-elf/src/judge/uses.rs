//! Who refers to each function, and how. The assembler leaves no relocation for a local symbol in the same
//! section, so all code is decoded.

use std::collections::BTreeSet;

use cloneprune_core::machine::FunctionId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::{Function, Functions};
use crate::decode::{self, Cursor, Decoded, Kind};
use crate::image::{Image, Place, Section};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Call(FunctionId),
    Address(FunctionId),
    /// Of a place other than its entry.
    Inside(FunctionId),
    /// From data, or from code that belongs to no function.
    Outside,
}

/// A reference to a place. `user` is `None` for data.
pub(crate) struct Mention {
    pub user: Option<FunctionId>,
    pub place: Place,
    /// Whether control goes there.
    pub direct: bool,
}

pub(super) struct Uses(FxHashMap<FunctionId, BTreeSet<Use>>);

/// Whether a section only describes code, and loses its entry along with the code.
pub(crate) fn describes_code(section: &Section) -> bool {
    const PREFIXES: [&str; 9] = [
        ".debug_",
        ".gnu.debuglto_",
        ".eh_frame",
        ".sframe",
        ".gcc_except_table",
        "__patchable_function_entries",
        "__mcount_loc",
        "__return_loc",
        ".stack_sizes",
    ];
    PREFIXES
        .iter()
        .any(|prefix| section.name.starts_with(prefix.as_bytes()))
}

/// Whether the bytes between two functions are NOPs and a jump over them, as the assembler writes for a wide alignment.
fn is_long_padding(image: &Image, start: Place, size: u64) -> bool {
    let end = start.plus(size as i64);
    let skips = |one: &Decoded| {
        let to_end = one
            .destination()
            .is_some_and(|to| to.symbol.is_none() && to.place == Some(end));
        one.kind == Kind::Jump && to_end && one.end() != end
    };
    let is_nop = |one: &Decoded| one.kind == Kind::Nop && one.pointers[0].is_none();
    decode::instructions(image, start, size).all(|one| is_nop(&one) || skips(&one))
}

impl Uses {
    pub fn scan(image: &Image, functions: &Functions) -> Self {
        let mut uses = Self(FxHashMap::default());
        let own_tables = jump_table_entries(image, functions);
        let mut parts = functions.parts().iter().peekable();
        for (id, section) in image.sections() {
            let mut covered = Place {
                section: id,
                offset: 0,
            };
            while let Some(&(part, function)) = parts.next_if(|(part, _)| part.start.section == id)
            {
                uses.scan_code(
                    image,
                    functions,
                    covered,
                    part.start.offset.saturating_sub(covered.offset),
                    None,
                );
                uses.scan_code(image, functions, part.start, part.size, Some(function));
                covered = covered.max(part.end());
            }
            if section.executable {
                uses.scan_code(image, functions, covered, u64::MAX, None);
            } else if !describes_code(section) {
                let fields = section.relocations.iter();
                for relocation in fields.filter(|entry| {
                    !own_tables.contains(&Place {
                        section: id,
                        offset: entry.offset,
                    })
                }) {
                    uses.note_outside(functions, image.target_of(relocation));
                }
            }
        }
        uses
    }

    /// From references that are known already.
    pub fn of_mentions(functions: &Functions, mentions: impl Iterator<Item = Mention>) -> Self {
        let mut uses = Self(FxHashMap::default());
        mentions.for_each(|mention| uses.note(functions, mention));
        uses
    }

    fn note(
        &mut self,
        functions: &Functions,
        Mention {
            user,
            place,
            direct,
        }: Mention,
    ) {
        let Some(used) = functions.holding(place) else {
            return;
        };
        let one = match (user, functions.entered_at(place)) {
            (None, _) => Use::Outside,
            (Some(user), _) if user == used && direct => return,
            (Some(user), None) => Use::Inside(user),
            (Some(user), Some(_)) if direct => Use::Call(user),
            (Some(user), Some(_)) => Use::Address(user),
        };
        self.0.entry(used).or_default().insert(one);
    }

    fn note_outside(&mut self, functions: &Functions, target: Option<Place>) {
        if let Some(place) = target {
            self.note(
                functions,
                Mention {
                    user: None,
                    place,
                    direct: false,
                },
            );
        }
    }

    fn scan_code(
        &mut self,
        image: &Image,
        functions: &Functions,
        start: Place,
        size: u64,
        user: Option<FunctionId>,
    ) {
        let has_tables = user
            .and_then(|user| functions[user].facts)
            .is_some_and(|facts| !facts.jump_tables.is_empty());
        if user.is_none() && is_long_padding(image, start, size) {
            return;
        }
        let mut cursor = Cursor::new(image, start, size);
        while let Some(decoded) = cursor.advance() {
            if decoded.kind == Kind::Invalid {
                for relocation in image.relocations_in(decoded.place, decoded.length.into()) {
                    self.note_outside(functions, image.target_of(relocation));
                }
            }
            for place in decoded
                .pointers
                .iter()
                .flatten()
                .filter_map(|pointer| pointer.place)
            {
                // The base of a jump table serves only to jump within the function.
                let direct = decoded.direct
                    || (has_tables
                        && functions.holding(place) == user
                        && super::body::is_table_base(image, decoded));
                self.note(
                    functions,
                    Mention {
                        user,
                        place,
                        direct,
                    },
                );
            }
        }
    }

    fn of(&self, function: FunctionId) -> impl Iterator<Item = Use> {
        self.0.get(&function).into_iter().flatten().copied()
    }

    pub fn callers(&self, function: FunctionId) -> Vec<FunctionId> {
        let caller = |one| {
            if let Use::Call(caller) = one {
                Some(caller)
            } else {
                None
            }
        };
        self.of(function).filter_map(caller).collect()
    }

    /// How the program could tell this function from an equal one, if it can.
    pub fn escape(
        &self,
        functions: &Functions,
        function: FunctionId,
        resolver: Option<FunctionId>,
    ) -> Option<String> {
        self.of(function).find_map(|one| match one {
            Use::Call(_) => None,
            Use::Address(user) if Some(user) == resolver => None,
            Use::Address(user) => Some(format!("{} takes its address", functions[user].name)),
            Use::Inside(user) => Some(format!(
                "{} refers to a place inside it",
                functions[user].name
            )),
            Use::Outside => Some("data refers to its code".to_owned()),
        })
    }

    pub fn by_name(&self, functions: &Functions) -> FxHashMap<String, Vec<String>> {
        let users = |(used, function): (FunctionId, &Function)| {
            let users = self.of(used).map(|one| match one {
                Use::Call(user) | Use::Address(user) | Use::Inside(user) => {
                    Some(functions[user].name.to_owned())
                }
                Use::Outside => None,
            });
            Some((function.name.to_owned(), users.collect::<Option<_>>()?))
        };
        functions.iter().filter_map(users).collect()
    }
}

/// The relocated fields of all known jump tables.
fn jump_table_entries(image: &Image, functions: &Functions) -> FxHashSet<Place> {
    let tables = functions
        .iter()
        .filter_map(|(_, function)| function.facts)
        .flat_map(|facts| &facts.jump_tables);
    let mut entries = FxHashSet::default();
    for table in tables {
        let Some(start) = image.place_named(&table.label) else {
            continue;
        };
        let fields = image.relocations_in(start, 8 * table.targets.len() as u64);
        // A table of differences within one section has no relocations; any that follow it are not its own.
        if fields
            .first()
            .is_some_and(|first| first.offset == start.offset)
        {
            let own = fields.iter().take(table.targets.len());
            entries.extend(own.map(|field| Place {
                offset: field.offset,
                ..start
            }));
        }
    }
    entries
}
