//! Files in, tasks out. A dataset is read whole or not at all.

mod attachments;
mod field;
mod file_cache;
mod files;
mod formats;
mod mapping;
mod origin;
mod presets;
mod spool;
pub mod sqlite;
mod task;
mod tasks;
#[cfg(test)]
mod tests;

use std::io::Read;

use serde_json::{Value, json};

pub use field::same_name;
pub use file_cache::FileCache;
pub use files::{Attachment, Files, MemoryFiles};
pub use formats::parse_json;
pub use origin::Origin;
pub use task::Task;
pub use tasks::Tasks;

use self::{attachments::Shelf, formats::Container, mapping::Mapping, origin::Folder, tasks::Collector};
pub use crate::api::Document;
use crate::api::{Dataset, DatasetFormat};

/// The most that one row, or the task made of it, may take.
const MAX_ROW_MIB: usize = 16;
const MAX_DEPTH: usize = 32;

/// Why a dataset cannot be used: where, the cause, and the way out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct DatasetError {
    place: String,
    problem: String,
}

/// How errors name a dataset and its rows.
#[derive(Clone)]
struct Places {
    file: String,
    /// What rows are counted in. With none, they are items of a list in the manifest.
    unit: Option<&'static str>,
}

impl Places {
    fn name(&self, row: Option<usize>) -> String {
        match (row, self.unit) {
            (None, _) => self.file.clone(),
            (Some(row), None) => format!("{}[{row}]", self.file),
            (Some(row), Some(unit)) => format!("{} {unit} {row}", self.file),
        }
    }

    fn refuse(&self, row: Option<usize>, problem: String) -> DatasetError {
        DatasetError { place: self.name(row), problem }
    }
}

/// Reads the tasks that `spec` describes from where they are.
pub async fn load(spec: &Dataset, origin: Origin) -> Result<Tasks, DatasetError> {
    let (spec, places) = (spec.clone(), Places { file: origin.name(), unit: None });
    let loading = tokio::task::spawn_blocking(move || match origin {
        Origin::Inline => inline(&spec),
        origin => {
            let places = Places { file: origin.name(), unit: None };
            let (file, folder) = origin.open(spec.sha256.as_deref()).map_err(|problem| places.refuse(None, problem))?;
            read(&spec, places.file, file, folder)
        }
    });
    // The Parquet reader panics on some damaged files.
    loading
        .await
        .map_err(|_| places.refuse(None, "it is damaged, or of a kind that cannot be read; export it again".into()))?
}

/// Each value of the JSON Lines file `name` with its line, read as a dataset's rows are.
pub fn json_lines(
    name: String,
    file: Box<dyn Read + Send>,
) -> impl Iterator<Item = Result<(usize, Value), DatasetError>> {
    let places = Places { file: name, unit: Some("line") };
    formats::json_lines(file).map(move |row| row.map_err(|fault| places.refuse(fault.row, fault.problem)))
}

/// Tasks that were read elsewhere, and have no files. Errors call them `name`.
pub fn collect(name: &str, tasks: Vec<Task>) -> Result<Tasks, DatasetError> {
    let places = Places { file: name.into(), unit: None };
    let mut collector = Collector::new(places.clone());
    for (index, task) in tasks.into_iter().enumerate() {
        collector.add(index, Some(task)).map_err(|problem| places.refuse(Some(index), problem))?;
    }
    collector.finish(Shelf::default(), None)
}

fn inline(spec: &Dataset) -> Result<Tasks, DatasetError> {
    let places = Places { file: "dataset.tasks".into(), unit: None };
    let mut mapping = Mapping::new(spec, Folder::Entries(Default::default()))?;
    let mut collector = Collector::new(places.clone());
    for (index, task) in spec.tasks.iter().flatten().enumerate() {
        let added = mapping.task(json!(task)).and_then(|task| collector.add(index, task));
        added.map_err(|problem| places.refuse(Some(index), problem))?;
    }
    collector.finish(Shelf::default(), None)
}

fn read(spec: &Dataset, name: String, file: Box<dyn Read + Send>, folder: Folder) -> Result<Tasks, DatasetError> {
    let mut places = Places { file: name, unit: Some("line") };
    let (container, content) =
        Container::of(spec.format, &places.file, file).map_err(|problem| places.refuse(None, problem))?;
    if container == Container::Parquet {
        places.unit = Some("row");
    }
    let mut mapping = Mapping::new(spec, folder)?;
    let header = mapping.header();
    let mut collector = Collector::new(places.clone());
    let mut take = |number, row| collector.add(number, mapping.task(row)?);
    container.read(content, &header, &mut take).map_err(|fault| places.refuse(fault.row, fault.problem))?;
    let shelf = mapping.finish().map_err(|problem| places.refuse(None, problem))?;
    collector.finish(shelf, spec.format.and_then(DatasetFormat::scorer))
}
