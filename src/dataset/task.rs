//! A task, and how a row of any source becomes one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Attachment, Document};
use crate::api::canonical;

/// Ids are index keys in PostgreSQL and annotations on Jobs.
const MAX_ID_BYTES: usize = 512;

/// One question with its right answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub question: String,
    /// Null when the row gave no answer.
    pub gold: Value,
    pub family: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub file_name: Option<String>,
    pub requires_web: Option<bool>,
    pub annotator_meta: Option<Value>,
    /// In the dataset's order.
    pub attachments: Vec<Attachment>,
    /// An SQLite database.
    pub database: Option<Attachment>,
    pub documents: Vec<Document>,
    /// A JSON Lines file of [`Document`]s that all tasks of the dataset share.
    pub corpus: Option<Attachment>,
}

impl Task {
    pub(super) fn from_row(row: Value) -> Result<Self, String> {
        if holds_nul(&row) {
            return Err("it holds a NUL character (\\u0000), which PostgreSQL cannot store; remove it".into());
        }
        let Value::Object(row) = row else {
            return Err(
                r#"it is not an object; write one task a line, such as {"question": "2 + 3?", "answer": 5}"#.into()
            );
        };
        if !row.contains_key("question") {
            let found: Vec<_> = row.keys().take(20).map(|name| format!("{name:.40}")).collect();
            return Err(format!("no field \"question\" (found: {found:?}); rename the field that holds the question"));
        }
        let mut row = Row(row);
        let mut task = Self {
            id: String::new(),
            question: row.text("question")?.ok_or("the question is empty; write one, or remove the task")?,
            gold: row.take("answer").unwrap_or_default(),
            family: row.text("family")?,
            labels: row.labels()?,
            file_name: row.text("file_name")?,
            requires_web: row.flag("requires_web")?,
            annotator_meta: row.take("annotator_meta"),
            ..Self::default()
        };
        task.id = row.text("id")?.or(row.text("task_id")?).unwrap_or_else(|| task.content_id());
        if task.id.len() > MAX_ID_BYTES {
            return Err(format!("the id is longer than {MAX_ID_BYTES} bytes; shorten it"));
        }
        Ok(task)
    }

    /// Covers only what is asked, so a task keeps its id when it moves or its answer is corrected.
    pub(super) fn content_id(&self) -> String {
        canonical::hash(&json!([self.question, self.file_name]))
    }

    pub(super) fn hash(&self) -> String {
        canonical::hash(&json!(self))
    }
}

struct Row(Map<String, Value>);

impl Row {
    fn take(&mut self, field: &str) -> Option<Value> {
        self.0.remove(field).filter(|value| !value.is_null())
    }

    fn text(&mut self, field: &str) -> Result<Option<String>, String> {
        let text = self.take(field).map(|value| as_text(field, value)).transpose()?;
        Ok(text.filter(|text| !text.trim().is_empty()))
    }

    fn flag(&mut self, field: &str) -> Result<Option<bool>, String> {
        self.take(field)
            .map(|value| value.as_bool().ok_or_else(|| format!("{field} must be true or false")))
            .transpose()
    }

    fn labels(&mut self) -> Result<BTreeMap<String, String>, String> {
        match self.take("labels") {
            None => Ok(BTreeMap::new()),
            Some(Value::Object(labels)) => labels
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| as_text(&format!("the label {name:?}"), value).map(|text| (name, text)))
                .collect(),
            Some(_) => Err(r#"labels must be an object, such as {"level": "1"}"#.into()),
        }
    }
}

fn as_text(field: &str, value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Array(_) | Value::Object(_) => Err(format!("{field} is a list or an object; make it text or a number")),
        scalar => Ok(scalar.to_string()),
    }
}

fn holds_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Array(items) => items.iter().any(holds_nul),
        Value::Object(fields) => fields.iter().any(|(name, value)| name.contains('\0') || holds_nul(value)),
        _ => false,
    }
}
