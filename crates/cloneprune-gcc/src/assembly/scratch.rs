//! Assembles a unit ahead of time, since verdicts are made on machine code.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::{Command, Stdio};
use std::{env, fs};

use rustix::fs::{MemfdFlags, memfd_create};

use crate::temporary::Reprieve;

#[derive(Debug, thiserror::Error)]
pub enum AssembleError {
    #[error("the compiler proper was not started by GCC's driver, so its assembler is unknown")]
    NoDriver,
    #[error("the assembler could not be run: {0}")]
    Io(#[from] io::Error),
    #[error("the assembler failed: {0}")]
    Failed(String),
}

/// Returns the object that the driver above us would make of `text`, with private labels kept as symbols.
pub fn assemble(text: &[u8]) -> Result<Vec<u8>, AssembleError> {
    let driver: OsString = env::var_os("COLLECT_GCC").ok_or(AssembleError::NoDriver)?;
    // In memory, so that a full disk changes no verdict, and no end of ours leaves a file behind.
    let (mut source, object) = (memory_file()?, memory_file()?);
    source.write_all(text)?;

    let mut command = Command::new(driver);
    command.args(options_that_reach_the_assembler(words_of(
        "COLLECT_GCC_OPTIONS",
    )));
    for option in words_of("COLLECT_AS_OPTIONS") {
        command.arg("-Xassembler").arg(option);
    }
    command
        .args(["-Wa,-L", "-c", "-xassembler", &name_of(&source)])
        .args(["-o", &name_of(&object)]);
    // A signal that stops the engine stops the assembler.
    let _reprieve = Reprieve::begin()?;
    let done = command.stdin(Stdio::null()).output()?;
    if !done.status.success() {
        let messages = String::from_utf8_lossy(&done.stderr);
        let error = messages
            .lines()
            .find(|line| line.to_lowercase().contains("error"));
        let gist: &str = error.or(messages.lines().last()).unwrap_or_default();
        return Err(AssembleError::Failed(gist.to_owned()));
    }
    Ok(fs::read(name_of(&object))?)
}

/// Whether `-Wa,-march=` limits the instructions that the assembler takes.
pub fn assembler_has_own_target() -> bool {
    let options: Vec<OsString> = words_of("COLLECT_AS_OPTIONS");
    (options.iter()).any(|option| option.as_bytes().starts_with(b"-march"))
}

/// Child processes inherit it.
fn memory_file() -> io::Result<File> {
    Ok(memfd_create("cloneprune", MemfdFlags::empty())?.into())
}

fn name_of(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// The driver passes its options to its children in the environment, quoted for a shell.
fn words_of(variable: &str) -> Vec<OsString> {
    let quoted: OsString = env::var_os(variable).unwrap_or_default();
    shlex::bytes::Shlex::new(quoted.as_bytes())
        .map(OsString::from_vec)
        .collect()
}

fn options_that_reach_the_assembler(options: Vec<OsString>) -> Vec<OsString> {
    const PREFIXES: [&str; 5] = ["-B", "-I", "-m", "-specs=", "--sysroot="];
    let mut kept: Vec<OsString> = Vec::new();
    let mut options = options.into_iter();
    while let Some(option) = options.next() {
        if PREFIXES
            .iter()
            .any(|prefix| option.as_bytes().starts_with(prefix.as_bytes()))
        {
            let has_separate_value: bool = option == "-B" || option == "-I";
            kept.push(option);
            if has_separate_value {
                kept.extend(options.next());
            }
        }
    }
    kept
}
