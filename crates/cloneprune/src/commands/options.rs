//! The options that decide what the compiler emits, which several commands share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::NonEmptyStringValueParser;
use cloneprune_core::auto::Level;
use cloneprune_gcc::command_line::CommandLine;
use cloneprune_gcc::protocol::{AutoSettings, Settings};

use super::wrap;

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Automatic versions")]
pub struct Options {
    /// Version functions for newer CPUs where that pays: x86-64-v3,x86-64-v4 or sve,sve2 by
    /// default, and x86-64-v2 on request
    #[arg(long, value_name = "LEVELS", num_args = 0..=1, require_equals = true)]
    #[arg(value_delimiter = ',')]
    auto: Option<Vec<Level>>,
    /// Let floating-point results differ between CPUs
    #[arg(long)]
    inexact: bool,
    /// Version only the functions or files that match; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = NonEmptyStringValueParser::new())]
    only: Vec<String>,
    /// Never version the functions or files that match; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = NonEmptyStringValueParser::new())]
    skip: Vec<String>,
    /// Version just the functions in this table, which `cloneprune profile` writes
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
}

impl Options {
    /// The compiler's command in `words`, and the settings to run it with.
    pub fn resolve(mut self, mut words: Vec<OsString>) -> Result<(CommandLine, Settings)> {
        // As in `cloneprune check $CC`, when CC is `cloneprune gcc`.
        while words
            .first()
            .is_some_and(|word| Path::new(word).ends_with("cloneprune"))
        {
            let inner = wrap::Args::parse_from(words);
            self.add(inner.options);
            words = inner.command;
        }
        let command = CommandLine::parse(&words).context("name a compiler")?;
        ensure!(
            !super::is_subcommand(&command.compiler),
            "`{}` goes first, straight after `cloneprune`",
            command.compiler.display()
        );
        let settings = command.merged_settings(&self.into_settings()?);
        Ok((command, settings))
    }

    fn add(&mut self, inner: Self) {
        self.auto = inner.auto.or(self.auto.take());
        self.inexact |= inner.inexact;
        self.only.extend(inner.only);
        self.skip.extend(inner.skip);
        self.table = inner.table.or(self.table.take());
    }

    pub fn into_settings(self) -> Result<Settings> {
        let Self {
            auto,
            inexact,
            only,
            skip,
            table,
        } = self;
        ensure!(
            auto.is_some() || (!inexact && only.is_empty() && skip.is_empty() && table.is_none()),
            "--inexact, --only, --skip and --table apply to automatic versions; add --auto"
        );
        let table = table.as_deref().map(crate::table::check).transpose()?;
        let auto = auto.map(|levels| AutoSettings {
            levels: levels.iter().map(|level| level.name().to_owned()).collect(),
            inexact,
            only,
            skip,
            table,
        });
        Ok(Settings {
            auto,
            ..Settings::default()
        })
    }
}
