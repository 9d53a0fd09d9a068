//! How `cloneprune build` and the wrappers that its build starts reach one another.
//!
//! The build's environment leads each compile through a shim to a wrapper, and gives it the options.
//! It also names the session's folder, where the wrapper leaves what it did.

pub mod environment;
mod relay;
mod session;

pub use relay::relay;
pub use session::{Event, Session};
