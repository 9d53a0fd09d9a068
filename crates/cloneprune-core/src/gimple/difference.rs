//! Says how two bodies differ.

use std::fmt;

use super::canonical::{Line, Operand, Part};

/// A switch or a table can print as pages.
const LONGEST_QUOTE: usize = 100;
/// The aspects that a reader sees for themselves in two texts that differ.
const PRINTED_ASPECTS: [&str; 8] = [
    "statement",
    "operation",
    "operands",
    "value",
    "callee",
    "template",
    "offset",
    "type",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference<'a> {
    BasicBlocks(usize, usize),
    Statements(usize, usize),
    /// `None` stands for the side that has nothing of the kind there.
    Lines {
        subject: &'static str,
        left: Option<&'a str>,
        right: Option<&'a str>,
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
        let part: Part = both()
            .map(|line| line.part)
            .min()
            .unwrap_or(Part::Statement);
        let [left, right] = [left, right].map(|line| line.filter(|line| line.part == part));
        Self::Lines {
            subject: subject(part),
            left: left.map(|line| line.text),
            right: right.map(|line| line.text),
            aspect: left
                .zip(right)
                .map_or("operands", |(left, right)| first_aspect(left, right)),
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

/// Of a long text, the piece around the place where it parts from `other`.
fn quote(text: Option<&str>, other: Option<&str>) -> String {
    let Some(text) = text else {
        return "none".to_owned();
    };
    let length: usize = text.chars().count();
    let shared: usize = text
        .chars()
        .zip(other.unwrap_or_default().chars())
        .take_while(|(ours, theirs)| ours == theirs)
        .count();
    let start: usize = if shared < LONGEST_QUOTE || other == Some(text) {
        0
    } else {
        shared - LONGEST_QUOTE / 2
    };
    let piece: String = text.chars().skip(start).take(LONGEST_QUOTE).collect();
    let cut = |is_cut: bool| if is_cut { "..." } else { "" };
    format!(
        "`{}{piece}{}`",
        cut(start > 0),
        cut(start + LONGEST_QUOTE < length)
    )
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
                aspect,
            } => {
                write!(out, "{subject}: {}", quote(left, right))?;
                if left == right {
                    write!(out, " in both")?;
                } else {
                    write!(out, " vs {}", quote(right, left))?;
                }
                if left == right || !PRINTED_ASPECTS.contains(&aspect) {
                    write!(out, ", differing in {}", aspect.replace('-', " "))?;
                }
                Ok(())
            }
            Self::NotUnderstood { construct, text } => write!(
                out,
                "not understood: {construct} in {}",
                quote(Some(text), None)
            ),
        }
    }
}
