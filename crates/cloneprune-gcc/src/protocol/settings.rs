//! The user's choices, on their way from the wrapper through GCC's command line to the engine.

use std::path::PathBuf;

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
    pub path: String,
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
        if let Some(auto) = &self.auto {
            pairs.push(("auto", auto.levels.join("+")));
            pairs.extend(auto.inexact.then(|| ("inexact", String::new())));
            pairs.extend(auto.only.iter().map(|pattern| ("only", pattern.clone())));
            pairs.extend(auto.skip.iter().map(|pattern| ("skip", pattern.clone())));
            if let Some(table) = &auto.table {
                pairs.push(("table", table.path.clone()));
                pairs.push(("digest", table.digest.clone()));
                pairs.extend(table.text.clone().map(|text| ("entries", text)));
            }
        }
        pairs.extend(
            self.report_dir
                .iter()
                .map(|dir| ("report", dir.display().to_string())),
        );
        pairs.extend(self.brief.then(|| ("brief", String::new())));
        pairs.extend(self.listings.then(|| ("listings", String::new())));
        pairs.extend(self.dump.then(|| ("dump", String::new())));
        // GCC cuts a character off a value's end for each `=` in it.
        for (_, value) in &mut pairs {
            *value = value.replace('%', "%25").replace('=', "%3D");
        }
        pairs
    }

    pub fn from_pairs(pairs: &[(String, String)]) -> Self {
        let values = |key: &str| -> Vec<String> {
            pairs
                .iter()
                .filter(|pair| pair.0 == key)
                .map(|pair| pair.1.replace("%3D", "=").replace("%25", "%"))
                .collect()
        };
        let has = |key: &str| -> bool { !values(key).is_empty() };
        Self {
            auto: values("auto").pop().map(|levels| AutoSettings {
                levels: levels.split_terminator('+').map(str::to_owned).collect(),
                inexact: has("inexact"),
                only: values("only"),
                skip: values("skip"),
                table: values("table").pop().map(|path| TableFile {
                    path,
                    digest: values("digest").pop().unwrap_or_default(),
                    text: values("entries").pop(),
                }),
            }),
            report_dir: values("report").pop().map(PathBuf::from),
            brief: has("brief"),
            listings: has("listings"),
            dump: has("dump"),
        }
    }
}
