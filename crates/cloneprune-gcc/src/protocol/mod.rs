//! What the plugin and the engine say to each other.

mod message;
mod settings;
mod unit;

pub use message::{Hello, ProtocolError, Request, read_request, write_reply};
pub use settings::{AutoSettings, Settings, TableFile, escape};
pub use unit::{
    Call, Declaration, Dispatcher, Function, JumpTable, MacroUse, Output, Position, Unit,
    Versioning, attribute_name,
};
