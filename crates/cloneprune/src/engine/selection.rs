//! `--only` and `--skip`: patterns for the functions and files that automatic versioning looks at.

use std::path::Path;

use anyhow::{Context, Result};
use cloneprune_gcc::protocol::Function;
use globset::{Glob, GlobSet, GlobSetBuilder};

use crate::report::names;

pub struct Selection {
    only: GlobSet,
    skip: GlobSet,
    unit_source: String,
}

impl Selection {
    pub fn new(only: &[String], skip: &[String], unit_source: &str) -> Result<Self> {
        Ok(Self {
            only: compile(only)?,
            skip: compile(skip)?,
            unit_source: unit_source.to_owned(),
        })
    }

    pub fn includes(&self, function: &Function) -> bool {
        if self.only.is_empty() && self.skip.is_empty() {
            return true;
        }
        // GCC's copies, such as `f.constprop.0`, go by their function's name too.
        let base: &str = function.symbol.split('.').next().unwrap_or_default();
        let readable: String = names::readable(base);
        let files = function
            .location
            .iter()
            .map(|location| location.file.as_str())
            .chain([self.unit_source.as_str()]);
        let spellings: Vec<&Path> = [&function.symbol, base, &readable]
            .into_iter()
            .map(Path::new)
            .chain(files.flat_map(tails))
            .collect();
        let matches =
            |patterns: &GlobSet| spellings.iter().any(|spelling| patterns.is_match(spelling));
        (self.only.is_empty() || matches(&self.only)) && !matches(&self.skip)
    }
}

/// `src/dsp/fir.c`, `dsp/fir.c` and `fir.c`, so that a pattern need not know where the build runs.
fn tails(file: &str) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(file), |path| Some(path.split_once('/')?.1)).map(Path::new)
}

fn compile(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(Glob::new(pattern).with_context(|| format!("`{pattern}` is not a valid pattern"))?);
    }
    Ok(set.build()?)
}
