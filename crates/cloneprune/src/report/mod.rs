//! What users read: one model of the findings, and the formats that show it.

mod advice;
mod audit;
mod deny;
mod diff;
mod findings;
mod html;
mod json;
mod lineage;
pub mod model;
pub mod names;
mod output;
mod relocate;
mod sarif;
pub mod source;
mod store;
#[cfg(test)]
mod tests;
mod text;
mod unit;

pub use model::Report;
pub use output::{Output, check_writable, print, save};
pub use text::profile::render as render_profile;
pub use text::summary;

impl Report {
    /// The text report without colour, for GCC's dump file.
    pub fn dump_text(&self) -> String {
        anstream::adapter::strip_str(&text::render(self, false)).to_string()
    }
}
