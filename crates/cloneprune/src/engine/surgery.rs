//! Carries verdicts out on a unit's assembly.

use cloneprune_core::group::{Group, Verdict};
use cloneprune_elf::{Facts, Image};
use cloneprune_gcc::assembly::{self, Dialect, Rewrite};
use cloneprune_gcc::protocol::{Dispatcher, Function};
use cloneprune_gcc::resolver::{self, Style};
use rustc_hash::{FxHashMap, FxHashSet};

use super::groups::{self, Functions};

pub struct Surgery<'a, 'text> {
    functions: Functions<'a>,
    dialect: Dialect,
    rewrite: &'a mut Rewrite<'text>,
    removed: FxHashSet<String>,
}

impl<'a, 'text> Surgery<'a, 'text> {
    pub fn new(
        functions: Functions<'a>,
        dialect: Dialect,
        rewrite: &'a mut Rewrite<'text>,
    ) -> Self {
        Self {
            functions,
            dialect,
            rewrite,
            removed: FxHashSet::default(),
        }
    }

    fn version(&self, group: &Group, at: usize) -> &'a Function {
        self.functions[group.versions[at].symbol.as_str()]
    }

    pub fn merge_versions(&mut self, group: &Group, verdicts: &[Verdict]) {
        for (at, verdict) in verdicts.iter().enumerate() {
            if let Some(heir) = verdict.same_as {
                self.merge(self.version(group, at), self.version(group, heir));
            }
        }
    }

    fn merge(&mut self, removed: &Function, heir: &Function) {
        // An alias lives in its heir's COMDAT group, and is lost when the linker takes that group
        // from another object. That matters where a third object counts on this one for the symbol.
        let needs_own_group: bool = removed.public && removed.owed && heir.comdat_group.is_some();
        match removed.output.as_ref().filter(|_| needs_own_group) {
            Some(output) => {
                let old_text: &[u8] = self.rewrite.text_of(output);
                let jump: String = assembly::jump_to(&heir.symbol, old_text, self.dialect);
                self.rewrite.forward(removed, heir, &jump);
            }
            None => self.rewrite.merge(removed, heir),
        }
        self.removed.insert(removed.symbol.clone());
    }

    /// A resolver that is left alone is still right: the versions that it names have become their heirs.
    pub fn simplify_resolver(
        &mut self,
        dispatcher: &Dispatcher,
        group: &Group,
        verdicts: &[Verdict],
        image: Option<&Image>,
        number: usize,
    ) -> Option<()> {
        let resolver: &Function = self.functions.get(dispatcher.resolver.as_str())?;
        let old_text: &[u8] = self.rewrite.text_of(resolver.output.as_ref()?);
        // A version from elsewhere may be, or become, anything.
        let is_settled = |symbol: &String| {
            group
                .versions
                .iter()
                .any(|version| version.symbol == *symbol)
                && !self.functions[symbol.as_str()].interposable
                && !groups::is_in_other_partition(self.functions[symbol.as_str()])
        };
        let removed: usize = verdicts
            .iter()
            .filter(|verdict| verdict.same_as.is_some())
            .count();
        let can_rewrite: bool =
            assembly::is_plain_symbol(&resolver.symbol) && !self.rewrite.has_own_frame_tables();
        if removed == 0 || !can_rewrite || !dispatcher.versions.iter().all(is_settled) {
            return None;
        }
        let cfi: bool = assembly::has_cfi(old_text);
        if removed + 1 == verdicts.len() {
            let only: &Function = self.version(group, 0);
            let jump: String = assembly::jump_to(&only.symbol, old_text, self.dialect);
            self.rewrite.dissolve(dispatcher, resolver, only, &jump);
        } else {
            let reduced = cloneprune_elf::follow_resolver(image?, group)
                .ok()?
                .reduce(group, verdicts);
            let style = Style {
                number,
                cfi,
                intel_syntax: self.dialect.intel_syntax,
            };
            self.rewrite
                .refill(resolver, &resolver::print(&reduced, group, style));
        }
        Some(())
    }

    /// Removes a local resolver whose ifunc GCC has dropped.
    pub fn remove_dead_resolver(
        &mut self,
        symbol: &str,
        facts: &Facts,
        users: &FxHashMap<String, Vec<String>>,
    ) {
        let is_unused: bool = users.get(symbol).is_some_and(Vec::is_empty);
        let is_free: bool = facts
            .functions
            .get(symbol)
            .is_some_and(|facts| facts.pinned.is_none());
        if is_unused && is_free {
            self.rewrite.remove(self.functions[symbol]);
        }
    }

    /// Removes GCC's specialised copies of versions, where only removed code called them.
    pub fn remove_orphans(&mut self, facts: &Facts, users: &FxHashMap<String, Vec<String>>) {
        let is_removable = |function: &&Function| {
            let facts = facts.functions.get(&function.symbol);
            let is_copy: bool = function.copy_of.is_some() && function.versioning.is_none();
            is_copy
                && !function.public
                && facts.is_some_and(|facts| facts.family.is_some() && facts.pinned.is_none())
        };
        let mut copies: Vec<&Function> = self
            .functions
            .values()
            .copied()
            .filter(is_removable)
            .collect();
        copies.sort_by_key(|copy| &copy.symbol);
        let users_of = |copy: &Function| users.get(&copy.symbol).map_or(&[][..], Vec::as_slice);
        let mut called_by: FxHashMap<&str, Vec<&Function>> = FxHashMap::default();
        for &copy in &copies {
            for user in users_of(copy) {
                called_by.entry(user).or_default().push(copy);
            }
        }
        while let Some(copy) = copies.pop() {
            let is_gone = |user: &String| *user == copy.symbol || self.removed.contains(user);
            let is_orphan: bool = !users_of(copy).is_empty() && users_of(copy).iter().all(is_gone);
            if is_orphan && self.removed.insert(copy.symbol.clone()) {
                self.rewrite.remove(copy);
                copies.extend(called_by.remove(copy.symbol.as_str()).unwrap_or_default());
            }
        }
    }
}
