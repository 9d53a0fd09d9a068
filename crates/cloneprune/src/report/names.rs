//! The names by which people know symbols.

use cpp_demangle::{DemangleOptions, Symbol};

/// The name without parameters or return type, as `c++filt -p` prints it.
pub fn readable(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let demangled = || {
        Symbol::new(symbol)
            .ok()?
            .demangle_with_options(&options)
            .ok()
    };
    symbol
        .starts_with("_Z")
        .then(demangled)
        .flatten()
        .unwrap_or_else(|| symbol.to_owned())
}
