//! Puts off the signals that ask this process to stop, until it has cleaned up.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, getpid, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::{flag, low_level};

/// The `si_code` of a signal that no process sent.
const SI_KERNEL: i32 = 0x80;

static WATCH: LazyLock<io::Result<Watch>> = LazyLock::new(Watch::start);
/// Held while a signal is being passed on, which the death of the first child must not cut short.
static PASSING_ON: Mutex<()> = Mutex::new(());

/// While one exists, such a signal goes to all the programs below this process. The process itself
/// ends by that signal when the last one is dropped.
pub struct Reprieve(&'static Watch);

#[derive(Default)]
struct Watch {
    reprieves: AtomicUsize,
    is_fatal: Arc<AtomicBool>,
    /// The signal that has been put off, or 0.
    pending: Arc<AtomicUsize>,
}

impl Reprieve {
    pub fn begin() -> io::Result<Self> {
        let watch: &Watch = WATCH.as_ref().map_err(io::Error::other)?;
        watch.reprieves.fetch_add(1, SeqCst);
        watch.is_fatal.store(false, SeqCst);
        Ok(Self(watch))
    }

    /// Whether a signal has come, so that no further work should start.
    pub fn is_interrupted(&self) -> bool {
        self.0.pending.load(SeqCst) != 0
    }

    /// Lets this process outlive the signals so far. Says whether there were any.
    pub fn dismiss_signals(&self) -> bool {
        self.0.pending.swap(0, SeqCst) != 0
    }
}

impl Drop for Reprieve {
    fn drop(&mut self) {
        drop(PASSING_ON.lock());
        if self.0.reprieves.fetch_sub(1, SeqCst) == 1 {
            self.0.is_fatal.store(true, SeqCst);
            if self.is_interrupted() {
                low_level::emulate_default_handler(self.0.pending.load(SeqCst) as i32).ok();
            }
        }
    }
}

impl Watch {
    fn start() -> io::Result<Self> {
        // Under nohup, or in a script's background, children must go on ignoring what we ignore.
        let ignored: u64 = ignored_signals().unwrap_or(0);
        let mut stoppers = vec![SIGHUP, SIGINT, SIGQUIT, SIGTERM];
        stoppers.retain(|number| ignored >> (number - 1) & 1 == 0);

        let watch = Self::default();
        for &number in &stoppers {
            flag::register_conditional_default(number, Arc::clone(&watch.is_fatal))?;
            flag::register_usize(number, Arc::clone(&watch.pending), number as usize)?;
        }
        let mut signals = SignalsInfo::<WithRawSiginfo>::new(stoppers)?;
        thread::Builder::new().spawn(move || {
            for signal in signals.forever() {
                // The others have had the terminal's too, and a second might cut their cleaning up short.
                let is_typed = matches!(
                    (signal.si_signo, signal.si_code),
                    (SIGINT | SIGQUIT, SI_KERNEL)
                );
                if let Some(signal) = Signal::from_named_raw(signal.si_signo).filter(|_| !is_typed)
                {
                    send_to_descendants(signal);
                }
            }
        })?;
        Ok(watch)
    }
}

fn ignored_signals() -> Option<u64> {
    let status: String = String::from_utf8_lossy(&fs::read("/proc/self/status").ok()?).into();
    let mask = status
        .lines()
        .find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}

/// Neither a shell nor GCC's driver passes a signal on. A process group of their own would reach
/// them all too, but would cut them off from the terminal.
fn send_to_descendants(signal: Signal) {
    let _passing_on = PASSING_ON.lock();
    let mut children: BTreeMap<i32, Vec<i32>> = BTreeMap::new();
    for (process, parent) in processes() {
        children.entry(parent).or_default().push(process);
    }
    let mut parents: Vec<i32> = vec![Pid::as_raw(Some(getpid()))];
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            Pid::from_raw(child).map(|child| kill_process(child, signal));
            parents.push(child);
        }
    }
}

/// Each with its parent.
fn processes() -> impl Iterator<Item = (i32, i32)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let process: i32 = entry.file_name().to_str()?.parse().ok()?;
        // PID (NAME) STATE PARENT …
        let line: Vec<u8> = fs::read(entry.path().join("stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let parent: &str = line.rsplit_once(") ")?.1.split(' ').nth(1)?;
        Some((process, parent.parse().ok()?))
    })
}
