//! The few lines that end a build.

use std::collections::BTreeMap;

use cloneprune_core::reason::Reason;

use super::page::{BOLD, GREEN, PLAIN, Page, RED, YELLOW, count};
use super::reasons;
use crate::report::model::{Report, Verdict};

const MOST_REASONS: usize = 6;
const MOST_ENTRIES: usize = 10;

const NOTHING_COMPILED: [&str; 3] = [
    "If the tree was up to date, clean it (`make clean`, `ninja -t clean`) and build again.",
    "If the build names its compiler by an absolute path, as CMake and Meson may, configure",
    "a fresh tree under `cloneprune build`, or give it CC=\"cloneprune gcc\" CXX=\"cloneprune g++\".",
];

/// The compiler commands of a build.
#[derive(Debug, Default)]
pub struct Tally {
    pub sources: usize,
    pub links: usize,
    /// Test programs of a configure step.
    pub probes: usize,
    pub left_alone: BTreeMap<String, usize>,
    /// cloneprune's own errors, which a configure script hides in its log.
    pub failures: BTreeMap<String, usize>,
}

/// The text holds ANSI styles, for the stream to keep or strip.
pub fn render(report: &Report, tally: &Tally, is_auto: bool) -> String {
    let mut page = Page::default();
    if tally.sources > 0 || !report.files.is_empty() {
        let work = format!(
            "{} compiled, {}",
            count(tally.sources, "file"),
            count(tally.links, "link")
        );
        page.heading(BOLD, "cloneprune: ", &work);
        outcome(&mut page, report, is_auto);
    } else {
        nothing_compiled(&mut page, tally);
    }
    for (why, &commands) in &tally.left_alone {
        let label = format!("left {} alone: ", count(commands, "command"));
        page.line(1, &[(YELLOW, &label), (PLAIN, why)]);
    }
    for (why, &commands) in &tally.failures {
        let label = format!("failed {}: ", count(commands, "time"));
        page.line(
            1,
            &[
                (RED, &label),
                (PLAIN, why.lines().next().unwrap_or_default()),
            ],
        );
    }
    if let Some(entries @ [_, ..]) = report.unmatched_entries.as_deref() {
        let label = format!("{} of the table's entries matched nothing: ", entries.len());
        let mut names: Vec<&str> = entries
            .iter()
            .take(MOST_ENTRIES)
            .map(String::as_str)
            .collect();
        names.extend((entries.len() > MOST_ENTRIES).then_some("and more, which --report gives"));
        page.line(1, &[(YELLOW, &label), (PLAIN, &names.join(", "))]);
    }
    for note in &report.notes {
        page.line(1, &[(YELLOW, "note: "), (PLAIN, note)]);
    }
    page.finish()
}

fn nothing_compiled(page: &mut Page, tally: &Tally) {
    if tally.probes > 0 {
        let what = format!(
            "no compile went through cloneprune, but for {} of a configure step",
            count(tally.probes, "test program")
        );
        page.heading(BOLD, "cloneprune: ", &what);
        page.say(
            1,
            PLAIN,
            "Run the build itself under `cloneprune build` too.",
        );
        return;
    }
    page.heading(YELLOW, "cloneprune: ", "no compile went through cloneprune");
    if tally.left_alone.is_empty() && tally.failures.is_empty() {
        for line in NOTHING_COMPILED {
            page.say(1, PLAIN, line);
        }
    }
}

fn outcome(page: &mut Page, report: &Report, is_auto: bool) {
    let totals = report.totals();
    let shows_clones = is_auto || totals.candidates > 0;
    if shows_clones {
        let cloned = format!("{} cloned", count(totals.cloned_functions, "function"));
        let size = format!(
            ": {}, {} added",
            count(totals.clones, "clone"),
            count(totals.clone_bytes, "byte")
        );
        page.line(1, &[(GREEN, &cloned), (PLAIN, &size)]);
    }
    let removed = format!("{} removed", count(totals.redundant_versions, "version"));
    let size = match totals.versions {
        0 if shows_clones => ": the source asks for none".to_owned(),
        0 => ": the source asks for none; --auto adds those that pay".to_owned(),
        all => format!(" of {all}: {} saved", count(totals.redundant_bytes, "byte")),
    };
    page.line(1, &[(GREEN, &removed), (PLAIN, &size)]);

    let skipped: Vec<Reason> = reasons::for_not_cloning(&report.candidates);
    by_reason(page, "function", "skipped", &skipped);
    let versions = report.groups.iter().flat_map(|group| &group.versions);
    let kept = versions.filter(|version| version.verdict == Some(Verdict::NoPrune));
    let kept: Vec<Reason> = kept.map(|version| version.reason_code).collect();
    by_reason(page, "version", "kept", &kept);
}

fn by_reason(page: &mut Page, noun: &str, verb: &str, given: &[Reason]) {
    if !given.is_empty() {
        page.say(1, PLAIN, &format!("{} {verb}:", count(given.len(), noun)));
        reasons::table(page, 2, given, MOST_REASONS);
    }
}
