//! The same bits on every CPU.

use super::Project;
use crate::support::Run;

#[test]
fn results_equal_the_plain_builds() {
    for project in Project::sample() {
        for flags in [
            "-O2 -fopenmp-simd -fcx-limited-range -fno-math-errno -fno-trapping-math",
            "-O2 -ffast-math -fopenmp-simd",
        ] {
            let arguments: String = format!("{flags} floats.c -lm");
            project.bare(&arguments).succeeds();
            let expected: String = project.program(project.best_cpu()).succeeds();
            project.auto(&arguments);
            assert!(
                !project.clones("a.out", "multiply_add").is_empty(),
                "{flags}"
            );
            let actual: String = project.program(project.best_cpu()).succeeds();
            assert_eq!(actual, expected, "{:?} {flags}", project.toolchain.cc);
        }
    }
}

/// QEMU has no AVX-512, and GCC fuses complex products there whatever its options say.
#[test]
fn nothing_is_fused_at_v4() {
    for project in Project::sample().filter(Project::is_x86_64) {
        let arguments = "-O2 -g -fcx-limited-range floats.c -lm";
        project.wrapped("--auto=x86-64-v4", arguments).succeeds();
        let code: String = project.tool("objdump", "-d a.out");
        assert!(!code.contains("\tvfm") && !code.contains("\tvfnm"));
        for function in ["complex_product", "product_by_hand"] {
            let clone: String = project.disassembly("a.out", &format!("{function}.x86_64_v4"));
            assert!(clone.contains("vmulps"), "{clone}");
        }
    }
}

#[test]
fn inexact_allows_fusing_and_reordering() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    let mut compile = project.wrapped("--auto --inexact", "-O2 -ffast-math -c floats.c");
    compile.succeeds();
    let code: String = project.disassembly("floats.o", "sum.x86_64_v3");
    assert!(code.contains("vfmadd") && code.contains("%ymm"), "{code}");
}

#[test]
fn casts_to_unsigned_keep_wrapping() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    project
        .dir
        .write("a.c", "T phase(float turns) { return turns * 65536; }");
    for (result, clones) in [("int", "x86_64_v3 x86_64_v4"), ("unsigned", "x86_64_v3")] {
        project.auto(&format!("-O2 -DT={result} -c a.c"));
        assert_eq!(project.clones("a.o", "phase").join(" "), clones);
    }
}
