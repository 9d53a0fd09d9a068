//! The compiler or cloneprune is replaced, between uses or during one.

use crate::setup::{FirstUse, ask_gcc};
use crate::support::{CLONEPRUNE, assert_holds};
use crate::wrapper::assert_prunes;

/// Writes `FOLDER/cc1` in place. All its releases have the same size, date and version.
fn install_cc1(folder: &str, release: u8) -> String {
    format!(
        "mkdir -p {folder}; printf '#!/bin/sh\\n# {release}\\nexec {} \"$@\"\\n' > {folder}/cc1
        chmod +x {folder}/cc1; touch -d @1 {folder}/cc1",
        ask_gcc("-print-prog-name=cc1").display()
    )
}

#[test]
fn a_compiler_replaced_in_place_gets_a_new_plugin() {
    let first = FirstUse::new();
    for (release, builds) in [(1, 1), (2, 2), (2, 2)] {
        first.run(&install_cc1("parts", release));
        assert_prunes(&first.0, &mut first.cloneprune("gcc -B parts/ -O2 -c v.c"));
        assert_eq!(first.builds(), builds);
    }
}

#[test]
fn a_compiler_replaced_during_the_first_build_gets_a_new_plugin() {
    let first = FirstUse::new();
    first.run(&install_cc1("parts", 1));
    first.while_building(&format!(
        "grep -q '# 2' parts/cc1 || {{ {}; }}",
        install_cc1("parts", 2)
    ));
    assert_prunes(&first.0, &mut first.cloneprune("gcc -B parts/ -O2 -c v.c"));
    assert_eq!(first.builds(), 2);
}

#[test]
fn a_compiler_replaced_behind_ccache_or_a_script_gets_a_new_plugin() {
    for front in ["/usr/lib/ccache/gcc", "./mycc"] {
        let first = FirstUse::new();
        first.0.script("mycc", "exec gcc \"$@\"");
        for release in [1, 2] {
            let folder = format!("release{release}");
            first.run(&install_cc1(&folder, release));
            first
                .0
                .script("bin/gcc", &format!("exec /usr/bin/gcc -B {folder}/ \"$@\""));
            first.run(&format!(
                "PATH=$PWD/bin:$PATH cloneprune {front} -O2 -c v.c"
            ));
            assert_eq!(first.builds(), usize::from(release), "{front}");
        }
    }
}

#[test]
fn cloneprune_may_be_replaced_while_it_runs() {
    let first = FirstUse::new();
    let install = format!("cp '{CLONEPRUNE}' new; mv new cloneprune");
    first.while_building(&install);
    first.assert_builds(&format!("{install}; ./cloneprune build --auto -- make"));
}

#[test]
fn a_build_stops_when_cloneprune_has_moved() {
    let first = FirstUse::new();
    first.run(&format!(
        "cp '{CLONEPRUNE}' .; ./cloneprune flags gcc > flags"
    ));
    let printed = first.fails("./cloneprune build -- sh -c 'mv cloneprune moved; make'");
    assert_holds(&printed, &["was moved or removed during the build"]);
    assert_holds(
        &first.fails("gcc @flags -O2 -c v.c"),
        &["cannot start", "cloneprune flags"],
    );
    assert!(!first.0.path("v.o").exists());
}

#[test]
fn the_engine_refuses_the_plugin_of_another_release() {
    let first = FirstUse::new();
    first.0.script(
        "engine",
        r#"sed -u 's/"protocol":[0-9]*/"protocol":1/; 2q' | cloneprune engine"#,
    );
    first.run("cloneprune flags gcc | sed \"s|engine=[^ ]*|engine=$PWD/engine|\" > flags");
    assert_holds(
        &first.fails("gcc @flags -O2 -c v.c"),
        &["another release", "cloneprune flags"],
    );
    assert!(!first.0.path("v.o").exists());
}
