//! CSV and TSV, as spreadsheets save them and people type them.

use std::{
    io::{self, BufReader, Bytes, Cursor, Read},
    sync::LazyLock,
};

use csv::{ByteRecord, ReaderBuilder};
use regex::Regex;

use super::{Fault, Header, NOT_UTF8, Take, unreadable};
use crate::dataset::{MAX_ROW_MIB, field::Row, same_name};

/// How far from the top the header may be.
const HEAD_BYTES: u64 = 64 << 10;
const HEAD_ROWS: usize = 50;
/// With so many wanted columns a record is no title, and a fuller header below it must not hide the tasks between.
const SURELY_A_HEADER: usize = 2;

/// A number as a spreadsheet writes it where it also separates cells with semicolons.
static DECIMAL_COMMA: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^-?\d+(\.\d{3})*,\d+$").expect("it is valid"));

/// `delimiters` are those to try, the likeliest first.
pub fn read(mut content: impl Read, delimiters: &[u8], header: &Header, take: Take) -> Result<(), Fault> {
    let mut head = Vec::new();
    content.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|error| Fault::whole(unreadable(error)))?;
    let (delimiter, above_header) = find_header(&head, delimiters, header);
    let mut reader = builder(delimiter).from_reader(Checked::new(Cursor::new(head).chain(content), delimiter));

    let (mut record, mut names) = (ByteRecord::new(), Vec::new());
    for index in 0.. {
        match reader.read_byte_record(&mut record) {
            Ok(true) if index < above_header => continue,
            Ok(true) => {}
            Ok(false) => break,
            Err(error) => return Err(Fault::at(reader.get_ref().record_line, error.to_string())),
        }
        // The reader's own count of a record's start is from before any blank lines.
        let breaks = record.as_slice().iter().filter(|byte| **byte == b'\n').count();
        let line = (reader.position().line() as usize).saturating_sub(1 + breaks);
        let cells = record.iter().map(|cell| str::from_utf8(cell).map(str::trim)).collect::<Result<Vec<_>, _>>();
        let cells = cells.map_err(|_| Fault::at(line, NOT_UTF8))?;
        let outcome = if index == above_header {
            column_names(&cells).map(|found| names = found)
        } else if cells.iter().all(|cell| cell.is_empty()) || names.len() > 1 && cells == names {
            // A blank row, or the header again where two files were joined.
            Ok(())
        } else {
            row(&names, &cells, header.answer.as_deref().filter(|_| delimiter == b';'))
                .and_then(|row| take(line, row.into()))
        };
        outcome.map_err(|problem| Fault::at(line, problem))?;
    }
    Ok(())
}

