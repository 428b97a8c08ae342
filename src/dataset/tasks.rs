//! A dataset that has been read. Its tasks wait in a spool, so a large one takes little memory.

use std::{
    hash::{BuildHasher, RandomState},
    io::{self, BufRead, BufReader, BufWriter, Read, Write},
};

use bytes::Bytes;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Attachment, DatasetError, FileCache, Files, MAX_ROW_MIB, Places, Task, attachments::Shelf, spool::Spool};
use crate::api::ScorerName;

const MAX_TASKS: usize = 10_000_000;

/// At least one task, each with an id of its own.
#[derive(Debug)]
pub struct Tasks {
    /// One task a line, as JSON.
    spool: Spool,
    count: usize,
    version: String,
    shelf: Shelf,
    cache: FileCache,
    scorer: Option<ScorerName>,
}

impl Tasks {
    /// A hash of the tasks in their order. It does not depend on where they came from or how the file was laid out.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The scorer that the dataset's preset brings.
    pub fn scorer(&self) -> Option<ScorerName> {
        self.scorer
    }

    #[expect(clippy::len_without_is_empty, reason = "a dataset is never empty")]
    pub fn len(&self) -> usize {
        self.count
    }

    /// The tasks in their order.
    pub fn iter(&self) -> impl Iterator<Item = io::Result<Task>> + Send + use<> {
        self.encoded().map(|line| Ok(serde_json::from_str(&line?)?))
    }

    /// The tasks in their order, each as JSON.
    pub fn encoded(&self) -> impl Iterator<Item = io::Result<String>> + Send + use<> {
        BufReader::with_capacity(64 << 10, self.spool.clone()).lines()
    }

    /// The SHA-256 and content of each file of the tasks, sorted by the former.
    pub fn files(&self) -> Vec<(String, impl Read + Send + use<>)> {
        self.shelf.contents()
    }
}

impl Files for Tasks {
    fn get<'a>(&'a self, file: &'a Attachment) -> BoxFuture<'a, Result<Bytes, String>> {
        let read =
            async { self.shelf.read(&file.sha256).map(Bytes::from).map_err(|error| format!("{}: {error}", file.name)) };
        Box::pin(self.cache.get_or_read(file, read))
    }
}

/// Gathers the tasks as they are read.
pub struct Collector {
    places: Places,
    spool: BufWriter<Spool>,
    content: Sha256,
    hasher: RandomState,
    /// All that is kept in memory of a task, to find two with one id.
    marks: Vec<Mark>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mark {
    id_hash: u64,
    index: u32,
    row: u32,
}

impl Collector {
    pub(super) fn new(places: Places) -> Self {
        let spool = BufWriter::with_capacity(64 << 10, Spool::default());
        Self { places, spool, content: Sha256::new(), hasher: RandomState::new(), marks: Vec::new() }
    }

    pub fn add(&mut self, row: usize, task: Option<Task>) -> Result<(), String> {
        let Some(mut task) = task else { return Ok(()) };
        if self.marks.len() == MAX_TASKS {
            return Err(format!("there are more than {MAX_TASKS} tasks; split the file"));
        }
        task.annotator_meta.iter_mut().chain([&mut task.gold]).for_each(Value::sort_all_objects);
        let line = serde_json::to_string(&task).map_err(|error| error.to_string())? + "\n";
        if line.len() > MAX_ROW_MIB << 20 {
            return Err(format!("the task is larger than {MAX_ROW_MIB} MiB; move its long text into an attachment"));
        }
        if line.contains("\\u0000") && line.replace("\\\\", "").contains("\\u0000") {
            return Err("it holds a NUL character (\\u0000), which PostgreSQL cannot store; remove it".into());
        }
        self.content.update(&line);
        let (index, row) = (self.marks.len() as u32, row as u32);
        self.marks.push(Mark { id_hash: self.hasher.hash_one(&task.id), index, row });
        self.spool.write_all(line.as_bytes()).map_err(|error| error.to_string())
    }

    pub(super) fn finish(self, shelf: Shelf, scorer: Option<ScorerName>) -> Result<Tasks, DatasetError> {
        let Self { places, spool, content, mut marks, .. } = self;
        if marks.is_empty() {
            return Err(
                places.refuse(None, "there are no tasks; add at least one, with a question and an answer".into())
            );
        }
        let broken = |error: io::Error| places.refuse(None, error.to_string());
        let spool = spool.into_inner().map_err(|error| broken(error.into()))?.at(0);
        let version = hex::encode(&content.chain_update(json!(scorer).to_string()).finalize()[..8]);
        let tasks = Tasks { spool, count: marks.len(), version, shelf, cache: FileCache::default(), scorer };

        marks.sort_unstable();
        let mut suspects: Vec<_> = marks.windows(2).filter(|pair| pair[0].id_hash == pair[1].id_hash).collect();
        suspects.sort_unstable_by_key(|pair| pair[1].index);
        for pair in suspects {
            let task = |mark: Mark| tasks.iter().nth(mark.index as usize).transpose().map(Option::unwrap_or_default);
            let (first, second) = (task(pair[0]).map_err(broken)?, task(pair[1]).map_err(broken)?);
            if first.id == second.id {
                let place = places.name(Some(pair[0].row as usize));
                let problem = if second.id == second.content_id() {
                    format!("the same question is at {place}; remove one, or give each an id")
                } else {
                    format!("the id {:?} is also at {place}; give each task its own id", second.id)
                };
                return Err(places.refuse(Some(pair[1].row as usize), problem));
            }
        }
        Ok(tasks)
    }
}
