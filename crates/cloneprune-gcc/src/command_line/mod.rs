//! Reads a compiler's command line, to learn whether it makes code and to change it safely.

mod analysis;
mod argument;
mod probe;
pub mod response_file;

use std::ffi::{OsStr, OsString};
use std::path::Path;

pub use analysis::Analysis;
use argument::{Argument, Input, InputKind, Switch};

use crate::protocol::Settings;

/// Programs that go before the compiler and pass its arguments on.
const LAUNCHERS: &[&str] = &["ccache", "sccache", "distcc", "icecc"];

pub(crate) const PLUGIN_FILE: &str = "cloneprune.so";
pub const PLUGIN_ARGUMENT: &str = "-fplugin-arg-cloneprune-";
/// The setting by which a distcc client says what it expects of a worker.
pub(crate) const CLIENT_KEY: &str = "client";
const DUMP_OPTION: &str = "-fdump-tree-cloneprune";

/// `[LAUNCHER…] COMPILER ARGS…`
#[derive(Clone, Debug)]
pub struct CommandLine {
    pub launchers: Vec<OsString>,
    pub compiler: OsString,
    /// What to hand to the compiler: the user's words, without those that are meant for us.
    pub words: Vec<OsString>,
    /// The same, with response files expanded.
    arguments: Vec<Argument>,
    /// Settings found among the words, such as those of a cloneprune further out.
    inherited: Vec<(String, String)>,
}

/// Why a command has nothing for cloneprune.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NothingToDo {
    #[error("with {0} the compiler generates no code")]
    NoCode(String),
    #[error("{0} selects a target other than 64-bit little-endian x86-64 or AArch64")]
    OtherTarget(String),
    #[error("the command names no input file")]
    NoInput,
    #[error("the input is assembly, which the compiler proper never sees")]
    Assembly,
    #[error("the input is a header, and precompiling it generates no code")]
    Header,
    #[error("no input is C or C++")]
    NoSource,
}

impl CommandLine {
    /// None when there are no words.
    pub fn parse(command: &[OsString]) -> Option<Self> {
        // A launcher that is followed by an option, as in `distcc -c a.c`, stands for the compiler.
        let launchers = command
            .windows(2)
            .take_while(|pair| {
                is_launcher(&pair[0]) && !pair[1].as_encoded_bytes().starts_with(b"-")
            })
            .count();
        let (compiler, words) = command[launchers..].split_first()?;

        let mut arguments = argument::parse(response_file::expand(words));
        let mut inherited = Vec::new();
        let count = arguments.len();
        arguments.retain(|argument| match argument {
            Argument::Option(switch) => !take_own_option(&switch.name, &mut inherited),
            Argument::Input(_) => true,
        });
        let words = if arguments.len() == count {
            words.to_vec()
        } else {
            arguments
                .iter()
                .flat_map(Argument::words)
                .cloned()
                .collect()
        };
        Some(Self {
            launchers: command[..launchers].to_vec(),
            compiler: compiler.clone(),
            words,
            arguments,
            inherited,
        })
    }

    /// `own` together with the settings that the command line itself carries.
    pub fn merged_settings(&self, own: &Settings) -> Settings {
        let mut pairs = self.inherited.clone();
        pairs.extend(
            own.to_pairs()
                .into_iter()
                .map(|(key, value)| (key.to_owned(), value)),
        );
        Settings::from_pairs(&pairs)
    }

    /// Whether another cloneprune has chosen the settings already.
    pub fn is_settled(&self) -> bool {
        self.inherited("engine").or(self.client()).is_some()
    }

    /// On a distcc worker, the client's `Plugin::signature`.
    pub fn client(&self) -> Option<&str> {
        self.inherited(CLIENT_KEY)
    }

    pub fn source_count(&self) -> usize {
        self.inputs()
            .filter(|input| input.kind() == InputKind::Source)
            .count()
    }

    pub fn nothing_to_do(&self) -> Option<NothingToDo> {
        if let Some(switch) = self.switches().find(|switch| prevents_code(&switch.name)) {
            return Some(NothingToDo::NoCode(switch.name.clone()));
        }
        if let Some(name) = self.other_target() {
            return Some(NothingToDo::OtherTarget(name.to_owned()));
        }
        // Any object or library may hold bytecode, which the link then compiles.
        let links_objects = self.links() && (self.has_input(InputKind::Object) || self.has("-l"));
        if self.has_input(InputKind::Source) || links_objects {
            return None;
        }
        Some(match self.inputs().next().map(Input::kind) {
            None => NothingToDo::NoInput,
            Some(InputKind::Assembly) => NothingToDo::Assembly,
            Some(InputKind::Header) => NothingToDo::Header,
            Some(_) => NothingToDo::NoSource,
        })
    }

    /// The options that decide which `cc1` the driver runs.
    pub(crate) fn search_options(&self) -> Vec<OsString> {
        let options = self.switches().filter(|switch| switch.name == "-B");
        options.flat_map(|switch| switch.words.clone()).collect()
    }

