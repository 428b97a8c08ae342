//! Text for a terminal. What came from a file or a model must not be able to steer it.

use comfy_table::{
    ContentArrangement, Table,
    presets::{NOTHING, UTF8_FULL},
};

const DEFAULT_WIDTH: u16 = 120;

/// `text` with each control character spelt out, except line breaks and tabs.
pub fn lines(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The same JSON value, with the control characters that JSON allows in a string escaped too.
pub fn json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if steers(c) {
            shown += &format!("\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

fn steers(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() && !matches!(c, '\n' | '\t') || reorders_text
}

/// `text` on one line.
pub fn line(text: &str) -> String {
    lines(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// A table in the manner of `kubectl get`.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    columns([header.map(String::from)].into_iter().chain(rows).map(Vec::from))
}

/// Rows whose cells line up.
pub fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| line(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt()
}

/// A table whose cells keep their lines, and wrap to fit `COLUMNS`.
pub fn boxes(header: &[String], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let width = std::env::var("COLUMNS").ok().and_then(|width| width.parse().ok()).unwrap_or(DEFAULT_WIDTH);
    let mut table = Table::new();
    table.load_style(UTF8_FULL).set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    table.set_header(header.iter().map(|name| line(name)));
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| lines(&cell).replace('\t', "    "))));
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_shown_and_not_obeyed() {
        assert_eq!(lines("\x1b[2Jgone\r\u{9b}\n한글"), "\\u{1b}[2Jgone\\r\\u{9b}\n한글");
        assert_eq!(table(["A", "B"], [["x\n\x07".into(), "y".into()]]), "A         B\nx \\u{7}   y");
    }
}
