//! JSON Lines, and JSON: a list of rows, rows one after another, or an object that holds the list.

use std::{
    collections::BTreeMap,
    fmt,
    io::{self, BufRead, BufReader, Read},
};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, value::RawValue};

use super::{Content, Fault, NOT_UTF8, Take, too_deep, unreadable, wrapper};
use crate::dataset::{MAX_DEPTH, MAX_ROW_MIB};

const MAX_ROW: u64 = (MAX_ROW_MIB as u64) << 20;

pub fn read_lines(reader: impl BufRead, take: Take) -> Result<(), Fault> {
    let mut text = Text::new(reader);
    // No task is a list, so this is JSON under the other's name.
    if text.peek()? == Some(b'[') {
        return read_values(text, take);
    }
    text.rows().try_for_each(|row| {
        let (line, row) = row?;
        take(line, row).map_err(|problem| Fault::at(line, problem))
    })
}

/// Each value of JSON Lines, with its line.
pub fn lines(content: Content) -> impl Iterator<Item = Result<(usize, Value), Fault>> {
    Text::new(BufReader::new(super::text(content))).rows()
}

/// Parses `text` as a row is parsed, so that long numbers keep their digits.
pub fn parse(text: &str) -> Result<Value, String> {
    keeping_digits(serde_json::from_str(text).map_err(|error| cause(&error))?, 0)
}

pub fn read(reader: impl BufRead, take: Take) -> Result<(), Fault> {
    read_values(Text::new(reader), take)
}

fn read_values(mut text: Text<impl BufRead>, take: Take) -> Result<(), Fault> {
    let mut is_first = true;
    while let Some(next) = text.peek()? {
        if next == b'[' {
            read_list(&mut text, take)?;
        } else {
            let (line, raw) = text.value()?;
            let is_alone = is_first && text.peek()?.is_none();
            match wrapped(&raw).filter(|_| is_alone) {
                Some(rows) => {
                    let (mut line, mut counted) = (line, 0);
                    for row in rows {
                        let start = row.get().as_ptr().addr() - raw.get().as_ptr().addr();
                        line += raw.get()[counted..start].matches('\n').count();
                        counted = start;
                        hand_over(line, row, take)?;
                    }
                }
                None => hand_over(line, &raw, take)?,
            }
        }
        is_first = false;
    }
    Ok(())
}

/// The error without its place, which counts from the start of a row and so would mislead.
pub fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).to_owned()
}

fn read_list(text: &mut Text<impl BufRead>, take: Take) -> Result<(), Fault> {
    text.reader.consume(1);
    while text.peek()? != Some(b']') {
        let (line, raw) = text.value()?;
        hand_over(line, &raw, take)?;
        match text.peek()? {
            Some(b',') => text.reader.consume(1),
            Some(b']') => {}
            _ => return Err(Fault::at(text.line, "expected `,` or `]` after a task; is the file cut short?")),
        }
    }
    text.reader.consume(1);
    Ok(())
}

fn wrapped(raw: &RawValue) -> Option<Vec<&RawValue>> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(raw.get()).ok()?;
    serde_json::from_str(fields[wrapper(fields.keys(), |key| fields[key].get().starts_with('['))?].get()).ok()
}

fn hand_over(line: usize, raw: &RawValue, take: Take) -> Result<(), Fault> {
    keeping_digits(raw, 0).and_then(|row| take(line, row)).map_err(|problem| Fault::at(line, problem))
}

fn too_long() -> String {
    format!("it is longer than {MAX_ROW_MIB} MiB; write the tasks as a plain list, or one a line")
}

/// Counts the lines of what is read.
struct Text<R> {
    reader: R,
    line: usize,
    previous: u8,
}

impl<R> Text<R> {
    /// A line ends with LF, CRLF or CR.
    fn count(&mut self, byte: u8) {
        self.line += usize::from(byte == b'\r' || byte == b'\n' && self.previous != b'\r');
        self.previous = byte;
    }
}

impl<R: BufRead> Text<R> {
    fn new(reader: R) -> Self {
        Self { reader, line: 1, previous: 0 }
    }

