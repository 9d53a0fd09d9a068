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
mod privacy;
mod program;
mod shims;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, iter};

use serde::{Deserialize, Serialize};

use crate::command_line::{CLIENT_KEY, CommandLine, PLUGIN_ARGUMENT};
use crate::protocol::{Settings, escape};
pub use cache::{CACHE_VARIABLE, Cache, digest, name_without};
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
        let mut watched: Vec<PathBuf> = with_namesakes(&self.program.path).collect();
        let gcc = match self.identify()? {
            Ok(gcc) => gcc,
            Err(why) => return Ok(Record::new(Err(why), watched)),
        };
        let headers = self.plugin_headers(&gcc)?;
        let parts = [gcc.cc1.clone(), headers[0].join("plugin-version.h")];
        watched.extend(with_namesakes(&gcc.own_name).chain(parts.clone()));
        watched.sort();
        watched.dedup();

        let before: u64 = state_of(&watched);
        // By contents, since images and package stores give every build of a file the same date.
        let parts = parts.map(|part| contents_digest(&part));
        let key = digest((plugin::RECIPE, &gcc.target, &gcc.identity, &headers, parts));
        cache.ensure_plugin(key, |output| plugin::build(self, &gcc, &headers, output))?;
        if state_of(&watched) != before {
            // The compiler was replaced meanwhile.
            return self.set_up(cache);
        }
        watched.extend(
            cache
                .plugin_path(key)
                .ancestors()
                .take(2)
                .map(Path::to_owned),
        );
        let compiler = format!("{}-{}", gcc.version, gcc.target);
        Ok(Record::new(Ok((key, compiler)), watched))
    }
}

/// A script or ccache passes a compile on to a namesake on the PATH, which may change or appear.
fn with_namesakes(program: &Path) -> impl Iterator<Item = PathBuf> {
    let namesakes = program
        .file_name()
        .into_iter()
        .flat_map(program::candidates);
    iter::once(program.to_owned())
        .filter(|path| path.components().count() > 1)
        .chain(namesakes)
}

/// A file's change time moves with every write and `chmod`, and cannot be set back.
fn state_of(files: &[impl AsRef<Path>]) -> u64 {
    let states = files.iter().map(|path| {
        let file = path.as_ref().metadata().ok()?;
        Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    });
    digest(states.collect::<Vec<_>>())
}

fn contents_digest(path: &Path) -> Option<u64> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path).ok()?);
    let mut hasher = DefaultHasher::new();
    while let part @ [_, ..] = file.fill_buf().ok()? {
        hasher.write(part);
        file.consume(file.buffer().len());
    }
    Some(hasher.finish())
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

    fn current_seal(&self) -> u64 {
        digest((self.outcome.as_ref().ok(), state_of(&self.watched)))
    }
}

impl Plugin {
    /// A parallel link writes its options into a makefile, with no care for what they hold.
    pub fn fit_for(mut self, command: &CommandLine) -> Result<Self, SetupError> {
        if command.links() {
            self.path = name_without(b"'$\n", &self.path)?;
        }
        Ok(self)
    }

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
    setting_flag(("engine", escape(engine.as_os_str())))
}

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].join(OsStr::new(""))
}
