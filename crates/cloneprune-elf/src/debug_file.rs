//! Where a stripped file's separate debug file may be, and whether a file found there is the one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::Image;

fn section<'data>(image: &Image<'data>, name: &str) -> Option<&'data [u8]> {
    Some(image.section(image.section_named(name)?).data)
}

fn build_id<'data>(image: &Image<'data>) -> Option<&'data [u8]> {
    // The note's three numbers, and the name of its owner.
    const HEADER: usize = 16;
    section(image, ".note.gnu.build-id")?
        .get(HEADER..)
        .filter(|id| id.len() > 1)
}

/// A file name, and the checksum of that file.
fn debug_link<'data>(image: &Image<'data>) -> Option<(&'data OsStr, u32)> {
    let (name, checksum) = section(image, ".gnu_debuglink")?.split_last_chunk()?;
    let name = Path::new(OsStr::from_bytes(name.split(|byte| *byte == 0).next()?));
    Some((name.file_name()?, u32::from_le_bytes(*checksum)))
}

/// The places where GDB looks. `folder` is the absolute one that holds the file, and `roots` are such as
/// `/usr/lib/debug`.
pub fn candidates(image: &Image, folder: &Path, roots: &[PathBuf]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(id) = build_id(image) {
        let id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        let name = format!(".build-id/{}/{}.debug", &id[..2], &id[2..]);
        paths.extend(roots.iter().map(|root| root.join(&name)));
    }
    if let Some((name, _)) = debug_link(image) {
        paths.extend([folder.join(name), folder.join(".debug").join(name)]);
        let relative = folder.strip_prefix("/").unwrap_or(folder);
        paths.extend(roots.iter().map(|root| root.join(relative).join(name)));
    }
    paths
}

/// Whether `candidate` describes this very build.
pub fn belongs(image: &Image, candidate: &[u8]) -> bool {
    Image::parse(candidate).is_ok_and(|debug| match build_id(image) {
        Some(id) => build_id(&debug) == Some(id),
        None => {
            debug_link(image).is_some_and(|(_, checksum)| crc32fast::hash(candidate) == checksum)
        }
    })
}
