//! Stored answers, and what other scorers make of them.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::types::Json;

use super::{BatchRecord, Store, json::json};
use crate::dataset::Task;

/// Rows read or written in one statement.
const PAGE: usize = 500;

/// A completed run.
#[derive(Debug, Deserialize)]
pub struct StoredAnswer {
    pub run_id: i64,
    pub attempt: u32,
    pub answer: String,
    /// The first result; `None` in an unscored batch.
    pub success: Option<bool>,
    pub task: Task,
}

/// A row of `scores`.
#[derive(Debug, Serialize)]
pub struct Score {
    pub run_id: i64,
    pub success: Option<bool>,
    pub score: Option<f64>,
    pub ungradable: Option<String>,
}

impl Store {
    /// The page of completed runs that follows `after`, by task and attempt. The last is empty.
    pub async fn answers(
        &self,
        batch: &BatchRecord,
        family: Option<&str>,
        after: Option<&StoredAnswer>,
    ) -> Result<Vec<StoredAnswer>> {
        // OFFSET 0 makes it a look-up for each run. A join may read the whole dataset for each page.
        let query = sqlx::query_scalar(
            "SELECT jsonb_build_object('run_id', run_id, 'attempt', attempt, 'answer', coalesce(final_answer, ''),
                 'success', success, 'task', t.task)
             FROM runs r, LATERAL (SELECT task_json(tasks) AS task, family FROM tasks
                                   WHERE (dataset_key, task_id) = (r.dataset_key, r.task_id) OFFSET 0) t
             WHERE (r.namespace, batch_id) = ($1, $2) AND status = 'completed' AND ($3::text IS NULL OR family = $3)
                 AND (r.task_id, attempt) > ($4, $5::int)
             ORDER BY r.task_id, attempt LIMIT $6",
        )
        .bind(&batch.namespace)
        .bind(&batch.batch_id)
        .bind(family)
        .bind(after.map_or("", |last| &last.task.id))
        .bind(after.map_or(0, |last| i64::from(last.attempt)))
        .bind(PAGE as i64);
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|Json(answer)| answer).collect())
    }

    /// Stores all of them or none, in place of what the same scorer made of those runs before.
    pub async fn record_scores(
        &self,
        batch: &BatchRecord,
        scorer: &str,
        scoring: &Value,
        scores: &[Score],
    ) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        for page in scores.chunks(PAGE) {
            sqlx::query(
                "INSERT INTO scores (namespace, batch_id, run_id, scorer, scoring, success, score, ungradable)
                 SELECT $1, $2, run_id, $3, $4::jsonb, success, score, ungradable
                 FROM json_populate_recordset(NULL::scores, $5::json)
                 ON CONFLICT (run_id, scorer) DO UPDATE SET (success, score, ungradable, scored_at) =
                     (excluded.success, excluded.score, excluded.ungradable, now())",
            )
            .bind(&batch.namespace)
            .bind(&batch.batch_id)
            .bind(scorer)
            .bind(json(scoring))
            .bind(json(&page))
            .execute(&mut *transaction)
            .await?;
        }
        Ok(transaction.commit().await?)
    }
}
