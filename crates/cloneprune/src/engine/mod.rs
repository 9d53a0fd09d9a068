//! The engine: the child process of the plugin that takes every decision about one unit.

mod facts;
mod groups;
mod prune;
mod surgery;

use std::io::{self, BufWriter};
use std::os::fd::AsFd;

use anyhow::{Context, Result, bail};
use cloneprune_gcc::assembly::{Dialect, Rewrite};
use cloneprune_gcc::protocol::{Hello, Request, Settings, Unit, read_request, write_reply};

use crate::report::Report;
use prune::Pruner;

type Reply = Vec<Vec<u8>>;

/// Answers the plugin on standard input and output until it hangs up.
pub fn serve() -> Result<()> {
    let mut input = io::stdin().lock();
    // Standard output would search every reply for line ends.
    let mut output = BufWriter::new(std::fs::File::from(
        io::stdout().as_fd().try_clone_to_owned()?,
    ));
    let Some((Request::Hello(hello), _)) = read_request(&mut input)? else {
        bail!("`cloneprune engine` is for the plugin to start; see `cloneprune --help`");
    };
    let mut engine = Engine::new(&hello)?;
    write_reply(&mut output, &[])?;
    while let Some((request, attachment)) = read_request(&mut input)? {
        write_reply(&mut output, &engine.answer(request, &attachment)?)?;
    }
    Ok(())
}

struct Engine {
    settings: Settings,
    dialect: Dialect,
    pruner: Pruner,
}

impl Engine {
    fn new(hello: &Hello) -> Result<Self> {
        Ok(Self {
            settings: Settings::from_pairs(&hello.arguments),
            dialect: hello.dialect,
            pruner: Pruner::default(),
        })
    }

    fn answer(&mut self, request: Request, attachment: &[u8]) -> Result<Reply> {
        match request {
            Request::Hello(_) => bail!("the plugin greeted the engine twice"),
            Request::Survey(unit) => Ok(self.pruner.choose_skipped(&unit).map(Vec::from).collect()),
            Request::Finish(unit) => self.finish(unit, attachment),
        }
    }

    fn finish(&mut self, mut unit: Unit, assembly: &[u8]) -> Result<Reply> {
        let reporting: bool = unit.dump || self.settings.report_dir.is_some();
        let mut rewrite = Rewrite::new(assembly);
        let options = cloneprune_elf::JudgeOptions {
            listings: self.settings.listings,
            lines: reporting,
        };
        let (groups, verdicts) =
            self.pruner
                .prune(&unit, assembly, self.dialect, options, &mut rewrite);
        let assembly: Vec<u8> = rewrite.finish()?;

        let mut dump = String::new();
        if reporting {
            self.pruner.fill_in_skipped(&mut unit);
            let report = Report::of_unit(&unit, &groups, &verdicts, &[]);
            if let Some(folder) = &self.settings.report_dir {
                report.save_in(folder).context("cannot save the report")?;
            }
            if unit.dump {
                dump = report.dump_text();
            }
        }
        Ok(vec![assembly, dump.into()])
    }
}
