//! Objects that come from ccache, or from a distccd on this machine's loopback address.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Child, ChildStderr, Stdio};

use super::recipes::recipes;
use super::{assert_complete, assert_holds, changes_in, printed, project, run, shell};
use crate::support::{CLONEPRUNE, Run, Scratch};

const TABLE: &str =
    r#"{"brighten": {"x86_64": ["arch=x86-64-v3"], "aarch64": ["sve"]}, "gone": {}}"#;

/// Since the last call.
fn hits(dir: &Scratch) -> u32 {
    let counts = run(dir, "ccache --print-stats; ccache -z");
    let hits = counts
        .lines()
        .filter_map(|line| line.split_once("_cache_hit\t"));
    hits.map(|(_, count)| count.parse::<u32>().unwrap()).sum()
}

#[test]
fn ccache_hits_and_the_report_stays_complete_wherever_ccache_stands() {
    for (path, make) in [
        ("$PATH", "make -B CC='ccache gcc'"),
        ("$PATH", "make -B CC='/usr/bin/ccache /usr/bin/gcc'"),
        ("$PATH", "make -B CC='ccache cloneprune gcc'"),
        ("/usr/lib/ccache:$PATH", "make -B"),
        ("$PATH", "sh -c 'PATH=/usr/lib/ccache:$PATH make -B'"),
    ] {
        let dir = project();
        let build = |options: &str| {
            run(
                &dir,
                &format!("PATH={path} cloneprune build {options} -- {make}"),
            )
        };
        assert_complete(&build("--auto"));
        assert_eq!(hits(&dir), 0, "{make}");
        assert_complete(&build("--auto --report r.json"));
        assert_eq!(hits(&dir), 2, "{make}");
        assert_eq!(changes_in(&dir, "program"), (true, true), "{make}");

        build("--auto --skip brighten");
        assert_eq!(changes_in(&dir, "program"), (false, true), "{make}");
        run(&dir, &format!("PATH={path} {make}"));
        let is_named = make.contains("cloneprune");
        assert_eq!(changes_in(&dir, "program"), (false, is_named), "{make}");
    }
}

#[test]
fn ccache_misses_once_the_options_the_table_or_cloneprune_has_changed() {
    let dir = project();
    dir.command("cp").args([CLONEPRUNE, "."]).succeeds();
    let compile = || {
        run(&dir, "./cloneprune ccache gcc -O2 -c hot.c");
        hits(&dir)
    };
    assert_eq!([compile(), compile()], [0, 1]);
    dir.write("cloneprune.toml", "auto = true");
    assert_eq!([compile(), compile()], [0, 1]);
    dir.write("cloneprune.toml", "auto = true\ntable = 'table.json'");
    for table in ["{}", TABLE] {
        dir.write("table.json", table);
        assert_eq!([compile(), compile()], [0, 1]);
    }
    run(&dir, "echo >> cloneprune");
    assert_eq!([compile(), compile()], [0, 1]);
}

struct Worker {
    daemon: Child,
    log: BufReader<ChildStderr>,
    address: String,
    _home: Scratch,
}

impl Worker {
    /// `set_up` fills the folder `bin`, which comes first on the worker's PATH.
    fn start(set_up: &str) -> Self {
        let home = Scratch::new();
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        // Started by root, distccd becomes another user, who must be able to reach cloneprune.
        home.chmod("", 0o755);
        run(
            &home,
            &format!("mkdir bin; mkdir -m 1777 tmp; cp '{CLONEPRUNE}' .; {set_up}"),
        );
        let mut daemon = home
            .command("timeout")
            .words("200 distccd")
            .words("--daemon --no-detach --log-stderr --log-level info --jobs 2")
            .words(&format!(
                "--listen 127.0.0.1 --allow 127.0.0.1 --port {port}"
            ))
            .env(
                "DISTCCD_PATH",
                format!("{}:/usr/bin:/bin", home.path("bin").display()),
            )
            .env("TMPDIR", home.path("tmp"))
            .env_remove("CLONEPRUNE_CACHE")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let log = BufReader::new(daemon.stderr.take().unwrap());
        let address = format!("127.0.0.1:{port}");
        let mut worker = Self {
            daemon,
            log,
            address,
            _home: home,
        };
        worker.next_line_with("listening on");
        worker
    }

