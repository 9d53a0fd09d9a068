//! `cloneprune.toml`, and the layers in which options override one another.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result, ensure};
use cloneprune_core::auto::Level;
use cloneprune_gcc::protocol::{AutoSettings, Settings};
use serde::de::{self, Deserializer, IntoDeserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use crate::document;

const FILE_NAME: &str = "cloneprune.toml";
const WRITABLE_BY_ALL: u32 = 0o002;

/// What one source of options says. The field names are the file's keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    pub auto: Option<Auto>,
    pub inexact: Option<bool>,
    pub only: Option<Patterns>,
    pub skip: Option<Patterns>,
    pub table: Option<PathBuf>,
}

/// The options from command lines, which win over the file's.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub keys: Keys,
    /// By default the nearest one is read.
    pub file: Option<PathBuf>,
}

impl Choices {
    /// For a build's environment. The paths go apart, since JSON's strings cannot hold every one.
    pub fn encode(mut self) -> Result<String> {
        let paths = [self.keys.table.take(), self.file].map(|path| path.map(OsString::from));
        Ok(serde_json::to_string(&(self.keys, paths))?)
    }

    pub fn decode(text: &str) -> Result<Self> {
        let (keys, paths): (Keys, [Option<OsString>; 2]) = serde_json::from_str(text)
            .context("the build's options are damaged or from another cloneprune; build again")?;
        let [table, file] = paths.map(|path| path.map(PathBuf::from));
        Ok(Self {
            keys: Keys { table, ..keys },
            file,
        })
    }

    pub fn over(self, under: Self) -> Self {
        Self {
            keys: self.keys.over(under.keys),
            file: self.file.or(under.file),
        }
    }

    /// For use from other folders.
    pub fn with_file_pinned(self) -> Result<Self> {
        let file = self
            .file
            .or_else(nearest_file)
            .map(path::absolute)
            .transpose()?;
        Ok(Self { file, ..self })
    }

    pub fn over_file(self) -> Result<Keys> {
        let Some(file) = self.file.or_else(nearest_file) else {
            return Ok(self.keys);
        };
        let mut under = Keys::read(&file)?;
        under.table = under.table.map(|table| file.with_file_name("").join(table));
        // A file may say how to version, and leave it to the command line whether to.
        under.auto.get_or_insert(Auto::Off);
        Ok(self.keys.over(under))
    }
}

impl Keys {
    fn read(file: &Path) -> Result<Self> {
        let text =
            fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        toml::from_str(&text).map_err(|error| {
            let start: usize = error.span().map_or(0, |span| span.start);
            let breaks = text.bytes().take(start).filter(|&byte| byte == b'\n');
            let message = error.message().replace("unknown field", "unknown key");
            document::mistake(file, &text, breaks.count() + 1, &message)
        })
    }

    fn over(self, under: Self) -> Self {
        Self {
            // A bare `--auto` keeps the levels that are chosen below it.
            auto: match (self.auto, under.auto) {
                (Some(Auto::On), Some(Auto::Levels(levels))) => Some(Auto::Levels(levels)),
                (own, other) => own.or(other),
            },
            inexact: self.inexact.or(under.inexact),
            only: self.only.or(under.only),
            skip: self.skip.or(under.skip),
            table: self.table.or(under.table),
        }
    }

    pub fn into_settings(self) -> Result<Settings> {
        let patterns = |list: Option<Patterns>| -> Vec<String> {
            list.into_iter()
                .flat_map(|list| list.0)
                .map(|pattern| pattern.0)
                .collect()
        };
        let mut auto = AutoSettings {
            levels: Vec::new(),
            inexact: self.inexact.unwrap_or(false),
            only: patterns(self.only),
            skip: patterns(self.skip),
            table: None,
        };
        if matches!(self.auto, Some(Auto::On | Auto::Levels(_))) {
            auto.table = self.table.as_deref().map(crate::table::check).transpose()?;
        }
        let auto: Option<AutoSettings> = match self.auto {
            None => {
                ensure!(
                    auto == AutoSettings::default() && self.table.is_none(),
                    "--inexact, --only, --skip and --table apply to automatic versions; add --auto"
                );
                None
            }
            Some(Auto::Off) => None,
            Some(Auto::On) => Some(auto),
            Some(Auto::Levels(levels)) => {
                auto.levels = levels.iter().map(|level| level.name().to_owned()).collect();
                Some(auto)
            }
        };
        Ok(Settings {
            auto,
            ..Settings::default()
        })
    }
}

fn nearest_file() -> Option<PathBuf> {
    let here: PathBuf = env::current_dir().ok()?;
    here.ancestors().find_map(|folder| {
        let file: PathBuf = folder.join(FILE_NAME);
        let owner: u32 = file.metadata().ok()?.uid();
        // Anyone may have left one in /tmp.
        let is_public = folder.metadata().ok()?.mode() & WRITABLE_BY_ALL != 0;
        (!is_public || owner == rustix::process::geteuid().as_raw()).then_some(file)
    })
}

#[derive(Clone, Debug)]
pub enum Auto {
    Off,
    On,
    Levels(Vec<Level>),
}

/// One pattern may stand without its brackets.
#[derive(Clone, Debug, Serialize)]
pub struct Patterns(pub Vec<Pattern>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() {
            return Err("a pattern cannot be empty".to_owned());
        }
        globset::Glob::new(&text).map_err(|error| error.to_string())?;
        Ok(Self(text))
    }
}

impl Serialize for Auto {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Off => out.serialize_bool(false),
            Self::On => out.serialize_bool(true),
            Self::Levels(levels) => out.collect_seq(levels.iter().map(|level| level.name())),
        }
    }
}

// By hand, because the errors of an untagged enum say nothing of what is wrong.
impl<'de> Deserialize<'de> for Auto {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Auto;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("true, false or a list of levels")
            }

            fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<Auto, E> {
                Ok(if is_on { Auto::On } else { Auto::Off })
            }

            fn visit_str<E: de::Error>(self, levels: &str) -> Result<Auto, E> {
                let levels = levels.split(',').map(str::parse).collect::<Result<_, _>>();
                levels.map(Auto::Levels).map_err(E::custom)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Auto, A::Error> {
                match Vec::<String>::deserialize(de::value::SeqAccessDeserializer::new(items))? {
                    names if names.is_empty() => Ok(Auto::Off),
                    names => self.visit_str(&names.join(",")),
                }
            }
        }
        input.deserialize_any(Reader)
    }
}

impl<'de> Deserialize<'de> for Patterns {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Vec<Pattern>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a list of patterns")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(vec![Pattern::deserialize(
                    IntoDeserializer::<E>::into_deserializer(text),
                )?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(items))
            }
        }
        input.deserialize_any(Reader).map(Patterns)
    }
}
