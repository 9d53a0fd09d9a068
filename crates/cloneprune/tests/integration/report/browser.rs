//! The HTML report in headless Chromium.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::support::{Run, Scratch};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --dump-dom";

const PATH: &str = "<!--<script></script><img src=x onerror=alert(1)>&amp;.cc";
const SOURCE: &str = r#"
#define CLONES __attribute__((target_clones("sse2", "avx2", "default"))) // <i>
template <class T> struct Pair { T first[64]; };
template <class T> CLONES void sum(Pair<T> *__restrict a, Pair<T> *b) {
  for (int i = 0; i < 64; i++) a->first[i] += b->first[i]; // </script><i>
}
template void sum(Pair<int> *, Pair<int> *);
template <int N> CLONES int number() { return N; }
template <int N> int all() { if constexpr (N) return number<N>() + all<N - 1>(); else return 0; }
int total() { return all<110>(); }
"#;

#[test]
fn the_page_sorts_filters_and_opens_and_markup_stays_text() {
    let dir = Scratch::new();
    dir.write(PATH, SOURCE);
    let mut check = dir.cloneprune();
    check
        .words("check --report page.html g++ -std=c++17 -O2 -c")
        .arg(PATH)
        .succeeds();
    let page = String::from_utf8(dir.read("page.html")).unwrap();
    let probe: &str = include_str!("sources/page-probe.js");
    dir.write("probed.html", format!("{page}<script>{probe}</script>"));

    let mut browser = dir.command(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    let is_root: bool = dir.path("").metadata().unwrap().uid() == 0;
    browser.words(FLAGS).args(is_root.then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", dir.path("profile").display()));
    let shown: String = browser.arg(dir.path("probed.html")).succeeds();
    let title: &str = shown
        .split(['<', '>'])
        .skip_while(|part| *part != "title")
        .nth(1)
        .unwrap();
    let seen: Value = serde_json::from_str(title).expect("the page's script should run to its end");

    for (key, expected) in [
        ("matches", json!("111 of 111 functions")),
        ("rows", json!(100)),
        ("moreRows", json!(111)),
        ("ascending", json!("number<1>")),
        ("descending", json!("sum<int>")),
        ("filtered", json!(["sum<int>"])),
        ("place", json!(format!("{PATH}:4"))),
        ("strangers", json!(0)),
    ] {
        assert_eq!(seen[key], expected, "{key}");
    }
    assert!(seen["bars"].as_u64() > Some(3));
    for (key, piece) in [
        ("source", "// </script><i>\n}"),
        ("added", "ymm"),
        ("advice", "// <i>"),
    ] {
        super::assert_holds(seen[key].as_str().unwrap(), &[piece]);
    }
}
