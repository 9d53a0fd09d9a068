//! All that cloneprune knows about GCC: its command line, the plugin, and the assembly that it prints.

pub mod assembly;
pub mod cloning;
pub mod command_line;
pub mod protocol;
pub mod resolver;
pub mod setup;
