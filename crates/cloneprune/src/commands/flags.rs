//! `cloneprune flags`: the options that load the plugin, for builds that cannot take a wrapper.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::Result;
use cloneprune_gcc::setup::Driver;

use super::options::Options;
use crate::report::print;

const EXAMPLES: &str = "\
Examples:
  make CFLAGS=\"-O2 $(cloneprune flags gcc)\"
  cloneprune flags --auto gcc > cloneprune.rsp && gcc @cloneprune.rsp -O2 -c sum.c";

/// Print the options that load the plugin, for builds that cannot take a wrapper
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The compiler, with any -B options that it needs
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (command, settings) = args.options.resolve(args.command)?;
    let plugin = super::require_plugin(&command, &Driver::of(&command)?)?;
    let flags = super::plugin_flags(&plugin, &settings)?;
    let line = flags
        .iter()
        .map(|flag| escaped(flag))
        .collect::<Vec<_>>()
        .join(&b' ');
    print(io::stdout(), &[line, b"\n".into()].concat())?;
    Ok(ExitCode::SUCCESS)
}

/// Backslashes mean the same to a shell and in a response file. Ordinary flags get none, not even
/// quotes, since `$(cloneprune flags gcc)` would pass those on.
fn escaped(flag: &OsStr) -> Vec<u8> {
    let mut text = Vec::new();
    for &byte in flag.as_bytes() {
        match byte {
            // A shell would drop it after a backslash.
            b'\n' => text.extend(b"'\n'"),
            _ if b" \t\x0b\x0c\r\"'\\$`;&|<>()*?[]{}".contains(&byte) => text.extend([b'\\', byte]),
            _ => text.push(byte),
        }
    }
    text
}
