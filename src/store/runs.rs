//! A batch's runs, a page at a time, and what people have written about them.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{BatchRecord, Store};

/// Only recorded facts decide it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunState {
    Pending,
    Running,
    Passed,
    /// An answer in the right format that was not right.
    Wrong,
    /// Not right, and no reply held the marker.
    Malformed,
    Crashed,
    Unscored,
}

impl RunState {
    pub const FAILURES: [Self; 3] = [Self::Wrong, Self::Malformed, Self::Crashed];

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    pub task_id: Option<String>,
    /// Empty for all.
    pub states: Vec<RunState>,
    /// The task and attempt of the last run on the page before.
    pub after: Option<(String, u32)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct RunRow {
    pub run_id: i64,
    pub task_id: String,
    pub attempt: u32,
    pub r#try: u32,
    pub state: RunState,
    pub terminated_by: Option<String>,
    pub final_answer: Option<String>,
    pub gold_answer: Option<String>,
    pub score: Option<f64>,
    pub error: Option<String>,
    pub tool_errors: Option<u64>,
    pub total_turns: Option<u64>,
    pub total_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub latency_ms: Option<u64>,
    pub started_at: Timestamp,
    pub failure_stage: Option<String>,
    pub root_cause: Option<String>,
}

impl RunRow {
    /// What [`RunFilter::after`] takes.
    pub fn cursor(&self) -> (String, u32) {
        (self.task_id.clone(), self.attempt)
    }
}

/// Failed runs of which the same facts were recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct FailureGroup {
    pub state: RunState,
    pub terminated_by: Option<String>,
    pub had_tool_errors: bool,
    /// The start of the error, with ids and other long numbers as `#`.
    pub error: Option<String>,
    pub failure_stage: Option<String>,
    pub runs: u64,
    pub tasks: u64,
    pub example_task: String,
}

impl Store {
    /// Runs that have started, by task and attempt.
    pub async fn runs(&self, batch: &BatchRecord, filter: &RunFilter, limit: u32) -> Result<Vec<RunRow>> {
        let (after_task, after_attempt) = filter.after.clone().unwrap_or_default();
        // As bounds, so that one task's runs and a page of all are both a range of the index.
        let first_task = filter.task_id.clone().unwrap_or_default();
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(r) || jsonb_build_object('state', run_state(status, success, format_valid), 'gold_answer',
                 (SELECT gold_answer FROM tasks WHERE (dataset_key, task_id) = (r.dataset_key, r.task_id)))
             FROM runs r
             WHERE (namespace, batch_id) = ($1, $2) AND task_id >= greatest($3, $5 COLLATE \"C\")
                 AND task_id <= coalesce($4, (SELECT max(task_id) FROM runs WHERE (namespace, batch_id) = ($1, $2)))
                 AND (task_id <> $5 OR attempt > $6)
                 AND (cardinality($7::text[]) = 0 OR run_state(status, success, format_valid) = ANY ($7))
             ORDER BY task_id, attempt LIMIT $8",
        );
        let query = query.bind(&batch.namespace).bind(&batch.batch_id).bind(first_task).bind(&filter.task_id);
        let query = query.bind(after_task).bind(i64::from(after_attempt)).bind(names(&filter.states));
        self.rows(query.bind(i64::from(limit))).await
    }

    /// The largest first.
    pub async fn failure_groups(&self, batch: &BatchRecord, states: &[RunState]) -> Result<Vec<FailureGroup>> {
        let query = sqlx::query_scalar(
            r"SELECT to_jsonb(g) FROM (
                 SELECT run_state(status, success, format_valid) AS state, terminated_by,
                     coalesce(tool_errors, 0) > 0 AS had_tool_errors,
                     left(regexp_replace(left(error, 400), '[\w-]*\d[\w-]{7,}|\d{4,}', '#', 'g'), 200) AS error,
                     failure_stage, count(*) AS runs, count(DISTINCT task_id) AS tasks, min(task_id) AS example_task
                 FROM runs WHERE (namespace, batch_id) = ($1, $2) AND run_state(status, success, format_valid) = ANY ($3)
                 GROUP BY 1, 2, 3, 4, 5
             ) g ORDER BY runs DESC, example_task",
        );
        self.rows(query.bind(&batch.namespace).bind(&batch.batch_id).bind(names(states))).await
    }

    /// `None` leaves a field as it is, and empty text clears it.
    pub async fn label(&self, run_ids: &[i64], failure_stage: Option<&str>, root_cause: Option<&str>) -> Result<()> {
        let query = sqlx::query(
            "UPDATE runs
             SET failure_stage = nullif(coalesce($2, failure_stage), ''), root_cause = nullif(coalesce($3, root_cause), '')
             WHERE run_id = ANY ($1)",
        );
        query.bind(run_ids).bind(failure_stage).bind(root_cause).execute(&self.pool).await?;
        Ok(())
    }

    /// The error of the crashed run that ended last.
    pub async fn last_crash(&self, batch: &BatchRecord) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(error) FROM runs
             WHERE (namespace, batch_id) = ($1, $2) AND status = 'crashed' AND error IS NOT NULL
             ORDER BY ended_at DESC, task_id, attempt LIMIT 1",
        );
        self.row(query.bind(&batch.namespace).bind(&batch.batch_id)).await
    }
}

pub(super) fn names(states: &[RunState]) -> Vec<String> {
    states.iter().map(ToString::to_string).collect()
}
