//! Works through a list on several threads, under a progress bar that only a terminal shows.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

/// The outcomes are in the items' order.
pub fn map<Item: Sync, Outcome: Send + Sync>(
    items: &[Item],
    jobs: usize,
    name: impl Fn(&Item) -> String + Sync,
    work: impl Fn(&Item) -> Outcome + Sync,
) -> Result<Vec<Outcome>> {
    if let [only] = items {
        return Ok(vec![work(only)]);
    }
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?;
    let progress = ProgressBar::new(items.len() as u64).with_style(style);
    let outcomes: Vec<OnceLock<Outcome>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let worker = || {
        loop {
            let index: usize = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            progress.set_message(name(item).escape_debug().to_string());
            outcomes[index].get_or_init(|| work(item));
            progress.inc(1);
        }
    };
    thread::scope(|scope| {
        for _ in 0..jobs.min(items.len()) {
            scope.spawn(worker);
        }
    });
    progress.finish_and_clear();
    Ok(outcomes
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect())
}
