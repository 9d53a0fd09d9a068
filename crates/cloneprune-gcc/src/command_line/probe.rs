//! Recognises the test programs with which a build system explores its compiler.

use std::path::{Component, Path};

use super::CommandLine;

/// Of autoconf and libtool, Rust's cc crate, and CMake.
const STEMS: &[&str] = &[
    "conftest",
    "conftstm",
    "flag_check",
    "CMakeCCompilerId",
    "CMakeCXXCompilerId",
];
/// Of CMake, Meson, and autoconf's test of dependency files.
const FOLDERS: &[&str] = &["CMakeTmp", "CMakeScratch", "meson-private", "conftest.dir"];

impl CommandLine {
    /// `folder` is where the command runs.
    pub fn is_probe(&self, folder: &Path) -> bool {
        let is_probe_folder =
            |part: Component| FOLDERS.iter().any(|name| part.as_os_str() == *name);
        self.inputs().any(|input| {
            let path = folder.join(&input.path);
            let stem = path.file_stem().unwrap_or_default();
            input.path == "/dev/null"
                || STEMS.iter().any(|name| stem == *name)
                || path.components().any(is_probe_folder)
        })
    }
}
