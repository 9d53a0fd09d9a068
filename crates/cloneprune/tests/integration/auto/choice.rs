//! Which functions are cloned for which levels, and what stays as it was.

use serde_json::Value;

use super::Project;
use crate::support::Run;

/// The reason code for `kernel` at each level.
fn reasons(project: &Project, options: &str, arguments: &[&str]) -> Vec<String> {
    let options: String = format!("check --format json {options}");
    let mut check = project.wrapped(&options, "-O2 -c kernel.c");
    let report: Value = serde_json::from_str(&check.args(arguments).succeeds()).unwrap();
    let mut candidates = report["candidates"].as_array().unwrap().iter();
    let kernel = candidates.find(|each| each["symbol"] == "kernel").unwrap();
    (kernel["levels"].as_array().unwrap().iter())
        .map(|level| match level["cloned"].as_bool().unwrap() {
            true => "cloned".to_owned(),
            false => level["reason_code"].as_str().unwrap().to_owned(),
        })
        .collect()
}

#[test]
fn levels_are_chosen_and_skipped() {
    for project in Project::sample() {
        let cases: &[(&str, &str, &str)] = if project.is_x86_64() {
            &[
                ("--auto", "", "x86_64_v3 x86_64_v4"),
                ("--auto=x86-64-v2,x86-64-v4,sve", "", "x86_64_v2 x86_64_v4"),
                ("--auto", "-march=x86-64-v3", "x86_64_v4"),
                ("--auto", "-march=x86-64-v4", ""),
                ("--auto", "-mno-avx512f", "x86_64_v3"),
            ]
        } else {
            &[
                ("--auto", "", "sve sve2"),
                ("--auto=sve2", "", "sve2"),
                ("--auto", "-march=armv8.2-a+sve", "sve2"),
                ("--auto", "-march=armv8.2-a+nosve", ""),
                ("--auto", "-msve-vector-bits=512", ""),
                (
                    "--auto",
                    "-march=armv8.2-a+sve -msve-vector-bits=512",
                    "sve2",
                ),
            ]
        };
        for (options, flags, expected) in cases {
            let mut compile = project.wrapped(options, "-O2 -c kernel.c");
            compile.words(flags).succeeds();
            let clones: String = project.clones("kernel.o", "kernel").join(" ");
            assert_eq!(clones, *expected, "{options} {flags}");
        }
    }
}

#[test]
fn some_functions_are_never_cloned() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    for (argument, reason) in [
        ("-O1", "not-for-speed"),
        ("-Os", "not-for-speed"),
        ("-ffreestanding", "freestanding"),
        ("-flive-patching=inline-clone", "live-patching"),
        ("-mno-sse", "turned-off"),
        ("-mno-avx", "turned-off"),
        ("-mgeneral-regs-only", "turned-off"),
        ("-ftree-parallelize-loops=2", "not-copyable"),
        ("-fsplit-stack", "special-entry"),
        (
            "-DATTRIBUTE=__attribute__((optimize(\"Os\")))",
            "not-for-speed",
        ),
        (
            "-DATTRIBUTE=__attribute__((target(\"sse4.2\")))",
            "own-target",
        ),
        ("-DATTRIBUTE=__attribute__((naked))", "special-entry"),
        ("-DATTRIBUTE=__attribute__((noclone))", "not-copyable"),
        ("-DSTATEMENT=asm(\"here: nop\")", "asm-defines-symbol"),
        (
            "-DSTATEMENT=asm(\"kxnorw %%k1, %%k1, %%k1\":)",
            "asm-hides-registers",
        ),
        (
            "-DSTATEMENT=asm(\"pause\" ::: \"xmm0\")",
            "asm-hides-registers",
        ),
        (
            "-DSTATEMENT=asm(\"sqrtss %0, %0\" :: \"v\"(2.f))",
            "asm-hides-registers",
        ),
        (
            "-DSTATEMENT=asm(\"pxor %xmm7, %xmm7\")",
            "asm-hides-registers",
        ),
        ("-DSTATEMENT=here: ran_at = &&here", "not-copyable"),
        (
            "-DSTATEMENT=__builtin_apply(note, __builtin_apply_args(), 16)",
            "vector-abi",
        ),
    ] {
        assert_eq!(
            reasons(&project, "--auto", &[argument]),
            [reason; 2],
            "{argument}"
        );
    }
    let handlers = "__attribute__((interrupt)) void handler(void *frame) {}
        __attribute__((no_caller_saved_registers)) void saver(void) {}";
    project.dir.write("handlers.c", handlers);
    let arguments = "-O2 -mgeneral-regs-only -c handlers.c";
    project.auto(arguments);
    assert!(!project.tool("nm", "handlers.o").contains("x86_64"));
}

#[test]
fn an_assembler_that_the_source_limits_gets_no_clones() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    project.dir.write("limit.h", "asm(\".arch generic64\");");
    assert_eq!(
        reasons(&project, "--auto", &["-includelimit.h"]),
        ["turned-off"; 2]
    );
}

