//! CSV that a spreadsheet opens without running any of it.

use anyhow::Result;

use super::{Cell, Table};
use crate::cli::terminal;

pub(super) fn table(Table { header, rows }: &Table) -> Result<String> {
    let rows = rows.iter().map(|row| record(row.iter().map(Cell::whole)));
    [record(header.iter().map(String::as_str))].into_iter().chain(rows).collect()
}

/// One line, or more if a field has several.
pub fn record<'a>(fields: impl Iterator<Item = &'a str>) -> Result<String> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    writer.write_record(fields.map(field))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Puts an apostrophe before what a spreadsheet would take for a formula. A number is left as it is.
fn field(text: &str) -> String {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number;
    format!("{}{}", if is_formula || text.starts_with('\t') { "'" } else { "" }, terminal::lines(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_numbers_stay_numbers() {
        let fields = ["=1+1", " @SUM(A1)", "-2+3", "+A1", "-0.5", "a=b", "\r=1", "\x1b[2J"].map(field);
        assert_eq!(fields, ["'=1+1", "' @SUM(A1)", "'-2+3", "'+A1", "-0.5", "a=b", "'\\r=1", "\\u{1b}[2J"]);
    }
}
