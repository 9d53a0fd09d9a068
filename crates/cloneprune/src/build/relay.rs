//! Runs a compile whose reports arrive among its messages.
//!
//! That way the object is the same as outside a build, and the report is there all the same when
//! the object comes from ccache or from a distcc worker.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};

use rustix::process::{Signal, set_parent_process_death_signal};

use crate::report::Report;

/// Passes the compiler's own messages on, line by line.
pub fn relay(mut compile: Command) -> io::Result<(ExitStatus, Vec<Report>)> {
    // Whoever kills this process means the compiler.
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { compile.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::TERM))?)) };
    let mut child = compile.stderr(Stdio::piped()).spawn()?;
    let mut reports: Vec<Report> = Vec::new();
    if let Some(messages) = child.stderr.take() {
        let mut messages = BufReader::new(messages);
        let mut line: Vec<u8> = Vec::new();
        while messages.read_until(b'\n', &mut line)? > 0 {
            let (message, report) = Report::take_from(&line);
            io::stderr().write_all(message).ok();
            reports.extend(report);
            line.clear();
        }
    }
    Ok((child.wait()?, reports))
}
