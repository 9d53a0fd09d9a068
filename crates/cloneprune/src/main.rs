//! The `cloneprune` command, which is also the engine that the plugin starts.

mod build;
mod commands;
mod document;
mod engine;
mod profile;
mod report;
mod table;

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::run(std::env::args_os().collect()).unwrap_or_else(|error| {
        eprintln!("cloneprune: error: {error:#}");
        ExitCode::FAILURE
    })
}
