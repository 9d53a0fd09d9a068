//! The CPU levels that functions are cloned for.

use std::fmt;
use std::str::FromStr;

use crate::arch::Arch;

/// Within an architecture, each level includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    V2,
    V3,
    V4,
    Sve,
    Sve2,
}

const X86_FEATURES: [&str; 13] = [
    "sse4.2", "popcnt", "avx2", "bmi", "bmi2", "lzcnt", "movbe", "f16c", "avx512f", "avx512vl",
    "avx512bw", "avx512dq", "avx512cd",
];

impl Level {
    pub const ALL: [Self; 5] = [Self::V2, Self::V3, Self::V4, Self::Sve, Self::Sve2];

    pub fn defaults(arch: Arch) -> [Self; 2] {
        match arch {
            Arch::X86_64 => [Self::V3, Self::V4],
            Arch::Aarch64 => [Self::Sve, Self::Sve2],
        }
    }

    pub fn arch(self) -> Arch {
        match self {
            Self::V2 | Self::V3 | Self::V4 => Arch::X86_64,
            Self::Sve | Self::Sve2 => Arch::Aarch64,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::V2 => "x86-64-v2",
            Self::V3 => "x86-64-v3",
            Self::V4 => "x86-64-v4",
            Self::Sve => "sve",
            Self::Sve2 => "sve2",
        }
    }

    /// The symbol of a function's clone for this level.
    pub fn clone_symbol(self, function: &str) -> String {
        format!("{function}.{}", self.suffix())
    }

    pub(super) fn suffix(self) -> String {
        self.name().replace('-', "_")
    }

    /// The value of a program's level byte on such a CPU. The baseline's is zero.
    ///
    /// Objects from different releases share that byte, so these numbers never change.
    pub fn rank(self) -> u8 {
        match self {
            Self::Sve => 1,
            Self::V2 | Self::Sve2 => 2,
            Self::V3 => 3,
            Self::V4 => 4,
        }
    }

    /// The extensions that a clone may use. FMA is not among them, since it changes results.
    pub fn features(self) -> &'static [&'static str] {
        match self {
            Self::V2 => &X86_FEATURES[..2],
            Self::V3 => &X86_FEATURES[..8],
            Self::V4 => &X86_FEATURES,
            Self::Sve => &["sve"],
            Self::Sve2 => &["sve", "sve2"],
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct UnknownLevel(String);

impl fmt::Display for UnknownLevel {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "`{}` is not a level; choose from {}",
            self.0,
            Level::ALL.map(Level::name).join(", ")
        )
    }
}

impl std::error::Error for UnknownLevel {}

/// Also takes `x86_64_v3`, `v3` and `arch=x86-64-v3`, in any letter case.
impl FromStr for Level {
    type Err = UnknownLevel;

    fn from_str(text: &str) -> Result<Self, UnknownLevel> {
        let spelling: String = text.trim().to_ascii_lowercase().replace('_', "-");
        let spelling: &str = spelling.trim_start_matches("arch=");
        let matches = |level: &Self| {
            spelling == level.name() || Some(spelling) == level.name().strip_prefix("x86-64-")
        };
        Self::ALL
            .into_iter()
            .find(matches)
            .ok_or_else(|| UnknownLevel(text.to_owned()))
    }
}
