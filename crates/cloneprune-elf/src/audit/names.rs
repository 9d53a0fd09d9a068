//! Which of the symbols at a place to show.

use cloneprune_core::cpu::Target;

use super::{Entry, Identity};
use crate::image::{Image, Place, Symbol, SymbolKind};

fn text(symbol: &Symbol) -> String {
    String::from_utf8_lossy(symbol.name).into_owned()
}

pub(super) fn symbols_at<'i, 'data>(
    image: &'i Image<'data>,
    place: Place,
    kind: SymbolKind,
) -> impl Iterator<Item = &'i Symbol<'data>> {
    let symbols = image.symbols_at(place).map(|id| image.symbol(id));
    symbols.filter(move |symbol| symbol.kind == kind && !symbol.name.is_empty())
}

/// A version that has taken the place of others has their names too, so its target picks its own.
pub(super) fn identify(image: &Image, entry: Entry, target: Option<&Target>) -> Identity {
    let place = match entry {
        Entry::Here(place) => place,
        Entry::Imported(symbol) => {
            return Identity {
                symbol: Some(text(image.symbol(symbol))),
                address: None,
            };
        }
    };
    let letters = |name: &str| name.replace(|one: char| !one.is_alphanumeric(), "");
    let wanted = target.map(|target| letters(&target.name));
    let names =
        symbols_at(image, place, SymbolKind::Function).map(|symbol| (text(symbol), symbol.local));
    let best = names.min_by_key(|(name, local)| {
        let fits = wanted
            .as_ref()
            .is_some_and(|wanted| letters(name).ends_with(wanted));
        (!fits, *local, name.len())
    });
    Identity {
        symbol: best.map(|(name, _)| name),
        address: Some(image.address_of(place)),
    }
}

pub(super) fn title(identity: &Identity) -> String {
    let address = || format!("{:#x}", identity.address.unwrap_or_default());
    identity.symbol.clone().unwrap_or_else(address)
}

/// The symbol that the source knows a group by.
pub(super) fn of_group(
    image: &Image,
    resolver: Option<Place>,
    default: Option<&str>,
) -> Option<String> {
    let Some(resolver) = resolver else {
        return default.map(str::to_owned);
    };
    let ifuncs = symbols_at(image, resolver, SymbolKind::Ifunc);
    let ifunc = ifuncs
        .min_by_key(|symbol| (symbol.local, symbol.name.len()))
        .map(text);
    match (ifunc, default) {
        // For C++ overloads on x86 the default keeps the function's name, and the ifunc gets a made-up one.
        (Some(ifunc), Some(default)) if default.starts_with("_Z") && ifunc.contains(default) => {
            Some(default.to_owned())
        }
        (Some(ifunc), _) => Some(ifunc),
        (None, _) => Some(default?.rsplit_once(".default")?.0.to_owned()),
    }
}
