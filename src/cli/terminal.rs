//! Text for a terminal. What came from a file or a model must not be able to steer it.

use comfy_table::{Table, presets::NOTHING};

/// `text` with each control character spelt out, except line breaks and tabs.
pub fn lines(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() && !matches!(c, '\n' | '\t') || reorders_text {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// `text` on one line.
pub fn line(text: &str) -> String {
    lines(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// A table in the manner of `kubectl get`.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| line(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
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
