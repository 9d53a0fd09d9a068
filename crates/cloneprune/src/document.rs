//! Mistakes in the files that users write, shown with their line.

use std::path::Path;

use anyhow::{Error, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

/// A generated file may be one line.
const MOST_QUOTED_CHARACTERS: usize = 200;

/// `number` counts from 1.
pub fn mistake(file: &Path, text: &str, number: usize, message: &str) -> Error {
    let line: &str = text
        .lines()
        .nth(number.saturating_sub(1))
        .unwrap_or_default();
    let line: String = line.chars().take(MOST_QUOTED_CHARACTERS).collect();
    let line: String = line.replace(char::is_control, " ");
    anyhow!(
        "{}:{number}: {message}\n  {number} | {line}",
        file.display()
    )
}

/// Reads `text`, which is what `file` holds.
pub fn from_json<T: DeserializeOwned>(file: &Path, text: &str) -> Result<T> {
    let text: &str = text.trim_start_matches('\u{feff}');
    ensure!(
        !text.trim().is_empty(),
        "{} is empty; make it again",
        file.display()
    );
    serde_json::from_str(text).map_err(|error| {
        let cure: &str = if error.is_eof() {
            "; the file is cut short"
        } else if error.is_syntax() {
            "; it must be plain JSON, which has no comments"
        } else {
            ""
        };
        mistake(file, text, error.line(), &format!("{error}{cure}"))
    })
}
