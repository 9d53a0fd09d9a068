//! Turns a command into ones that generate the same code and write only to a scratch folder.
//!
//! Most of what GCC writes on the side (`.gcno`, `.su`, `.dwo`) lands beside the output, so moving
//! the output moves it too. Options that name a file of their own are dropped.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::CommandLine;
use super::argument::{Argument, Input, InputKind, Switch};

const DROPPED: &str = "-o -c -S -x -MD -MMD -MF -MT -MQ -MP -MG -aux-info -dumpbase -dumpbase-ext \
    -dumpdir -ftest-coverage -fstack-usage -fsave-optimization-record -gsplit-dwarf -gtoggle -da \
    -fdiagnostics-format=json-file -fdiagnostics-format=sarif-file";
const DROPPED_PREFIXES: &str = "-save-temps -fdump- -fopt-info -fcallgraph-info -fprofile-note= \
    -fdeps- -fdiagnostics-add-output= -fdiagnostics-set-output= -fcompare-debug -flto-incremental \
    -aux-info= -time= -gz";

/// A program that the driver hands options to.
struct Tool {
    /// Passes a comma-separated list.
    list: &'static str,
    /// Passes one word.
    single: &'static str,
    /// Its options that name a file to write, in the next word or after `=`.
    outputs: &'static str,
    /// Those that are an error without the former.
    dependents: &'static str,
}

const TOOLS: [Tool; 3] = [
    Tool {
        list: "-Wp",
        single: "-Xpreprocessor",
        outputs: "-MD -MMD -MF -MT -MQ",
        dependents: "-MP -MG",
    },
    Tool {
        list: "-Wa",
        single: "-Xassembler",
        outputs: "-MD --MD -o",
        dependents: "",
    },
    Tool {
        list: "-Wl",
        single: "-Xlinker",
        outputs: "-Map --Map -o --output --dependency-file --out-implib",
        dependents: "",
    },
];

/// What `check` runs in place of the user's command.
#[derive(Debug)]
pub struct Analysis {
    /// The arguments of each run of the compiler.
    pub runs: Vec<Vec<OsString>>,
    /// Whether the only run is a link, which generates code if its objects hold bytecode.
    pub links: bool,
    /// Whether `-flto` was turned off, since the command alone would generate no code with it.
    pub without_lto: bool,
}

impl Analysis {
    pub fn of(command: &CommandLine, scratch: &Path) -> Self {
        let lto = command
            .last(|name| matches!(name, "-flto" | "-fno-lto") || name.starts_with("-flto="))
            .is_some_and(|name| name != "-fno-lto");
        let links = command.links() && (lto || !command.has_input(InputKind::Source));
        let without_lto = lto && !links;

        let mut common: Vec<OsString> = vec!["-o".into(), scratch.join("output").into()];
        common.extend(without_lto.then(|| "-fno-lto".into()));
        // Reasons point at source lines.
        common.extend((!has_debug_info(command)).then(|| "-g1".into()));

        let runs = if links {
            vec![[harmless_words(command, |_| true), common].concat()]
        } else {
            let sources = command
                .inputs()
                .filter(|input| input.kind() == InputKind::Source);
            let compile = |source: &Input| {
                let words = harmless_words(command, |input| std::ptr::eq(input, source));
                [
                    words,
                    common.clone(),
                    profile_location(command, source),
                    vec!["-c".into()],
                ]
                .concat()
            };
            sources.map(compile).collect()
        };
        Self {
            runs,
            links,
            without_lto,
        }
    }
}

fn has_debug_info(command: &CommandLine) -> bool {
    let level = command.last(|name| {
        let level = name.strip_prefix("-ggdb").or(name.strip_prefix("-g"));
        matches!(level, Some("" | "0" | "1" | "2" | "3")) || name.starts_with("-gdwarf")
    });
    level.is_some_and(|name| !name.ends_with('0'))
}

/// GCC looks for a unit's profile under the name of its output, which we have moved.
fn profile_location(command: &CommandLine, source: &Input) -> Vec<OsString> {
    let reads_profile =
        |name: &str| name.starts_with("-fprofile-use") || name == "-fbranch-probabilities";
    let instruments = command.has("--coverage") || command.has("-coverage");
    if command.last(reads_profile).is_none() || instruments {
        return Vec::new();
    }
    let output = command.switches().rfind(|switch| switch.name == "-o");
    let output = output
        .and_then(|switch| switch.value.as_ref())
        .map(PathBuf::from);
    let stem = Path::new(&source.path).file_stem().unwrap_or_default();
    let base = match output {
        Some(output) if !command.links() => output.with_extension("").into(),
        None if !command.links() => stem.to_owned(),
        Some(program) if command.inputs().count() == 1 && program.ends_with(stem) => program.into(),
        program => [program.unwrap_or("a".into()).as_os_str(), stem].join(OsStr::new("-")),
    };
    vec!["-dumpdir".into(), "".into(), "-dumpbase".into(), base]
}

