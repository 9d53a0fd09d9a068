//! Gets from a compiler command to a plugin that this compiler can load.
//!
//! Asking the compiler what it is takes several processes, and some files compile in 25 ms. So the
//! answer is kept in a record, with the state of each file that it rests on: the driver, `cc1`, the
//! plugin headers and the plugin. While none of them has changed, set-up is one read and a few
//! `stat` calls. Otherwise the compiler is asked again, and the plugin is verified or built.

mod cache;
mod compiler;
mod error;
mod plugin;
mod program;
mod shims;

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::command_line::{CLIENT_KEY, CommandLine, PLUGIN_ARGUMENT};
use crate::protocol::Settings;
use cache::digest;
pub use cache::{CACHE_VARIABLE, Cache};
pub use compiler::{Driver, Foreign, Gcc};
pub use error::SetupError;
pub use program::{DISABLE_VARIABLE, Program};
pub use shims::{Shims, WRAPPER_VARIABLE, is_compiler_name};

/// These can make the same program run another compiler. musl-gcc reads `REALGCC`.
const COMPILER_VARIABLES: [&str; 6] = [
    "PATH",
    "GCC_EXEC_PREFIX",
    "COMPILER_PATH",
    "REALGCC",
    "CCACHE_PATH",
    "CCACHE_COMPILER",
];

/// A built plugin.
#[derive(Clone, Debug)]
pub struct Plugin {
    pub path: PathBuf,
    /// The version and target of the GCC that it is for.
    pub compiler: String,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// The plugin's key in the cache, and its `Plugin::compiler`.
    outcome: Result<(u64, String), Foreign>,
    watched: Vec<OsString>,
    /// Of the outcome and the watched files' states, so that it also shows a damaged record.
    seal: u64,
}

impl Driver {
    pub fn of(command: &CommandLine) -> Result<Self, SetupError> {
        let program = Program::find(&command.compiler)?;
        Ok(Self {
            program,
            search_options: command.search_options(),
        })
    }

    /// The plugin for this compiler, built if need be, or why the compiler is not for us.
    pub fn plugin(&self) -> Result<Result<Plugin, Foreign>, SetupError> {
        let cache = match Cache::open() {
            Ok(cache) => cache,
            // Only a compiler that loads the plugin depends on the cache.
            Err(error) => {
                return self
                    .identify()?
                    .map_or_else(|why| Ok(Err(why)), |_| Err(error));
            }
        };
        let key = self.record_key();
        let known = cache
            .read_record(key)
            .and_then(|text| serde_json::from_slice(&text).ok());
        let record = match known.filter(Record::is_current) {
            Some(record) => record,
            None => {
                let record = self.set_up(&cache)?;
                // A failure to answer may pass. A record that cannot be written only costs time.
                if !matches!(record.outcome, Err(Foreign::NoAnswer))
                    && let Ok(text) = serde_json::to_vec(&record)
                {
                    cache.write_record(key, &text).ok();
                }
                record
            }
        };
        Ok(record.outcome.map(|(key, compiler)| Plugin {
            compiler,
            path: cache.plugin_path(key),
        }))
    }

    fn record_key(&self) -> u64 {
        let is_relative = self.program.path.is_relative() || !self.search_options.is_empty();
        let folder = is_relative.then(|| env::current_dir().ok());
        let variables = COMPILER_VARIABLES.map(env::var_os);
        digest((
            plugin::RECIPE,
            &self.program.path,
            &self.search_options,
            folder,
            variables,
        ))
    }

    fn set_up(&self, cache: &Cache) -> Result<Record, SetupError> {
        let driver = self.program.path.clone();
        let gcc = match self.identify()? {
            Ok(gcc) => gcc,
            Err(why) => return Ok(Record::new(Err(why), vec![driver])),
        };
        let headers = self.plugin_headers(&gcc)?;
        let version_header = headers[0].join("plugin-version.h");
        let key = digest((
            plugin::RECIPE,
            &gcc,
            &headers,
            edition(&gcc.cc1),
            edition(&version_header),
        ));
        cache.ensure_plugin(key, |output| plugin::build(self, &gcc, &headers, output))?;
        Ok(Record::new(
            Ok((key, format!("{}-{}", gcc.version, gcc.target))),
            vec![driver, gcc.cc1, version_header, cache.plugin_path(key)],
        ))
    }
}

impl Record {
    fn new(outcome: Result<(u64, String), Foreign>, watched: Vec<PathBuf>) -> Self {
        let watched = watched.into_iter().map(OsString::from).collect();
        let mut record = Self {
            outcome,
            watched,
            seal: 0,
        };
        record.seal = record.current_seal();
        record
    }

    fn is_current(&self) -> bool {
        self.seal == self.current_seal()
    }

    /// A file's change time moves with every write and `chmod`, and cannot be set back.
    fn current_seal(&self) -> u64 {
        let state = |path: &OsString| {
            let file = Path::new(path).metadata().ok()?;
            Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
        };
        let states: Vec<_> = self.watched.iter().map(state).collect();
        digest((self.outcome.as_ref().ok(), states))
    }
}

impl Plugin {
    /// The options that make GCC load the plugin, which starts `engine` when it needs a decision.
    pub fn flags(&self, engine: &Path, settings: &Settings) -> Vec<OsString> {
        // Nothing reads `edition`. It is there so that ccache misses once the engine has changed.
        let edition = ("edition", format!("{:x}", edition(engine)));
        let settings = settings
            .to_pairs()
            .into_iter()
            .chain([edition])
            .map(setting_flag);
        [joined("-fplugin=", &self.path), engine_flag(engine)]
            .into_iter()
            .chain(settings)
            .collect()
    }

    /// The same settings for the cloneprune on a distcc worker, which adds its own plugin. A
    /// compiler without cloneprune rejects them, so no worker can return an object unpruned.
    pub fn worker_flags(&self, settings: &Settings) -> Vec<OsString> {
        let client = (CLIENT_KEY, self.signature());
        settings
            .to_pairs()
            .into_iter()
            .chain([client])
            .map(setting_flag)
            .collect()
    }

    /// What a worker and its client must share to make the same objects.
    pub fn signature(&self) -> String {
        format!(
            "cloneprune-{}-gcc-{}",
            env!("CARGO_PKG_VERSION"),
            self.compiler
        )
    }
}

fn setting_flag((key, value): (&str, String)) -> OsString {
    let equals = if value.is_empty() { "" } else { "=" };
    format!("{PLUGIN_ARGUMENT}{key}{equals}{value}").into()
}

/// Differs between builds of a file, and not between copies that keep its date.
fn edition(path: &Path) -> u64 {
    digest(
        path.metadata()
            .ok()
            .map(|file| (file.len(), file.mtime(), file.mtime_nsec())),
    )
}

fn engine_flag(engine: &Path) -> OsString {
    joined(&format!("{PLUGIN_ARGUMENT}engine="), engine)
}

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].join(OsStr::new(""))
}
