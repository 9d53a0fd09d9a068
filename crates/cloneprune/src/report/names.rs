//! The names by which people know symbols.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

/// The words that GCC appends, each with a number, to the name of a function that it derives.
const DERIVATIONS: [&str; 7] = [
    "constprop",
    "isra",
    "part",
    "simdclone",
    "_omp_fn",
    "_omp_cpyfn",
    "_loopfn",
];

const INTEGER_SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];

/// The name without parameters or return type, as `c++filt -p` prints it, with GCC's suffixes.
pub fn readable(symbol: &str) -> String {
    let (mangled, suffixes) = symbol.split_at(symbol.find('.').unwrap_or(symbol.len()));
    demangle(mangled).map_or_else(|| symbol.to_owned(), |name| name + suffixes)
}

fn demangle(mangled: &str) -> Option<String> {
    // A C name such as `f` is also the mangling of a type.
    if !mangled.starts_with("_Z") {
        return None;
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    let mut name = BoundedName(String::new());
    let symbol = Symbol::new(mangled).ok()?;
    symbol.structured_demangle(&mut name, &options).ok()?;
    Some(spelled_as_binutils(&name.0))
}

/// A symbol names each type once, so its demangled form can double with each level of templates.
struct BoundedName(String);

impl fmt::Write for BoundedName {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        const MOST_BYTES: usize = 64 << 10;
        self.0.push_str(piece);
        (self.0.len() <= MOST_BYTES).then_some(()).ok_or(fmt::Error)
    }
}

/// The library follows LLVM's spelling in places; users copy names from `nm -C`, gdb and perf.
fn spelled_as_binutils(mut name: &str) -> String {
    for qualifier in [" &&", " &", " restrict", " volatile", " const"] {
        name = name.strip_suffix(qualifier).unwrap_or(name);
    }
    let mut name: String = name.to_owned();
    for (cast, suffix) in INTEGER_SUFFIXES {
        name = with_suffix_for_cast(&name, cast, suffix);
    }
    // An empty parameter pack at the end of a list leaves its comma behind.
    let lists: Vec<&str> = name
        .split('>')
        .map(|list| list.trim_end_matches(", "))
        .collect();
    lists.join(">")
}

/// `4ul` for `(unsigned long)4`.
fn with_suffix_for_cast(name: &str, cast: &str, suffix: &str) -> String {
    let mut pieces = name.split(cast);
    let mut spelled: String = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest: &str =
            piece.trim_start_matches(|next: char| next == '-' || next.is_ascii_digit());
        match &piece[..piece.len() - rest.len()] {
            "" => spelled.extend([cast, rest]),
            number => spelled.extend([number, suffix, rest]),
        }
    }
    spelled
}

/// `f` for `f.part.0.isra.0`.
pub fn without_derivations(mut symbol: &str) -> &str {
    while let Some((rest, _)) = last_derivation(symbol) {
        symbol = rest;
    }
    symbol
}

/// `part.isra` for `f.part.0.isra.0`.
pub fn derivations(mut symbol: &str) -> Option<String> {
    let mut words: Vec<&str> = Vec::new();
    while let Some((rest, word)) = last_derivation(symbol) {
        words.push(word.trim_start_matches('_'));
        symbol = rest;
    }
    words.reverse();
    (!words.is_empty()).then(|| words.join("."))
}

fn last_derivation(symbol: &str) -> Option<(&str, &str)> {
    let (rest, number) = symbol.rsplit_once('.')?;
    let (rest, word) = rest.rsplit_once('.')?;
    (number.parse::<u32>().is_ok() && DERIVATIONS.contains(&word)).then_some((rest, word))
}

/// Whether a copy of this kind is the body of an OpenMP construct.
pub fn is_openmp(kind: &str) -> bool {
    kind.starts_with("omp_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_have_no_parameters_and_keep_their_suffixes() {
        for (symbol, name) in [
            ("f", "f"),
            ("dotted.name", "dotted.name"),
            ("_Znot-mangled", "_Znot-mangled"),
            ("_ZN7Counter4nextEv", "Counter::next"),
            ("_ZNK7Counter4peekEv", "Counter::peek"),
            ("_ZN3dsp5twiceIiEET_S1_", "dsp::twice<int>"),
            (
                "_ZN3dsp5twiceIlEET_S1_.arch_haswell",
                "dsp::twice<long>.arch_haswell",
            ),
            ("_ZL4sizej.constprop.0", "size.constprop.0"),
            ("_Z3litILj3ELln4ELs5ELm8EEvv", "lit<3u, -4l, (short)5, 8ul>"),
            ("_Z4packIiJEEvT_DpT0_", "pack<int>"),
            ("_ZNO1VclEi", "V::operator()"),
            ("_ZplRK1VS1_", "operator+"),
            ("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"),
        ] {
            assert_eq!(readable(symbol), name);
        }
    }

    #[test]
    fn only_numbered_suffixes_of_gcc_are_derivations() {
        assert_eq!(
            derivations("f.part.0.isra.12").as_deref(),
            Some("part.isra")
        );
        assert_eq!(derivations("f._omp_fn.3").as_deref(), Some("omp_fn"));
        assert_eq!(derivations("spare.part"), None);
        assert_eq!(without_derivations("a.b.1.constprop.0"), "a.b.1");
    }
}
