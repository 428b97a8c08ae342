//! The kinds of file. Each reader hands over one row at a time, with its line.

mod json;
mod parquet;
mod table;

use std::io::{self, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use serde_json::Value;

pub use json::{cause as json_cause, lines as json_lines, parse as parse_json};

use super::MAX_DEPTH;
use crate::api::{DatasetFormat, yaml};

/// Once unpacked.
pub const MAX_FILE_GIB: u64 = 8;
/// YAML cannot be read a row at a time.
const MAX_YAML_MIB: u64 = 16;
/// The keys under which a file that is one object keeps its list of tasks.
const WRAPPERS: [&str; 6] = ["tasks", "data", "examples", "rows", "questions", "items"];
const NOT_UTF8: &str = "it is not UTF-8 text; save the file as UTF-8, or set dataset.format";

type Content = Box<dyn Read + Send>;
type Take<'a> = &'a mut dyn FnMut(usize, Value) -> Result<(), String>;

/// What is wrong, and in which row unless it is the whole file.
pub struct Fault {
    pub row: Option<usize>,
    pub problem: String,
}

impl Fault {
    fn at(row: usize, problem: impl Into<String>) -> Self {
        Self { row: Some(row), problem: problem.into() }
    }

    fn whole(problem: impl Into<String>) -> Self {
        Self { row: None, problem: problem.into() }
    }
}

/// What tells a table's header from a title above it.
pub struct Header {
    /// Columns that the fields read.
    pub names: Vec<String>,
    /// The column that is taken as the answer just as it stands.
    pub answer: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    JsonLines,
    Json,
    Yaml,
    Csv,
    Tsv,
    Parquet,
}

impl Container {
    /// The kind of a file, and its unpacked content.
    pub fn of(format: Option<DatasetFormat>, name: &str, file: Content) -> Result<(Self, Content), String> {
        let (start, content) = peek(unpack(file)?)?;
        if start.starts_with(b"PK\x03\x04") {
            return Err("it is a ZIP archive or a spreadsheet; unpack it, or save it as CSV".into());
        }
        let name = name.to_lowercase();
        let container = match (format, name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default()) {
            (Some(DatasetFormat::JsonLines), _) => Self::JsonLines,
            (Some(DatasetFormat::Json), _) => Self::Json,
            (Some(DatasetFormat::Yaml), _) => Self::Yaml,
            (Some(DatasetFormat::Csv), _) => Self::Csv,
            (Some(DatasetFormat::Tsv), _) => Self::Tsv,
            (Some(DatasetFormat::Parquet), _) | (_, "parquet") => Self::Parquet,
            (_, "jsonl" | "ndjson") => Self::JsonLines,
            (_, "yaml" | "yml") => Self::Yaml,
            (_, "csv") => Self::Csv,
            (_, "tsv") => Self::Tsv,
            _ if start == b"PAR1" => Self::Parquet,
            _ => Self::Json,
        };
        Ok((container, content))
    }

    pub fn read(self, content: Content, header: &Header, take: Take) -> Result<(), Fault> {
        match self {
            Self::JsonLines => json::read_lines(BufReader::new(text(content)), take),
            Self::Json => json::read(BufReader::new(text(content)), take),
            Self::Yaml => read_yaml(text(content), take),
            Self::Csv => table::read(text(content), b",;\t|", header, take),
            Self::Tsv => table::read(text(content), b"\t,;|", header, take),
            Self::Parquet => parquet::read(content, take),
        }
    }
}

/// Gzip is known by its first bytes, since a server may have unpacked a file and kept its name.
pub fn unpack(file: Content) -> Result<Content, String> {
    let (start, file) = peek(file)?;
    let content = if start.starts_with(b"\x1f\x8b") { Box::new(MultiGzDecoder::new(file)) } else { file };
    Ok(Box::new(Limited(content.take((MAX_FILE_GIB << 30) + 1))))
}

/// UTF-8 with no byte order mark.
pub fn text(content: Content) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(content)
}

fn peek(mut content: Content) -> Result<(Vec<u8>, Content), String> {
    let mut start = Vec::new();
    content.by_ref().take(4).read_to_end(&mut start).map_err(unreadable)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(content))))
}

fn unreadable(error: io::Error) -> String {
    format!("it cannot be read: {error}")
}

/// Fails where `Read::take` would end in silence.
struct Limited(io::Take<Content>);

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            return Err(io::Error::other(format!("it is larger than {MAX_FILE_GIB} GiB; split it")));
        }
        self.0.read(buffer)
    }
}

fn read_yaml(content: impl Read, take: Take) -> Result<(), Fault> {
    let mut bytes = Vec::new();
    content.take((MAX_YAML_MIB << 20) + 1).read_to_end(&mut bytes).map_err(|error| Fault::whole(unreadable(error)))?;
    if bytes.len() as u64 > MAX_YAML_MIB << 20 {
        return Err(Fault::whole(format!("a YAML file may have {MAX_YAML_MIB} MiB; save it as JSON Lines")));
    }
    let text = String::from_utf8(bytes).map_err(|_| Fault::whole(NOT_UTF8))?;
    let documents = yaml::read(&text, yaml::Dialect::AsWritten);
    for document in documents.map_err(|error| Fault::whole(format!("it is not valid YAML: {error}")))? {
        let is_list = |key: &str| document.value[key].is_array();
        let list = wrapper(document.value.as_object().into_iter().flat_map(|fields| fields.keys()), is_list);
        let list = list.map(|key| format!("/{key}")).unwrap_or_default();
        let rows = match document.value.pointer(&list) {
            Some(Value::Array(rows)) => (0..).zip(rows).map(|(index, row)| (format!("{list}/{index}"), row)).collect(),
            _ => vec![(String::new(), &document.value)],
        };
        let mut line = 1;
        for (pointer, row) in rows.into_iter().filter(|(_, row)| !row.is_null()) {
            line = document.lines.get(&pointer).copied().unwrap_or(line);
            if depth(row) > MAX_DEPTH {
                return Err(Fault::at(line, too_deep()));
            }
            take(line, row.clone()).map_err(|problem| Fault::at(line, problem))?;
        }
    }
    Ok(())
}

/// The key of the list of tasks in an object that is not a task itself.
fn wrapper<'a>(keys: impl Iterator<Item = &'a String>, is_list: impl Fn(&str) -> bool) -> Option<&'static str> {
    let keys: Vec<_> = keys.collect();
    let is_task = keys.iter().any(|key| super::same_name(key, "question"));
    WRAPPERS.into_iter().find(|wrapper| !is_task && keys.iter().any(|key| key == wrapper) && is_list(wrapper))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn too_deep() -> String {
    format!("it is nested more than {MAX_DEPTH} deep; flatten it")
}
