//! A table or a compile database is not the JSON that it should be.

use crate::support::{Run, Scratch, assert_holds};

#[test]
fn the_message_shows_the_line_and_says_what_is_wrong() {
    let dir = Scratch::new();
    for (command, whole) in [
        ("flags --auto --table t.json gcc", "{}"),
        ("check -p t.json", "[]"),
    ] {
        for (text, parts) in [
            (
                format!("\r\n// Hot code\r\n{whole}"),
                ["t.json:2: ", "no comments", "2 | // Hot code"],
            ),
            (
                format!("```json\n{whole}\n```"),
                ["t.json:1: ", "plain JSON", "1 | ```json"],
            ),
            (whole[..1].to_owned(), ["t.json:1: ", "cut short", "1 | "]),
            (
                "\u{feff}\n".to_owned(),
                ["t.json", "is empty", "make it again"],
            ),
        ] {
            dir.write("t.json", text);
            assert_holds(&dir.cloneprune().words(command).fails(), &parts);
        }
    }
}
