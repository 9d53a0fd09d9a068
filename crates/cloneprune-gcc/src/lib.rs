//! All that cloneprune knows about GCC: its command line, the plugin, and the assembly that it prints.

pub mod assembly;
pub mod cloning;
pub mod command_line;
pub mod protocol;
pub mod resolver;
pub mod setup;
pub mod temporary;

/// The files of `plugin/`, which `build.rs` embeds.
mod plugin_sources {
    include!(concat!(env!("OUT_DIR"), "/plugin_sources.rs"));
}
