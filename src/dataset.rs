//! Files in, tasks out. A dataset is read whole or not at all.

mod files;
mod json_lines;
pub mod sqlite;
mod task;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    io::Read,
};

pub use files::{Attachment, Document, Files, MemoryFiles};
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;
use sha2::{Digest, Sha256};
pub use task::Task;

use crate::api::{ConfigMapKey, InlineTask};

/// Why a dataset cannot be used: where, the cause, and the way out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct DatasetError {
    place: String,
    problem: String,
}

/// At least one task, each with an id of its own.
#[derive(Clone, Debug)]
pub struct Tasks {
    tasks: Vec<Task>,
    version: String,
}

impl Tasks {
    /// The tasks written in a manifest.
    pub fn inline(tasks: &[InlineTask]) -> Result<Self, DatasetError> {
        let rows = tasks.iter().map(|task| Task::from_row(json!(task))).enumerate();
        Self::collect(Source::Inline, rows)
    }

    /// The tasks of a JSON Lines file. `file_name` is what errors call it.
    pub fn read(file_name: &str, reader: impl Read) -> Result<Self, DatasetError> {
        let rows = json_lines::rows(reader).map(|(line, row)| (line, row.and_then(Task::from_row)));
        Self::collect(Source::File(file_name), rows)
    }

    /// The tasks under a key of a ConfigMap. `map` is `None` if there is no such ConfigMap.
    pub fn in_config_map(source: &ConfigMapKey, map: Option<&ConfigMap>) -> Result<Self, DatasetError> {
        let ConfigMapKey { name, key } = source;
        let refuse = |problem| DatasetError { place: format!("ConfigMap {name}"), problem };
        let map = map.ok_or_else(|| refuse("not found; create it, or mend dataset.configMap.name".into()))?;
        let texts = map.data.iter().flatten().map(|(key, text)| (key, text.as_bytes()));
        let binaries = map.binary_data.iter().flatten().map(|(key, bytes)| (key, &*bytes.0));
        let files: BTreeMap<_, _> = texts.chain(binaries).collect();
        let file = files.get(key).ok_or_else(|| {
            let found: Vec<_> = files.keys().take(20).collect();
            refuse(format!("no key {key:?} (found: {found:?}); mend dataset.configMap.key"))
        })?;
        Self::read(key, *file)
    }

    /// A hash of the tasks in their order. It does not depend on where they came from or how the file was laid out.
    pub fn version(&self) -> &str {
        &self.version
    }

    #[expect(clippy::len_without_is_empty, reason = "a dataset is never empty")]
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// The tasks in their order.
    pub fn iter(&self) -> impl Iterator<Item = Result<Task, DatasetError>> + Send {
        self.tasks.iter().cloned().map(Ok)
    }

    fn collect(
        source: Source,
        rows: impl Iterator<Item = (usize, Result<Task, String>)>,
    ) -> Result<Self, DatasetError> {
        let mut tasks = Vec::new();
        let mut rows_by_id = HashMap::new();
        let mut content = Sha256::new();
        for (row, task) in rows {
            let refuse = |problem| DatasetError { place: source.place(row), problem };
            let task = task.map_err(refuse)?;
            if let Some(first) = rows_by_id.insert(task.id.clone(), row) {
                let first = source.place(first);
                return Err(refuse(if task.id == task.content_id() {
                    format!("the same question is at {first}; remove one, or give each an id")
                } else {
                    format!("the id {:?} is also at {first}; give each task its own id", task.id)
                }));
            }
            content.update(task.hash());
            tasks.push(task);
        }
        if tasks.is_empty() {
            let problem = "there are no tasks; add at least one, with a question and an answer".into();
            return Err(DatasetError { place: source.to_string(), problem });
        }
        Ok(Self { tasks, version: hex::encode(&content.finalize()[..8]) })
    }
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Inline,
    File(&'a str),
}

impl Source<'_> {
    fn place(self, row: usize) -> String {
        match self {
            Self::Inline => format!("{self}[{row}]"),
            Self::File(_) => format!("{self} line {row}"),
        }
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Inline => "dataset.tasks",
            Self::File(name) => name,
        })
    }
}
