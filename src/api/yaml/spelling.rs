//! What an unquoted value means. The parser follows YAML 1.2 and forgets the spelling, so a second pass over a
//! document, which knows its shape from the first, asks for each scalar as text.

use std::{collections::HashMap, fmt, sync::LazyLock};

use regex::Regex;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, IgnoredAny},
};
use serde_json::{Map, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// A value is a number only if that keeps its spelling: `yes`, `042` and `1.10` are text.
    AsWritten,
    /// YAML 1.1 as kubectl reads it: `yes` is true and `042` is 34.
    Kubectl,
}

#[derive(Default)]
pub struct Document {
    pub value: Value,
    /// The line of each mapping in the top three levels, by its JSON pointer.
    pub lines: HashMap<String, usize>,
    /// The unquoted values that became something other than what was written, each with its line.
    pub surprises: Vec<String>,
}

pub struct Reader<'a> {
    text: &'a str,
    line_ends: Vec<usize>,
    dialect: Dialect,
    path: Vec<String>,
    document: Document,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { text, line_ends, dialect, path: Vec::new(), document: Document::default() }
    }

    /// `shape` is what the first pass made of the same document.
    pub fn read<'de, D: Deserializer<'de>>(&mut self, shape: &Value, source: D) -> Result<Document, D::Error> {
        let value = Node { reader: self, shape }.deserialize(source)?;
        Ok(Document { value, ..std::mem::take(&mut self.document) })
    }

    fn line(&self, offset: usize) -> usize {
        1 + self.line_ends.partition_point(|end| *end < offset)
    }

    /// Where a scalar is in the text. The parser lends it from there unless it has escapes or several lines.
    fn offset(&self, scalar: &Scalar) -> Option<usize> {
        scalar.address?.checked_sub(self.text.as_ptr().addr()).filter(|offset| *offset <= self.text.len())
    }

    fn resolve(&mut self, scalar: &Scalar, parsed: &Value) -> Value {
        let is_plain = |offset: &usize| {
            let before = &self.text[..*offset];
            !before.ends_with(['"', '\'']) && !before.trim_end_matches(' ').ends_with("!!str")
        };
        let Some(offset) = self.offset(scalar).filter(is_plain) else { return parsed.clone() };
        let text = scalar.text.as_str();
        let respelt = |value: &Value| !value.is_string() && !value.to_string().eq_ignore_ascii_case(text);
        if self.dialect == Dialect::AsWritten {
            return if respelt(parsed) { text.into() } else { parsed.clone() };
        }
        let value = as_kubectl(text).unwrap_or_else(|| parsed.clone());
        // A temperature of 0.70 is no surprise, but an answer of 1.10 may be a version.
        let is_harmless =
            text.contains(['.', 'e', 'E']) && value.is_number() && !self.path.iter().any(|key| key == "tasks");
        if respelt(&value) && !is_harmless {
            let line = self.line(offset);
            self.document
                .surprises
                .push(format!("line {line}: {text} is read as {value}; put it in quotes if it is text"));
        }
        value
    }
}

/// `None` where kubectl sees text or null, as the parser does.
pub fn as_kubectl(text: &str) -> Option<Value> {
    static FLOAT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$").expect("it is valid"));
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => return Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => return Some(false.into()),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => return None,
        _ => {}
    }
    let plain = text.replace('_', "").to_ascii_lowercase();
    let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(&plain);
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8), ("", 10)];
    let (digits, radix) = prefixes.iter().find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, *radix)))?;
    let sign = if plain.starts_with('-') { -1 } else { 1 };
    let whole = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    if let Some(number) = whole.and_then(|whole| serde_json::Number::from_i128(sign * i128::from(whole))) {
        return Some(number.into());
    }
    let number = plain.parse::<f64>().ok().filter(|number| FLOAT.is_match(&plain) && number.is_finite())?;
    // On its way to the server as JSON, 1.0 becomes 1.
    Some(if number.fract() == 0.0 && number.abs() < 1e15 { (number as i64).into() } else { number.into() })
}

struct Scalar {
    text: String,
    address: Option<usize>,
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_str(ScalarVisitor)
    }
}

struct ScalarVisitor;

impl<'de> de::Visitor<'de> for ScalarVisitor {
    type Value = Scalar;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text or a number")
    }

    fn visit_str<E>(self, text: &str) -> Result<Scalar, E> {
        Ok(Scalar { text: text.into(), address: None })
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Scalar, E> {
        Ok(Scalar { text: text.into(), address: Some(text.as_ptr().addr()) })
    }
}

struct Node<'n, 'a> {
    reader: &'n mut Reader<'a>,
    shape: &'n Value,
}

impl<'de> DeserializeSeed<'de> for Node<'_, '_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        match self.shape {
            Value::Null => IgnoredAny::deserialize(source).map(|_| Value::Null),
            Value::Array(_) | Value::Object(_) => source.deserialize_any(self),
            parsed => Ok(self.reader.resolve(&Scalar::deserialize(source)?, parsed)),
        }
    }
}

impl<'de> de::Visitor<'de> for Node<'_, '_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list or a mapping")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut values = Vec::new();
        for (index, shape) in self.shape.as_array().into_iter().flatten().enumerate() {
            self.reader.path.push(index.to_string());
            values.extend(items.next_element_seed(Node { reader: self.reader, shape })?);
            self.reader.path.pop();
        }
        Ok(values.into())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let Self { reader, shape } = self;
        let mut fields = Map::new();
        while let Some(key) = entries.next_key::<Scalar>()? {
            if let Some(offset) = reader.offset(&key).filter(|_| fields.is_empty() && reader.path.len() < 3) {
                let pointer = reader.path.iter().flat_map(|step| ["/", step]).collect();
                reader.document.lines.insert(pointer, reader.line(offset));
            }
            let name = match reader.resolve(&key, &key.text.as_str().into()) {
                Value::String(name) => name,
                other => other.to_string(),
            };
            reader.path.push(key.text.clone());
            fields.insert(name, entries.next_value_seed(Node { reader, shape: &shape[&key.text] })?);
            reader.path.pop();
        }
        let merged = match fields.remove("<<") {
            Some(Value::Array(sources)) => sources,
            source => source.into_iter().collect(),
        };
        for source in merged {
            let Value::Object(source) = source else { return Err(de::Error::custom("<< must refer to a mapping")) };
            for (name, value) in source {
                fields.entry(name).or_insert(value);
            }
        }
        Ok(fields.into())
    }
}
