//! Reports on made-up findings. Those of real compilers are in the command's tests.

use cloneprune_core::arch::IsaBits;
use cloneprune_core::candidate::{self, LevelOutcome};
use cloneprune_core::group;
use cloneprune_core::reason::Reason;
use cloneprune_core::source::SourceLine;

use super::model::{Candidate, Group};
use super::{Report, text};

fn with_group(file: &str, symbol: &str, listings: [Vec<String>; 2]) -> Report {
    let version = |target: &str| group::Version {
        symbol: format!("{symbol}.{target}"),
        target: target.to_owned(),
        isa: IsaBits::default(),
    };
    let group = group::Group {
        symbol: symbol.to_owned(),
        resolver: None,
        versions: vec![version("default"), version("avx2")],
    };
    let verdicts = listings.map(|listing| group::Verdict {
        same_as: None,
        reason: Reason::OtherWork,
        detail: symbol.to_owned(),
        location: Some(SourceLine {
            file: file.to_owned(),
            line: 1,
        }),
        bytes: None,
        extensions: Vec::new(),
        listing,
    });
    Report {
        files: vec![file.to_owned()],
        groups: vec![Group::judged(file, &group, &verdicts)],
        ..Report::default()
    }
}

fn plain_text(report: &Report) -> String {
    anstream::adapter::strip_str(&text::render(report, true)).to_string()
}

#[test]
fn users_text_cannot_start_a_line_or_reach_the_terminal() {
    let forged: &str = "x\nPRUNE: a\rPRUNE: b\u{2028}PRUNE: c\u{85}\u{1b}[2J";
    let mut report: Report = with_group(
        forged,
        forged,
        [vec!["nop".to_owned()], vec![forged.to_owned()]],
    );
    report.notes = vec!["PRUNE: d".to_owned(), forged.to_owned()];
    assert!(!text::render(&report, true).contains("\u{1b}[2J"));
    let text: String = plain_text(&report);
    let starting = |start: &str| {
        text.split(['\n', '\r', '\u{2028}', '\u{85}'])
            .filter(|line| line.starts_with(start))
            .count()
    };
    assert_eq!(
        (starting("PRUNE: "), starting("NOPRUNE: ")),
        (0, 1),
        "{text}"
    );
}

#[test]
fn long_listings_show_just_their_changes() {
    let old: Vec<String> = (0..9000).map(|number| format!("line {number}")).collect();
    let mut new: Vec<String> = old.clone();
    new[7000] = "changed".to_owned();
    let text: String = plain_text(&with_group("a.c", "f", [old, new]));
    let changes: Vec<&str> = text
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with(['-', '+', '@']))
        .collect();
    assert_eq!(
        changes,
        [
            "--- f",
            "+++ f.avx2",
            "@@ -6998,7 +6998,7 @@",
            "-line 7000",
            "+changed"
        ]
    );
}

#[test]
fn units_are_merged_in_one_order_and_unfinished_files_are_ignored() {
    let units = [("b.c", "f"), ("a.c", "h"), ("a.c", "g")];
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("unit-unfinished"), "{").unwrap();
    for (file, symbol) in units {
        with_group(file, symbol, Default::default())
            .save_in(dir.path())
            .unwrap();
    }
    let merged: Report = Report::read_dir(dir.path()).unwrap();
    assert_eq!(
        merged.groups.iter().map(Group::title).collect::<Vec<_>>(),
        ["g", "h", "f"]
    );

    std::fs::write(dir.path().join("broken.json"), "{").unwrap();
    assert!(
        Report::read_dir(dir.path())
            .unwrap_err()
            .to_string()
            .contains("broken.json")
    );
}

#[test]
fn candidates_are_listed_and_the_rest_counted_by_reason() {
    let candidate = |symbol: &str, reasons: [Reason; 2]| {
        let levels = ["x86-64-v3", "x86-64-v4"]
            .into_iter()
            .zip(reasons)
            .map(|(level, reason)| {
                let cloned: bool = reason == Reason::Pays;
                LevelOutcome {
                    level: level.parse().unwrap(),
                    cloned,
                    reason,
                    detail: String::new(),
                    speedup: cloned.then_some(1.5),
                    bytes: cloned.then_some(96),
                }
            });
        Candidate::of(
            "a.c",
            &candidate::Candidate {
                symbol: symbol.to_owned(),
                location: None,
                levels: levels.collect(),
            },
        )
    };
    let candidates = vec![
        candidate("huge", [Reason::TooLarge; 2]),
        candidate("_Z3sumPi", [Reason::Pays, Reason::TooLarge]),
        candidate("vast", [Reason::TooLarge; 2]),
    ];
    let text: String = plain_text(&Report {
        candidates,
        ..Report::default()
    });
    for expected in [
        "CLONE: sum\n  a.c, symbol _Z3sumPi\n  x86-64-v3  cloned      1.50x estimated  96 bytes  ",
        "\n  x86-64-v4  not cloned  ",
        "\n  huge  a.c\n    x86-64-v3, x86-64-v4: ",
        "\nNot cloned, by reason\n  2  too-large  ",
        "\n  1 of 3 candidates cloned: 1 clone, 96 bytes added\n",
    ] {
        assert!(text.contains(expected), "no {expected:?} in\n{text}");
    }
}
