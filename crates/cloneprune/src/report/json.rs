//! The report for programs.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::model::{Report, Totals};

const FORMAT: u32 = 1;

/// What `cloneprune --format json` writes.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "cloneprune report")]
struct Document<'a> {
    /// Rises when a field goes or changes its meaning, and not when one is added.
    format: u32,
    #[serde(flatten)]
    report: &'a Report,
    totals: Totals,
}

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let document = Document {
        format: FORMAT,
        report,
        totals: report.totals(),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use schemars::generate::SchemaSettings;

    const PUBLISHED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/report.schema.json");

    #[test]
    fn the_published_schema_is_current() {
        let generator = SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator();
        let schema = generator.into_root_schema_for::<super::Document>();
        let schema: String = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(PUBLISHED, &schema).unwrap();
        }
        assert!(
            std::fs::read_to_string(PUBLISHED).unwrap() == schema,
            "run `UPDATE_SCHEMA=1 cargo test --bin cloneprune schema`"
        );
    }
}
