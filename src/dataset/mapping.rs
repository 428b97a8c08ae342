//! How a row of any source becomes a task.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Attachment, DatasetError, Document, Task,
    attachments::{Attachments, Shelf},
    field::{self, Field, Row, is_blank, same_name},
    formats::Header,
    origin::Folder,
    presets,
};
use crate::api::{Dataset, DatasetFormat};

/// Ids are index keys in PostgreSQL and annotations on Jobs.
const MAX_ID_BYTES: usize = 512;
/// A longer value is content, not something to group results by.
const MAX_LABEL_BYTES: usize = 1024;

pub struct Mapping {
    format: Option<DatasetFormat>,
    id: Slot,
    question: Slot,
    answer: Slot,
    family: Slot,
    attachments: Slot,
    database: Slot,
    documents: Slot,
    requires_web: Slot,
    annotator_meta: Slot,
    /// The only columns that become labels, each with whether any row had it.
    chosen_labels: Option<Vec<(String, bool)>>,
    /// Columns and paths that do not become labels by default.
    hidden: Vec<String>,
    files: Attachments,
    corpus: Option<Attachment>,
    first_columns: Option<String>,
}

/// One entry of `dataset.fields`.
struct Slot {
    name: &'static str,
    field: Field,
    /// The manifest set it, and no row has had it yet.
    awaited: bool,
}

impl Slot {
    fn value(&mut self, row: &Row) -> Result<Option<Value>, String> {
        let value = self.field.value(row).map_err(|problem| format!("dataset.fields.{}: {problem}", self.name))?;
        let is_template = matches!(self.field, Field::Template(_));
        self.awaited &= value.as_ref().is_none_or(|value| is_template && value.is_null());
        Ok(value.filter(|value| !value.is_null()))
    }

    /// Like `value`, but an empty cell is nothing.
    fn filled(&mut self, row: &Row) -> Result<Option<Value>, String> {
        Ok(self.value(row)?.filter(|value| !is_blank(value)))
    }

    fn text(&mut self, row: &Row) -> Result<Option<String>, String> {
        self.filled(row)?.map(|value| as_text(self.name, value)).transpose()
    }

    fn lacking(&self, found: &str) -> String {
        let wanted = self.field.names().first().map_or("", String::as_str);
        format!("no column {wanted:?} (found: {found}); set dataset.fields.{}", self.name)
    }
}

impl Mapping {
    pub(super) fn new(spec: &Dataset, folder: Folder) -> Result<Self, DatasetError> {
        let (set, preset) = (spec.fields.clone().unwrap_or_default(), presets::fields(spec.format));
        let mut hidden: Vec<String> = presets::hidden(spec.format).iter().map(|&name| name.into()).collect();
        hidden.extend(["labels", "family"].map(String::from));
        let mut slot = |name, set: Option<String>, preset: Option<String>, usual: &[&str]| {
            let awaited = set.is_some();
            let usual = || Ok(Field::Columns(usual.iter().map(|&name| name.into()).collect()));
            let field = set.or(preset).as_deref().map_or_else(usual, Field::new);
            let field = field.map_err(|problem| DatasetError { place: format!("dataset.fields.{name}"), problem })?;
            let is_secret = matches!(name, "answer" | "annotatorMeta");
            if is_secret || name != "family" && matches!(field, Field::Columns(_)) {
                hidden.extend_from_slice(field.names());
            }
            Ok::<_, DatasetError>(Slot { name, field, awaited })
        };
        let mut files = Attachments::new(folder);
        let corpus = spec.corpus.as_deref().map(|name| files.corpus(name)).transpose();
        Ok(Self {
            format: spec.format,
            id: slot("id", set.id, preset.id, &["id", "task_id"])?,
            question: slot("question", set.question, preset.question, &["question"])?,
            answer: slot("answer", set.answer, preset.answer, &["answer"])?,
            family: slot("family", set.family, preset.family, &["family"])?,
            attachments: slot("attachments", set.attachments, preset.attachments, &["attachments", "file_name"])?,
            database: slot("database", set.database, preset.database, &[])?,
            documents: slot("documents", set.documents, preset.documents, &["documents"])?,
            requires_web: slot("requiresWeb", set.requires_web, preset.requires_web, &["requires_web"])?,
            annotator_meta: slot("annotatorMeta", set.annotator_meta, preset.annotator_meta, &["annotator_meta"])?,
            chosen_labels: set.labels.map(|names| names.into_iter().map(|name| (name, false)).collect()),
            corpus: corpus.map_err(|problem| DatasetError { place: "dataset.corpus".into(), problem })?,
            hidden,
            files,
            first_columns: None,
        })
    }

