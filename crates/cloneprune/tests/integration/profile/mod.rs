//! `cloneprune profile`, and building with its table.

use serde_json::{Value, json};

use crate::support::{Run, Scratch, Toolchain};

const V3: &str = "arch=x86-64-v3";

fn sources() -> Scratch {
    let dir = Scratch::new();
    dir.write("kernels.c", include_str!("kernels.c"));
    dir.write("workload.c", include_str!("workload.c"));
    dir
}

fn clones(dir: &Scratch, file: &str) -> Vec<String> {
    let symbols: String = dir.command("nm").args(["-j", file]).succeeds();
    let clones = symbols.lines().filter(|name| name.contains(".x86_64_v"));
    clones.map(str::to_owned).collect()
}

fn table(dir: &Scratch) -> Value {
    serde_json::from_slice(&dir.read("table.json")).unwrap()
}

fn on_x86_64() -> bool {
    Toolchain::system().arch == "x86_64"
}

/// Containers often forbid sampling.
fn can_sample(dir: &Scratch) -> bool {
    let mut perf = dir.command("perf");
    let output = perf
        .words("record -N -e cpu-clock:u -o probe true")
        .output();
    let works: bool = on_x86_64() && output.is_ok_and(|output| output.status.success());
    if !works {
        eprintln!("skipped: perf cannot sample x86-64 code here");
    }
    works
}

#[test]
fn a_table_clones_just_its_entries_and_reports_the_rest() {
    if !on_x86_64() {
        return;
    }
    let dir = sources();
    let entries = json!({
        "scale": {"x86_64": [V3]},
        "count_bits": {"x86_64": ["arch=x86-64-v2"], "aarch64": ["sve"]},
        "main": {"x86_64": []},
        "gone": {"x86_64": [V3]},
    });
    dir.write(
        "table.json",
        format!("\u{feff}{entries:#}").replace('\n', "\r\n"),
    );
    let build = "--auto --table table.json gcc -O2 kernels.c workload.c";
    for extra in ["", "-flto"] {
        dir.cloneprune().words(build).words(extra).succeeds();
        let clones: Vec<String> = clones(&dir, "a.out");
        let scales = |name: &String| name.starts_with("scale.") && name.ends_with(".x86_64_v3");
        assert!(clones.iter().any(scales), "{clones:?}");
        assert!(
            clones
                .iter()
                .all(|name| scales(name) || name == "count_bits.x86_64_v2")
        );
        // The link may inline it.
        assert!(clones.len() == 2 || extra == "-flto", "{clones:?}");
    }

    let mut check = dir.cloneprune();
    let report: String = check.words("check --format json").words(build).succeeds();
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["unmatched_entries"], json!(["gone"]));
    let text: String = dir.cloneprune().arg("check").words(build).succeeds();
    assert!(text.contains("matched nothing\n  gone\n"), "{text}");
}

#[test]
fn an_entry_may_name_an_alias() {
    if !on_x86_64() {
        return;
    }
    let dir = Scratch::new();
    let source = "struct A { A(int *, int); };
        A::A(int *p, int n) { for (int i = 0; i < n; i++) p[i] *= p[i]; }";
    dir.write("a.cc", source);
    dir.write(
        "table.json",
        json!({"_ZN1AC1EPii": {"x86_64": [V3]}}).to_string(),
    );
    let build = "--auto --table table.json g++ -O2 -c a.cc";
    dir.cloneprune().words(build).succeeds();
    assert_eq!(clones(&dir, "a.o"), ["_ZN1AC2EPii.x86_64_v3"]);
}

