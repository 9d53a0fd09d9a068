//! Recovers what one of GCC's resolvers decides, from its machine code.
//!
//! The code is run on a machine whose registers hold addresses, or bits that are each a constant or a copy
//! of a bit of libgcc's CPU data. An instruction that depends on such a bit is run once for each answer.
//! Anything that the machine cannot do exactly ends the attempt, so a result is never a guess.

mod aarch64;
mod explore;
mod flags;
mod machine;
mod value;
mod x86_64;

use cloneprune_core::dispatch::{Choice, Dispatch, Resolver};
use cloneprune_core::group::Group;

use crate::image::{Image, Place};

pub use value::Target;

/// Why a resolver could not be followed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the resolver {0}")]
pub struct NotUnderstood(String);

impl From<&str> for NotUnderstood {
    fn from(words: &str) -> Self {
        Self(words.to_owned())
    }
}

/// Follows a group's resolver to the group's versions.
pub fn follow_resolver(image: &Image, group: &Group) -> Result<Resolver, NotUnderstood> {
    let entry = group
        .resolver
        .as_ref()
        .and_then(|name| image.place_named(name));
    let followed = explore::follow(image, entry.ok_or("is not defined in this file")?, false)?;
    let dispatch = followed.dispatch.try_map(|choice| {
        version_at(image, group, choice.version).map(|version| Choice {
            version,
            through_got: choice.through_got,
        })
    })?;
    Ok(Resolver {
        arch: followed.arch,
        dispatch,
        conventions: followed.conventions,
    })
}

/// What a resolver chooses, for one that is not to be written again, and so may do a little more.
pub(crate) fn follow_choice_at(
    image: &Image,
    entry: Place,
) -> Result<Dispatch<Choice<Target>>, NotUnderstood> {
    Ok(explore::follow(image, entry, true)?.dispatch)
}

fn version_at(image: &Image, group: &Group, target: Target) -> Result<usize, NotUnderstood> {
    let symbols: Vec<_> = group
        .versions
        .iter()
        .map(|v| image.symbol_named(&v.symbol))
        .collect();
    if let Target::Symbol(symbol, 0) = target
        && let Some(index) = symbols.iter().position(|id| *id == Some(symbol))
    {
        return Ok(index);
    }
    let stranger = "may return an address that is not a version's";
    let place = target.place(image).ok_or(stranger)?;
    let mut there = (0..symbols.len())
        .filter(|&index| symbols[index].is_some_and(|id| image.symbol(id).place == Some(place)));
    match (there.next(), there.next()) {
        (Some(0), _) => Ok(0),
        (Some(index), None) => Ok(index),
        (Some(_), Some(_)) => Err("chooses between versions that share an address".into()),
        (None, _) => Err(stranger.into()),
    }
}
