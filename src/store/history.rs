//! The verdicts of each profile, and what a batch is compared with.

use anyhow::Result;

use super::{BatchRecord, Store};
use crate::stats::{Entry, Judgement, Tally};

/// Where a batch's entry goes.
#[derive(Clone, Debug)]
pub struct Placement {
    pub profile: String,
    pub scope: String,
    pub label: String,
}

/// Two batches, task by task. A task is shared if its id, question and gold are the same in both, and each has a
/// completed run of it.
pub struct Comparison {
    /// The baseline's tally, the candidate's, and how many shared tasks have those.
    pub shared: Vec<(Tally, Tally, u64)>,
    pub only_in_baseline: u64,
    pub only_in_candidate: u64,
}

impl Store {
    /// The id of the latest PASS before this batch in its profile and scope.
    pub async fn latest_pass(&self, batch: &BatchRecord, placement: &Placement) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT batch_id FROM history
             WHERE (namespace, profile, scope, verdict) = ($1, $3, $4, 'PASS')
                 AND entry_id < ALL (SELECT entry_id FROM history WHERE (namespace, batch_id) = ($1, $2))
             ORDER BY entry_id DESC LIMIT 1",
        );
        let query = query.bind(&batch.namespace).bind(&batch.batch_id).bind(&placement.profile).bind(&placement.scope);
        Ok(query.fetch_optional(&self.pool).await?)
    }

    pub async fn compare(&self, baseline: &BatchRecord, candidate: &BatchRecord) -> Result<Comparison> {
        let rows: Vec<(i32, i32, i32, i32, i64)> = sqlx::query_as(
            "WITH tally AS (
                 SELECT batch_id, dataset_key, task_id, count(*) FILTER (WHERE success) AS passed, count(*) AS completed
                 FROM runs WHERE namespace = $1 AND batch_id IN ($2, $3) AND success IS NOT NULL
                 GROUP BY 1, 2, 3
             ), pair AS (
                 SELECT max(passed) FILTER (WHERE batch_id = $2) AS passed_before,
                     max(completed) FILTER (WHERE batch_id = $2) AS completed_before,
                     max(passed) FILTER (WHERE batch_id = $3) AS passed_after,
                     max(completed) FILTER (WHERE batch_id = $3) AS completed_after
                 FROM tally
                 GROUP BY task_id, (SELECT hashtextextended(question || coalesce(gold_answer, ''), 0) FROM tasks t
                                    WHERE (t.dataset_key, t.task_id) = (tally.dataset_key, tally.task_id))
             )
             SELECT coalesce(passed_before, 0)::int, coalesce(completed_before, 0)::int,
                 coalesce(passed_after, 0)::int, coalesce(completed_after, 0)::int, count(*)
             FROM pair GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4",
        )
        .bind(&candidate.namespace)
        .bind(&baseline.batch_id)
        .bind(&candidate.batch_id)
        .fetch_all(&self.pool)
        .await?;

        let tally = |passed: i32, completed: i32| Tally { passed: passed as u32, completed: completed as u32 };
        let mut comparison = Comparison { shared: Vec::new(), only_in_baseline: 0, only_in_candidate: 0 };
        for (passed_before, completed_before, passed_after, completed_after, tasks) in rows {
            let (before, after) = (tally(passed_before, completed_before), tally(passed_after, completed_after));
            match (before.completed, after.completed) {
                (0, _) => comparison.only_in_candidate += tasks as u64,
                (_, 0) => comparison.only_in_baseline += tasks as u64,
                _ => comparison.shared.push((before, after, tasks as u64)),
            }
        }
        Ok(comparison)
    }

    /// Places the batch's entry, or updates it in place. Returns the entries of its profile and scope up to and
    /// including it, and the number in other scopes.
    pub async fn record_verdict(
        &self,
        batch: &BatchRecord,
        placement: &Placement,
        judgement: &Judgement,
        baseline: Option<&str>,
    ) -> Result<(Vec<Entry>, u64)> {
        let mut transaction = self.pool.begin().await?;
        // Otherwise, of two batches that finish together, the later could miss the earlier.
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))")
            .bind(&batch.namespace)
            .bind(&placement.profile)
            .execute(&mut *transaction)
            .await?;
        let entry_id: i64 = sqlx::query_scalar(
            "WITH summary AS (UPDATE mv_batch_summary SET verdict = $6 WHERE (namespace, batch_id) = ($1, $2))
             INSERT INTO history (namespace, batch_id, profile, scope, label, verdict, message, baseline_batch_id)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (namespace, batch_id) DO UPDATE
             SET (profile, scope, label, verdict, message, baseline_batch_id) = ($3, $4, $5, $6, $7, $8)
             RETURNING entry_id",
        )
        .bind(&batch.namespace)
        .bind(&batch.batch_id)
        .bind(&placement.profile)
        .bind(&placement.scope)
        .bind(&placement.label)
        .bind(judgement.verdict.to_string())
        .bind(&judgement.message)
        .bind(baseline)
        .fetch_one(&mut *transaction)
        .await?;
        let rows: Vec<(bool, String, String)> = sqlx::query_as(
            "SELECT scope = $3, label, verdict FROM history
             WHERE (namespace, profile) = ($1, $2) AND (entry_id <= $4 OR scope <> $3) ORDER BY entry_id",
        )
        .bind(&batch.namespace)
        .bind(&placement.profile)
        .bind(&placement.scope)
        .bind(entry_id)
        .fetch_all(&mut *transaction)
        .await?;
        transaction.commit().await?;

        let (in_scope, ignored): (Vec<_>, Vec<_>) = rows.into_iter().partition(|(in_scope, ..)| *in_scope);
        let entries = in_scope.into_iter().map(|(_, label, verdict)| Ok(Entry { label, verdict: verdict.parse()? }));
        Ok((entries.collect::<Result<_>>()?, ignored.len() as u64))
    }
}
