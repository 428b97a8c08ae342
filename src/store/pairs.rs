//! Two batches, task by task. A task is shared if its id, question and gold are the same in both, and each has a
//! scored run of it.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{BatchRecord, Store};
use crate::stats::Tally;

macro_rules! from_pairs {
    ($query:literal, $baseline:ident, $candidate:ident) => {
        sqlx::query_scalar(concat!(include_str!("pairs.sql"), $query))
            .bind(&$candidate.namespace)
            .bind(&$baseline.batch_id)
            .bind(&$candidate.batch_id)
    };
}

pub struct Comparison {
    /// The baseline's tally, the candidate's, and how many shared tasks have those.
    pub shared: Vec<(Tally, Tally, u64)>,
    pub only_in_baseline: u64,
    pub only_in_candidate: u64,
}

/// A shared task whose pass rate changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct MovedTask {
    pub task_id: String,
    pub fixed: bool,
    pub passed_before: u32,
    pub completed_before: u32,
    pub passed_after: u32,
    pub completed_after: u32,
}

/// What a run spent, as a mean over the shared tasks for which both batches know it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct SpendPerRun {
    pub tokens: Option<Change>,
    pub cost_usd: Option<Change>,
    pub latency_ms: Option<Change>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Change {
    pub before: f64,
    pub after: f64,
}

/// The tasks that a batch runs and its baseline did not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AddedTasks {
    pub count: u64,
    /// The first 20.
    pub ids: Vec<String>,
}

impl Store {
    pub async fn compare(&self, baseline: &BatchRecord, candidate: &BatchRecord) -> Result<Comparison> {
        let query = from_pairs!(
            "SELECT jsonb_build_array(passed_before, completed_before, passed_after, completed_after, count(*)) FROM pair
             GROUP BY passed_before, completed_before, passed_after, completed_after ORDER BY 1",
            baseline,
            candidate
        );
        let mut comparison = Comparison { shared: Vec::new(), only_in_baseline: 0, only_in_candidate: 0 };
        for (passed_before, completed_before, passed, completed, tasks) in self.rows(query).await? {
            let before = Tally { passed: passed_before, completed: completed_before };
            match (completed_before, completed) {
                (0, _) => comparison.only_in_candidate += tasks,
                (_, 0) => comparison.only_in_baseline += tasks,
                _ => comparison.shared.push((before, Tally { passed, completed }, tasks)),
            }
        }
        Ok(comparison)
    }

    /// The broken tasks and then the fixed ones: of each, at most `limit` whose id comes after `after`.
    pub async fn moved_tasks(
        &self,
        baseline: &BatchRecord,
        candidate: &BatchRecord,
        after: &str,
        limit: u32,
    ) -> Result<Vec<MovedTask>> {
        let query = from_pairs!(
            "SELECT to_jsonb(moved) FROM (
                 SELECT *, row_number() OVER (PARTITION BY fixed ORDER BY task_id) AS place
                 FROM pair, LATERAL (SELECT passed_after * completed_before > passed_before * completed_after AS fixed) f
                 WHERE passed_after * completed_before <> passed_before * completed_after AND task_id > $4
             ) moved
             WHERE place <= $5 ORDER BY fixed, task_id",
            baseline,
            candidate
        );
        self.rows(query.bind(after).bind(i64::from(limit))).await
    }

    pub async fn spend_per_run(&self, baseline: &BatchRecord, candidate: &BatchRecord) -> Result<SpendPerRun> {
        let query = from_pairs!(
            "SELECT coalesce(jsonb_object_agg(figure, change), '{}') FROM (
                 SELECT figure, jsonb_build_object('before', avg(before)::float8, 'after', avg(after)::float8) AS change
                 FROM pair, LATERAL (VALUES ('tokens', tokens_before, tokens_after), ('cost_usd', usd_before, usd_after),
                     ('latency_ms', latency_before, latency_after)) spend (figure, before, after)
                 WHERE before IS NOT NULL AND after IS NOT NULL GROUP BY figure
             ) mean",
            baseline,
            candidate
        );
        self.row(query).await?.context("an aggregate gave no row")
    }

    pub async fn added_tasks(&self, baseline: &BatchRecord, candidate: &BatchRecord) -> Result<AddedTasks> {
        let query = sqlx::query_scalar(
            "WITH listed AS (
                 SELECT batch_key,
                     (SELECT task_id FROM tasks WHERE (dataset_key, position) = (b.dataset_key, t.position)) AS task_id
                 FROM batches b JOIN batch_tasks t USING (batch_key) WHERE batch_key IN ($1, $2)
             ), added AS (
                 SELECT task_id FROM listed GROUP BY task_id HAVING NOT bool_or(batch_key = $1)
             )
             SELECT jsonb_build_object('count', count(*), 'ids', ARRAY(SELECT task_id FROM added ORDER BY 1 LIMIT 20))
             FROM added",
        );
        Ok(self.row(query.bind(baseline.batch_key).bind(candidate.batch_key)).await?.unwrap_or_default())
    }
}