    fn next_line_with(&mut self, part: &str) -> String {
        let mut lines = (&mut self.log).lines().map(Result::unwrap);
        lines
            .find(|line| line.contains(part))
            .expect("distccd has stopped")
    }

    /// Runs a script that sends `jobs` compiles here, and returns what it printed and how many
    /// of those succeeded.
    fn serve(&mut self, dir: &Scratch, script: &str, jobs: usize) -> (String, usize) {
        let mut command = shell(dir, script);
        command
            .env("DISTCC_HOSTS", &self.address)
            .env("DISTCC_DIR", dir.path(""));
        let text = printed(command.env("DISTCC_BACKOFF_PERIOD", "0"));
        // A last job marks the end, so that a missing one fails the test instead of hanging it.
        dir.write("last.c", "");
        let mut last = dir.command("distcc");
        last.env("DISTCC_FALLBACK", "0")
            .words("gcc -c last.c")
            .env("DISTCC_HOSTS", &self.address);
        last.env("DISTCC_DIR", dir.path("")).succeeds();
        let summaries = std::iter::repeat_with(|| self.next_line_with(" client: "));
        let summaries: Vec<String> = summaries
            .take_while(|line| !line.contains("last.c"))
            .collect();
        assert_eq!(summaries.len(), jobs, "{script}\n{text}\n{summaries:#?}");
        (
            text,
            summaries
                .iter()
                .filter(|line| line.contains("COMPILE_OK"))
                .count(),
        )
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // On SIGTERM it takes its children with it.
        let id = rustix::process::Pid::from_child(&self.daemon);
        rustix::process::kill_process(id, rustix::process::Signal::TERM).ok();
        self.daemon.wait().ok();
    }
}

#[test]
fn distcc_workers_make_the_same_code_and_a_complete_report() {
    let mut worker = Worker::start("ln -s ../cloneprune bin/gcc; ln -s ../cloneprune bin/cc");
    let dir = project();
    let code = || run(&dir, "objdump -dr v.o hot.o");
    run(&dir, "cloneprune build --auto -- make");
    let local = code();

    let documented = recipes("distcc").pop().unwrap();
    let chained = "CCACHE_PREFIX=distcc cloneprune build --auto -- make CC='/usr/bin/ccache gcc'";
    for (script, jobs) in [
        (documented.as_str(), 2),
        (
            "PATH=/usr/lib/distcc:$PATH cloneprune build --auto -- make",
            2,
        ),
        (chained, 2),
        (chained, 0),
    ] {
        let (summary, served) = worker.serve(&dir, &format!("rm *.o\n{script}"), jobs);
        assert_complete(&summary);
        assert_eq!(served, jobs, "{script}\n{summary}");
        assert_eq!(code(), local, "{script}");
    }

    // The worker cannot read the table, or the source that the report quotes.
    dir.write("table.json", TABLE);
    let script =
        "cloneprune build --auto --table table.json --report r.html -- make -B CC='distcc gcc'";
    let (summary, served) = worker.serve(&dir, script, 2);
    assert_complete(&summary);
    assert_holds(&summary, &["1 clone,", "matched nothing: gone"]);
    assert_eq!(served, 2);
    assert_holds(
        &String::from_utf8_lossy(&dir.read("r.html")),
        &["void brighten"],
    );
}

#[test]
fn a_worker_without_cloneprune_hands_the_compile_back() {
    let dir = project();
    let script = "cloneprune build --auto -- make CC='distcc gcc'";
    let (summary, served) = Worker::start("").serve(&dir, script, 2);
    assert_complete(&summary);
    assert_eq!((served, changes_in(&dir, "program")), (0, (true, true)));
}

#[test]
fn a_worker_refuses_a_client_of_another_release() {
    let words = "gcc -fplugin-arg-cloneprune-client=cloneprune-0.0.0-gcc-12 -c v.c";
    assert_holds(
        &project().cloneprune().words(words).fails(),
        &["install the same on both"],
    );
}
