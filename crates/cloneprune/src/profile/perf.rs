//! Runs perf, and reads its samples back.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use bstr::ByteSlice;

/// Needs no hardware counter and, being for user code only, the least permission.
const SAMPLING: &str = "--quiet --no-buildid --no-buildid-cache --event cpu-clock:u --count 200000";

/// These few bytes are enough to find the caller of a small helper.
const STACKS: &str = "--call-graph=dwarf,64";

const PRINTING: &str = "--fields period,ip,sym,dso --no-demangle --no-inline --max-stack 2";

pub struct Frame {
    /// `None` where the file has no name for the code.
    pub symbol: Option<String>,
    pub file: PathBuf,
}

pub struct Recorder {
    pub data: PathBuf,
    takes_stacks: bool,
}

impl Recorder {
    /// Fails with the cause and the cure if perf cannot sample here.
    pub fn new(data: PathBuf) -> Result<Self> {
        let mut recorder = Self {
            data,
            takes_stacks: true,
        };
        // Some kernels give an ordinary user samples, but not the kind that comes with stacks.
        if recorder.try_out().is_err() {
            recorder.takes_stacks = false;
            recorder.try_out()?;
            eprintln!(
                "cloneprune: warning: perf may not record stacks here, so time in helpers such as \
                 `floor` does not count for their callers; profile as root for that"
            );
        }
        Ok(recorder)
    }

    /// Samples the workload and all its children.
    pub fn record(&self, workload: &[OsString], level: &str) -> Result<ExitStatus> {
        let status: ExitStatus = self
            .command()
            .args(workload)
            .env("CLONEPRUNE_LEVEL", level)
            // Standard output belongs to the findings.
            .stdout(io::stderr())
            .status()
            .map_err(cannot_start)?;
        ensure_room(&self.data)?;
        Ok(status)
    }

    fn try_out(&self) -> Result<()> {
        let output = self.command().args(["perf", "--version"]).output();
        let output = output.map_err(cannot_start)?;
        ensure_room(&self.data)?;
        ensure!(
            output.status.success(),
            "perf cannot take samples here. It needs permission: run \
             `sudo sysctl kernel.perf_event_paranoid=2`, and give a container `--cap-add PERFMON`. \
             It said:\n{}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(())
    }

    fn command(&self) -> Command {
        // perf would keep the last run's file beside the new one.
        fs::remove_file(&self.data).ok();
        let mut command = Command::new("perf");
        command.arg("record").args(SAMPLING.split_whitespace());
        command.args(self.takes_stacks.then_some(STACKS));
        command.arg("--output").arg(&self.data).arg("--");
        command
    }
}

/// A quiet perf does not say that it has filled the disk.
fn ensure_room(data: &Path) -> Result<()> {
    let folder: &Path = data.parent().unwrap_or(data);
    let disk = rustix::fs::statvfs(folder)?;
    // A file system without a limit reports no blocks at all.
    ensure!(
        disk.f_blocks == 0 || disk.f_bavail > 0,
        "perf has no space left in {}; free some, set TMPDIR, or shorten the workload",
        folder.display()
    );
    Ok(())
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
    let mut lines = BufReader::new(printed).split(b'\n');
    while let Some(line) = lines.next() {
        let mut line: Vec<u8> = line?;
        // A file's name may hold line ends.
        while line.contains_str(" (")
            && !line.ends_with(b")")
            && let Some(more) = lines.next()
        {
            line.push(b'\n');
            line.extend(more?);
        }
        let mut rest: &[u8] = line.trim_ascii();
        // A call chain has an indented line for each frame. Otherwise the frame follows the weight.
        if !line.starts_with(b"\t") {
            let (weight, frame) = rest.split_once_str(" ").unwrap_or((rest, b""));
            let next = weight
                .to_str_lossy()
                .parse()
                .ok()
                .map(|weight| (weight, Vec::new()));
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
fn parse_frame(text: &[u8]) -> Option<Frame> {
    let (_address, rest) = text.trim_ascii().split_once_str(" ")?;
    let (symbol, file) = rest.strip_suffix(b")")?.split_once_str(" (")?;
    Some(Frame {
        symbol: (symbol != b"[unknown]").then(|| symbol.to_str_lossy().into()),
        file: OsStr::from_bytes(file).into(),
    })
}

fn cannot_start(error: io::Error) -> anyhow::Error {
    anyhow!(
        "cannot run perf ({error}); install it with `apt install linux-perf` or `dnf install perf`"
    )
}
