//! The verdicts of each profile, and what a batch is compared with.

use anyhow::Result;

use super::{BatchRecord, Store, json::json};
use crate::{
    api::Gate,
    stats::{Entry, Judgement},
};

/// Where a batch's entry goes.
#[derive(Clone, Debug)]
pub struct Placement {
    pub profile: String,
    pub scope: String,
    pub label: String,
}

impl Store {
    /// The id of the latest PASS before this batch in its profile and scope.
    pub async fn latest_pass(&self, batch: &BatchRecord, placement: &Placement) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT coalesce(batch_id, seed_batch_id) FROM history
             WHERE (namespace, profile, scope, verdict) = ($1, $3, $4, 'PASS') AND num_nonnulls(batch_id, seed_batch_id) > 0
                 AND entry_id < ALL (SELECT entry_id FROM history WHERE (namespace, batch_id) = ($1, $2))
             ORDER BY entry_id DESC LIMIT 1",
        );
        let query = query.bind(&batch.namespace).bind(&batch.batch_id).bind(&placement.profile).bind(&placement.scope);
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// Places the batch's entry, or updates it in place. Returns the entries of its profile and scope up to and
    /// including it, and the number in other scopes.
    pub async fn record_verdict(
        &self,
        batch: &BatchRecord,
        placement: &Placement,
        gate: &Gate,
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
             INSERT INTO history (namespace, batch_id, profile, scope, label, verdict, message, baseline_batch_id, gate)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9::jsonb)
             ON CONFLICT (namespace, batch_id) DO UPDATE
             SET (profile, scope, label, verdict, message, baseline_batch_id, gate) = ($3, $4, $5, $6, $7, $8, $9::jsonb)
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
        .bind(json(gate))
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
