//! The files that samples fall in: whose they are, and which clones they hold.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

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

#[derive(Default)]
pub struct Files {
    is_users: BTreeMap<PathBuf, bool>,
    /// Those of all the files seen so far.
    pub clones: Table,
}

impl Files {
    /// Whether the file is the user's to rebuild, rather than the system's.
    pub fn is_users(&mut self, path: &Path) -> bool {
        if !self.is_users.contains_key(path) {
            let is_users: bool = self.inspect(path);
            self.is_users.insert(path.to_owned(), is_users);
        }
        self.is_users[path]
    }

    fn inspect(&mut self, path: &Path) -> bool {
        let name = path.to_string_lossy();
        // perf's names for the kernel and for anonymous memory are no paths.
        if !name.starts_with('/') || name.starts_with("//") || is_named(path, &RUN_TIME) {
            return false;
        }
        let bytes: Vec<u8> = fs::read(path).unwrap_or_default();
        let Ok(image) = Image::parse(&bytes) else {
            // It may be gone since it was recorded, and perf may still know its names.
            return true;
        };
        if !image.sections().any(|(_, each)| each.name == b".symtab") {
            return !SYSTEM_FOLDERS.iter().any(|each| name.starts_with(each));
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
        true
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

fn is_named(path: &Path, stems: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains(".so") && stems.iter().any(|stem| name.starts_with(stem))
}