    fn rows(mut self) -> impl Iterator<Item = Result<(usize, Value), Fault>> {
        std::iter::from_fn(move || self.row().transpose())
    }

    /// The value on the next line that is not blank.
    fn row(&mut self) -> Result<Option<(usize, Value)>, Fault> {
        while self.peek()?.is_some() {
            let line = self.line;
            let refuse = |problem: String| Fault::at(line, problem);
            let bytes = self.rest_of_line().map_err(refuse)?;
            let text = str::from_utf8(&bytes).map_err(|_| refuse(NOT_UTF8.into()))?;
            // Files that were joined end to end have a byte order mark at each seam.
            let text = text.trim_start_matches('\u{feff}').trim();
            if !text.is_empty() {
                let raw = serde_json::from_str(text).map_err(|error| {
                    let advice = "write one whole JSON object on each line";
                    refuse(format!("{} at column {}; {advice}", cause(&error), error.column()))
                })?;
                return Ok(Some((line, keeping_digits(raw, 0).map_err(refuse)?)));
            }
        }
        Ok(None)
    }

    fn rest_of_line(&mut self) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        loop {
            let ready = self.reader.fill_buf().map_err(unreadable)?;
            let length = ready.iter().position(|byte| matches!(byte, b'\r' | b'\n')).unwrap_or(ready.len());
            let Some(&last) = ready[..length].last() else { return Ok(bytes) };
            bytes.extend_from_slice(&ready[..length]);
            self.reader.consume(length);
            self.previous = last;
            if bytes.len() as u64 > MAX_ROW {
                return Err(too_long());
            }
        }
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>, Fault> {
        loop {
            match self.reader.fill_buf().map_err(|error| Fault::at(self.line, unreadable(error)))?.first() {
                Some(&byte) if byte.is_ascii_whitespace() => self.count(byte),
                other => return Ok(other.copied()),
            }
            self.reader.consume(1);
        }
    }

    /// The next value, with the line on which it starts.
    fn value(&mut self) -> Result<(usize, Box<RawValue>), Fault> {
        let line = self.line;
        let mut limited = self.by_ref().take(MAX_ROW);
        match Deserialize::deserialize(&mut serde_json::Deserializer::from_reader(&mut limited)) {
            Ok(raw) => Ok((line, raw)),
            Err(_) if limited.limit() == 0 => Err(Fault::at(line, too_long())),
            Err(error) if cause(&error).contains("unicode code point") => Err(Fault::at(line, NOT_UTF8)),
            Err(error) => Err(Fault::at(self.line, format!("{}; mend the JSON, or set dataset.format", cause(&error)))),
        }
    }
}

impl<R: Read> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        buffer[..length].iter().for_each(|&byte| self.count(byte));
        Ok(length)
    }
}

/// Parses `raw`, but keeps as text each number whose digits a float might change.
fn keeping_digits(raw: &RawValue, depth: usize) -> Result<Value, String> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    let text = raw.get();
    let invalid = |error| cause(&error);
    match text.as_bytes().first() {
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(invalid)?;
            items.into_iter().map(|item| keeping_digits(item, depth + 1)).collect()
        }
        Some(b'{') => {
            let mut fields = Map::new();
            for (name, raw) in serde_json::Deserializer::from_str(text).deserialize_map(Entries).map_err(invalid)? {
                if fields.contains_key(&name) {
                    return Err(format!("{name:.40?} is given twice; remove one"));
                }
                fields.insert(name, keeping_digits(raw, depth + 1)?);
            }
            Ok(fields.into())
        }
        Some(b'-' | b'0'..=b'9') if !fits_a_number(text) => Ok(text.into()),
        _ => serde_json::from_str(text).map_err(invalid),
    }
}

fn fits_a_number(text: &str) -> bool {
    text.parse::<i64>().is_ok() || (text.len() <= f64::DIGITS as usize && !text.contains(['e', 'E']))
}

/// An object's entries as they are written, so that a repeated key shows.
struct Entries;

impl<'de> de::Visitor<'de> for Entries {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect()
    }
}