fn builder(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

/// The delimiter and the number of records above the header: the first record that names the most of the wanted columns.
fn find_header(head: &[u8], delimiters: &[u8], header: &Header) -> (u8, usize) {
    let mut best = ((0, false), (delimiters[0], 0));
    for &delimiter in delimiters {
        let records = builder(delimiter).from_reader(head).into_byte_records().take(HEAD_ROWS).flatten();
        for (index, record) in records.enumerate() {
            let cells: Vec<_> =
                record.iter().map(String::from_utf8_lossy).filter(|cell| !cell.trim().is_empty()).collect();
            let is_wanted = |cell: &str| header.names.iter().any(|name| same_name(name, cell.trim().trim_matches('"')));
            let fit = (cells.iter().filter(|cell| is_wanted(cell)).count().min(SURELY_A_HEADER), cells.len() > 1);
            if fit > best.0 {
                best = (fit, (delimiter, index));
            }
        }
    }
    best.1
}

fn column_names(cells: &[&str]) -> Result<Vec<String>, String> {
    let mut seen = std::collections::HashSet::new();
    match cells.iter().find(|name| !name.is_empty() && !seen.insert(name.to_lowercase())) {
        Some(name) => Err(format!("two columns are called {name:.40?}; rename one, or add a header if this is a task")),
        None => Ok(cells.iter().map(|&name| name.into()).collect()),
    }
}

/// `ambiguous` is the column in which a comma between digits could be a decimal point or a list.
fn row(names: &[String], cells: &[&str], ambiguous: Option<&str>) -> Result<Row, String> {
    let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    if cells.iter().skip(width).any(|cell| !cell.is_empty()) {
        return Err(format!(
            "it has {} cells, but the header has {width}; put a cell that holds the delimiter in quotes",
            cells.len()
        ));
    }
    let mut row = Row::new();
    for (name, cell) in
        names.iter().zip(cells.iter().chain(std::iter::repeat(&""))).filter(|(name, _)| !name.is_empty())
    {
        if ambiguous.is_some_and(|answer| same_name(answer, name)) && DECIMAL_COMMA.is_match(cell) {
            return Err(format!(
                "the answer {cell} may have a decimal comma. If so, set dataset.fields.answer to \
                 {{{{ row[{name:?}] | replace(\",\", \".\") }}}}; if not, to {{{{ row[{name:?}] }}}}"
            ));
        }
        row.insert(name.clone(), (*cell).into());
    }
    Ok(row)
}

/// Ends every line with `\n`, and refuses a stray quote, which the parser would let swallow the rows after it.
struct Checked<R> {
    bytes: Bytes<BufReader<R>>,
    delimiter: u8,
    state: State,
    previous: u8,
    line: usize,
    record_line: usize,
    record_bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    CellStart,
    Bare,
    Quoted,
    /// After a quote inside quotes: the cell's end, or half of a doubled quote.
    Closing,
    /// In the spaces after a cell's closing quote.
    Closed,
}

impl<R: Read> Checked<R> {
    fn new(content: R, delimiter: u8) -> Self {
        let bytes = BufReader::new(content).bytes();
        Self { bytes, delimiter, state: State::CellStart, previous: b'\n', line: 1, record_line: 1, record_bytes: 0 }
    }

    fn next(&mut self) -> io::Result<Option<u8>> {
        let stray = || {
            io::Error::other(
                "a cell starts with a quote but does not end with it; put the whole cell in quotes, and double those inside",
            )
        };
        let mut next = self.bytes.next().transpose()?;
        if (self.previous, next) == (b'\r', Some(b'\n')) {
            self.previous = b'\n';
            next = self.bytes.next().transpose()?;
        }
        // After a space, the parser would take an opening quote for text.
        while next == Some(b' ') && self.state == State::CellStart && self.record_bytes > 0 {
            next = self.bytes.next().transpose()?;
        }
        self.previous = match next {
            Some(byte) => byte,
            None if self.state == State::Quoted => return Err(stray()),
            None if self.record_bytes == 0 => return Ok(None),
            None => b'\n',
        };
        let byte = if self.previous == b'\r' { b'\n' } else { self.previous };
        self.state = match (self.state, byte) {
            (State::Quoted, b'"') => State::Closing,
            (State::Quoted, _) | (State::CellStart | State::Closing, b'"') => State::Quoted,
            _ if byte == self.delimiter || byte == b'\n' => State::CellStart,
            (State::CellStart | State::Bare, _) => State::Bare,
            (State::Closing | State::Closed, b' ') => State::Closed,
            (State::Closing | State::Closed, _) => return Err(stray()),
        };
        self.line += usize::from(byte == b'\n');
        self.record_bytes += 1;
        if byte == b'\n' && self.state == State::CellStart {
            (self.record_line, self.record_bytes) = (self.line, 0);
        } else if self.record_bytes > MAX_ROW_MIB << 20 {
            return Err(io::Error::other(format!("it is longer than {MAX_ROW_MIB} MiB; is a quote left open?")));
        }
        Ok(Some(byte))
    }
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        for (filled, slot) in buffer.iter_mut().enumerate() {
            let Some(byte) = self.next()? else { return Ok(filled) };
            *slot = byte;
        }
        Ok(buffer.len())
    }
}