#[test]
fn no_clone_doubles_a_recursive_frame() {
    let source = "void visit(int depth, int *row, int factor, int n);
        #ifdef ALIAS
        __typeof__(visit) again __attribute__((alias(\"walk\")));
        #endif
        #ifdef POINTER
        __typeof__(visit) walk, *next = walk;
        #endif
        void walk(int depth, int *restrict row, int factor, int n) {
          for (int i = 0; i < n; i++) row[i] = (row[i] & 255) * factor + 77;
          if (depth) CALLEE(depth - 1, row, factor, n);
          for (int i = 0; i < n; i++) row[i] = (row[i] & 255) * factor + 77;
        }";
    for project in Project::sample().filter(Project::is_x86_64) {
        project.dir.write("a.c", source);
        for (flags, is_cloned) in [
            ("-DCALLEE=visit", true),
            ("-DCALLEE=walk", false),
            ("-DCALLEE=walk -fPIC", false),
            ("-DCALLEE=walk -fPIC -fno-plt", false),
            ("-DCALLEE=again -DALIAS", false),
            ("-DCALLEE=next -DPOINTER", false),
        ] {
            project.auto(&format!("-O2 -fno-inline {flags} -c a.c"));
            assert_eq!(
                !project.clones("a.o", "walk").is_empty(),
                is_cloned,
                "{flags}"
            );
        }
    }
}

#[test]
fn wide_vectors_from_a_va_list_rule_clones_out() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    let source = "struct box { float v __attribute__((vector_size(BYTES))); };
        float first(__builtin_va_list list) { return __builtin_va_arg(list, struct box).v[0]; }";
    project.dir.write("a.c", source);
    for (bytes, clones) in [(16, 2), (32, 0)] {
        project.auto(&format!("-O2 -DBYTES={bytes} -c a.c"));
        assert_eq!(project.clones("a.o", "first").len(), clones);
    }
}

#[test]
fn only_and_skip_take_functions_and_files() {
    let project: Project = Project::sample().next().unwrap();
    for (options, expected) in [
        ("--only ker*l", "cloned"),
        ("--only outer", "excluded"),
        ("--only *.c", "cloned"),
        ("--skip kernel.c", "excluded"),
        ("--only *.c --skip kernel", "excluded"),
    ] {
        let reasons: Vec<String> = reasons(&project, &format!("--auto {options}"), &[]);
        assert_eq!(reasons, [expected; 2], "{options}");
    }
}

#[test]
fn check_gives_gain_and_bytes() {
    let project: Project = Project::sample().next().unwrap();
    let mut check = project.wrapped("check --auto --skip outer", "-O2 -c kernel.c");
    let text: String = check.succeeds();
    for expected in ["CLONE: kernel", "x estimated", " bytes", "is excluded by"] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn kernels_become_vector_loops_unless_the_user_forbids_it() {
    for project in Project::sample() {
        let marker: &str = if project.is_x86_64() {
            "%ymm"
        } else {
            "whilelo"
        };
        for (argument, is_vector) in [
            ("-g", true),
            ("-fno-tree-vectorize", false),
            ("-fno-tree-loop-vectorize", false),
            (
                "-DATTRIBUTE=__attribute__((optimize(\"no-tree-vectorize\")))",
                false,
            ),
        ] {
            project.auto(&format!("-O2 -c kernel.c {argument}"));
            let clone: String = format!("kernel.{}", project.level());
            let code: String = project.disassembly("kernel.o", &clone);
            assert_eq!(code.contains(marker), is_vector, "{argument}\n{code}");
        }
    }
}

#[test]
fn the_baseline_is_the_bare_compilers_but_for_its_guard() {
    for project in Project::sample() {
        let instructions = || -> Vec<String> {
            let text: String = String::from_utf8(project.dir.read("floats.s")).unwrap();
            let lines = text.lines().skip_while(|line| *line != "product_by_hand:");
            lines
                .take_while(|line| !line.contains(".cfi_endproc"))
                .filter(|line| line.starts_with('\t') && !line.starts_with("\t."))
                // Clones take up label numbers.
                .map(|line| line.split(".L").next().unwrap().to_owned())
                .collect()
        };
        project.bare("-O2 -S floats.c").succeeds();
        let bare: Vec<String> = instructions();
        project
            .wrapped("--auto --inexact", "-O2 -S floats.c")
            .succeeds();
        let guarded: Vec<String> = instructions();
        let (guard, body) = guarded.split_at(guarded.len() - bare.len());
        assert!(guard[0].contains("__cloneprune_level") && guard.len() <= 8);
        assert_eq!(body, bare);
    }
}

#[test]
fn an_object_without_clones_is_the_bare_compilers() {
    for project in Project::sample() {
        let source = "int next(int *p, int n) { while (p[n]) n = p[n]; return n; }";
        project.dir.write("a.c", source);
        project.bare("-O2 -c a.c -o bare.o").succeeds();
        let mut compile = project.wrapped("--auto", "-O2 -c a.c");
        compile.env_remove("CLONEPRUNE_TEST_KEEP_ALL").succeeds();
        assert!(project.dir.read("a.o") == project.dir.read("bare.o"));
    }
}
