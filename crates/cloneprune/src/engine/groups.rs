//! Finds a unit's groups of versions in what the plugin took from the call graph.

use std::collections::BTreeMap;

use cloneprune_core::group::{Group, Version};
use cloneprune_gcc::protocol::{Dispatcher, Function, Unit, Versioning};
use rustc_hash::{FxHashMap, FxHashSet};

pub type Functions<'a> = FxHashMap<&'a str, &'a Function>;

pub fn by_symbol(unit: &Unit) -> Functions<'_> {
    unit.functions
        .iter()
        .map(|function| (function.symbol.as_str(), function))
        .collect()
}

/// In source order. A group whose default is defined elsewhere is not this unit's to judge.
pub fn find(unit: &Unit, functions: &Functions) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut dispatched: FxHashSet<&str> = FxHashSet::default();
    for dispatcher in &unit.dispatchers {
        let members = dispatcher
            .versions
            .iter()
            .filter(|symbol| dispatched.insert(symbol));
        let defined = members.filter_map(|symbol| functions.get(symbol.as_str()).copied());
        groups.extend(group_of(defined, Some(dispatcher)));
    }

    // Hand-written versions get a dispatcher only in the units that call them.
    let mut lists: BTreeMap<&str, Vec<&Function>> = BTreeMap::new();
    for function in unit
        .functions
        .iter()
        .filter(|function| !dispatched.contains(function.symbol.as_str()))
    {
        if let Some(Versioning {
            list: Some(list), ..
        }) = &function.versioning
        {
            lists.entry(list).or_default().push(function);
        }
    }
    groups.extend(
        lists
            .into_values()
            .filter_map(|members| group_of(members.into_iter(), None)),
    );
    // Where only versions call a static function, GCC drops its ifunc but not its resolver.
    for group in groups.iter_mut().filter(|group| group.resolver.is_none()) {
        let resolver: String = format!("{}.resolver", group.symbol);
        let is_cloned: bool = group.versions[0].symbol.ends_with(".default");
        let is_left: bool = functions
            .get(resolver.as_str())
            .is_some_and(|function| !function.public);
        group.resolver = (is_cloned && is_left).then_some(resolver);
    }
    groups.sort_by_key(|group| &functions[group.versions[0].symbol.as_str()].location);
    groups
}

/// The targets of the `target_clones` attribute that a version was made from, as written.
pub fn clone_targets(function: &Function) -> Vec<&str> {
    let remembered: &[String] = function
        .versioning
        .as_ref()
        .map_or(&[], |versioning| &versioning.clone_list);
    let mut lists: Vec<&str> = remembered.iter().map(String::as_str).collect();
    if lists.is_empty() {
        let mut attributes = function.attributes.iter();
        lists.extend(
            attributes.find_map(|text| text.strip_prefix("target_clones(")?.strip_suffix(')')),
        );
    }
    lists.iter().flat_map(|list| list.split(',')).collect()
}

pub fn is_in_other_partition(function: &Function) -> bool {
    (function.versioning.as_ref()).is_some_and(|versioning| versioning.in_other_partition)
}

fn group_of<'a>(
    members: impl Iterator<Item = &'a Function>,
    dispatcher: Option<&Dispatcher>,
) -> Option<Group> {
    let mut members: Vec<(&Function, &Versioning)> = members
        .filter_map(|function| Some((function, function.versioning.as_ref()?)))
        .collect();
    members.sort_by_key(|(function, versioning)| {
        let as_written = clone_targets(function)
            .iter()
            .position(|target| *target == versioning.target);
        (
            versioning.target != "default",
            as_written,
            &function.location,
        )
    });
    let (default, _) = members
        .first()
        .filter(|(_, first)| first.target == "default")?;

    // For C++ overloads on x86 the default keeps the function's name, and the ifunc gets a made-up one.
    let symbol: &str = match default.symbol.rsplit_once(".default") {
        Some((base, _)) => dispatcher.map_or(base, |dispatcher| &dispatcher.symbol),
        None => &default.symbol,
    };
    let version = |(function, versioning): &(&Function, &Versioning)| Version {
        symbol: function.symbol.clone(),
        target: versioning.target.clone(),
        isa: versioning.isa.clone(),
    };
    (members.len() > 1).then(|| Group {
        symbol: symbol.to_owned(),
        resolver: dispatcher.map(|dispatcher| dispatcher.resolver.clone()),
        versions: members.iter().map(version).collect(),
    })
}
