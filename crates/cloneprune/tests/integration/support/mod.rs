//! What the tests share: the installed compilers, a folder to work in, and running commands.
//!
//! ```ignore
//! for toolchain in Toolchain::all() {
//!     let dir = Scratch::new();
//!     dir.write("a.c", SOURCE);
//!     dir.cloneprune().arg(&toolchain.cc).words("-O2 a.c -o a").succeeds();
//!     for cpu in toolchain.cpus() {
//!         assert_eq!(toolchain.program(&dir, "a", cpu).succeeds(), "42\n");
//!     }
//! }
//! ```

mod toolchain;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

pub use toolchain::Toolchain;

pub const CLONEPRUNE: &str = env!("CARGO_BIN_EXE_cloneprune");

/// A temporary folder, in which its commands run.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Writes a shell script.
    pub fn script(&self, name: &str, body: &str) {
        self.write("script.txt", format!("#!/bin/sh\n{body}\n"));
        // Were this process to write it, a child forked by another test could hold it open and busy.
        self.command("install")
            .args(["-D", "script.txt", name])
            .succeeds();
    }

    pub fn chmod(&self, name: impl AsRef<Path>, mode: u32) {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The sorted names in a folder.
    pub fn list(&self, folder: impl AsRef<Path>) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().to_string_lossy().into())
            .collect();
        names.sort();
        names
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("LC_ALL", "C");
        command
    }

    pub fn cloneprune(&self) -> Command {
        self.command(CLONEPRUNE)
    }
}

pub trait Run {
    /// Adds arguments that are separated by spaces.
    fn words(&mut self, line: &str) -> &mut Self;
    fn finishes(&mut self) -> Output;
    /// Asserts success, and returns standard output.
    fn succeeds(&mut self) -> String;
    /// Asserts failure, and returns standard error.
    fn fails(&mut self) -> String;
}

impl Run for Command {
    fn words(&mut self, line: &str) -> &mut Self {
        self.args(line.split_whitespace())
    }

    #[track_caller]
    fn finishes(&mut self) -> Output {
        self.output()
            .unwrap_or_else(|error| panic!("cannot run {self:?}: {error}"))
    }

    #[track_caller]
    fn succeeds(&mut self) -> String {
        let output = self.finishes();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "{self:?}: {}\n{errors}",
            output.status
        );
        String::from_utf8_lossy(&output.stdout).into()
    }

    #[track_caller]
    fn fails(&mut self) -> String {
        let output = self.finishes();
        assert!(!output.status.success(), "{self:?} succeeded");
        String::from_utf8_lossy(&output.stderr).into()
    }
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
