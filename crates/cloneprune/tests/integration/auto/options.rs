//! What the user has told the compiler or the assembler holds for clones, and behind them.

use super::{ANSWER, Project};
use crate::support::Run;

#[test]
fn clones_keep_the_calling_convention_the_canary_and_the_realignment() {
    let source = "int f(int i) { volatile int local[5]; local[i] = 1; return local[2]; }";
    for project in Project::sample().filter(Project::is_x86_64) {
        project.dir.write("a.c", source);
        for (flags, sign) in [
            ("-mabi=ms", "%ecx,"),
            ("-mstackrealign", "$0xfffffffffffffff0,%rsp"),
            (
                "-fstack-protector-all -mstack-protector-guard=global",
                "__stack_chk_guard",
            ),
        ] {
            project.auto(&format!("-O2 -ffunction-sections {flags} -c a.c"));
            let code: String = project.disassembly("a.o", "f.x86_64_v3");
            assert!(code.contains(sign), "{flags}: {code}");
        }
    }
}

#[test]
fn a_clone_leaves_the_stack_boundary_of_a_link_alone() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    let source = "void use(int); int first(void) { use(1); return 1; } int second(void) { use(2); return 2; }";
    project.dir.write("a.c", source);
    project.bare("-O2 -fPIC -flto -c a.c").succeeds();
    project.auto("-O2 -shared -flto -mpreferred-stack-boundary=6 a.o -o a.so");
    for symbol in ["first", "second", "first.x86_64_v3", "second.x86_64_v3"] {
        let code: String = project.disassembly("a.so", symbol);
        assert!(code.contains("$0x38,%rsp"), "{code}");
    }
}

#[test]
fn an_extension_that_inline_assembly_turned_on_stays_on() {
    let source = r#"asm(".arch_extension crc");
        unsigned sum(unsigned *words, int n) {
          unsigned sum = 0;
          for (int i = 0; i < n; i++) asm("crc32cw %w0, %w0, %w1" : "+r"(sum) : "r"(words[i]));
          return sum;
        }
        unsigned one(unsigned word) { asm("crc32cw %w0, %w0, wzr" : "+r"(word)); return word; }"#;
    for project in Project::sample().filter(|project| !project.is_x86_64()) {
        let kernel: &str = include_str!("sources/kernel.c");
        project.dir.write("a.c", source.to_owned() + kernel);
        project.auto("-O2 -c a.c");
        for function in ["sum", "one", "kernel"] {
            assert_eq!(project.clones("a.o", function), ["sve", "sve2"]);
        }
    }
}

#[test]
fn an_assembler_that_is_held_to_a_cpu_gets_no_clones() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    project.auto("-O2 -Wa,-march=generic64 kernel.c main.c");
    assert_eq!(project.program("Haswell").succeeds(), ANSWER);
}

#[test]
fn a_clone_of_any_size_assembles_without_a_warning() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    let function = |size: usize| {
        format!(
            "void f{size}(void) {{ asm(\"{}\"); }}\n",
            "nop;".repeat(size)
        )
    };
    project
        .dir
        .write("a.c", (0..64).map(function).collect::<String>());
    project.auto("-O2 -Wa,--fatal-warnings -c a.c");
    assert_eq!(project.clones("a.o", "f63").len(), 2);
}
