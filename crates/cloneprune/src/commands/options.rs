//! The options that decide what the compiler emits, which several commands share.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use cloneprune_core::auto::Level;
use cloneprune_gcc::command_line::{CommandLine, is_launcher};
use cloneprune_gcc::protocol::Settings;
use cloneprune_gcc::setup::{Shims, is_compiler_name};

use super::config::{Auto, Choices, Keys, Pattern, Patterns};
use super::wrap;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Automatic versions")]
pub struct Options {
    /// Version functions for newer CPUs where that pays: x86-64-v3,x86-64-v4 or sve,sve2 by
    /// default, and x86-64-v2 on request
    #[arg(long, value_name = "LEVELS", num_args = 0..=1, require_equals = true)]
    #[arg(value_delimiter = ',')]
    auto: Option<Vec<Level>>,
    /// Add no versions, whatever cloneprune.toml says
    #[arg(long, conflicts_with = "auto")]
    no_auto: bool,
    /// Let floating-point results differ between CPUs
    #[arg(long)]
    inexact: bool,
    /// Keep them the same, whatever cloneprune.toml says
    #[arg(long, conflicts_with = "inexact")]
    exact: bool,
    /// Version only the functions or files that match; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    only: Vec<Pattern>,
    /// Never version the functions or files that match; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    skip: Vec<Pattern>,
    /// Version just the functions in this table, which `cloneprune profile` writes
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// Read options from this file [default: the nearest cloneprune.toml, here or above]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Options {
    /// The compiler's command in `words`, and the settings to run it with.
    pub fn resolve(self, words: Vec<OsString>) -> Result<(CommandLine, Settings)> {
        self.resolve_over(Choices::default(), words)
    }

    /// The same, within a build that has options of its own.
    pub fn resolve_over(
        mut self,
        of_build: Choices,
        mut words: Vec<OsString>,
    ) -> Result<(CommandLine, Settings)> {
        // As in `cloneprune check $CC`, when CC is `cloneprune gcc` or `ccache cloneprune gcc`.
        while let Some(start) = words.iter().position(|word| !is_launcher(word))
            && is_cloneprune(Path::new(&words[start]))
        {
            let inner = wrap::Args::parse_from(words.split_off(start));
            self.add(inner.options);
            words.extend(inner.command);
        }
        // A tree that was configured under `cloneprune build` may name shims, after launchers too.
        for word in words.iter_mut().take(3) {
            if let Some(target) = Shims::target_of(Path::new(word)) {
                *word = target.into();
            }
        }
        let command = CommandLine::parse(&words).context("name a compiler")?;
        ensure!(
            !super::is_subcommand(&command.compiler),
            "`{}` goes first, straight after `cloneprune`",
            command.compiler.display()
        );
        let choices: Choices = self.into_choices()?.over(of_build);
        let keys: Keys = if command.is_settled() {
            choices.keys
        } else {
            choices.over_file()?
        };
        let settings = command.merged_settings(&keys.into_settings()?);
        Ok((command, settings))
    }

    pub fn into_settings(self) -> Result<Settings> {
        self.into_choices()?.over_file()?.into_settings()
    }

    pub fn into_choices(self) -> Result<Choices> {
        let auto = self.auto.map(|levels| {
            if levels.is_empty() {
                Auto::On
            } else {
                Auto::Levels(levels)
            }
        });
        let patterns = |list: Vec<Pattern>| (!list.is_empty()).then_some(Patterns(list));
        Ok(Choices {
            keys: Keys {
                auto: auto.or(self.no_auto.then_some(Auto::Off)),
                inexact: (self.inexact || self.exact).then_some(self.inexact),
                only: patterns(self.only),
                skip: patterns(self.skip),
                table: self.table.map(path::absolute).transpose()?,
            },
            file: self.config,
        })
    }

    fn add(&mut self, inner: Self) {
        self.auto = inner.auto.or(self.auto.take().filter(|_| !inner.no_auto));
        self.no_auto |= inner.no_auto;
        self.inexact = inner.inexact || (self.inexact && !inner.exact);
        self.exact |= inner.exact;
        self.only.extend(inner.only);
        self.skip.extend(inner.skip);
        self.table = inner.table.or(self.table.take());
        self.config = inner.config.or(self.config.take());
    }
}

/// It may be installed under a name such as `cloneprune-0.1`.
fn is_cloneprune(program: &Path) -> bool {
    let own: PathBuf = env::args_os().next().unwrap_or_default().into();
    program.file_name().is_some_and(|name| {
        name == "cloneprune" || (Some(name) == own.file_name() && !is_compiler_name(name))
    })
}

fn pattern(text: &str) -> Result<Pattern, String> {
    text.to_owned().try_into()
}
