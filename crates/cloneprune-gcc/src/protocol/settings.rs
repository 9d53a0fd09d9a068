//! The user's choices, on their way from the wrapper through GCC's command line to the engine.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

/// GCC cuts a character off a value's end for each `=` in it. A parallel link writes the options into
/// a makefile between bare `'`, where `$` is special too. And `$(cloneprune flags)` splits at spaces.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'=').add(b'\'').add(b'$').add(b' ');

/// Each field travels as one `-fplugin-arg-cloneprune-KEY=VALUE`. The plugin hands all of them on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub auto: Option<AutoSettings>,
    /// A folder in which the engine leaves a report on each unit, or `STANDARD_ERROR`.
    pub report_dir: Option<PathBuf>,
    /// Whether reports leave out GIMPLE, and units with nothing to decide, as a build's do.
    pub brief: bool,
    /// Whether reports hold each version's instructions.
    pub listings: bool,
    /// Whether GCC's dump file was asked for by name.
    pub dump: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AutoSettings {
    /// As the user spelled them. Empty means the architecture's defaults.
    pub levels: Vec<String>,
    pub inexact: bool,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub table: Option<TableFile>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TableFile {
    /// Absolute, since a build changes folders.
    pub path: PathBuf,
    /// Of its entries, so that ccache misses once they have changed.
    pub digest: String,
    /// The entries themselves, for a machine that lacks the file.
    pub text: Option<String>,
}

impl Settings {
    /// As `report_dir`. ccache and distcc deliver a compile's messages along with its object.
    pub const STANDARD_ERROR: &str = "-";

    pub fn to_pairs(&self) -> Vec<(&'static str, String)> {
        let mut pairs: Vec<(&'static str, String)> = Vec::new();
        let mut add = |key: &'static str, value: &dyn AsRef<OsStr>| {
            pairs.push((key, escape(value.as_ref())));
        };
        if let Some(auto) = &self.auto {
            add("auto", &auto.levels.join("+"));
            if auto.inexact {
                add("inexact", &"");
            }
            auto.only.iter().for_each(|pattern| add("only", pattern));
            auto.skip.iter().for_each(|pattern| add("skip", pattern));
            if let Some(table) = &auto.table {
                add("table", &table.path);
                add("digest", &table.digest);
                table.text.iter().for_each(|text| add("entries", text));
            }
        }
        self.report_dir.iter().for_each(|dir| add("report", dir));
        for (key, is_set) in [
            ("brief", self.brief),
            ("listings", self.listings),
            ("dump", self.dump),
        ] {
            if is_set {
                add(key, &"");
            }
        }
        pairs
    }

    pub fn from_pairs(pairs: &[(String, String)]) -> Self {
        let decoded = |key: &'static str| {
            let given = pairs.iter().filter(move |pair| pair.0 == key);
            given.map(|pair| percent_decode_str(&pair.1))
        };
        let values = |key| -> Vec<String> {
            decoded(key)
                .map(|value| value.decode_utf8_lossy().into())
                .collect()
        };
        let path = |key| -> Option<PathBuf> {
            Some(OsString::from_vec(decoded(key).next_back()?.collect()).into())
        };
        let has = |key| -> bool { decoded(key).next().is_some() };
        Self {
            auto: values("auto").pop().map(|levels| AutoSettings {
                levels: levels.split_terminator('+').map(str::to_owned).collect(),
                inexact: has("inexact"),
                only: values("only"),
                skip: values("skip"),
                table: path("table").map(|path| TableFile {
                    path,
                    digest: values("digest").pop().unwrap_or_default(),
                    text: values("entries").pop(),
                }),
            }),
            report_dir: path("report"),
            brief: has("brief"),
            listings: has("listings"),
            dump: has("dump"),
        }
    }
}

/// Any bytes, as a value that GCC hands to the plugin unharmed.
pub fn escape(value: &OsStr) -> String {
    percent_encode(value.as_bytes(), ESCAPED).to_string()
}
