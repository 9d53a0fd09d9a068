//! GCC's resolvers are followed and written again, and the two must choose alike when run.

use cloneprune_core::dispatch::Resolver;
use cloneprune_core::group::{Group, Version};
use cloneprune_elf::image::SymbolKind;
use cloneprune_elf::{Image, NotUnderstood, follow_resolver};
use cloneprune_gcc::resolver::{Style, print};

use crate::support::{Run, Scratch, Toolchain};

const VERSIONS: &str = include_str!("versions.cc");
const ORIGINAL: &str = "_Z1fv.resolver";

fn group_in(image: &Image, resolver: &str) -> Group {
    let functions = image
        .symbols()
        .filter(|(_, symbol)| symbol.kind == SymbolKind::Function);
    let versions = functions
        .map(|(_, symbol)| String::from_utf8_lossy(symbol.name).into_owned())
        .filter(|name| name.starts_with("_Z1fv") && !name.contains(".resolver"))
        .map(|symbol| Version {
            symbol,
            target: String::new(),
            isa: Default::default(),
        });
    Group {
        symbol: String::new(),
        resolver: Some(resolver.into()),
        versions: versions.collect(),
    }
}

/// Leaves the assembly in `unit.s`.
fn follow(
    dir: &Scratch,
    toolchain: &Toolchain,
    flags: &str,
) -> (Group, Result<Resolver, NotUnderstood>) {
    dir.write("unit.cc", VERSIONS);
    dir.command(&toolchain.cxx)
        .words("-w -c -save-temps unit.cc")
        .words(flags)
        .succeeds();
    let object = dir.read("unit.o");
    let image = Image::parse(&object).unwrap();
    let group = group_in(&image, ORIGINAL);
    let followed = follow_resolver(&image, &group);
    (group, followed)
}

fn function(name: &str, body: &str) -> String {
    format!(
        ".text\n.globl {name}\n.type {name},%function\n{name}:\n\
         .cfi_startproc\n{body}.cfi_endproc\n.size {name},.-{name}\n"
    )
}

fn round_trip(dir: &Scratch, toolchain: &Toolchain, flags: &str) {
    let context = format!("{:?} {flags}", toolchain.cxx);
    let (group, followed) = follow(dir, toolchain, flags);
    let resolver = followed.expect(&context);
    let style = Style {
        number: 0,
        cfi: true,
        intel_syntax: flags.contains("-masm=intel"),
    };
    let additions = function("rewritten", &print(&resolver, &group, style))
        + &format!(".globl original\n.set original,{ORIGINAL}\n");
    dir.write("both.s", [dir.read("unit.s"), additions.into()].concat());
    dir.command(&toolchain.cc).words("-c both.s").succeeds();

    let object = dir.read("both.o");
    let image = Image::parse(&object).unwrap();
    let again = follow_resolver(&image, &group_in(&image, "rewritten"));
    assert_eq!(again.as_ref(), Ok(&resolver), "{context}");
    let size = |name: &str| {
        image
            .symbol_named(name)
            .map_or(0, |id| image.symbol(id).size)
    };
    assert!(
        size("rewritten") <= size(ORIGINAL) + size(&format!("{ORIGINAL}.cold")),
        "{context}"
    );

    dir.command(&toolchain.cc)
        .words("-no-pie compare.o both.o -o compare")
        .succeeds();
    let answers = toolchain
        .program(dir, "compare", toolchain.cpus()[0])
        .succeeds();
    assert_eq!(
        answers.trim(),
        resolver.dispatch.leaves().count().to_string(),
        "{context}"
    );
}

#[test]
fn a_rewritten_resolver_chooses_as_the_original_and_is_no_larger() {
    for toolchain in Toolchain::all() {
        let dir = Scratch::new();
        dir.write("compare.c", include_str!("compare.c"));
        dir.command(&toolchain.cc)
            .words("-O1 -c compare.c")
            .succeeds();
        let hardened = match toolchain.arch.as_str() {
            "x86_64" => "-O2 -fPIC -fno-plt -fcf-protection -mharden-sls=all -masm=intel",
            _ => "-O2 -fpic -fno-plt -mbranch-protection=pac-ret+b-key+bti -mharden-sls=all",
        };
        for flags in ["-O0", "-Og -fPIC", "-Os -fno-pic", "-O3", hardened] {
            round_trip(&dir, toolchain, flags);
        }
    }
}

#[test]
fn hardening_is_carried_over() {
    for toolchain in Toolchain::sample() {
        let (flags, wanted): (_, &[_]) = match toolchain.arch.as_str() {
            "x86_64" => ("-fcf-protection", &["endbr64", "int3"]),
            _ => (
                "-mbranch-protection=standard",
                &["hint\t25", "hint\t29", "isb"],
            ),
        };
        let (group, followed) = follow(
            &Scratch::new(),
            toolchain,
            &format!("-O2 -mharden-sls=all {flags}"),
        );
        let text = print(&followed.unwrap(), &group, Style::default());
        assert!(wanted.iter().all(|word| text.contains(word)), "{text}");
        assert!(!text.contains(".cfi"), "{text}");
    }
}

#[test]
fn a_resolver_that_does_more_is_not_understood() {
    for toolchain in Toolchain::sample() {
        let mut options = vec![
            "-pg",
            "-fstack-protector-all",
            "-fpatchable-function-entry=2",
            "-mcmodel=large -fno-pic",
        ];
        if toolchain.arch == "x86_64" {
            options.push("-mfunction-return=thunk");
        }
        for option in options {
            let (_, followed) = follow(&Scratch::new(), toolchain, &format!("-O2 {option}"));
            assert!(followed.is_err(), "{:?} {option}", toolchain.cxx);
        }
    }
}

#[test]
fn any_name_can_be_chosen() {
    for toolchain in Toolchain::sample() {
        let dir = Scratch::new();
        let (mut group, followed) = follow(&dir, toolchain, "-O2");
        let resolver = followed.unwrap();
        let names = ["$a", "a b", "rax", "x0", "größe", "1st", "a-b", "offset"];
        for (version, name) in group.versions.iter_mut().zip(names) {
            version.symbol = name.into();
        }
        let intel_syntax = toolchain.arch == "x86_64";
        let body = print(
            &resolver,
            &group,
            Style {
                number: 0,
                cfi: true,
                intel_syntax,
            },
        );
        let heading = if intel_syntax {
            ".intel_syntax noprefix\n"
        } else {
            ""
        };
        dir.write("names.s", heading.to_owned() + &function(ORIGINAL, &body));
        dir.command(&toolchain.cc).words("-c names.s").succeeds();
        let object = dir.read("names.o");
        assert_eq!(
            follow_resolver(&Image::parse(&object).unwrap(), &group),
            Ok(resolver)
        );
    }
}

#[test]
fn damaged_code_never_panics_or_hangs() {
    for toolchain in Toolchain::sample() {
        let dir = Scratch::new();
        let (group, _) = follow(&dir, toolchain, "-O2");
        let object = dir.read("unit.o");
        let image = Image::parse(&object).unwrap();
        let code = image
            .bytes_of(image.symbol_named(ORIGINAL).unwrap())
            .unwrap();
        let start = object
            .windows(code.len())
            .position(|window| window == code)
            .unwrap();
        let refusals = (0..code.len()).step_by(3).filter(|&at| {
            let mut damaged = object.clone();
            damaged[start + at] ^= (at * 37 + 1) as u8;
            follow_resolver(&Image::parse(&damaged).unwrap(), &group).is_err()
        });
        assert!(refusals.count() > 0);
    }
}
