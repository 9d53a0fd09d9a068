//! One of a compile's processes dies.

use std::collections::BTreeSet;

use super::Job;
use crate::builds::changes_in;
use crate::setup::FirstUse;
use crate::support::assert_holds;

const OUTPUTS: [&str; 4] = ["-c", "-S", "-pipe -c", "-flto -fPIC -shared"];

/// The file `flags` loads the plugin, with the script `engine` standing for the engine.
fn with_stand_in() -> FirstUse {
    let first = FirstUse::new();
    first.0.write(
        "table.json",
        r#"{"brighten": {"x86_64": ["v3"], "aarch64": ["sve"]}}"#,
    );
    first.run(
        "cat v.c hot.c > both.c
        cloneprune flags --auto --table table.json gcc | sed \"s|engine=[^ ]*|engine=$PWD/engine|\" > flags",
    );
    first
}

#[test]
fn the_engine_may_die_at_any_request() {
    let first = with_stand_in();
    first.0.script("engine", "tee requests | cloneprune engine");
    let requests: String = first.run("gcc @flags -O2 -c both.c; grep -o '^{\"[a-z_]*\"' requests");
    let requests: BTreeSet<&str> = requests.lines().collect();
    assert!(requests.len() >= 7, "{requests:?}");

    // Rust's handler for stack overflows swallows a first SIGSEGV that is only sent.
    let kill = |signal: &str| format!("while kill -{signal} $$ 2>&-; do sleep 0.01; done");
    let deaths = [
        (kill("KILL"), "signal (Killed); compile again"),
        (kill("SEGV"), "signal (Segmentation fault)"),
        (String::new(), "ended early with status 1"),
    ];
    let mut deaths = deaths.iter().cycle();
    for request in requests {
        for (output, (death, cause)) in OUTPUTS.iter().zip(&mut deaths) {
            let filter = format!("sed -u '/^{request}/Q'; exec <&-; {death}");
            first.0.write(
                "engine.bash",
                format!("exec cloneprune engine < <({filter})"),
            );
            first.0.script("engine", "exec bash engine.bash");
            let printed = first.fails(&format!("gcc @flags -O2 both.c {output} -o out"));
            assert_holds(&printed, &[cause]);
            assert!(!printed.contains("Assembler messages"), "{printed}");
            assert!(!first.0.path("out").exists(), "{request} {output}");
        }
    }
}

#[test]
fn a_reply_that_is_missing_cut_short_or_junk_ends_the_compile() {
    let first = with_stand_in();
    for engine in [
        "exit",
        r"printf '1\n9\ncut'",
        "printf 1",
        "echo usage; cat > /dev/null",
    ] {
        first
            .0
            .script("engine", &format!("read size; read request; {engine}"));
        assert_holds(
            &first.fails("gcc @flags -O2 -c v.c"),
            &["engine ended early"],
        );
        assert!(!first.0.path("v.o").exists());
    }
}

#[test]
fn the_engine_may_die_while_its_assembler_runs() {
    let first = FirstUse::new();
    first.while_assembling("kill -KILL $engine");
    for command in ["", "check --report r.json", "build --"] {
        let printed = first.fails(&format!("cloneprune {command} gcc -B parts/ -O2 -c v.c"));
        assert_holds(&printed, &["signal (Killed)"]);
        assert!(!first.0.path("v.o").exists() && !first.0.path("r.json").exists());
    }
}

#[test]
fn when_its_assembler_dies_the_versions_stay() {
    let first = FirstUse::new();
    first.while_assembling("kill -KILL $$");
    first.run("cloneprune gcc -B parts/ -O2 v.c -o program");
    assert_eq!(changes_in(&first.0, "program"), (false, false));
    let report = first.run("cloneprune check gcc -B parts/ -O2 -c v.c");
    assert_holds(
        &report,
        &["NOPRUNE: next", "the assembler failed", "Killed"],
    );
}

#[test]
fn a_killed_compiler_takes_the_engine_along_and_leaves_nothing_that_make_trusts() {
    let first = FirstUse::new();
    first.while_assembling("kill -KILL $cc1; exec sleep 3600");
    for output in OUTPUTS {
        let rule = format!("out: v.c\n\tcloneprune gcc -B parts/ -O2 v.c {output} -o out\n");
        first.0.write("Makefile", rule);
        let printed = first.fails("make -s");
        assert_holds(&printed, &["Killed signal terminated program"]);
        assert!(!printed.contains("cloneprune:"), "{printed}");
        let (status, _) = Job::start(&first, "make --question").end();
        assert_eq!(status.code(), Some(1), "{output}");
    }
}

#[test]
fn marking_output_as_unfinished_shows_nowhere_else() {
    let first = FirstUse::new();
    first
        .0
        .write("late.c", r#"void f(int n) { __asm__("" :: "i"(n)); }"#);
    first
        .0
        .write("bad.c", r#"void f(void) { __asm__("nonsense"); }"#);
    first.run(
        "for pipe in '' -pipe; do
            cloneprune gcc $pipe -O2 -g -c v.c -o v$pipe.o
            cloneprune gcc $pipe -O2 -S v.c -o - > piped.s
            cloneprune gcc $pipe -O2 -S v.c
            cmp v.s piped.s
            test ! v.s -ot v.c
        done
        cmp v.o v-pipe.o",
    );
    for source in ["late.c", "bad.c"] {
        let compile = format!("gcc -pipe -O2 -include v.c -c {source}");
        assert_eq!(
            first.fails(&format!("cloneprune {compile}")),
            first.fails(&compile)
        );
    }
}

#[test]
fn a_compiler_killed_while_it_is_identified_does_not_pass_for_another_kind() {
    let first = FirstUse::new();
    first
        .0
        .script("cc", "[ \"$1\" != -v ] || kill -KILL $$; exec gcc \"$@\"");
    assert_holds(
        &first.fails("cloneprune ./cc -O2 -c v.c"),
        &["SIGKILL", "again"],
    );
    assert!(!first.0.path("v.o").exists());
}
