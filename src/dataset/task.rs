//! One task of a dataset.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Attachment, Document};
use crate::api::canonical;

/// One question with its right answer.
///
/// A dataset's version is a hash of this as JSON, so a field that is added later must be skipped when it is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub question: String,
    /// Null when the row gave no answer.
    pub gold: Value,
    pub family: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// The names of the attachments, separated by commas.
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
    /// The files that the task names and that could not be read, each with the cause. Such a task never runs.
    pub unreadable: Vec<String>,
}

impl Task {
    /// Covers only what is asked, so a task keeps its id when it moves or its answer is corrected.
    pub(super) fn content_id(&self) -> String {
        let database = self.database.as_ref().map(|database| &database.name);
        canonical::hash(&json!([self.question, self.file_name, database, self.documents]))
    }
}
