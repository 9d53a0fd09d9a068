//! What the estimate keeps when it is left to itself, and how the clones sit among other code.

use super::Project;
use crate::support::Run;

const SOURCE: &str = "
    struct node { struct node *next; int value; };
    int walk(struct node *n) { int sum = 0; for (; n; n = n->next) sum += n->value; return sum; }
    void axpy(float *restrict y, const float *x, float a, long n) { for (long i = 0; i < n; i++) y[i] += a * x[i]; }
    float in_order(const float *x, long n) { float sum = 0; for (long i = 0; i < n; i++) sum += x[i]; return sum; }
    int ones(unsigned long x) { return __builtin_popcountl(x); }
    __attribute__((noinline)) static void touch(double *d) { *d *= 3; }
    void then_call(int *v, long n, double *d) { for (long i = 0; i < n; i++) v[i] *= v[i]; touch(d); v[0]++; }
    int main(void) { return 0; }";

fn build(project: &Project) {
    project.dir.write("a.c", SOURCE);
    let mut command = project.dir.cloneprune();
    command.arg("--auto").arg(&project.toolchain.cc);
    command.args(["-O2", "a.c", "-o", "auto"]).succeeds();
}

#[test]
fn kernels_are_cloned_and_chains_are_not() {
    for project in Project::sample() {
        build(&project);
        assert!(
            project
                .clones("auto", "then_call")
                .contains(&project.level().to_owned())
        );
        assert_eq!(project.clones("auto", "walk"), [""; 0]);
        if project.is_x86_64() {
            assert_eq!(project.clones("auto", "axpy").len(), 2);
            assert_eq!(project.clones("auto", "ones"), ["x86_64_v3"]);
            assert_eq!(project.clones("auto", "in_order"), [""; 0]);
        }
    }
}

#[test]
fn a_clone_clears_upper_halves_before_it_calls_baseline_code() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    build(&project);
    let code: String = project.disassembly("auto", "then_call.x86_64_v3");
    let (before_call, _) = code.split_once("<touch").unwrap();
    let (_, after_wide_code) = before_call.rsplit_once("%ymm").unwrap();
    assert!(after_wide_code.contains("vzeroupper"), "{code}");
}

#[test]
fn other_code_keeps_its_place_in_its_cache_lines() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    build(&project);
    project.bare("-O2 a.c -o plain").succeeds();
    let offsets = |file: &str| {
        let symbols: String = project.tool("nm", file);
        ["walk", "axpy", "in_order", "ones", "then_call"].map(|name| {
            let line = symbols
                .lines()
                .find(|line| line.ends_with(&format!(" T {name}")))
                .unwrap();
            u64::from_str_radix(&line[..16], 16).unwrap() % 64
        })
    };
    assert_eq!(offsets("auto"), offsets("plain"));
}

#[test]
fn a_loop_that_the_baseline_vectorises_is_still_widened() {
    let Some(project) = Project::x86_64() else {
        return;
    };
    let source = "void blur(unsigned char *out, const unsigned char *in, int n) {
        for (int x = 0; x < n; x++) out[x] = (in[x] + 2 * in[x + 1] + in[x + 2]) / 4; }";
    project.dir.write("a.c", source);
    project
        .dir
        .cloneprune()
        .words("--auto gcc -O3 -c a.c")
        .succeeds();
    assert!(
        project
            .clones("a.o", "blur")
            .contains(&"x86_64_v3".to_owned())
    );
}
