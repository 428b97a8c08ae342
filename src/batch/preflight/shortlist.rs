//! Applies `limit` to the admitted tasks, and examines only those that may make it.

use std::{
    collections::{BTreeMap, BinaryHeap},
    mem,
};

use super::{Preflight, UNREADABLE};
use crate::{
    batch::Hold,
    dataset::{Files, Task},
    scoring::{Failure, Scorer},
};

/// Tasks that have a database wait until they take this much, so that it is fetched once for many of them.
const WAITING_BYTES: usize = 2 << 20;

/// A task that `select` admits. Those that sort first make the `limit`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub rank: [u8; 16],
    pub position: i32,
    pub derived: BTreeMap<String, String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Examined {
    candidate: Candidate,
    family: String,
    ungradable: Option<String>,
}

pub struct Shortlist<'a> {
    limit: Option<usize>,
    scorer: &'a Scorer,
    files: &'a dyn Files,
    waiting: Vec<(Candidate, Task)>,
    waiting_bytes: usize,
    /// Those that a later task may yet displace.
    best: BinaryHeap<Examined>,
    found: Preflight,
}

impl<'a> Shortlist<'a> {
    pub fn new(limit: Option<u32>, scorer: &'a Scorer, files: &'a dyn Files) -> Self {
        let (limit, best) = (limit.map(|limit| limit as usize), BinaryHeap::new());
        Self { limit, scorer, files, waiting: Vec::new(), waiting_bytes: 0, best, found: Preflight::default() }
    }

    pub async fn add(&mut self, candidate: Candidate, task: Task) -> Result<(), Hold> {
        let is_full = Some(self.best.len()) == self.limit;
        if is_full && self.best.peek().is_some_and(|last| last.candidate < candidate) {
            return Ok(());
        }
        self.waiting_bytes += match task.database {
            Some(_) => serde_json::to_vec(&task).map_err(anyhow::Error::from)?.len(),
            None => WAITING_BYTES,
        };
        self.waiting.push((candidate, task));
        if self.waiting_bytes >= WAITING_BYTES { self.examine_waiting().await } else { Ok(()) }
    }

    pub async fn finish(mut self) -> Result<Preflight, Hold> {
        self.examine_waiting().await?;
        self.count_best();
        self.found.positions.sort_unstable();
        Ok(self.found)
    }

    async fn examine_waiting(&mut self) -> Result<(), Hold> {
        let mut waiting = mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        if let Some(limit) = self.limit {
            waiting.sort_by(|(a, _), (b, _)| a.cmp(b));
            waiting.truncate(limit);
        }
        waiting.sort_by_cached_key(|(_, task)| task.database.as_ref().map(|file| file.sha256.clone()));
        for (candidate, task) in waiting {
            let ungradable = self.why_ungradable(&task).await?;
            self.best.push(Examined { candidate, family: task.family.unwrap_or_default(), ungradable });
            match self.limit {
                None => self.count_best(),
                Some(limit) if self.best.len() > limit => drop(self.best.pop()),
                Some(_) => {}
            }
        }
        Ok(())
    }

    async fn why_ungradable(&self, task: &Task) -> Result<Option<String>, Hold> {
        if !task.unreadable.is_empty() {
            return Ok(Some(UNREADABLE.into()));
        }
        match self.scorer.examine(task, self.files).await {
            Ok(()) => Ok(None),
            Err(Failure::Ungradable(reason)) => Ok(Some(reason.to_string())),
            Err(failure) => Err(Hold::Failed(failure.into())),
        }
    }

    fn count_best(&mut self) {
        for Examined { candidate: Candidate { position, derived, .. }, family, ungradable } in self.best.drain() {
            let family = self.found.census.entry(family).or_default();
            family.selected += 1;
            if let Some(reason) = ungradable {
                *family.ungradable.entry(reason).or_default() += 1;
            } else {
                self.found.positions.push(position);
                self.found.derived.extend((!derived.is_empty()).then_some((position, derived)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use bytes::Bytes;
    use futures::future::BoxFuture;
    use serde_json::json;

    use super::*;
    use crate::dataset::Attachment;

    /// Notes the name of each file that is asked for, and gives a database with no tables.
    #[derive(Default)]
    struct Asked(Mutex<String>);

    impl Files for Asked {
        fn get<'a>(&'a self, file: &'a Attachment) -> BoxFuture<'a, Result<Bytes, String>> {
            self.0.lock().unwrap().push_str(&file.name);
            Box::pin(async { Ok(Bytes::new()) })
        }
    }

    /// The positions that will run, and the databases fetched, of tasks with a rank, a database and a gold.
    async fn shortlist(limit: Option<u32>, question_bytes: usize, tasks: &[(u8, &str, &str)]) -> (Vec<i32>, String) {
        let scoring = serde_json::from_value(json!({"scorer": "Sql"})).unwrap();
        let (scorer, files) = (Scorer::new(&scoring, &Default::default()).unwrap(), Asked::default());
        let mut shortlist = Shortlist::new(limit, &scorer, &files);
        for (position, &(rank, name, gold)) in (1..).zip(tasks) {
            let database = Some(Attachment { name: name.into(), sha256: name.into(), size: 0 });
            let task = Task { question: "?".repeat(question_bytes), gold: gold.into(), database, ..Task::default() };
            shortlist.add(Candidate { rank: [rank; 16], position, derived: BTreeMap::new() }, task).await.unwrap();
        }
        (shortlist.finish().await.unwrap().positions, files.0.into_inner().unwrap())
    }

    const TASKS: [(u8, &str, &str); 5] = [
        (5, "b", "SELECT 1"),
        (2, "a", "SELECT nothing"),
        (9, "c", "SELECT 1"),
        (1, "b", "SELECT 1"),
        (7, "a", "SELECT 1"),
    ];

    #[tokio::test]
    async fn the_tasks_of_one_database_are_examined_together() {
        assert_eq!(shortlist(None, 1, &TASKS).await, (vec![1, 3, 4, 5], "aabbc".into()));
    }

    #[tokio::test]
    async fn a_task_that_cannot_make_the_limit_is_not_examined() {
        assert_eq!(shortlist(Some(2), 1, &TASKS).await, (vec![4], "ab".into()));
        assert_eq!(shortlist(Some(2), WAITING_BYTES, &TASKS).await, (vec![4], "bab".into()));
    }
}
