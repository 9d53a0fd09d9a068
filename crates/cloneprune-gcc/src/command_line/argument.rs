//! Splits the words of a command line into options, with their values, and inputs.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The options that take the next word as their value, from GCC's `.opt` files.
const TAKE_A_VALUE: &str = "-A -B -D -F -I -J -L -MF -MQ -MT -R -T -Tbss -Tdata -Ttext -U \
    -Xassembler -Xlinker -Xpreprocessor -aux-info -dumpbase -dumpbase-ext -dumpdir -e -h \
    -idirafter -imacros -imultiarch -imultilib -include -iprefix -iquote -isysroot -isystem \
    -iwithprefix -iwithprefixbefore -l -o -specs -u -wrapper -x -z --param --specs --std --sysroot";

/// Long spellings of the options that we look at, and of all that take a value.
const LONG_SPELLINGS: &[(&str, &str)] = &[
    ("--assemble", "-S"),
    ("--assert", "-A"),
    ("--compile", "-c"),
    ("--debug", "-g"),
    ("--define-macro", "-D"),
    ("--dependencies", "-M"),
    ("--dumpbase", "-dumpbase"),
    ("--dumpbase-ext", "-dumpbase-ext"),
    ("--dumpdir", "-dumpdir"),
    ("--entry", "-e"),
    ("--for-assembler", "-Xassembler"),
    ("--for-linker", "-Xlinker"),
    ("--force-link", "-u"),
    ("--imacros", "-imacros"),
    ("--include", "-include"),
    ("--include-directory", "-I"),
    ("--include-directory-after", "-idirafter"),
    ("--include-prefix", "-iprefix"),
    ("--include-with-prefix", "-iwithprefix"),
    ("--language", "-x"),
    ("--library-directory", "-L"),
    ("--output", "-o"),
    ("--prefix", "-B"),
    ("--preprocess", "-E"),
    ("--save-temps", "-save-temps"),
    ("--undefine-macro", "-U"),
    ("--user-dependencies", "-MM"),
    ("--write-dependencies", "-MD"),
    ("--write-user-dependencies", "-MMD"),
];

/// The options that we look at whose value may also follow without a space.
const JOINED: &[&str] = &["-B", "-MF", "-MQ", "-MT", "-l", "-o", "-x"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Option(Switch),
    Input(Input),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    /// The short spelling. It includes a joined value, but for those of `JOINED`.
    pub name: String,
    pub value: Option<OsString>,
    /// As the user wrote it.
    pub words: Vec<OsString>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub path: OsString,
    /// The `-x` in force.
    pub language: Option<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// C or C++ that becomes code.
    Source,
    /// Bytecode that `lto1` compiles, or anything else that goes to the linker.
    Object,
    Header,
    Assembly,
    OtherLanguage,
}

impl Argument {
    pub fn words(&self) -> &[OsString] {
        match self {
            Self::Option(switch) => &switch.words,
            Self::Input(input) => std::slice::from_ref(&input.path),
        }
    }
}

impl Input {
    pub fn kind(&self) -> InputKind {
        if let Some(language) = &self.language {
            return match language.as_bytes() {
                b"c" | b"c++" | b"cpp-output" | b"c++-cpp-output" => InputKind::Source,
                b"assembler" | b"assembler-with-cpp" => InputKind::Assembly,
                b"lto" => InputKind::Object,
                name if name.ends_with(b"-header") => InputKind::Header,
                _ => InputKind::OtherLanguage,
            };
        }
        match Path::new(&self.path).extension().and_then(OsStr::to_str) {
            Some("c" | "i" | "ii" | "cc" | "cp" | "cxx" | "cpp" | "CPP" | "c++" | "C") => {
                InputKind::Source
            }
            Some("h" | "hh" | "H" | "hp" | "hxx" | "hpp" | "HPP" | "h++" | "tcc") => {
                InputKind::Header
            }
            Some("s" | "S" | "sx") => InputKind::Assembly,
            Some(
                "m" | "mi" | "mm" | "M" | "mii" | "f" | "for" | "ftn" | "F" | "FOR" | "fpp" | "f90"
                | "f95" | "f03" | "f08" | "F90" | "F95" | "F03" | "F08" | "go" | "d" | "adb"
                | "ads" | "mod" | "rs",
            ) => InputKind::OtherLanguage,
            _ => InputKind::Object,
        }
    }
}

pub fn parse(words: Vec<OsString>) -> Vec<Argument> {
    let mut arguments = Vec::with_capacity(words.len());
    let mut language = None;
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        if word == "-" || !word.as_bytes().starts_with(b"-") {
            let language = language.clone();
            arguments.push(Argument::Input(Input {
                path: word,
                language,
            }));
            continue;
        }
        let (name, mut value) = short_spelling(word.as_bytes());
        let mut spelled = vec![word];
        if value.is_none() && TAKE_A_VALUE.split(' ').any(|known| known == name) {
            value = words.next();
            spelled.extend(value.clone());
        }
        if name == "-x" {
            language = value.clone().filter(|language| language != "none");
        }
        arguments.push(Argument::Option(Switch {
            name,
            value,
            words: spelled,
        }));
    }
    arguments
}

fn short_spelling(word: &[u8]) -> (String, Option<OsString>) {
    let long = LONG_SPELLINGS.iter().find_map(|&(long, short)| {
        match word.strip_prefix(long.as_bytes())? {
            [] => Some((short, None)),
            [b'=', value @ ..] => Some((short, Some(value))),
            _ => None,
        }
    });
    let joined = || {
        JOINED.iter().find_map(|&short| {
            let value = word.strip_prefix(short.as_bytes())?;
            Some((short, (!value.is_empty()).then_some(value)))
        })
    };
    match long.or_else(joined) {
        Some((name, value)) => (
            name.into(),
            value.map(|value| OsStr::from_bytes(value).into()),
        ),
        None => (String::from_utf8_lossy(word).into_owned(), None),
    }
}
