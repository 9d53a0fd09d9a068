//! Which version runs, and how calls reach it.

use super::{ANSWER, Project};
use crate::support::Run;

#[test]
fn the_variable_lowers_the_level_and_never_raises_it() {
    for project in Project::sample() {
        let options = "--auto=x86-64-v2,x86-64-v3,x86-64-v4,sve,sve2";
        project.wrapped(options, "-O2 kernel.c main.c").succeeds();
        let cases: &[(&str, &str, &str)] = if project.is_x86_64() {
            &[
                ("Haswell", "", ".x86_64_v3"),
                ("Haswell", "x86-64-v4", ".x86_64_v3"),
                ("Haswell", "x86-64-v2", ".x86_64_v2"),
                ("Haswell", "baseline", ""),
                ("Haswell", "sve", ""),
                ("Haswell,-xsave", "", ".x86_64_v2"),
                ("Haswell,-bmi2", "", ".x86_64_v2"),
                ("Nehalem", "x86-64-v3", ".x86_64_v2"),
                ("Nehalem", "baseline", ""),
            ]
        } else {
            &[
                ("max", "", ".sve2"),
                ("max", "sve", ".sve"),
                ("max", "baseline", ""),
                ("a64fx", "sve2", ".sve"),
                ("cortex-a57", "sve", ""),
                ("cortex-a57", "sve2", ""),
            ]
        };
        for (cpu, level, suffix) in cases {
            let mut program = project.program(cpu);
            program.env("CLONEPRUNE_LEVEL", level);
            let version: String = project.version_run_by(program, "a.out");
            assert_eq!(version, format!("kernel{suffix}"), "{cpu} {level}");
        }
    }
}

#[test]
fn clones_call_clones_directly_where_that_is_safe() {
    for project in Project::sample() {
        for (flags, is_direct) in [
            ("-DATTRIBUTE=static", true),
            ("-DATTRIBUTE=static -fPIC", true),
            // `--wrap` or `--defsym` may replace any public function.
            ("", false),
            ("-fvisibility=hidden", false),
            ("-DATTRIBUTE=static -pg", false),
            ("-DATTRIBUTE=static -fpatchable-function-entry=5", false),
        ] {
            let options = "--auto=x86-64-v3,sve";
            let arguments = "-O2 -fno-inline -ffunction-sections -c kernel.c";
            project.wrapped(options, arguments).words(flags).succeeds();
            let level: &str = project.level();
            let code: String = project.disassembly("kernel.o", &format!("outer.{level}"));
            let mut relocations = code.lines().filter(|line| line.contains(": R_"));
            let calls_clone = relocations.any(|line| line.contains(&format!("kernel.{level}")));
            assert_eq!(calls_clone, is_direct, "{flags}\n{code}");
        }
    }
}

#[test]
fn entry_hooks_fire_once() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    project.bare("-c hooks.c main.c").succeeds();
    for flags in ["-pg", "-pg -mfentry", "-finstrument-functions"] {
        project.auto(&format!("-O2 -fno-inline -c kernel.c {flags}"));
        project.bare("kernel.o main.o hooks.o").succeeds();
        assert!(!project.clones("a.out", "kernel").is_empty());
        for cpu in ["Nehalem", "Haswell"] {
            let output: String = project.program(cpu).succeeds();
            assert_eq!(output, format!("{ANSWER}3 hooks\n"), "{flags}");
        }
    }
}

#[test]
fn only_the_original_has_a_patch_area() {
    for project in Project::sample() {
        project.auto("-O2 -fpatchable-function-entry=3 -S kernel.c");
        let text: String = String::from_utf8(project.dir.read("kernel.s")).unwrap();
        assert_eq!(text.matches("\tnop\n").count(), 3 * 3);
        let entry: &str = text.split_once("\nkernel:").unwrap().1;
        let before_guard: &str = entry.split_once("__cloneprune_level").unwrap().0;
        assert_eq!(before_guard.matches("\tnop\n").count(), 3);
    }
}

/// The baseline's division takes many integer registers, and a clone's takes none.
#[test]
fn callers_assume_nothing_about_a_cloned_functions_registers() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    let source = "typedef unsigned short V __attribute__((vector_size(16)));
        __attribute__((noinline)) void divide(V *x) { *x /= (V){1, 4, 2, 8, 16, 64, 32, 128}; }
        long keep(V *x, long a, long b, long c, long d, long e) {
          divide(x);
          return a * b + c * d + e + (*x)[0];
        }";
    project.dir.write("a.c", source);
    let caller = || {
        let code: String = project.disassembly("a.o", "keep");
        let body: &str = code.split_once("<keep>:").unwrap().1;
        body.split("\n\n").next().unwrap().trim().to_owned()
    };
    project
        .wrapped("--auto --only divide", "-O2 -ffunction-sections -c a.c")
        .succeeds();
    let ours: String = caller();
    project
        .bare("-O2 -ffunction-sections -fno-ipa-ra -c a.c")
        .succeeds();
    assert_eq!(ours, caller());
}

/// The baseline's shift takes its count in `%rcx`, which the clone leaves alone.
#[test]
fn callers_do_not_take_a_clones_registers_for_the_originals() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    let source = "__attribute__((noinline)) long shift(long x, long n) { return x << n; }
        __attribute__((noipa)) long keep(long a, long b, long c, long d) {
          return shift(a, b) + d * c;
        }
        int main(void) { return keep(1, 2, 3, 5) != 19; }";
    project.dir.write("a.c", source);
    project.auto("-O2 a.c");
    assert!(!project.clones("a.out", "shift").is_empty());
    project.program("Nehalem").succeeds();
}

#[test]
fn resolvers_are_left_to_pruning() {
    for project in Project::sample() {
        let target: &str = if project.is_x86_64() { "avx2" } else { "sve" };
        let source: String = format!(
            r#"#define CLONES __attribute__((noinline, target_clones("default", "{target}")))
            CLONES static int inner(int x) {{ return x + 1; }}
            CLONES int outer(int x) {{ return inner(x); }}
            int main(void) {{ return outer(1) != 2; }}"#
        );
        project.dir.write("a.c", source);
        project.auto("-O2 -w a.c");
        assert!(!project.tool("nm", "a.out").contains("resolver."));
        project.program(project.best_cpu()).succeeds();
    }
}

/// Once the original has stopped loading `steps[0]`, its caller does not store it.
#[test]
fn a_clone_reads_no_constant_that_callers_leave_out() {
    let source = "__attribute__((noinline)) static long walk(const long *steps, int n) {
          long place = 0;
          for (int i = 0; i < n; i++) place = place * 31 + steps[i];
          return place;
        }
        int main(void) {
          long steps[3] = {11, 22, 33};
          return walk(steps, 3) != (11 * 31 + 22) * 31 + 33;
        }";
    for project in Project::sample() {
        project.dir.write("a.c", source);
        project.auto("-O3 -fno-ipa-sra a.c");
        project.program(project.best_cpu()).succeeds();
    }
}
