//! Links the command to start quickly, since it runs before every compile.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_dynamic = !target("FEATURE").contains("crt-static");
    if target("OS") == "linux" && target("ENV") == "gnu" && is_dynamic {
        // The loader would otherwise relocate some 20,000 pointers, most in the decoders' tables.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // The static unwinder, so that libgcc_s need not be loaded.
        println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");
    }
}