    pub fn header(&self) -> Header {
        let slots = [&self.id, &self.question, &self.answer, &self.family];
        let answer = if let Field::Columns(names) = &self.answer.field { names.first().cloned() } else { None };
        Header { names: slots.iter().flat_map(|slot| slot.field.names()).cloned().collect(), answer }
    }

    /// `None` for a row that a preset knows to be no task.
    pub fn task(&mut self, row: Value) -> Result<Option<Task>, String> {
        let Value::Object(mut row) = row else {
            return Err(r#"it is not an object; write each task as {"question": "2 + 3?", "answer": 5}"#.into());
        };
        self.first_columns.get_or_insert_with(|| field::list(&row));
        let mut task = Task {
            id: self.id.text(&row)?.map(|id| id.trim().into()).unwrap_or_default(),
            family: self.family.text(&row)?.map(|family| family.trim().into()),
            labels: self.labels(&row)?,
            requires_web: self.requires_web.filled(&row)?.map(flag).transpose()?,
            annotator_meta: self.annotator_meta.filled(&row)?,
            documents: self.documents.filled(&row)?.map(documents).transpose()?.unwrap_or_default(),
            corpus: self.corpus.clone(),
            ..Task::default()
        };
        if task.id.len() > MAX_ID_BYTES {
            return Err(format!("the id is longer than {MAX_ID_BYTES} bytes; shorten it"));
        }
        self.attach(&mut task, &mut row)?;
        task.question = match self.question.text(&row)? {
            Some(question) => question,
            None if self.question.field.value(&row)?.is_none() => {
                return Err(self.question.lacking(&field::list(&row)));
            }
            None => return Err("the question is empty; write one, or remove the task".into()),
        };
        task.gold = self.answer.value(&row)?.unwrap_or_default();
        if task.id.is_empty() {
            task.id = task.content_id();
        }
        Ok(presets::complete(self.format, task, &row))
    }

    /// Refuses a field that no row had, which is most likely misspelt.
    pub(super) fn finish(self) -> Result<Shelf, String> {
        let Some(found) = &self.first_columns else { return Ok(Shelf::default()) };
        let Self { id, answer, family, attachments, database, documents, requires_web, annotator_meta, .. } = &self;
        let slots = [id, answer, family, attachments, database, documents, requires_web, annotator_meta];
        if let Some(slot) = slots.iter().find(|slot| slot.awaited) {
            return Err(slot.lacking(found));
        }
        if let Some((name, _)) = self.chosen_labels.iter().flatten().find(|(_, seen)| !seen) {
            return Err(format!("no column {name:?} (found: {found}); mend dataset.fields.labels"));
        }
        Ok(self.files.into_shelf())
    }

    fn attach(&mut self, task: &mut Task, row: &mut Row) -> Result<(), String> {
        let names = match self.attachments.filled(row)? {
            Some(Value::Array(names)) => names,
            name => Vec::from_iter(name),
        };
        let names = names.into_iter().filter(|name| !is_blank(name)).map(|name| as_text("attachments", name));
        let names = names.collect::<Result<Vec<_>, _>>()?;
        task.file_name = (!names.is_empty()).then(|| names.join(", "));
        for name in &names {
            match self.files.add(name)? {
                Ok(file) => task.attachments.push(file),
                Err(cause) => task.unreadable.push(format!("{name}: {cause}")),
            }
        }
        if let Some(name) = self.database.text(row)? {
            let schema = match self.files.database(&name)? {
                Ok((file, schema)) => {
                    task.database = Some(file);
                    schema
                }
                Err(cause) => {
                    task.unreadable.push(format!("{name}: {cause}"));
                    name
                }
            };
            row.entry("schema").or_insert(schema.into());
        }
        Ok(())
    }

    fn labels(&mut self, row: &Row) -> Result<BTreeMap<String, String>, String> {
        let mut labels = BTreeMap::new();
        match &mut self.chosen_labels {
            None => row.iter().for_each(|(name, value)| flatten(name, value, &self.hidden, &mut labels)),
            Some(chosen) => {
                for (name, seen) in chosen {
                    let Some(value) = field::find(row, name) else { continue };
                    *seen = true;
                    flatten(name, value, &[], &mut labels);
                }
            }
        }
        match field::column(row, "labels").filter(|_| self.chosen_labels.is_none()) {
            Some(Value::Object(given)) => {
                let is_hidden = |name: &str| self.hidden.iter().any(|path| same_name(path, &format!("labels.{name}")));
                for (name, value) in given.iter().filter(|(name, value)| !value.is_null() && !is_hidden(name)) {
                    labels.insert(name.clone(), as_text(&format!("the label {name:?}"), value.clone())?);
                }
            }
            Some(other) if !self.answer.field.names().iter().any(|name| name.starts_with("labels")) => {
                flatten("labels", other, &[], &mut labels);
            }
            _ => {}
        }
        Ok(labels)
    }
}

/// Adds a column as a label, and each part of a nested one under its path.
fn flatten(path: &str, value: &Value, hidden: &[String], labels: &mut BTreeMap<String, String>) {
    let holds = |hidden: &String| {
        let inside = || hidden.match_indices(['.', '[']).any(|(end, _)| same_name(&hidden[..end], path));
        same_name(hidden, path) || value.is_array() && inside()
    };
    if is_blank(value) || hidden.iter().any(holds) {
        return;
    }
    let text = match value {
        Value::Object(fields) => {
            return fields.iter().for_each(|(name, value)| flatten(&format!("{path}.{name}"), value, hidden, labels));
        }
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    if text.len() <= MAX_LABEL_BYTES {
        labels.insert(path.to_lowercase().split_whitespace().collect::<Vec<_>>().join("_"), text);
    }
}

fn as_text(field: &str, value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Array(_) | Value::Object(_) => {
            Err(format!("{field} is a list or an object; make it text, or name the part that is in dataset.fields"))
        }
        scalar => Ok(scalar.to_string()),
    }
}

fn flag(value: Value) -> Result<bool, String> {
    match as_text("requires_web", value)?.trim().to_lowercase().as_str() {
        "true" | "yes" | "y" | "1" => Ok(true),
        "false" | "no" | "n" | "0" => Ok(false),
        other => Err(format!("requires_web is {other:.40?}; make it true or false")),
    }
}

/// Besides texts and `{title, text}`, it takes HotpotQA's two shapes: pairs of a title and its sentences, and those
/// pairs as two lists.
fn documents(value: Value) -> Result<Vec<Document>, String> {
    fn document(title: &Value, text: &Value) -> Option<Document> {
        let text = match text {
            Value::Array(sentences) => {
                let sentences = sentences.iter().map(|sentence| sentence.as_str().map(str::trim));
                sentences.collect::<Option<Vec<_>>>()?.join(" ")
            }
            text => text.as_str()?.into(),
        };
        Some(Document { title: as_text("title", title.clone()).ok()?, text })
    }
    let item = |(number, item): (usize, &Value)| match item {
        Value::Array(pair) if pair.len() == 2 => document(&pair[0], &pair[1]),
        Value::Object(fields) => document(field::column(fields, "title")?, field::column(fields, "text")?),
        text => document(&format!("Document {number}").into(), text),
    };
    let found = match (&value, value["title"].as_array(), value["sentences"].as_array()) {
        (_, Some(titles), Some(texts)) if titles.len() == texts.len() => {
            titles.iter().zip(texts).map(|(title, text)| document(title, text)).collect()
        }
        (Value::Array(items), ..) => (1..).zip(items).map(item).collect(),
        (one, ..) => item((1, one)).map(|document| vec![document]),
    };
    found.ok_or_else(|| "documents must be a list of texts, or of {title, text}; mend dataset.fields.documents".into())
}
