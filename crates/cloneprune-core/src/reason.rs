//! The one table of reasons, which feeds the terminal, the machine-readable reports and the manual.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a version is not compared, or a function not cloned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub reason: Reason,
    /// A phrase that says more than the reason does, or nothing.
    pub detail: String,
}

impl Refusal {
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self {
            reason,
            detail: detail.into(),
        }
    }
}

macro_rules! reasons {
    ($($variant:ident $code:literal $summary:literal;)*) => {
        /// Why a version was kept or removed, or a function cloned or not.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(JsonSchema)]
        pub enum Reason {
            $(#[doc = $summary] #[serde(rename = $code)] $variant,)*
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The stable name that programs read.
            pub fn code(self) -> &'static str {
                match self { $(Self::$variant => $code,)* }
            }

            /// The words that people read.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }
        }
    };
}

reasons! {
    // Verdicts on versions.
    Default "default" "the default version, which always stays";
    Identical "identical" "the same instructions as a version that stays";
    SameWork "same-work" "the same work as a version that stays";
    AddsNothing "adds-nothing" "its target adds nothing to the command line's";
    UsesExtension "uses-extension" "uses instructions that its target adds";
    OtherWork "other-work" "does other work";
    NotUnderstood "not-understood" "holds something that is not understood";
    CannotTell "cannot-tell" "cannot be told without the compiler";
    NotRemovable "not-removable" "cannot be removed safely";
    TooLarge "too-large" "is past a size limit";

    // Automatic versions.
    Pays "pays" "is estimated to save more than it costs";
    Listed "listed" "is in the table";
    NoGain "no-gain" "gains nothing from the level";
    TooCostly "too-costly" "gains too little for its size";
    ChangesResults "changes-results" "would change floating-point results";
    NewCall "new-call" "would call a function that the original does not";
    AsmDefinesSymbol "asm-defines-symbol" "has inline assembly that defines a symbol or leaves its section";
    AsmHidesRegisters "asm-hides-registers" "has inline assembly that may change registers behind a clone's back";
    VectorAbi "vector-abi" "passes vectors that the level would pass differently";
    SpecialEntry "special-entry" "has an entry or exit that a guard would disturb";
    NotCopyable "not-copyable" "cannot be copied";
    OwnTarget "own-target" "chooses its own target";
    HasLevel "has-level" "is compiled for the level already";
    TurnedOff "turned-off" "needs something that the options turn off";
    NotForSpeed "not-for-speed" "is not optimised for speed";
    Freestanding "freestanding" "is freestanding code";
    LivePatching "live-patching" "is compiled for live patching";
    Excluded "excluded" "is excluded by --only or --skip";
}
