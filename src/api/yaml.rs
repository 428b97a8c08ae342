//! YAML in and out. serde_yaml is archived, so only this module calls it.

mod spelling;

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

pub use spelling::{Dialect, Document};

/// The parser takes time with the square of the depth, and notices too deep a document only at its end.
const MAX_OPEN_BRACKETS: usize = 2000;

/// The documents of `text` that are not empty, with merge keys (`<<`) applied.
pub fn read(text: &str, dialect: Dialect) -> anyhow::Result<Vec<Document>> {
    let text = text.trim_start_matches('\u{feff}');
    let mut documents = Vec::new();
    // Not all JSON is YAML to this parser: it refuses an escaped surrogate pair.
    if let Ok(Node(value)) = serde_json::from_str(text) {
        documents.push(Document { value, ..Document::default() });
    } else {
        let open = text.split([']', '}', ')']).map(|run| run.matches(['[', '{']).count()).max();
        anyhow::ensure!(open <= Some(MAX_OPEN_BRACKETS), "it is nested too deep; flatten it");
        let mut reader = spelling::Reader::new(text, dialect);
        for (first, second) in serde_yaml::Deserializer::from_str(text).zip(serde_yaml::Deserializer::from_str(text)) {
            documents.push(reader.read(&Node::deserialize(first)?.0, second)?);
        }
    }
    documents.retain(|document| !document.value.is_null());
    Ok(documents)
}

/// The values of [`read`], with each scalar as it was written.
pub fn documents(text: &str) -> anyhow::Result<Vec<Value>> {
    Ok(read(text, Dialect::AsWritten)?.into_iter().map(|document| document.value).collect())
}

/// `value` as one YAML document, with quotes around text that kubectl would take for something else.
pub fn to_string(value: &impl Serialize) -> anyhow::Result<String> {
    // The writer cannot be asked for quotes, but uses them for text with a control character, which is then removed.
    let token = format!("{:032x}", fastrand::u128(..));
    let mut value = serde_yaml::to_value(value)?;
    mark_ambiguous(&mut value, &format!("\u{1}{token}"));
    Ok(serde_yaml::to_string(&value)?.replace(&format!("\\x01{token}"), ""))
}

fn mark_ambiguous(value: &mut serde_yaml::Value, mark: &str) {
    match value {
        serde_yaml::Value::String(text) if spelling::as_kubectl(text).is_some() => text.push_str(mark),
        serde_yaml::Value::Sequence(items) => items.iter_mut().for_each(|item| mark_ambiguous(item, mark)),
        serde_yaml::Value::Mapping(fields) => fields.values_mut().for_each(|field| mark_ambiguous(field, mark)),
        _ => {}
    }
}

/// A JSON value that, unlike `Value`, refuses a repeated key and keeps the digits of a long integer.
struct Node(Value);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor).map(Self)
    }
}

struct NodeVisitor;

impl<'de> de::Visitor<'de> for NodeVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value without a tag; put text that starts with ! in quotes")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok(value.to_string().into())
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok(value.to_string().into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        value.is_finite().then(|| value.into()).ok_or_else(|| E::custom("not a finite number; put it in quotes"))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).map(|item| item.map(|Node(value)| value)).collect()
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some((name, Node(value))) = entries.next_entry::<String, _>()? {
            if fields.contains_key(&name) {
                return Err(de::Error::custom(format!(
                    "{name:?} is given twice; remove one, or put --- between two resources"
                )));
            }
            fields.insert(name, value);
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn merge_keys_chain_and_yield_to_the_mappings_own_keys() {
        let text = "\u{feff}---\n# nothing\n---\na: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2}\nc: {<<: [*b, {x: 3, z: 3}]}\n---\n1: 2";
        let found = documents(text).unwrap();
        assert_eq!(found[0]["c"], json!({"x": 1, "y": 2, "z": 3}));
        assert_eq!(found[1..], [json!({"1": 2})]);
        assert!(documents("").unwrap().is_empty());
    }

    #[test]
    fn long_integers_and_json_escapes_survive() {
        assert_eq!(documents("a: 123456789012345678901234567890").unwrap()[0]["a"], "123456789012345678901234567890");
        assert_eq!(documents(r#"{"a": "\ud83d\ude00"}"#).unwrap()[0]["a"], "😀");
    }

    #[test]
    fn a_manifest_is_read_as_kubectl_reads_it_and_a_dataset_as_it_is_written() {
        let text = "tasks:\n- [yes, Off, 042, 089, 0x1F, 1_000, 1.10, 2.0]\n- ['yes', \"042\", !!str no, 7, 2.5, true, 12:30, 0, {y: 1}]";
        let manifest = read(text, Dialect::Kubectl).unwrap().remove(0);
        assert_eq!(manifest.value["tasks"][0], json!([true, false, 34, 89, 31, 1000, 1.1, 2]));
        assert_eq!(manifest.value["tasks"][1], json!(["yes", "042", "no", 7, 2.5, true, "12:30", 0, {"true": 1}]));
        assert_eq!(manifest.surprises.len(), 9);
        assert_eq!(manifest.surprises[2], "line 2: 042 is read as 34; put it in quotes if it is text");
        assert!(read("pass: 0.80", Dialect::Kubectl).unwrap()[0].surprises.is_empty());
        let written = json!(["yes", "Off", "042", "089", "0x1F", "1_000", "1.10", 2.0]);
        assert_eq!(documents(text).unwrap()[0]["tasks"][0], written);
    }

    #[test]
    fn what_is_written_is_read_back_by_kubectl() {
        let value = json!({"when": ["YES", "n", "1_000", "042", "true", "plain", true, 7]});
        assert_eq!(read(&to_string(&value).unwrap(), Dialect::Kubectl).unwrap()[0].value, value);
    }

    #[test]
    fn what_would_be_lost_is_refused() {
        for (text, cause) in
            [("a: 1\na: 2", "given twice"), ("a: .nan", "finite"), ("a: !b c", "in quotes"), ("a: [", "line 2")]
        {
            let error = documents(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
