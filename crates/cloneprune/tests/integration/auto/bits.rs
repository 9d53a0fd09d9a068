//! The same bits on every CPU.

use super::Project;
use crate::support::Run;

#[test]
fn results_equal_the_plain_builds() {
    for flags in [
        "-O2 -fopenmp-simd -fcx-limited-range -fno-math-errno -fno-trapping-math",
        "-O2 -ffast-math -fopenmp-simd",
    ] {
        assert_prints_the_same(include_str!("sources/floats.c"), flags, "multiply_add");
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

/// Builds a program plainly and with clones, one of them of `cloned`, and compares what the two print.
#[track_caller]
fn assert_prints_the_same(source: &str, flags: &str, cloned: &str) {
    for project in Project::sample() {
        project.dir.write("a.c", source);
        let arguments: String = format!("{flags} a.c -lm");
        project.bare(&arguments).succeeds();
        let expected: String = project.program(project.best_cpu()).succeeds();
        project.auto(&arguments);
        let actual: String = project.program(project.best_cpu()).succeeds();
        assert_eq!(actual, expected, "{:?} {flags}", project.toolchain.cc);
        assert!(!project.clones("a.out", cloned).is_empty(), "{flags}");
    }
}

#[test]
fn clones_raise_no_new_exception() {
    assert_prints_the_same(include_str!("sources/exceptions.c"), "-O2", "clamp_float");
}

#[test]
fn conversions_round_and_wrap_as_before() {
    for flags in ["-O2", "-O2 -ffast-math"] {
        assert_prints_the_same(include_str!("sources/conversions.c"), flags, "harmless");
    }
}

#[test]
fn a_search_reads_no_page_that_the_original_does_not() {
    assert_prints_the_same(include_str!("sources/search.c"), "-O2", "find");
}

#[test]
fn flags_stay_as_they_are_for_a_program_that_may_read_them() {
    let project: Project = Project::sample().next().unwrap();
    let source = "double whole(double x) { return __builtin_floor(x); } double twice(double x) { return x + x; }";
    project.dir.write("a.c", source);
    project.auto("-O2 -frounding-math -c a.c");
    assert_eq!(
        ["whole", "twice"].map(|name| project.clones("a.o", name).len()),
        [0, 2]
    );
}

#[test]
fn a_clone_needs_no_library_that_loose_maths_spares_the_original() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    let source = "int exponent(long double x) { return __builtin_ilogbl(x); } int main(void) {}";
    project.dir.write("a.c", source);
    project.auto("-O2 -ffast-math a.c");
}

/// GCC 16 gets the original wrong, and would get a v4 clone right.
#[test]
fn no_clone_where_the_original_cuts_an_integer_short() {
    let source = "void convert(float *restrict out, const unsigned long *in) {
          for (int i = 0; i < 64; i++) out[i] = in[i] & ~1ul;
        }";
    for project in Project::sample().filter(Project::is_x86_64) {
        project.dir.write("a.c", source);
        project.auto("-O2 -c a.c");
        let cuts_short: bool = project.disassembly("a.o", "convert").contains("cvtdq2ps");
        assert_eq!(
            project
                .clones("a.o", "convert")
                .contains(&"x86_64_v4".to_owned()),
            !cuts_short
        );
    }
}
