//! When the machine or the user does the worst, cloneprune works or fails with the cause and the cure.
//! It does not hang, and leaves no process, no temporary file, and no output that passes for good.

mod cache;
mod disk;
mod documents;
mod engine;
mod nesting;
mod paths;
mod signals;
mod trust;
mod upgrades;

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::builds::{assert_complete, changes_in};
use crate::setup::FirstUse;
use crate::support::{Run, assert_holds};

/// Ends a script that stands for a slow tool. Only a signal gets past it.
const STALL: &str = "echo stalled >&3; exec sleep 3600";

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// A script in a process group of its own, as a shell's job is. Every process below it inherits its
/// output as descriptor 3, so the end of that output shows that none is left.
struct Job {
    leader: Child,
    lines: Receiver<String>,
    printed: String,
}

impl Job {
    fn start(first: &FirstUse, script: &str) -> Self {
        // The tests themselves may run where SIGINT is ignored.
        let mut leader = first
            .shell(r#"ulimit -c 0; exec env --default-signal sh -ec "$0" 3>&1"#)
            .arg(script)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(leader.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = output.split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into()))
        });
        Self {
            leader,
            lines,
            printed: format!("$ {script}\n"),
        }
    }

    /// Starts a script, and waits for it to reach a `STALL`.
    fn stalled(first: &FirstUse, script: &str) -> Self {
        let mut job = Self::start(first, script);
        while !job.printed.trim_end().ends_with("\nstalled") {
            assert!(job.read_line(), "it never stalled:\n{}", job.printed);
        }
        job
    }

    fn signal_leader(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.leader), signal).unwrap();
    }

    fn signal_all(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.leader), signal).unwrap();
    }

    /// Waits until all its processes have gone. Returns what they printed since any stall.
    fn end(mut self) -> (ExitStatus, String) {
        let start: usize = self.printed.len();
        while self.read_line() {}
        (self.leader.wait().unwrap(), self.printed.split_off(start))
    }

    fn read_line(&mut self) -> bool {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => self.printed += &(line + "\n"),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => {
                self.signal_all(Signal::KILL);
                panic!("it hangs, or has left a process:\n{}", self.printed);
            }
        }
        true
    }
}

impl FirstUse {
    /// Runs a script that must fail, leaving nothing behind, and returns what it printed.
    #[track_caller]
    fn fails(&self, script: &str) -> String {
        let (status, printed) = Job::start(self, script).end();
        assert!(!status.success(), "{script} succeeded:\n{printed}");
        self.assert_tidy(script);
        printed
    }

    /// The same for one that must succeed.
    #[track_caller]
    fn works(&self, script: &str) -> String {
        let (status, printed) = Job::start(self, script).end();
        assert!(status.success(), "{script}: {status}\n{printed}");
        self.assert_tidy(script);
        printed
    }

    /// Runs a `cloneprune build --auto` of the project, which must clone and prune, and say so.
    #[track_caller]
    fn assert_builds(&self, script: &str) {
        assert_complete(&self.works(&format!("rm -f *.o program\n{script}")));
        assert_eq!(changes_in(&self.0, "program"), (true, true), "{script}");
    }

    #[track_caller]
    fn assert_tidy(&self, when: &str) {
        let words = ". -path ./tmp/* -o -name .cloneprune-* -o -path */plugin-*/cloneprune-*";
        assert_eq!(self.0.command("find").words(words).succeeds(), "", "{when}");
    }

    /// With `-B parts/`, the engine's assembler runs a script first, which knows `$engine` and `$cc1`.
    fn while_assembling(&self, script: &str) {
        let ancestors = "parent() { cut -d ' ' -f 4 /proc/$1/stat; }; \
            engine=$(parent $PPID); cc1=$(parent $engine)";
        let body =
            format!("case \" $* \" in *' -L '*) {ancestors}; {script};; esac; exec as \"$@\"");
        self.0.script("parts/as", &body);
    }

    /// Whether this machine lets a script do what a test needs.
    fn allows(&self, script: &str) -> bool {
        let works: bool = self.shell(script).finishes().status.success();
        if !works {
            eprintln!("skipped: `{script}` fails here");
        }
        works
    }
}

const CAN_SAMPLE: &str = "perf record -N -e cpu-clock:u -o /dev/null true";

/// Spends a tenth of a second in one function.
const WORKLOAD: &str = "int main(void) { for (volatile long n = 0; n < 200000000; n++); }";

#[test]
fn source_may_come_on_standard_input_or_through_a_pipe() {
    let first = FirstUse::new();
    for (feed, source) in [
        ("cat v.c hot.c |", "-"),
        ("cat v.c hot.c |", "/dev/stdin"),
        ("mkfifo pipe; cat v.c hot.c > pipe &", "pipe"),
    ] {
        let run = |command: &str| {
            let script = format!(
                "rm -f pipe program; {feed} cloneprune {command} gcc -O2 -xc {source} -o program"
            );
            first.works(&script)
        };
        assert_holds(
            &run("check --auto --diff"),
            &["PRUNE: next", "1 of 2 candidates cloned"],
        );
        for command in ["--auto", "build --auto --report r.html --"] {
            run(command);
            assert_eq!(
                changes_in(&first.0, "program"),
                (true, true),
                "{command} {source}"
            );
        }
    }
}

#[test]
fn a_profile_does_without_stacks_where_they_are_refused() {
    let first = FirstUse::new();
    if first.allows(CAN_SAMPLE) {
        first.0.write("work.c", WORKLOAD);
        let perf: String = first.run("command -v perf");
        let refusal = "case $* in *--call-graph*) exit 255;; esac";
        first.0.script(
            "bin/perf",
            &format!("{refusal}; exec {} \"$@\"", perf.trim()),
        );
        let script =
            "gcc -O2 work.c; PATH=$PWD/bin:$PATH cloneprune profile -- ./a.out; cat table.json";
        assert_holds(
            &first.works(script),
            &["may not record stacks", "\"main\": {"],
        );
    }
}
