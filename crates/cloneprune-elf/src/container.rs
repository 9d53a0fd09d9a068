//! Tells the files that can be audited from all others, and opens archives.

use object::elf;
use object::read::archive::ArchiveFile;

/// So many bytes from a file's start tell its kind.
pub const HEAD_BYTES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// For x86-64 or AArch64, or cut off before it says.
    Elf,
    /// An ELF file for another machine, or a core dump.
    ForeignElf,
    Archive,
    /// An archive that only names its members.
    ThinArchive,
    Other,
}

impl Kind {
    pub fn of(head: &[u8]) -> Self {
        match head {
            _ if head.starts_with(&object::archive::MAGIC) => Self::Archive,
            _ if head.starts_with(&object::archive::THIN_MAGIC) => Self::ThinArchive,
            _ if !head.starts_with(&elf::ELFMAG) => Self::Other,
            _ if head.len() < HEAD_BYTES => Self::Elf,
            _ => {
                let half = |at: usize| u16::from_le_bytes([head[at], head[at + 1]]);
                let narrow_or_big_endian =
                    head[4] == elf::ELFCLASS32.0 || head[5] == elf::ELFDATA2MSB.0;
                let known = [elf::EM_X86_64.0, elf::EM_AARCH64.0].contains(&half(18));
                match known && !narrow_or_big_endian && half(16) != elf::ET_CORE.0 {
                    true => Self::Elf,
                    false => Self::ForeignElf,
                }
            }
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not a well-formed archive: {0}")]
pub struct ArchiveError(String);

/// The name and bytes of each member that is an ELF file for a known machine.
pub fn members(archive: &[u8]) -> Result<Vec<(String, &[u8])>, ArchiveError> {
    let read = || -> object::Result<_> {
        let mut members = Vec::new();
        for member in ArchiveFile::parse(archive)?.members() {
            let member = member?;
            let data = member.data(archive)?;
            if Kind::of(data) == Kind::Elf {
                members.push((String::from_utf8_lossy(member.name()).into_owned(), data));
            }
        }
        Ok(members)
    };
    read().map_err(|error| ArchiveError(error.to_string()))
}
