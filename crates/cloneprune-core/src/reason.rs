//! The one table of reasons, which feeds the terminal, the machine-readable reports and the manual.

use serde::{Deserialize, Serialize};

macro_rules! reasons {
    ($($variant:ident $code:literal $summary:literal;)*) => {
        /// Why a version was kept or removed, or a function cloned or not.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    NotRemovable "not-removable" "cannot be removed safely";
    TooLarge "too-large" "is past a size limit";

    // Automatic versions.
    Pays "pays" "is estimated to save more than it costs";
}
