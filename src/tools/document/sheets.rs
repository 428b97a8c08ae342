//! A workbook as one CSV table for each sheet, with the row numbers and column letters that a question may name.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Cursor,
};

use anyhow::Result;
use calamine::{Data, Range, Reader, SheetType, SheetVisible};

pub fn text(content: &[u8]) -> Result<String> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(content))?;
    let mut text = String::new();
    for sheet in workbook.sheets_metadata().to_vec().into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let mut rows = BTreeMap::<u32, BTreeMap<u32, String>>::new();
        // A formula shows where the program that wrote the file stored no value for it.
        let formulas = workbook.worksheet_formula(&sheet.name).unwrap_or_default();
        let values = workbook.worksheet_range(&sheet.name)?;
        for (row, column, cell) in cells(&formulas, |formula| format!("={formula}")).chain(cells(&values, show)) {
            rows.entry(row).or_default().insert(column, cell);
        }
        let columns: BTreeSet<u32> = rows.values().flat_map(BTreeMap::keys).copied().collect();
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(["row".into()].into_iter().chain(columns.iter().map(|column| letters(*column))))?;
        for (row, cells) in &rows {
            table.write_field((row + 1).to_string())?;
            table.write_record(columns.iter().map(|column| cells.get(column).map_or("", String::as_str)))?;
        }
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        text += &format!("## Sheet: {}{hidden}\n{}\n", sheet.name, String::from_utf8(table.into_inner()?)?);
    }
    Ok(text)
}

fn cells<T: calamine::CellType>(range: &Range<T>, show: fn(&T) -> String) -> impl Iterator<Item = (u32, u32, String)> {
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().map(move |(row, column, cell)| (top + row as u32, left + column as u32, show(cell)))
}

fn show(cell: &Data) -> String {
    match cell {
        // Spreadsheets show 15 digits, which hides the noise of binary fractions.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64().abs() * 86_400.0).round() as u64;
            let sign = if time.as_f64() < 0.0 { "-" } else { "" };
            format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        other => other.to_string(),
    }
}

fn letters(column: u32) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.into() } else { format!("{}{last}", letters(column / 26 - 1)) }
}
