//! Gathers the uses of each attribute from all units, and words the core's advice on them.

mod subject;
mod uses;
mod wording;

use cloneprune_core::advice::{self, Cure, DEFAULT};

use super::model::{Attribute, Lint, Report};
use subject::Subject;
pub use uses::Use;

impl Report {
    /// The report as it is shown, with advice in place of the uses. Advice needs every unit, so it comes last.
    pub fn concluded(mut self) -> Self {
        let uses: Vec<Use> = std::mem::take(&mut self.uses);
        for subject in subject::gather(&uses) {
            self.attributes.extend(smallest_list(&subject));
            self.lints.extend(lints(&subject));
        }
        let is_partial: bool = !self.failures.is_empty() || uses.len() < self.groups.len();
        if is_partial && !self.attributes.is_empty() {
            let note = "The advice on attributes leaves out their uses in commands that failed, and in code that is generated at a link.";
            self.notes.push(note.to_owned());
        }
        self
    }
}

fn smallest_list(subject: &Subject) -> Option<Attribute> {
    let list: Vec<String> = Some(subject.list()).filter(|list| !list.is_empty())?;
    let needless: Vec<String> = advice::needless_targets(&subject.versions());
    let targets: Vec<String> = advice::targets(&list).map(str::to_owned).collect();
    let mut smallest: Vec<String> = targets.clone();
    smallest.retain(|target| !needless.contains(target));

    let title: String = wording::title(subject);
    let message: String = match smallest.as_slice() {
        _ if needless.is_empty() => format!("{title} can lose none of its targets"),
        [only] if only == DEFAULT => {
            format!("{title} can go, and every CPU still runs equivalent code")
        }
        _ => format!(
            "{title} needs {} of its {} targets for every CPU to run equivalent code",
            smallest.len(),
            targets.len()
        ),
    };
    let cure: Option<Cure> = (!needless.is_empty()).then_some(Cure::Drop(needless));
    let advice = wording::advice(subject, &subject.uses, message, cure.as_ref());
    Some(Attribute {
        targets,
        smallest,
        advice,
    })
}

fn lints(subject: &Subject) -> impl Iterator<Item = Lint> {
    advice::lints(&subject.versions())
        .into_iter()
        .map(|finding| {
            let uses: Vec<&Use> = finding
                .uses
                .iter()
                .map(|&place| subject.uses[place])
                .collect();
            Lint {
                code: finding.lint,
                advice: wording::advice(subject, &uses, finding.message, Some(&finding.cure)),
            }
        })
}
