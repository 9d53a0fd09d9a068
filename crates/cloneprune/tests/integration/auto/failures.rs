//! Clones that GCC cannot compile, though it can compile their originals.

use super::{ANSWER, Project};
use crate::support::Run;

/// A clone must align its stack for wide vectors, and for that it needs the register that the assembly takes.
fn takes_frame_pointer(name: &str) -> String {
    format!(
        r#"void use(int *);
        void {name}(int *from) {{
          int local[64];
          for (int i = 0; i < 64; i++) local[i] = from[i] * 3;
          use(local);
          asm volatile("" ::: "rbp");
        }}
        "#
    )
}

#[test]
fn an_error_in_a_clone_costs_only_that_clone() {
    for project in Project::sample().filter(Project::is_x86_64) {
        let kernel: &str = include_str!("sources/kernel.c");
        project
            .dir
            .write("a.c", takes_frame_pointer("odd") + kernel);
        for flags in ["-c", "-pipe -g -c", "-flto -shared -fPIC"] {
            let mut compile = project.wrapped("--auto", "-O2 a.c -o built");
            let done = compile.words(flags).finishes();
            assert!(done.status.success() && done.stderr.is_empty(), "{done:?}");
            assert_eq!(project.clones("built", "odd"), [""; 0]);
            assert_eq!(project.clones("built", "kernel").len(), 2);
        }
        let report: String = project.wrapped("check --auto", "-O2 -c a.c").succeeds();
        assert!(report.contains("fails on its clone"), "{report}");
    }
}

#[test]
fn many_failures_end_the_cloning_of_a_unit() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    let functions = (0..100).map(|number| takes_frame_pointer(&format!("f{number}")));
    project.dir.write("a.c", functions.collect::<String>());
    let report: String = project.wrapped("check --auto", "-O2 -c a.c").succeeds();
    assert!(report.contains("fails on too many clones"), "{report}");
}

#[test]
fn a_source_that_cannot_be_read_again_gets_the_cause_and_the_cure() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    project.dir.write("a.c", takes_frame_pointer("odd"));
    let source = std::fs::File::open(project.dir.path("a.c")).unwrap();
    let mut compile = project.wrapped("--auto", "-O2 -xc -c - -o a.o");
    let errors: String = compile.stdin(source).fails();
    for expected in ["bp cannot be used", "odd.x86_64_v3; --skip"] {
        assert!(errors.contains(expected), "{errors}");
    }
    assert!(!project.dir.path("a.o").exists());
}

#[test]
fn a_crash_on_a_clone_costs_only_that_clone() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    project
        .dir
        .write("crash.cc", include_str!("sources/crash.cc"));
    project
        .bare("-shared -fPIC crash.cc -o crash.so")
        .succeeds();
    project.auto("-O2 -fplugin=./crash.so kernel.c main.c");
    for function in ["kernel", "outer"] {
        assert_eq!(project.clones("a.out", function), ["x86_64_v3"]);
    }
    assert_eq!(project.program("Haswell").succeeds(), ANSWER);
}
