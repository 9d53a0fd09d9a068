//! `cloneprune man` and `cloneprune completions`, made from the definition of the command line.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, io};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::report::print;

/// Print the man page, or write one for each command
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  cloneprune man | man -l -
  cloneprune man ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Where to write the pages
    folder: Option<PathBuf>,
}

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  cloneprune completions bash > ~/.local/share/bash-completion/completions/cloneprune
  cloneprune completions fish > ~/.config/fish/completions/cloneprune.fish")]
pub struct CompletionArgs {
    /// The shell that will read it
    shell: Shell,
}

pub fn man(args: ManArgs) -> Result<ExitCode> {
    let Some(folder) = args.folder else {
        let mut page: Vec<u8> = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        return print(io::stdout(), &page).map(|()| ExitCode::SUCCESS);
    };
    fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
        .with_context(|| format!("cannot write the pages in {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn completions(args: CompletionArgs) -> Result<ExitCode> {
    let mut script: Vec<u8> = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "cloneprune", &mut script);
    print(io::stdout(), &script)?;
    Ok(ExitCode::SUCCESS)
}
