//! Assembles a unit ahead of time, since verdicts are made on machine code.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::{Command, Stdio};

#[derive(Debug, thiserror::Error)]
pub enum AssembleError {
    #[error("the compiler proper was not started by GCC's driver, so its assembler is unknown")]
    NoDriver,
    #[error("the assembler could not be run: {0}")]
    Io(#[from] std::io::Error),
    #[error("the assembler failed: {0}")]
    Failed(String),
}

/// Returns the object that the driver above us would make of `text`, with private labels kept as symbols.
pub fn assemble(text: &[u8]) -> Result<Vec<u8>, AssembleError> {
    let driver: OsString = env::var_os("COLLECT_GCC").ok_or(AssembleError::NoDriver)?;
    let folder = tempfile::Builder::new().prefix("cloneprune-").tempdir()?;
    let (source, object) = (folder.path().join("unit.s"), folder.path().join("unit.o"));
    std::fs::write(&source, text)?;

    let mut command = Command::new(driver);
    command.args(options_that_reach_the_assembler(words_of(
        "COLLECT_GCC_OPTIONS",
    )));
    for option in words_of("COLLECT_AS_OPTIONS") {
        command.arg("-Xassembler").arg(option);
    }
    command
        .args(["-Wa,-L", "-c", "-o"])
        .args([&object, &source]);
    let done = command.stdin(Stdio::null()).output()?;
    if !done.status.success() {
        let messages = String::from_utf8_lossy(&done.stderr);
        return Err(AssembleError::Failed(
            messages.lines().last().unwrap_or_default().to_owned(),
        ));
    }
    Ok(std::fs::read(object)?)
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