    fn other_target(&self) -> Option<&str> {
        // In each family the last option wins, and the first listed is the one that we support.
        const FAMILIES: &[&[&str]] = &[
            &["-m64", "-m32", "-mx32", "-m16"],
            &["-mabi=lp64", "-mabi=ilp32"],
            &["-mlittle-endian", "-mbig-endian"],
        ];
        FAMILIES.iter().find_map(|family| {
            self.last(|name| family.contains(&name))
                .filter(|&name| name != family[0])
        })
    }

    fn inherited(&self, key: &str) -> Option<&str> {
        let pair = self.inherited.iter().rfind(|pair| pair.0 == key)?;
        Some(&pair.1)
    }

    pub fn links(&self) -> bool {
        !self.has("-c") && !self.has("-S")
    }

    fn has(&self, name: &str) -> bool {
        self.switches().any(|switch| switch.name == name)
    }

    fn has_input(&self, kind: InputKind) -> bool {
        self.inputs().any(|input| input.kind() == kind)
    }

    fn last(&self, wanted: impl Fn(&str) -> bool) -> Option<&str> {
        self.switches()
            .map(|switch| switch.name.as_str())
            .rfind(|name| wanted(name))
    }

    fn switches(&self) -> impl DoubleEndedIterator<Item = &Switch> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Option(switch) => Some(switch),
            Argument::Input(_) => None,
        })
    }

    fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Input(input) => Some(input),
            Argument::Option(_) => None,
        })
    }
}

pub fn is_launcher(program: &OsStr) -> bool {
    let name = Path::new(program).file_name().unwrap_or_default();
    LAUNCHERS.iter().any(|launcher| name == *launcher)
}

/// Whether the option is meant for cloneprune. If so, the setting that it stands for is added.
fn take_own_option(name: &str, settings: &mut Vec<(String, String)>) -> bool {
    if let Some(setting) = name.strip_prefix(PLUGIN_ARGUMENT) {
        let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
        settings.push((key.to_owned(), value.to_owned()));
        return true;
    }
    // GCC 12 and 13 reject the dump option of a plugin's pass.
    let suffix = name.strip_prefix(DUMP_OPTION);
    if suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(['-', '='])) {
        settings.push(("dump".to_owned(), String::new()));
        return true;
    }
    name.strip_prefix("-fplugin=")
        .is_some_and(|path| Path::new(path).ends_with(PLUGIN_FILE))
}

fn prevents_code(name: &str) -> bool {
    const EXACT: &str = "-E -M -MM -### -fsyntax-only --version --target-help -dumpversion \
        -dumpfullversion -dumpmachine -dumpspecs";
    const PREFIXES: &[&str] = &["-print-", "--print-file", "--print-prog", "--help"];
    EXACT.split(' ').any(|known| known == name)
        || (PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            && name != "-print-objc-runtime-info")
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn parse(line: &str) -> CommandLine {
        let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        CommandLine::parse(&words).unwrap()
    }

    #[test]
    fn commands_that_make_code_need_the_plugin() {
        for line in [
            "gcc -c a.c",
            "gcc -MD -MF -E -c a.cc",
            "gcc -m32 -m64 -S a.i",
            "gcc -xc - -c",
            "gcc --language=c++ -c a.s",
            "gcc a.o -Xlinker --version",
            "gcc -lmain",
            "gcc -c a.S b.c",
        ] {
            assert_eq!(parse(line).nothing_to_do(), None, "{line}");
        }
    }

    #[test]
    fn other_commands_say_why_not() {
        let no_code = |name: &str| NothingToDo::NoCode(name.into());
        for (line, why) in [
            ("gcc --preprocess a.c", no_code("-E")),
            ("gcc -MM a.c", no_code("-MM")),
            ("gcc -print-file-name=x", no_code("-print-file-name=x")),
            (
                "gcc -m64 -mx32 a.c",
                NothingToDo::OtherTarget("-mx32".into()),
            ),
            ("gcc -v -include a.c", NothingToDo::NoInput),
            ("gcc a.S -o a.c", NothingToDo::Assembly),
            ("gcc -x c-header a.c", NothingToDo::Header),
            ("gcc -x c -x none -c a.f90", NothingToDo::NoSource),
        ] {
            assert_eq!(parse(line).nothing_to_do(), Some(why), "{line}");
        }
    }

    #[test]
    fn launchers_come_before_the_compiler() {
        let command = parse("/bin/ccache distcc gcc -c a.c");
        assert_eq!(command.launchers, ["/bin/ccache", "distcc"]);
        assert_eq!(command.compiler, "gcc");
        assert_eq!(parse("distcc -c a.c").compiler, "distcc");
    }

    #[test]
    fn our_own_options_become_settings() {
        let command = parse(
            "gcc -fplugin=/x/cloneprune.so -fplugin-arg-cloneprune-auto=sve -fplugin=other.so \
             -fdump-tree-cloneprune-details a.c",
        );
        assert_eq!(command.words, ["-fplugin=other.so", "a.c"]);
        let settings = command.merged_settings(&Settings::default());
        assert!(settings.dump);
        assert_eq!(settings.auto.unwrap().levels, ["sve"]);
    }
}
