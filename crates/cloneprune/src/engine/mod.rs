//! The engine: the child process of the plugin that takes every decision about one unit.

mod auto;
mod facts;
mod groups;
mod install;
mod listing;
mod prune;
mod selection;
mod skipping;
mod surgery;

use std::io::{self, BufWriter};
use std::os::fd::AsFd;

use anyhow::{Context, Result, bail};
use cloneprune_core::auto::MOST_STATEMENTS;
use cloneprune_gcc::assembly::{Dialect, Rewrite};
use cloneprune_gcc::protocol::{Hello, Request, Settings, Unit, read_request, write_reply};

use crate::report::Report;
use auto::Cloner;
use prune::Pruner;

type Reply = Vec<Vec<u8>>;

fn yes_if(holds: bool) -> Reply {
    if holds {
        vec![b"yes".into()]
    } else {
        Reply::new()
    }
}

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
    cloner: Option<Cloner>,
}

impl Engine {
    fn new(hello: &Hello) -> Result<Self> {
        let settings = Settings::from_pairs(&hello.arguments);
        Ok(Self {
            cloner: settings
                .auto
                .as_ref()
                .map(|auto| Cloner::new(auto, hello))
                .transpose()?,
            settings,
            dialect: hello.dialect,
            pruner: Pruner::default(),
        })
    }

    fn answer(&mut self, request: Request, attachment: &[u8]) -> Result<Reply> {
        match request {
            Request::Hello(_) => bail!("the plugin greeted the engine twice"),
            Request::Survey(unit) => Ok(self.pruner.choose_skipped(&unit).map(Vec::from).collect()),
            Request::LookUp(names) => Ok(yes_if(self.cloner()?.look_up(&names))),
            Request::MostStatements(()) => Ok(vec![MOST_STATEMENTS.to_string().into()]),
            Request::Consider(subject) => Ok(yes_if(self.cloner()?.consider(*subject))),
            Request::Baseline(work) => {
                self.cloner()?.trial()?.set_baseline(work.into());
                Ok(Reply::new())
            }
            Request::Next(()) => Ok(self
                .cloner()?
                .next_order()
                .into_iter()
                .map(Vec::from)
                .collect()),
            Request::Judge(work) => Ok(yes_if(self.cloner()?.trial()?.judge(work.into()))),
            Request::Finish(unit) => self.finish(unit, attachment),
        }
    }

    fn cloner(&mut self) -> Result<&mut Cloner> {
        self.cloner
            .as_mut()
            .context("the plugin offers clones, but --auto was not given")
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
        let assembly: Vec<u8> = match &mut self.cloner {
            Some(cloner) => cloner.install_clones(&groups::by_symbol(&unit), rewrite)?,
            None => rewrite.finish()?,
        };

        let mut dump = String::new();
        if reporting {
            self.pruner.fill_in_skipped(&mut unit);
            let candidates = self
                .cloner
                .as_ref()
                .map(|cloner| cloner.candidates(&assembly));
            let mut report =
                Report::of_unit(&unit, &groups, &verdicts, &candidates.unwrap_or_default());
            report.unmatched_entries = self.cloner.as_ref().and_then(Cloner::unmatched_entries);
            let (arch, excerpts) = (self.dialect.arch, self.settings.listings);
            report.read_sources(&unit, arch, &groups, &verdicts, excerpts);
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
