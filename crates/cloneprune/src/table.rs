//! The table's file, in the format proposed for GCC's `-ftarget-clones-table`:
//! `{"assembler name": {"x86_64": ["arch=x86-64-v3"], "aarch64": ["sve2"]}}`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cloneprune_core::arch::Arch;
use cloneprune_core::auto::Level;
use cloneprune_core::auto::table::Table;
use cloneprune_gcc::protocol::{TableFile, escape};
use cloneprune_gcc::setup;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::document;

const MOST_BYTES: u64 = 16 << 20;
/// GCC hands all options on in one variable, which Linux limits to 128 KiB.
const MOST_ENCLOSED_BYTES: usize = 96 << 10;

/// Reads the user's table, so that a bad one fails before anything is compiled.
pub fn check(path: &Path) -> Result<TableFile> {
    Ok(TableFile {
        digest: digest(&read(path)?),
        path: fs::canonicalize(path)?,
        text: None,
    })
}

/// Fails if the entries are no longer those that the command line vouches for.
pub fn reopen(file: &TableFile) -> Result<Table> {
    if let Some(text) = &file.text {
        return parse(&file.path, text);
    }
    let table: Table = read(&file.path)?;
    ensure!(
        digest(&table) == file.digest,
        "the table {} has changed; build again, with fresh options if they came from `cloneprune flags`",
        file.path.display()
    );
    Ok(table)
}

/// Puts the entries on the command line, if they fit there.
pub fn enclose(file: &mut TableFile) -> Result<()> {
    let text: String = render(&reopen(file)?).replace('\n', "");
    file.text = Some(text).filter(|text| escape(text.as_ref()).len() <= MOST_ENCLOSED_BYTES);
    Ok(())
}

/// One line for each function.
pub fn render(table: &Table) -> String {
    let line = |(name, levels): (&String, &BTreeSet<Level>)| {
        let mut targets: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for level in levels {
            let (arch, prefix) = match level.arch() {
                Arch::X86_64 => ("x86_64", "arch="),
                Arch::Aarch64 => ("aarch64", ""),
            };
            let target: String = format!("{prefix}{}", level.name());
            targets.entry(arch).or_default().push(target);
        }
        let (name, targets) = (serde_json::json!(name), serde_json::json!(targets));
        format!("\n  {name}: {targets}")
    };
    let lines: Vec<String> = table.0.iter().map(line).collect();
    format!("{{{}\n}}\n", lines.join(","))
}

fn digest(table: &Table) -> String {
    format!("{:x}", setup::digest(table))
}

fn read(path: &Path) -> Result<Table> {
    let unreadable = || format!("cannot read the table {}", path.display());
    ensure!(
        fs::metadata(path).with_context(unreadable)?.is_file(),
        "{}: it must be an ordinary file, since every compile reads it",
        unreadable()
    );
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES).read_to_string(&mut text))
        .with_context(unreadable)?;
    ensure!(
        (text.len() as u64) < MOST_BYTES,
        "{}: it must be smaller than 16 MiB",
        unreadable()
    );
    parse(path, &text).context("the table is not valid")
}

fn parse(path: &Path, text: &str) -> Result<Table> {
    document::from_json(path, text).map(|Entries(table)| table)
}

// By hand, so that each error says what would be right, and keeps its line.
#[derive(Default)]
struct Entries(Table);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(r#"an object such as {"function": {"x86_64": ["arch=x86-64-v3"]}}"#)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, entry)) = map.next_entry::<String, Entry>()? {
            let levels = self.0.0.entry(name.trim().to_owned()).or_default();
            levels.extend(entry.0);
        }
        Ok(self)
    }
}

#[derive(Default)]
struct Entry(Vec<Level>);

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Entry {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(r#"an object such as {"x86_64": ["arch=x86-64-v3"]}"#)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let arch = match key.trim().to_lowercase().replace('-', "_").as_str() {
                "x86_64" => Some(Arch::X86_64),
                "aarch64" => Some(Arch::Aarch64),
                // GCC's table serves these too.
                "i386" | "riscv32" | "riscv64" | "loongarch64" | "ppc64" | "ppc64le" => None,
                _ => {
                    let message = format!("{key:?} is not an architecture; use x86_64 or aarch64");
                    return Err(A::Error::custom(message));
                }
            };
            self.0.extend(map.next_value_seed(Targets(arch))?);
        }
        Ok(self)
    }
}

/// The list for one architecture, or for one that cloneprune does not serve.
struct Targets(Option<Arch>);

impl<'de> DeserializeSeed<'de> for Targets {
    type Value = Vec<Level>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Vec<Level>, D::Error> {
        input.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Targets {
    type Value = Vec<Level>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(r#"a list such as ["arch=x86-64-v3"]"#)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<Level>, A::Error> {
        let mut levels: Vec<Level> = Vec::new();
        while let Some(target) = list.next_element::<String>()? {
            let Some(arch) = self.0.filter(|_| target != "default") else {
                continue;
            };
            let level: Level = target.parse().map_err(A::Error::custom)?;
            if level.arch() != arch {
                let message = format!("{target:?} is a level of another architecture");
                return Err(A::Error::custom(message));
            }
            levels.push(level);
        }
        Ok(levels)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Table> {
        super::parse(Path::new("t.json"), text)
    }

    #[test]
    fn what_is_written_is_read_back() {
        let table = Table([("a\"b".to_owned(), Level::ALL.into())].into());
        assert_eq!(parse(&render(&table)).unwrap(), table);
        assert_eq!(parse(&render(&Table::default())).unwrap().0.len(), 0);
    }

    #[test]
    fn a_table_for_gcc_from_windows_is_read() {
        let text = "\u{feff}{\r\n\"f\": {\"riscv64\": [\"arch=+v\"], \"aarch64\": [\"default\", \"sve\"]}}\r\n";
        assert_eq!(parse(text).unwrap().0["f"], [Level::Sve].into());
    }

    #[test]
    fn errors_name_cause_and_line() {
        for (entry, cause) in [
            (r#"{"x86_64": ["avx9"]}"#, "`avx9` is not a level"),
            (r#"{"x86_64": ["sve"]}"#, "another architecture"),
            (r#"{"x68_64": []}"#, "not an architecture"),
            (r#"{"x86_64": "v3"}"#, "a list such as"),
            (r#"["v3"]"#, "an object such as"),
        ] {
            let error = parse(&format!("{{\n\"f\": {entry}\n}}")).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
            assert!(error.to_string().starts_with("t.json:2: "), "{error}");
        }
    }
}
