//! Inspect's two formats: a ZIP archive with a JSON file for each sample, and one JSON document.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    fs::File,
    io::{BufReader, Read},
    sync::LazyLock,
};

use anyhow::{Context, Result, ensure};
use flate2::CrcReader;
use regex::bytes::{Captures, Regex};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, value::RawValue};
use zip::{CompressionMethod, ZipArchive};

use crate::import::{columns, files::Unrecognised};

const MAX_ENTRY_GIB: u64 = 1;
const DAMAGED: &str = "it is damaged or cut short; copy it again, or rewrite it with `inspect log convert`";

type Archive = ZipArchive<BufReader<File>>;

pub struct Log {
    /// All but the samples.
    pub header: Value,
    samples: Samples,
}

enum Samples {
    Entries(Archive, Vec<String>),
    Inline(Vec<Box<RawValue>>),
}

#[derive(Deserialize)]
pub struct Sample {
    pub id: Value,
    pub epoch: u32,
    pub input: Value,
    #[serde(default)]
    pub target: Value,
    pub choices: Option<Value>,
    pub files: Option<Vec<String>>,
    pub metadata: Option<Map<String, Value>>,
    #[serde(default)]
    pub messages: Vec<Value>,
    #[serde(default)]
    pub events: Vec<Event>,
    #[serde(default)]
    pub output: Value,
    pub scores: Option<Map<String, Value>>,
    #[serde(default)]
    pub model_usage: BTreeMap<String, Usage>,
    pub started_at: Option<String>,
    pub completed_at: Option<String>,
    pub total_time: Option<f64>,
    #[serde(default)]
    pub error: Value,
    #[serde(default)]
    pub limit: Value,
    #[serde(default)]
    attachments: HashMap<String, String>,
}

/// The fields that are used of any kind of event. One name may have another type in each kind.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    pub event: String,
    pub timestamp: Option<String>,
    pub completed: Value,
    pub working_time: Value,
    pub span_id: Option<String>,
    pub id: Value,
    pub parent_id: Value,
    pub r#type: Value,
    pub name: Value,
    pub output: Value,
    pub cache: Value,
    pub function: Value,
    pub result: Value,
    pub error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    input_tokens: u64,
    total_tokens: u64,
    pub output_tokens: u64,
    pub input_tokens_cache_read: Option<u64>,
    pub input_tokens_cache_write: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub total_cost: Option<f64>,
}

impl Usage {
    /// Inspect's `input_tokens` leaves out the cached ones, which its total and our input include.
    pub fn total(&self) -> u64 {
        self.total_tokens.max(self.input_tokens.saturating_add(self.output_tokens))
    }
}

impl Log {
    pub fn archive(file: BufReader<File>) -> Result<Self> {
        let mut archive = ZipArchive::new(file).context(DAMAGED)?;
        let mut names = archive.file_names().map(|name| name.map(Cow::into_owned)).collect::<Result<Vec<_>, _>>()?;
        // An evaluation that was killed has only the second.
        let header = ["header.json", "_journal/start.json"].into_iter().find(|name| names.iter().any(|it| it == name));
        let header = entry(&mut archive, header.ok_or(Unrecognised)?)?;
        names.retain(|name| name.starts_with("samples/") && name.ends_with(".json"));
        Ok(Self { header, samples: Samples::Entries(archive, names) })
    }

    pub fn json(bytes: &[u8]) -> Result<Self> {
        let mut fields: BTreeMap<String, Box<RawValue>> = match parse(bytes) {
            Err(error) if error.is_eof() && !bytes.trim_ascii().is_empty() => return Err(error).context(DAMAGED),
            parsed => parsed.map_err(|_| Unrecognised)?,
        };
        let samples = fields.remove("samples");
        let header = serde_json::to_value(fields)?;
        ensure!(header["eval"]["task"].is_string(), Unrecognised);
        let samples = samples.map_or(Ok(None), |samples| serde_json::from_str(samples.get())).context(DAMAGED)?;
        Ok(Self { header, samples: Samples::Inline(samples.unwrap_or_default()) })
    }

    pub fn samples(&self) -> usize {
        match &self.samples {
            Samples::Entries(_, names) => names.len(),
            Samples::Inline(samples) => samples.len(),
        }
    }

    pub fn sample(&mut self, index: usize) -> Result<Sample> {
        match &mut self.samples {
            Samples::Entries(archive, names) => entry(archive, &names[index]),
            Samples::Inline(samples) => {
                serde_json::from_str(samples[index].get()).with_context(|| format!("sample {}: {DAMAGED}", index + 1))
            }
        }
    }
}

impl Sample {
    /// The text of a message's content or a tool's result. An image, a sound or a document is only named.
    pub fn text(&self, content: &Value) -> String {
        match content {
            Value::Null => String::new(),
            Value::String(text) => self.resolve(text).into(),
            Value::Array(parts) => {
                let said = parts.iter().filter(|part| part["type"] != "reasoning");
                said.map(|part| self.text(part)).collect::<Vec<_>>().join("\n")
            }
            part => match part["type"].as_str() {
                Some("text") => self.text(&part["text"]),
                Some(kind) => format!("[{kind}]"),
                None => columns::text(part),
            },
        }
    }

    /// `value` with the text of each attachment in place of its reference.
    pub fn resolved(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.resolve(text).into(),
            Value::Array(items) => items.iter().map(|item| self.resolved(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), self.resolved(field))).collect(),
            other => other.clone(),
        }
    }

    fn resolve<'a>(&'a self, text: &'a str) -> &'a str {
        text.strip_prefix("attachment://").and_then(|hash| self.attachments.get(hash)).map_or(text, String::as_str)
    }
}

fn entry<T: DeserializeOwned>(archive: &mut Archive, name: &str) -> Result<T> {
    let mut read = || {
        let index = archive.index_for_name(name).context("no such entry")?;
        let raw = archive.by_index_raw(index)?;
        let (size, crc) = (raw.size(), raw.crc32());
        ensure!(size <= MAX_ENTRY_GIB << 30, "it is larger than {MAX_ENTRY_GIB} GiB");
        // Inspect compresses with Zstandard, and its older versions with Deflate.
        let mut bytes = Vec::new();
        if raw.compression() == CompressionMethod::ZSTD {
            let mut content = CrcReader::new(zstd::Decoder::new(raw)?.take(size));
            content.read_to_end(&mut bytes)?;
            ensure!(content.crc().sum() == crc, "its checksum is wrong");
        } else {
            drop(raw);
            archive.by_index(index)?.take(size + 1).read_to_end(&mut bytes)?;
        }
        Ok(parse(&bytes)?)
    };
    read().with_context(|| format!("{name}: {DAMAGED}"))
}

/// Python's JSON has NaN and Infinity, which become null.
fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    static TEXT_OR_CONSTANT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"|NaN|-?Infinity"#).expect("it is valid"));
    serde_json::from_slice(bytes).or_else(|_| {
        let replace = |found: &Captures| if found[0].starts_with(b"\"") { found[0].to_vec() } else { b"null".to_vec() };
        serde_json::from_slice(&TEXT_OR_CONSTANT.replace_all(bytes, replace))
    })
}
