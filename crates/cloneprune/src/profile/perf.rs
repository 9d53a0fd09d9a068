//! Runs perf, and reads its samples back.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, anyhow, ensure};

/// Needs no hardware counter and, being for user code only, the least permission. The few bytes of
/// stack are enough to find the caller of a small helper.
const SAMPLING: &str = "--quiet --no-buildid --no-buildid-cache \
    --event cpu-clock:u --count 200000 --call-graph dwarf,64";

const PRINTING: &str = "--fields period,ip,sym,dso --no-demangle --no-inline --max-stack 2";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    /// `None` where the file has no name for the code.
    pub symbol: Option<String>,
    pub file: String,
}

/// Fails with the cause and the cure if perf cannot sample here.
pub fn check(data: &Path) -> Result<()> {
    let mut command: Command = recorder(data);
    let output = command.args(["perf", "--version"]).output();
    let output = output.map_err(cannot_start)?;
    ensure!(
        output.status.success(),
        "perf cannot take samples here. It needs permission: run \
         `sudo sysctl kernel.perf_event_paranoid=2`, and give a container `--cap-add PERFMON`. \
         It said:\n{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

/// Samples the workload and all its children into `data`.
pub fn record(workload: &[OsString], level: &str, data: &Path) -> Result<ExitStatus> {
    recorder(data)
        .args(workload)
        .env("CLONEPRUNE_LEVEL", level)
        // Standard output belongs to the findings.
        .stdout(io::stderr())
        .status()
        .map_err(cannot_start)
}

/// Visits each sample's weight, and its frames from the innermost.
pub fn read(data: &Path, mut visit: impl FnMut(u64, Vec<Frame>)) -> Result<()> {
    let mut errors = tempfile::tempfile()?;
    let mut perf = Command::new("perf")
        .arg("script")
        .args(PRINTING.split_whitespace())
        .arg("--input")
        .arg(std::path::absolute(data)?)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(errors.try_clone()?)
        .spawn()
        .map_err(cannot_start)?;
    let printed = perf.stdout.take().context("perf has no output")?;
    let mut sample: Option<(u64, Vec<Frame>)> = None;
    for line in BufReader::new(printed).split(b'\n') {
        let line: String = String::from_utf8_lossy(&line?).into_owned();
        let mut rest: &str = line.trim();
        // A call chain has an indented line for each frame. Otherwise the frame follows the weight.
        if !line.starts_with('\t') {
            let (weight, frame) = rest.split_once(' ').unwrap_or((rest, ""));
            let next = weight.parse().ok().map(|weight| (weight, Vec::new()));
            if let Some((weight, frames)) = std::mem::replace(&mut sample, next) {
                visit(weight, frames);
            }
            rest = frame;
        }
        if let Some((_, frames)) = &mut sample {
            frames.extend(parse_frame(rest));
        }
    }
    if let Some((weight, frames)) = sample {
        visit(weight, frames);
    }
    let status: ExitStatus = perf.wait()?;
    io::Seek::rewind(&mut errors)?;
    ensure!(
        status.success(),
        "perf cannot read {}: {}",
        data.display(),
        io::read_to_string(errors).unwrap_or_default().trim()
    );
    Ok(())
}

/// Takes `ADDRESS SYMBOL (FILE)`.
fn parse_frame(text: &str) -> Option<Frame> {
    let (_address, rest) = text.trim().split_once(' ')?;
    let (symbol, file) = rest.strip_suffix(')')?.split_once(" (")?;
    Some(Frame {
        symbol: (symbol != "[unknown]").then(|| symbol.to_owned()),
        file: file.to_owned(),
    })
}

fn recorder(data: &Path) -> Command {
    let mut command = Command::new("perf");
    command.arg("record").args(SAMPLING.split_whitespace());
    command.arg("--output").arg(data).arg("--");
    command
}

fn cannot_start(error: io::Error) -> anyhow::Error {
    anyhow!(
        "cannot run perf ({error}); install it with `apt install linux-perf` or `dnf install perf`"
    )
}
