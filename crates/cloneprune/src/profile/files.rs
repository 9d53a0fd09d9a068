//! The files that samples fall in: whose they are, and which clones they hold.

use std::collections::BTreeMap;
use std::fs;

use cloneprune_core::auto::table::{Table, entry_of};
use cloneprune_elf::Image;
use cloneprune_elf::image::SymbolKind;

use super::perf::Frame;

/// The toolchain's own libraries, which are not the user's to rebuild even where they have symbols.
const RUN_TIME: [&str; 8] = [
    "ld-",
    "libc.",
    "libm.",
    "libmvec.",
    "libgcc_s.",
    "libstdc++.",
    "libgomp.",
    "libpthread.",
];

const SYSTEM_FOLDERS: [&str; 6] = [
    "/bin/",
    "/sbin/",
    "/lib",
    "/usr/bin/",
    "/usr/sbin/",
    "/usr/lib",
];

/// Code that comes with the compiler or the linker, in the user's own file.
const HELPERS: [&str; 3] = ["__popcount", "__parity", "__clrsb"];
const LINKER_STUBS: [&str; 2] = ["_init", "_start"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User,
    /// The user's, but without a symbol table.
    Stripped,
    System,
}

#[derive(Default)]
pub struct Files {
    owners: BTreeMap<String, Owner>,
    /// Those of all the files seen so far.
    pub clones: Table,
}

impl Files {
    pub fn owner(&mut self, path: &str) -> Owner {
        if !self.owners.contains_key(path) {
            let owner: Owner = self.inspect(path);
            self.owners.insert(path.to_owned(), owner);
        }
        self.owners[path]
    }

    fn inspect(&mut self, path: &str) -> Owner {
        // perf's names for the kernel and for anonymous memory are no paths.
        if !path.starts_with('/') || path.starts_with("//") || is_named(path, &RUN_TIME) {
            return Owner::System;
        }
        let bytes: Vec<u8> = fs::read(path).unwrap_or_default();
        let Ok(image) = Image::parse(&bytes) else {
            // It may be gone since it was recorded, and perf may still know its names.
            return Owner::User;
        };
        if !image.sections().any(|(_, each)| each.name == b".symtab") {
            let is_installed: bool = SYSTEM_FOLDERS.iter().any(|each| path.starts_with(each));
            return if is_installed {
                Owner::System
            } else {
                Owner::Stripped
            };
        }
        for (_, symbol) in image.symbols() {
            if symbol.kind == SymbolKind::Function
                && symbol.local
                && let (entry, Some(level)) = entry_of(&String::from_utf8_lossy(symbol.name))
            {
                let levels = self.clones.0.entry(entry.to_owned()).or_default();
                levels.insert(level);
            }
        }
        Owner::User
    }
}

/// Whether this may be work that a clone does with one instruction, so that its time is its caller's.
pub fn is_helper(frame: &Frame) -> bool {
    let symbol: &str = frame.symbol.as_deref().unwrap_or_default();
    is_named(&frame.file, &["libm.", "libgcc_s."])
        || HELPERS.iter().any(|stem| symbol.starts_with(stem))
        || LINKER_STUBS.contains(&symbol)
        || symbol.ends_with("@plt")
}

fn is_named(path: &str, stems: &[&str]) -> bool {
    let name: &str = path.rsplit('/').next().unwrap_or(path);
    name.contains(".so") && stems.iter().any(|stem| name.starts_with(stem))
}
