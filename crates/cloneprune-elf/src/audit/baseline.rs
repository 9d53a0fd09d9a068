//! Code that needs more than the baseline CPU, and that no dispatch keeps from running on one.

use iced_x86::Mnemonic;

use super::functions::Program;
use super::{Dispatcher, names};
use crate::decode::{self, Cursor, Kind, Native};
use crate::image::{Image, SymbolKind};
use crate::judge::Part;

/// By part: whether it can run without a resolver or guard having chosen a version that leads to it.
pub(super) fn exposed(image: &Image, program: &Program, dispatchers: &[Dispatcher]) -> Vec<bool> {
    let parts = program.survey.parts;
    let mut chosen = vec![false; parts.all.len()];
    for dispatcher in dispatchers {
        // A default is what every CPU falls back to.
        let has_default = dispatcher.not_understood.is_none();
        let members = dispatcher.members.iter().skip(has_default.into());
        for part in members.filter_map(|member| parts.starting_at(member.entry.place()?)) {
            chosen[part] = true;
        }
    }
    let mut edges: Vec<(usize, usize)> = (program.links())
        .filter_map(|(from, link)| Some((from, link.part().filter(|to| *to != from)?)))
        .collect();
    edges.sort_unstable();
    edges.dedup();
    let spread = |starts: Vec<usize>, barred: &dyn Fn(usize) -> bool| {
        let (mut reached, mut unseen) = (vec![false; parts.all.len()], starts);
        while let Some(part) = unseen.pop() {
            if !barred(part) && !std::mem::replace(&mut reached[part], true) {
                let from = &edges[edges.partition_point(|(from, _)| *from < part)..];
                unseen.extend(
                    from.iter()
                        .take_while(|(from, _)| *from == part)
                        .map(|(_, to)| *to),
                );
            }
        }
        reached
    };

    let all = 0..parts.all.len();
    let behind_a_choice = spread(all.clone().filter(|part| chosen[*part]).collect(), &|_| {
        false
    });
    let public = image
        .symbols()
        .filter(|(_, symbol)| !symbol.local && (symbol.dynamic || !image.is_linked()));
    let entered =
        (public.filter_map(|(_, symbol)| symbol.place)).chain(program.pointed_to_by_data());
    let open = all
        .filter(|part| !behind_a_choice[*part])
        .chain(entered.filter_map(|place| parts.starting_at(place)));
    spread(open.collect(), &|part| chosen[part])
}

/// Whether it is one of the variants of an `omp declare simd` function, which only callers with its extension call.
pub(super) fn is_vector_variant(image: &Image, part: Part) -> bool {
    names::symbols_at(image, part.start, SymbolKind::Function)
        .any(|symbol| symbol.name.starts_with(b"_ZGV"))
}

/// The extensions without which a part would stop with SIGILL, sorted. Empty if it is not all instructions.
pub(super) fn extensions(image: &Image, part: Part) -> Vec<&'static str> {
    let mut needed: Vec<&'static str> = Vec::new();
    let mut has_exclusive_load = false;
    let mut cursor = Cursor::new(image, part.start, part.size);
    while let Some(decoded) = cursor.advance() {
        match &decoded.native {
            _ if decoded.kind == Kind::Invalid => return Vec::new(),
            Native::X86(instruction) if is_harmless(instruction.mnemonic()) => continue,
            Native::X86(_) => {}
            Native::Aarch64(word) => has_exclusive_load |= is_exclusive_load(*word),
        }
        decoded.needs(|extension| {
            if extension != decode::aarch64::UNKNOWN_EXTENSION && !needed.contains(&extension) {
                needed.push(extension);
            }
        });
    }
    // libgcc's atomics test for LSE themselves, and fall back to exclusive loads.
    needed.retain(|extension| !(has_exclusive_load && *extension == "LSE"));
    needed.sort_unstable();
    needed
}

/// `ldxr`, `ldaxr` and their like.
fn is_exclusive_load(word: u32) -> bool {
    word & 0x3fc0_0000 == 0x0840_0000
}

/// What baseline code holds: older CPUs run it as another instruction, or it follows a test of its own.
fn is_harmless(mnemonic: Mnemonic) -> bool {
    use Mnemonic::{Cldemote, Incsspd, Incsspq, Prefetchw, Rdsspd, Rdsspq, Tzcnt, Xgetbv};
    matches!(
        mnemonic,
        Tzcnt | Prefetchw | Cldemote | Rdsspd | Rdsspq | Incsspd | Incsspq | Xgetbv
    )
}
