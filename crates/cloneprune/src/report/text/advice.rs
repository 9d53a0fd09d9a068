//! Lints and smallest lists, as diagnostics that point into the source.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Patch, Renderer, Snippet};

use super::page::{Page, is_unsafe, printable};
use crate::report::model::{Advice, Report};

const MOST_NAMED_FUNCTIONS: usize = 3;

pub fn write(page: &mut Page, report: &Report) {
    for (code, advice) in report.advice() {
        page.block(&render(&Renderer::styled(), code, advice));
    }
}

pub fn render(renderer: &Renderer, code: &str, advice: &Advice) -> String {
    let source: String = harmless(&advice.quote.text);
    let path: String = printable(&advice.location.file);
    let snippet = || Snippet::source(source.as_str()).line_start(advice.quote.line as usize);
    let is_lint: bool = code != crate::report::model::SMALLEST_LIST;
    let level: Level = if is_lint { Level::WARNING } else { Level::NOTE };

    let mut first = Group::with_title(level.primary_title(printable(&advice.message)).id(code));
    first = if source.is_empty() {
        first.element(Origin::path(&path).line(advice.quote.line as usize))
    } else {
        let mark = AnnotationKind::Primary.span(advice.quote.span.clone());
        first.element(snippet().path(&path).annotation(mark.label(users(advice))))
    };
    let help: String = printable(advice.help.as_deref().unwrap_or_default());
    let groups: Vec<Group> = match advice.edit.as_ref().zip(advice.patched.clone()) {
        Some((edit, range)) => {
            let patched = Snippet::source(source.as_str())
                .line_start(advice.quote.line as usize)
                .path(&path)
                .patch(Patch::new(range, printable(&edit.replacement)));
            vec![first, Level::HELP.secondary_title(help).element(patched)]
        }
        None => {
            let corrected = advice.corrected.iter().filter(|text| !text.is_empty());
            let corrected =
                corrected.map(|text| Level::HELP.message(printable(&format!("write `{text}`"))));
            vec![first.element(Level::HELP.message(help)).elements(corrected)]
        }
    };
    renderer.render(&groups)
}

fn users(advice: &Advice) -> String {
    let shown: usize = advice.functions.len().min(MOST_NAMED_FUNCTIONS);
    let (named, others) = advice.functions.split_at(shown);
    let named: String = printable(&named.join(", "));
    match others.len() {
        0 => format!("on {named}"),
        more => format!("on {named} and {more} more"),
    }
}

/// Blanks out control characters, and keeps every offset.
fn harmless(source: &str) -> String {
    let mut blanked = String::with_capacity(source.len());
    for character in source.chars() {
        if is_unsafe(character) && !matches!(character, '\n' | '\t') {
            blanked.extend(std::iter::repeat_n(' ', character.len_utf8()));
        } else {
            blanked.push(character);
        }
    }
    blanked
}
