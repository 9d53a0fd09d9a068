//! What the plugin and the engine say to each other.

mod settings;
mod unit;

pub use settings::{AutoSettings, Settings};
pub use unit::{Call, Dispatcher, Function, JumpTable, Output, Unit, Versioning};
