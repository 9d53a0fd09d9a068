//! Debuggers see a pruned program as they see a plain one.

use super::Workshop;
use crate::support::{Run, Toolchain};

/// Each frame's function, without its version, and line.
fn backtrace(shop: &Workshop, program: &str, breakpoint: &str) -> Vec<String> {
    let mut gdb = shop.dir.command("gdb");
    gdb.args([
        "-nx",
        "-batch",
        "-ex",
        &format!("break {breakpoint}"),
        "-ex",
        "run",
        "-ex",
        "bt",
        program,
    ]);
    let frame = |line: &str| {
        let function = line.split(" (").next()?.split(' ').next_back()?;
        Some(format!(
            "{} {}",
            function.split('.').next()?,
            line.rsplit(' ').next()?
        ))
    };
    let output = gdb.finishes();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(!complaints.contains("Internal error"), "{complaints}");
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter(|line| line.starts_with('#'))
        .filter_map(frame)
        .collect()
}

#[test]
fn gdb_gives_the_same_backtraces() {
    let shop = Workshop::new(Toolchain::system());
    for (flags, breakpoint) in [
        ("-O2 -gdwarf-5", "bottom"),
        ("-O2 -gdwarf-4", "inlined"),
        ("-O2 -g -gsplit-dwarf", "bottom"),
        ("-O0 -g", "backtrace.c:13"),
    ] {
        shop.both(&format!("{flags} backtrace.c"));
        assert_eq!(shop.ifuncs("pruned"), ["outer"]);
        let frames = backtrace(&shop, "pruned", breakpoint);
        assert_eq!(frames, backtrace(&shop, "plain", breakpoint), "{flags}");
        assert_eq!(
            frames.last().map(String::as_str),
            Some("main backtrace.c:24"),
            "{flags}"
        );
    }
}

#[test]
fn a_discarded_empty_function_does_not_end_the_lists_of_addresses() {
    let shop = Workshop::new(Toolchain::system());
    shop.pruned("-O2 -gdwarf-4 -ffunction-sections -fuse-ld=gold -Wl,--gc-sections parts.cc");
    let lists = shop.inspect("readelf", "--debug-dump=aranges a.out");
    assert_eq!(
        lists.matches("0000000000000000 0000000000000000").count(),
        lists.matches("Length:").count(),
        "{lists}"
    );
    shop.pruned("-O2 -gdwarf-4 -ffunction-sections -fuse-ld=gold -Wl,--gc-sections backtrace.c");
    assert_eq!(
        backtrace(&shop, "a.out", "bottom").last().unwrap(),
        "main backtrace.c:24"
    );
}

#[test]
fn debug_information_changes_no_instruction() {
    for shop in super::workshops() {
        let code = |flags: &str| {
            shop.pruned(&format!("-O2 {flags} -c parts.cc -o pruned"));
            shop.inspect("objdump", "-d pruned")
        };
        assert_eq!(code("-g3"), code(""));
    }
}
