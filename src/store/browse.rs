//! A batch as somebody leafs through it: its tasks in the dataset's order, and what its traces say.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::{BatchKey, BatchRecord, RunState, Store, runs::names};
use crate::dataset::Attachment;

#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    /// Tasks with an attempt in one of these. Empty for all.
    pub states: Vec<RunState>,
    /// A label, or `family`, and its value.
    pub label: Option<(String, String)>,
}

/// Where a page of tasks lies, by the id of the task next to it.
#[derive(Clone, Copy, Debug)]
pub enum Beside<'a> {
    Start,
    After(&'a str),
    Before(&'a str),
}

/// One row of the task-by-attempt grid. Its texts are cut short.
#[derive(Clone, Debug, Deserialize)]
pub struct TaskStates {
    pub task_id: String,
    pub question: String,
    pub gold_answer: Option<String>,
    /// The number and state of each attempt that has started.
    pub attempts: Vec<(u32, RunState)>,
}

/// An event without its text.
#[derive(Clone, Debug, Deserialize)]
pub struct Beat {
    pub seq: i32,
    pub ts: Timestamp,
    pub message_type: String,
    pub agent_name: Option<String>,
    pub tool_name: Option<String>,
    pub latency_ms: Option<u64>,
    pub tokens: Option<u64>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SearchedRun {
    pub task_id: String,
    pub attempt: u32,
    pub state: RunState,
    /// Its place among the runs searched, from 1.
    pub place: u32,
    pub found: Option<Mention>,
}

/// The first event of a run's last try that holds the text.
#[derive(Clone, Debug, Deserialize)]
pub struct Mention {
    pub seq: i32,
    pub agent_name: Option<String>,
    pub tool_name: Option<String>,
    pub excerpt: String,
}

impl Store {
    /// The nearest first, so `Beside::Before` runs against the dataset's order.
    pub async fn task_states(
        &self,
        batch: &BatchRecord,
        filter: &TaskFilter,
        beside: Beside<'_>,
        limit: u32,
    ) -> Result<Vec<TaskStates>> {
        const FORWARDS: &str = concat!(include_str!("browse/tasks.sql"), "ORDER BY listed.position LIMIT $9");
        const BACKWARDS: &str = concat!(include_str!("browse/tasks.sql"), "ORDER BY listed.position DESC LIMIT $9");
        let (sql, after, before) = match beside {
            Beside::Start => (FORWARDS, None, None),
            Beside::After(task) => (FORWARDS, Some(task), None),
            Beside::Before(task) => (BACKWARDS, None, Some(task)),
        };
        let (label, value) = filter.label.clone().unzip();
        let query = sqlx::query_scalar(sql).bind(batch.batch_key).bind(&batch.namespace).bind(&batch.batch_id);
        let query = query.bind(after).bind(before).bind(names(&filter.states)).bind(label).bind(value);
        self.rows(query.bind(i64::from(limit))).await
    }

    /// Searches the next `runs` runs for `text`, in any case. Gives those that hold it, and the last one searched.
    pub async fn search_traces(
        &self,
        batch: &BatchRecord,
        text: &str,
        after: &(String, u32),
        runs: u32,
    ) -> Result<Vec<SearchedRun>> {
        let query = sqlx::query_scalar(include_str!("browse/search.sql")).bind(&batch.namespace).bind(&batch.batch_id);
        self.rows(query.bind(&after.0).bind(i64::from(after.1)).bind(i64::from(runs)).bind(text)).await
    }

    /// Every event of one try, in order.
    pub async fn beats(&self, run_id: i64, r#try: u32) -> Result<Vec<Beat>> {
        let query = sqlx::query_scalar(
            "SELECT to_json(beat) FROM (
                 SELECT seq, ts, message_type, agent_name, tool_name, latency_ms, tokens
                 FROM events WHERE (run_id, try) = ($1, $2)
             ) beat ORDER BY seq",
        );
        self.rows(query.bind(run_id).bind(i64::from(r#try))).await
    }

    pub async fn attachments(&self, batch: BatchKey, task_id: &str) -> Result<Vec<Attachment>> {
        let query = sqlx::query_scalar(
            "SELECT attachments FROM tasks
             WHERE dataset_key = (SELECT dataset_key FROM batches WHERE batch_key = $1) AND task_id = $2",
        );
        Ok(self.row(query.bind(batch).bind(task_id)).await?.unwrap_or_default())
    }

    /// The one that planned a cell last comes first.
    pub async fn campaign_names(&self, namespace: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(campaign) FROM campaign_cells WHERE namespace = $1 AND position IS NOT NULL
             GROUP BY campaign ORDER BY max(cell_key) DESC",
        );
        self.rows(query.bind(namespace)).await
    }
}
