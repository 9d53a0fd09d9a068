//! `check -p`.

use serde_json::{Value, json};

use super::{advice, assert_holds, each};
use crate::support::{Run, Scratch};

/// Two builds of one tree. Only the first needs `popcnt`, and only the second `bmi2`.
fn project() -> Scratch {
    let dir = Scratch::new();
    dir.write(
        "src/clones.h",
        "#define CLONES __attribute__((target_clones(\"default\", \"popcnt\", \"aes\", \"bmi2\")))\n",
    );
    dir.write(
        "src/a b.c",
        "#include \"clones.h\"\nCLONES long f(long x, int by) { return WORK; }\n",
    );
    dir.write(
        "src/g.c",
        "#include \"clones.h\"\nCLONES int g(int x) { return x + 1; }\n",
    );
    dir.write("src/start.s", "");
    dir.script("one/cc", "exec gcc \"$@\"");
    dir.write("one/flags", "-O2");
    let first: Value = json!([
        {"directory": dir.path("one"), "file": "../src/a b.c",
         "command": "./cc @flags \"-DWORK=__builtin_popcountl(x)\" -o a.o -c ../src/a\\ b.c"},
        {"directory": ".", "file": "../src/g.c", "command": "cloneprune gcc -O2 -c ../src/g.c"},
        {"directory": ".", "file": "../src/start.s", "command": "gcc -c ../src/start.s"},
    ]);
    dir.write(
        "one/compile_commands.json",
        format!("\u{feff}{first:#}").replace('\n', "\r\n"),
    );
    let second: Value = json!([
        {"directory": "src", "file": "a b.c", "arguments": ["gcc", "-O2", "-DWORK=x << by", "-c", "a b.c"]},
    ]);
    dir.write("two.json", second.to_string());
    dir
}

fn report(dir: &Scratch, options: &str) -> Value {
    serde_json::from_str(
        &dir.cloneprune()
            .words("check --format json")
            .words(options)
            .succeeds(),
    )
    .unwrap()
}

#[test]
fn the_smallest_list_holds_for_every_database() {
    let dir: Scratch = project();
    let smallest = |report: &Value| {
        each(&report["attributes"])
            .map(|each| each["smallest"].clone())
            .collect::<Value>()
    };
    assert_eq!(
        smallest(&report(&dir, "-p two.json")),
        json!([["default", "bmi2"]])
    );

    let both: Value = report(&dir, "-p one -p two.json -p one/compile_commands.json -j 3");
    assert_eq!(both["files"], json!(["src/a b.c", "src/g.c", "src/a b.c"]));
    // `aes` is redundant, but without it its CPUs would fall to `popcnt`.
    assert_eq!(
        smallest(&both),
        json!([["default", "popcnt", "aes", "bmi2"]])
    );
    assert_eq!(both["attributes"][0]["functions"], json!(["f", "g"]));
    assert_eq!(both, report(&dir, "-p one -p two.json -j 1"));
    assert_eq!(dir.list("one"), ["cc", "compile_commands.json", "flags"]);

    advice::apply(&dir, &report(&dir, "-p two.json")["attributes"][0]["edit"]);
    dir.cloneprune()
        .words("check --deny -p two.json")
        .succeeds();
}

#[test]
fn options_reach_every_command_and_versions_are_no_candidates() {
    let dir: Scratch = project();
    dir.write(
        "src/a b.c",
        "#include \"g.c\"\nvoid add(int *a, int n) { while (n--) *a++ *= 77; }",
    );
    let report: Value = report(&dir, "--auto=x86-64-v3 --diff -p two.json");
    let candidates: Value = each(&report["candidates"])
        .map(|each| each["name"].clone())
        .collect();
    assert_eq!(candidates, json!(["add"]));
    assert_eq!(each(&report["candidates"][0]["levels"]).len(), 1);
    assert!(report["groups"][0]["versions"][0]["listing"].is_array());
}

#[test]
fn a_failed_command_does_not_lose_the_rest() {
    let dir: Scratch = project();
    dir.write("src/a b.c", "int broken(");
    let others: Value = json!([
        {"directory": "gone", "file": "x.c", "command": "gcc -c x.c"},
        {"directory": ".", "file": "y.c", "command": "./no-compiler -c y.c"},
    ]);
    dir.write("others.json", others.to_string());
    let errors: String = dir
        .cloneprune()
        .words("check -p one -p others.json --report out.txt")
        .fails();
    assert_holds(&errors, &["3 of the commands failed"]);
    assert_holds(
        &String::from_utf8(dir.read("out.txt")).unwrap(),
        &[
            "\nPRUNE: g\n",
            "Not analysed: ",
            "error: expected",
            "gone does not exist",
            "no-compiler",
            "leaves out their uses",
        ],
    );
}

#[test]
fn a_bad_database_is_refused_with_the_cause() {
    let dir = Scratch::new();
    assert_holds(
        &dir.cloneprune().words("check -p .").fails(),
        &["compile_commands.json does not exist", "CMake"],
    );
    for (contents, cause) in [
        ("[{", "line 1 column 2"),
        ("{}", "expected a sequence"),
        ("[]", "lists no command"),
        (
            r#"[{"file": "a.c", "command": "gcc"}]"#,
            "missing field `directory`",
        ),
        (
            r#"[{"directory": ".", "file": "a.c"}]"#,
            "entry 1, for a.c: it has neither",
        ),
        (
            r#"[{"directory": ".", "file": "a.c", "command": "gcc 'a"}]"#,
            "not closed",
        ),
        (
            r#"[{"directory": ".", "file": "a.c", "arguments": []}]"#,
            "is empty",
        ),
    ] {
        dir.write("db.json", contents);
        assert_holds(
            &dir.cloneprune().words("check -p db.json").fails(),
            &["db.json", cause],
        );
    }
}
