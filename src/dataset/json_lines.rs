//! Reads a JSON Lines file row by row.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read},
};

use serde_json::{Value, value::RawValue};

const MAX_LINE_MIB: u64 = 16;
const MAX_DEPTH: usize = 32;

/// Each line that is not blank, with its number.
pub fn rows(reader: impl Read) -> impl Iterator<Item = (usize, Result<Value, String>)> {
    let mut reader = BufReader::new(reader);
    let lines = std::iter::from_fn(move || next_line(&mut reader).transpose());
    (1..).zip(lines).filter_map(|(number, line)| Some((number, line.and_then(|line| parse(&line)).transpose()?)))
}

fn next_line(reader: &mut impl BufRead) -> Result<Option<String>, String> {
    let limit = MAX_LINE_MIB << 20;
    let mut line = Vec::new();
    match reader.take(limit + 1).read_until(b'\n', &mut line).map_err(|error| format!("cannot be read: {error}"))? {
        0 => Ok(None),
        length if length as u64 > limit => Err(format!("it is longer than {MAX_LINE_MIB} MiB; write one task a line")),
        _ => String::from_utf8(line).map(Some).map_err(|_| "it is not UTF-8 text; save the file as UTF-8".into()),
    }
}

fn parse(line: &str) -> Result<Option<Value>, String> {
    let line = line.trim_start_matches('\u{feff}').trim_end();
    if line.is_empty() {
        return Ok(None);
    }
    let row = serde_json::from_str(line).and_then(|raw| keeping_digits(raw, 0));
    row.map(Some).map_err(|error| {
        // The parser sees one line at a time, so its own line number would mislead.
        let cause = error.to_string().replace(" at line 1 column", " at column");
        format!("{cause}; the file must be JSON Lines, with one whole JSON object on each line")
    })
}

/// Parses `raw`, but keeps as text each number whose digits a float might change.
fn keeping_digits(raw: &RawValue, depth: usize) -> serde_json::Result<Value> {
    if depth > MAX_DEPTH {
        return Err(serde::de::Error::custom(format!("it is nested more than {MAX_DEPTH} deep")));
    }
    let text = raw.get();
    let inner = |raw| keeping_digits(raw, depth + 1);
    match text.as_bytes().first() {
        Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter().map(inner).collect(),
        Some(b'{') => {
            let fields = serde_json::from_str::<BTreeMap<String, &RawValue>>(text)?;
            fields.into_iter().map(|(name, raw)| Ok((name, inner(raw)?))).collect()
        }
        Some(b'-' | b'0'..=b'9') if !fits_a_number(text) => Ok(text.into()),
        _ => serde_json::from_str(text),
    }
}

fn fits_a_number(text: &str) -> bool {
    text.parse::<i64>().is_ok() || (text.len() <= f64::DIGITS as usize && !text.contains(['e', 'E']))
}
