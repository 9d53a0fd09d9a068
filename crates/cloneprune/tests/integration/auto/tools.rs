//! Clones among linkers, loaders, sanitizers and debuggers.

use super::{ANSWER, Project};
use crate::support::Run;

#[test]
fn an_object_links_with_clang_and_rustc() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    project.auto("-O2 -c kernel.c main.c");
    project.dir.write("empty.rs", "#![no_main]");
    for (linker, arguments) in [
        ("clang", "-fuse-ld=lld -Wl,--gc-sections kernel.o main.o"),
        (
            "rustc",
            "empty.rs -Clink-arg=kernel.o -Clink-arg=main.o -Clink-arg=-lc -o a.out",
        ),
    ] {
        project.dir.command(linker).words(arguments).succeeds();
        let version: String = project.version_run_by(project.program("Haswell"), "a.out");
        assert_eq!(version, "kernel.x86_64_v3", "{linker}");
    }
}

#[test]
fn objects_link_after_their_hidden_symbols_were_made_local() {
    for project in Project::sample() {
        project.auto("-O2 -c kernel.c main.c");
        for object in ["kernel.o", "main.o"] {
            project.tool("objcopy", &format!("--localize-hidden {object}"));
        }
        project.bare("main.o kernel.o").succeeds();
        assert_eq!(project.program(project.best_cpu()).succeeds(), ANSWER);
    }
}

#[test]
fn a_clone_of_the_programs_own_memset_does_not_call_memset() {
    let source = "void *memset(void *to, int value, unsigned long n) {
          if (n == 32 && !value) return __builtin_memset(to, 0, 32);
          for (unsigned long i = 0; i < n; i++)
            if (value) ((char *)to)[i] = i; else ((char *)to)[i] = 0;
          return to;
        }
        void *(*volatile fill)(void *, int, unsigned long) = memset;
        int main(void) { char bytes[999]; fill(bytes, 0, sizeof bytes); return bytes[77]; }";
    for project in Project::sample() {
        project.dir.write("a.c", source);
        project.auto("-O2 a.c");
        assert_eq!(project.clones("a.out", "memset").len(), 2);
        project.program(project.best_cpu()).succeeds();
    }
}

#[test]
fn clones_run_under_dlopen() {
    for project in Project::sample() {
        project.auto("-O2 -shared -fPIC kernel.c main.c -o library.so");
        project.bare("load.c -ldl").succeeds();
        let program = project.program(project.best_cpu());
        let version: String = project.version_run_by(program, "library.so");
        assert!(version.starts_with(&format!("kernel.{}", project.level())));
    }
}

/// The version that this CPU runs; neither gdb nor the sanitizer works under QEMU.
fn native_version(project: &Project) -> String {
    let mut program = project.program("native");
    program.env("ASAN_OPTIONS", "detect_leaks=0");
    project.version_run_by(program, "a.out")
}

#[test]
fn the_address_sanitizer_checks_clones() {
    let project: Project = Project::sample().next().unwrap();
    let arguments = "-O2 -fno-inline -fsanitize=address kernel.c main.c";
    project.auto(arguments);
    assert!(!project.clones("a.out", "kernel").is_empty());
    let version: String = native_version(&project);
    project.auto(&format!("{arguments} -DSTATEMENT=n++"));
    let report: String = project.program("native").fails();
    assert!(report.contains("stack-buffer-overflow"), "{report}");
    assert!(report.contains(&format!(" in {version} ")), "{report}");
}

#[test]
fn breakpoints_and_backtraces_work_through_clones() {
    let project: Project = Project::sample().next().unwrap();
    project.auto("-O2 -g -fno-inline kernel.c main.c");
    let version: String = native_version(&project);
    for place in ["kernel", "kernel.c:18"] {
        let mut gdb = project.dir.command("gdb");
        gdb.words("-nx -batch a.out");
        for command in [&format!("break {place}"), "run", "backtrace", "print n"] {
            gdb.args(["-ex", command]);
        }
        let text: String = gdb.succeeds();
        let frames: Vec<&str> = text.lines().filter(|line| line.starts_with('#')).collect();
        assert!(frames.len() >= 3, "{version}: {text}");
        for (frame, function) in frames.iter().zip([" kernel", " outer", " main"]) {
            assert!(frame.contains(function), "{text}");
        }
        assert!(text.contains("$1 = 100"), "{text}");
    }
}

#[test]
fn a_clone_adds_no_warning() {
    for project in Project::sample() {
        // At -O3 the unrolled remainder seems to write past the array, and the frame grows.
        let source = "char bytes[8];
            void fill(char *from, int n) { for (int i = 0; i < n; i++) bytes[i] = from[i] * 3; }
            int unset(int *p, int n) { int x; for (int i = 0; i < n; i++) x = p[i] * i; return x; }";
        project.dir.write("a.c", source);
        let arguments = "-O2 -Wall -Wextra -Wstack-usage=16 -c a.c";
        let bare = project.bare(arguments).finishes();
        let auto = project.wrapped("--auto", arguments).finishes();
        assert!(!project.clones("a.o", "fill").is_empty());
        assert_eq!(
            String::from_utf8(auto.stderr),
            String::from_utf8(bare.stderr)
        );
        project.auto(&format!("{arguments} -Werror -Wno-maybe-uninitialized"));
    }
}

#[test]
fn output_is_reproducible_and_independent_of_debug_information() {
    for project in Project::sample() {
        project.auto("-O2 -g -c kernel.c -o first.o");
        project.auto("-O2 -g -c kernel.c -o second.o");
        assert!(project.dir.read("first.o") == project.dir.read("second.o"));
        project.auto("-O2 -g -fcompare-debug -c floats.c");
        assert!(!project.clones("floats.o", "quotient").is_empty());
    }
}
