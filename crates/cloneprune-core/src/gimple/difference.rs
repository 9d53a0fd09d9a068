//! Says how two bodies differ.

use std::fmt;

use super::canonical::{Line, Operand, Part};

/// A switch or a table can print as pages.
const LONGEST_QUOTE: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference<'a> {
    BasicBlocks(usize, usize),
    Statements(usize, usize),
    /// `None` stands for the side that has nothing of the kind there.
    Lines {
        subject: &'static str,
        left: Option<&'a str>,
        right: Option<&'a str>,
    },
    /// Lines that print the same, and the aspect in which they differ.
    Hidden {
        subject: &'static str,
        text: &'a str,
        aspect: &'a str,
    },
    NotUnderstood {
        construct: &'a str,
        text: &'a str,
    },
}

impl<'a> Difference<'a> {
    pub(super) fn between(left: Option<&Line<'a>>, right: Option<&Line<'a>>) -> Self {
        let both = || left.into_iter().chain(right);
        if let Some(opaque) = both().find_map(not_understood) {
            return opaque;
        }
        // Of two lines of different parts, the one that may be absent is the difference.
        let optional = |part: &Part| matches!(part, Part::Attribute | Part::LoopHints | Part::Phi);
        let parts = || both().map(|line| line.part);
        let part: Part = parts()
            .find(optional)
            .or_else(|| parts().next())
            .unwrap_or(Part::Statement);
        let subject: &str = subject(part);
        match (
            left.filter(|line| line.part == part),
            right.filter(|line| line.part == part),
        ) {
            (Some(left), Some(right)) if left.text == right.text => Self::Hidden {
                subject,
                text: left.text,
                aspect: first_aspect(left, right),
            },
            (left, right) => Self::Lines {
                subject,
                left: left.map(|line| line.text),
                right: right.map(|line| line.text),
            },
        }
    }
}

fn not_understood<'a>(line: &Line<'a>) -> Option<Difference<'a>> {
    line.operands.iter().find_map(|operand| match operand {
        Operand::Opaque { construct, .. } => Some(Difference::NotUnderstood {
            construct,
            text: line.text,
        }),
        _ => None,
    })
}

fn subject(part: Part) -> &'static str {
    match part {
        Part::Attribute => "attributes",
        Part::Signature => "signatures",
        Part::LoopHints => "loop hints",
        Part::Statement => "statement",
        Part::Edge => "control flow after",
        Part::Declaration => "declaration",
        Part::Phi => "PHI",
        Part::Region => "exception region",
    }
}

fn first_aspect<'a>(left: &Line<'a>, right: &Line<'a>) -> &'a str {
    if left.part == Part::Edge {
        return "successors";
    }
    let mut words = left.form.split(' ').zip(right.form.split(' '));
    let differing = words.find(|(ours, theirs)| ours != theirs);
    let aspect =
        differing.and_then(|(ours, theirs)| ours.split_once('=').or(theirs.split_once('=')));
    aspect.map_or("operands", |(aspect, _)| aspect)
}

fn quote(text: Option<&str>) -> String {
    let Some(text) = text.map(str::trim) else {
        return "none".to_owned();
    };
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

impl fmt::Display for Difference<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::BasicBlocks(left, right) => write!(out, "basic blocks: {left} vs {right}"),
            Self::Statements(left, right) => write!(out, "statements: {left} vs {right}"),
            Self::Lines {
                subject,
                left,
                right,
            } => write!(out, "{subject}: {} vs {}", quote(left), quote(right)),
            Self::Hidden {
                subject,
                text,
                aspect,
            } => write!(
                out,
                "{subject}: {} in both, differing in {}",
                quote(Some(text)),
                aspect.replace('-', " ")
            ),
            Self::NotUnderstood { construct, text } => {
                write!(out, "not understood: {construct} in {}", quote(Some(text)))
            }
        }
    }
}