/// The command's words, without the options that write files and the inputs that are not wanted.
fn harmless_words(command: &CommandLine, wanted: impl Fn(&Input) -> bool) -> Vec<OsString> {
    let mut words: Vec<OsString> = Vec::new();
    let mut filters = TOOLS.each_ref().map(|tool| ToolFilter {
        tool,
        skip_next: false,
    });
    let mut language = None;
    for argument in &command.arguments {
        match argument {
            Argument::Input(input) if wanted(input) => {
                if input.language != language {
                    language = input.language.clone();
                    words.extend(["-x".into(), language.clone().unwrap_or("none".into())]);
                }
                words.push(input.path.clone());
            }
            Argument::Input(_) => {}
            Argument::Option(switch) if is_dropped(&switch.name) => {}
            Argument::Option(switch) => {
                let filtered = filters.iter_mut().find_map(|filter| filter.apply(switch));
                words.extend(filtered.unwrap_or_else(|| switch.words.clone()));
            }
        }
    }
    words
}

fn is_dropped(name: &str) -> bool {
    DROPPED.split(' ').any(|known| known == name)
        || DROPPED_PREFIXES
            .split(' ')
            .any(|prefix| name.starts_with(prefix))
}

/// Follows the words that reach one tool, since an option and its value may come separately.
struct ToolFilter<'a> {
    tool: &'a Tool,
    skip_next: bool,
}

impl ToolFilter<'_> {
    /// What remains of the switch, or None if it is not for this tool.
    fn apply(&mut self, switch: &Switch) -> Option<Vec<OsString>> {
        if switch.name == self.tool.single {
            let keep = self.keeps(switch.value.as_ref()?.as_bytes());
            return Some(if keep {
                switch.words.clone()
            } else {
                Vec::new()
            });
        }
        let mut parts = switch.words[0].as_bytes().split(|&byte| byte == b',');
        let mut kept = vec![
            parts
                .next()
                .filter(|&head| head == self.tool.list.as_bytes())?,
        ];
        kept.extend(parts.filter(|part| self.keeps(part)));
        let word = OsStr::from_bytes(&kept.join(&b',')).to_owned();
        Some(if kept.len() > 1 {
            vec![word]
        } else {
            Vec::new()
        })
    }

    fn keeps(&mut self, word: &[u8]) -> bool {
        if std::mem::take(&mut self.skip_next) {
            return false;
        }
        let word = String::from_utf8_lossy(word);
        let (name, value) = word.split_once('=').unzip();
        let name = name.unwrap_or(&word);
        let listed = |names: &str| names.split_whitespace().any(|known| known == name);
        let assembler_listing = self.tool.list == "-Wa" && name.starts_with("-a");
        self.skip_next = listed(self.tool.outputs) && value.is_none();
        !(listed(self.tool.outputs) || listed(self.tool.dependents) || assembler_listing)
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::parse;
    use super::*;

    fn runs(line: &str) -> Vec<String> {
        let runs = Analysis::of(&parse(line), Path::new("S")).runs;
        runs.iter()
            .map(|run| run.join(OsStr::new(" ")).into_string().unwrap())
            .collect()
    }

    #[test]
    fn each_source_is_compiled_alone_in_its_language() {
        assert_eq!(
            runs("gcc -g a.c b.o -x c++ c.txt -oprogram"),
            ["-g a.c -o S/output -c", "-g -x c++ c.txt -o S/output -c"]
        );
    }

    #[test]
    fn outputs_of_other_tools_go_and_their_other_options_stay() {
        assert_eq!(
            runs("gcc -Wp,-MD,a.d,-DX -Wl,-Map -Wl,a.map,-z,now -Xlinker --dependency-file=d a.o"),
            ["-Wp,-DX -Wl,-z,now a.o -o S/output -g1"]
        );
    }

    #[test]
    fn lto_stays_on_only_for_a_link() {
        assert_eq!(
            runs("gcc -g -flto -c a.c"),
            ["-g -flto a.c -o S/output -fno-lto -c"]
        );
        assert_eq!(
            runs("gcc -g -flto=2 a.c b.o"),
            ["-g -flto=2 a.c b.o -o S/output"]
        );
    }
}
