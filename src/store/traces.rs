//! A run's task, tries and events.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{BatchKey, Store};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct TaskRow {
    pub task_id: String,
    pub question: String,
    pub gold_answer: Option<String>,
    pub family: Option<String>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct TryRow {
    pub r#try: u32,
    pub worker: String,
    pub outcome: Option<String>,
    pub error: Option<String>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl TryRow {
    pub fn say_more_than_their_run(tries: &[Self]) -> bool {
        tries.len() > 1 || tries.iter().any(|one| one.outcome.as_deref() == Some("held"))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct EventRow {
    pub r#try: u32,
    pub seq: i32,
    pub ts: Timestamp,
    pub message_type: String,
    pub agent_name: Option<String>,
    pub latency_ms: Option<u64>,
    pub content: Option<String>,
    pub content_truncated: Option<bool>,
    pub reasoning: Option<String>,
    pub finish_reason: Option<String>,
    pub tokens: Option<u64>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub cache_write_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub cached: Option<bool>,
    pub cost_usd: Option<f64>,
    pub tool_call_id: Option<String>,
    pub tool_name: Option<String>,
    pub tool_args: Option<String>,
    pub tool_result: Option<String>,
    pub tool_result_hash: Option<String>,
    pub tool_error: Option<String>,
    pub selected_next_agent: Option<String>,
    pub selector_reason: Option<String>,
    pub eval_meta: Option<Value>,
}

impl Store {
    /// `None` unless the batch runs this task.
    pub async fn task_of(&self, batch: BatchKey, task_id: &str) -> Result<Option<TaskRow>> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(found) FROM (
                 SELECT task_id, question, gold_answer, family, t.labels || listed.labels AS labels
                 FROM tasks t, LATERAL (SELECT labels FROM batch_tasks WHERE (batch_key, position) = ($1, t.position) OFFSET 0) listed
                 WHERE dataset_key = (SELECT dataset_key FROM batches WHERE batch_key = $1) AND task_id = $2
             ) found",
        );
        self.row(query.bind(batch).bind(task_id)).await
    }

    /// The ids of the batch's first tasks, in the dataset's order.
    pub async fn task_ids(&self, batch: BatchKey, limit: u32) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT (SELECT to_jsonb(task_id) FROM tasks WHERE (dataset_key, position) = (b.dataset_key, listed.position))
             FROM batches b JOIN batch_tasks listed USING (batch_key) WHERE batch_key = $1 ORDER BY position LIMIT $2",
        );
        self.rows(query.bind(batch).bind(i64::from(limit))).await
    }

    pub async fn tries(&self, run_id: i64) -> Result<Vec<TryRow>> {
        self.rows(sqlx::query_scalar("SELECT to_jsonb(t) FROM tries t WHERE run_id = $1 ORDER BY try").bind(run_id))
            .await
    }

    /// The events of one try whose `seq` is above `after`, in order.
    pub async fn events(&self, run_id: i64, r#try: u32, after: Option<i32>, limit: u32) -> Result<Vec<EventRow>> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(e) FROM events e WHERE (run_id, try) = ($1, $2) AND seq > $3 ORDER BY seq LIMIT $4",
        );
        self.rows(query.bind(run_id).bind(i64::from(r#try)).bind(after.unwrap_or(-1)).bind(i64::from(limit))).await
    }
}
