//! `cloneprune doctor`: takes each step from a compiler to a pruned object, and names the one that
//! fails.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cloneprune_gcc::protocol::Settings;
use cloneprune_gcc::setup::{Driver, Plugin};

use super::options::Options;

const EXAMPLES: &str = "\
Examples:
  cloneprune doctor
  cloneprune doctor aarch64-linux-gnu-gcc-14
  cloneprune doctor build/gcc/xgcc -Bbuild/gcc";

/// It has versions wherever the compiler and the C library allow them.
const TRIAL: &str = r#"
#if __has_include(<features.h>)
#include <features.h>
#endif
#if defined __GLIBC__ && defined __x86_64__
__attribute__((target_clones("default", "popcnt")))
#elif defined __GLIBC__ && __GNUC__ >= 14
__attribute__((target_clones("default", "dotprod")))
#endif
int next(int n) { return n + 1; }
"#;

/// Say whether a compiler works with cloneprune and, if not, what to install
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The compiler, with any -B options that it needs
    #[arg(
        value_name = "COMPILER",
        default_value = "gcc",
        trailing_var_arg = true
    )]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (command, _) = Options::default().resolve(args.command)?;
    let mut out = io::stdout();
    let driver = Driver::of(&command)?;
    writeln!(out, "compiler  {}", driver.program.path.display())?;
    let gcc = driver
        .identify()?
        .map_err(|why| super::left_alone(&command, &why))?;
    writeln!(out, "version   GCC {} for {}", gcc.version, gcc.target)?;
    writeln!(
        out,
        "headers   {}",
        driver.plugin_headers(&gcc)?[0].display()
    )?;
    let plugin = super::require_plugin(&command, &driver)?;
    writeln!(out, "plugin    {}", plugin.path.display())?;
    compile_trial(&driver, &plugin, &command.words)?;
    writeln!(out, "{} works with cloneprune.", command.compiler.display())?;
    Ok(ExitCode::SUCCESS)
}

fn compile_trial(driver: &Driver, plugin: &Plugin, options: &[OsString]) -> Result<()> {
    let scratch = super::scratch_folder()?;
    let source = scratch.path().join("trial.c");
    fs::write(&source, TRIAL).with_context(|| format!("cannot write {}", source.display()))?;
    let mut command = driver.program.traceless_command();
    command
        .args(super::plugin_flags(plugin, &Settings::default())?)
        .args(options);
    command
        .args(["-O2", "-c"])
        .arg(&source)
        .arg("-o")
        .arg(source.with_extension("o"));
    let answer = command.output()?;
    ensure!(
        answer.status.success(),
        "the plugin loads, but a trial compile failed; check that binutils are installed\n{}",
        String::from_utf8_lossy(&answer.stderr).trim_end()
    );
    Ok(())
}
