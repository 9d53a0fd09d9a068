//! GCC's side of automatic versions: its names for operations and options, put into the core's terms and back.

mod operation;
mod order;
mod subject;

pub use order::order;
pub use subject::{Subject, WireWork};