#[test]
fn the_entries_reach_the_command_line() {
    let dir = sources();
    let flags = |table: &str| {
        dir.write("table.json", table);
        let command = "flags --auto --table table.json gcc";
        dir.cloneprune().words(command).succeeds()
    };
    let first: String = flags(r#"{"f": {"x86_64": ["v3"]}}"#);
    assert_eq!(first, flags(r#"{ "f":{"x86_64":["arch=x86-64-v3"]} }"#));
    assert_ne!(first, flags(r#"{"f": {"x86_64": ["v4"]}}"#));
    let stale: String = dir
        .command("gcc")
        .words(&first)
        .words("-O2 -c kernels.c")
        .fails();
    assert!(stale.contains("has changed"), "{stale}");
}

#[test]
fn a_bad_table_fails_before_anything_is_compiled() {
    let dir = sources();
    dir.write("bad.json", "{\n\"f\": {\"x86_64\": [\"v9\"]}}");
    for (options, message) in [
        ("--auto --table bad.json", "line 2 column"),
        ("--auto --table none.json", "none.json: No such file"),
        ("--auto --table .", "ordinary file"),
        ("--table bad.json", "add --auto"),
    ] {
        let error: String = dir
            .cloneprune()
            .words(options)
            .words("gcc -O2 -c kernels.c")
            .fails();
        assert!(error.contains(message), "{error}");
        assert!(!dir.path("kernels.o").exists());
    }
}

#[test]
fn a_plain_build_or_a_recording_goes_by_hotness() {
    let dir = sources();
    if !can_sample(&dir) {
        return;
    }
    dir.command("gcc")
        .words("-O2 kernels.c workload.c")
        .succeeds();
    dir.command("perf")
        .words("record -N -e cpu-clock -o perf.data ./a.out")
        .succeeds();
    for source in ["-- ./a.out", "--data perf.data"] {
        dir.cloneprune()
            .words("profile -o table.json")
            .words(source)
            .succeeds();
        let table: Value = table(&dir);
        for hot in ["count_bits", "scale"] {
            assert_eq!(table[hot], json!({"x86_64": [V3, "arch=x86-64-v4"]}));
        }
        assert!(table["never_runs"].is_null() && table["__popcountdi2"].is_null());
    }
}

#[test]
fn an_auto_build_is_measured_through_scripts_and_libraries() {
    let dir = sources();
    let cpu: String = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    if !can_sample(&dir) || !cpu.contains(" avx2") {
        return;
    }
    let build = "--auto gcc -O2 -shared -fPIC kernels.c -o libkernels.so";
    dir.cloneprune().words(build).succeeds();
    dir.command("gcc")
        .words("-O2 workload.c -L. -lkernels")
        .succeeds();
    dir.script("run", "LD_LIBRARY_PATH=. ./a.out | cat");
    let command = "profile --rounds 2 -o table.json -- ./run";
    let text: String = dir.cloneprune().words(command).succeeds();
    let row = text.lines().find(|line| line.ends_with("count_bits"));
    assert!(row.is_some_and(|row| row.contains("x measured")), "{text}");
    let table: Value = table(&dir);
    assert_eq!(table["count_bits"]["x86_64"][0], V3);
    assert!(table["never_runs"].is_null());
}

#[test]
fn what_cannot_be_profiled_gets_a_clear_message() {
    let dir = sources();
    let fails = |path: &str, workload: &str, message: &str| {
        let mut command = dir.cloneprune();
        let error: String = command
            .env("PATH", path)
            .words("profile --")
            .words(workload)
            .fails();
        assert!(error.contains(message), "{error}");
        assert!(!dir.path("table.json").exists());
    };
    dir.command("gcc")
        .words("-O2 -s kernels.c workload.c")
        .succeeds();
    dir.script("forbidden/perf", "echo No permission >&2; exit 255");
    fails("empty", "./a.out", "apt install linux-perf");
    fails("forbidden", "./a.out", "perf_event_paranoid");
    fails("empty", "a.out", "cannot find the workload");
    if can_sample(&dir) {
        let path: String = std::env::var("PATH").unwrap();
        fails(&path, "./a.out", "stripped");
        fails(&path, "false", "the workload failed");
    }
}
