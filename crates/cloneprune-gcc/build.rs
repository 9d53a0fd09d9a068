//! Embeds every file of `plugin/`, with a digest so that no run has to hash them.

use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=plugin");
    let mut names: Vec<String> = Vec::new();
    for entry in fs::read_dir("plugin")? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| !name.starts_with('.'));
    names.sort();

    let mut digest = DefaultHasher::new();
    let mut code = String::from("pub const SOURCES: &[(&str, &str)] = &[\n");
    for name in &names {
        (name, fs::read(format!("plugin/{name}"))?).hash(&mut digest);
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/plugin/", {name:?})"#);
        writeln!(code, "    ({name:?}, include_str!({path})),")?;
    }
    writeln!(
        code,
        "];\npub const SOURCE_DIGEST: u64 = {};",
        digest.finish()
    )?;
    let generated = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    Ok(fs::write(generated.join("plugin_sources.rs"), code)?)
}
