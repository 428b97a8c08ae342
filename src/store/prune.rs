//! Deletes what is no longer wanted.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use super::{BatchKey, LOCAL_OWNER, Store};

/// What a batch holds, and who still has a use for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct Footprint {
    pub runs: u64,
    pub events: u64,
    /// A worker holds one of its runs.
    #[serde(skip_serializing)]
    pub running: bool,
    /// The name of the EvalBatch that owns it.
    #[serde(skip_serializing)]
    pub eval_batch: Option<String>,
}

const RUNNING: &str =
    "SELECT EXISTS (SELECT FROM tries WHERE batch_key = $1 AND outcome IS NULL AND lease_until > now())";

impl Store {
    pub async fn footprint(&self, key: BatchKey) -> Result<Option<Footprint>> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(held) || jsonb_build_object('running', $3, 'eval_batch', CASE WHEN owner <> $2 THEN name END)
             FROM batches b, LATERAL (
                 SELECT count(*) AS runs, coalesce(sum((SELECT count(*) FROM events WHERE run_id = r.run_id)), 0) AS events
                 FROM runs r WHERE (namespace, batch_id) = (b.namespace, b.batch_id)
             ) held
             WHERE batch_key = $1",
        );
        let running: bool = sqlx::query_scalar(RUNNING).bind(key).fetch_one(&self.pool).await?;
        self.row(query.bind(key).bind(LOCAL_OWNER).bind(running)).await
    }

    pub async fn traces_pruned(&self, key: BatchKey) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT traces_pruned_at IS NOT NULL FROM batches WHERE batch_key = $1");
        Ok(query.bind(key).fetch_one(&self.pool).await?)
    }

    /// Deletes the batch's events. False, with nothing deleted, if it is running.
    pub async fn prune_traces(&self, key: BatchKey) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        let Some((namespace, batch_id, _)) = lock_if_idle(&mut transaction, key).await? else { return Ok(false) };
        let query = sqlx::query(
            "WITH marked AS (UPDATE batches SET traces_pruned_at = now() WHERE batch_key = $1)
             DELETE FROM events WHERE run_id = ANY (ARRAY(SELECT run_id FROM runs WHERE (namespace, batch_id) = ($2, $3)))",
        );
        query.bind(key).bind(namespace).bind(batch_id).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// False, with nothing deleted, if it is running or an EvalBatch owns it.
    pub async fn prune_batch(&self, key: BatchKey) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        let idle = lock_if_idle(&mut transaction, key).await?;
        let unowned = idle.filter(|(.., owner)| owner.as_deref().is_none_or(|owner| owner == LOCAL_OWNER));
        let Some((namespace, batch_id, _)) = unowned else { return Ok(false) };
        sqlx::query("DELETE FROM batches WHERE batch_key = $1").bind(key).execute(&mut *transaction).await?;
        delete_results(&mut transaction, key, &namespace, &batch_id).await?;
        transaction.commit().await?;
        Ok(true)
    }
}

/// A claim locks the same row, so no run can start until the transaction ends.
async fn lock_if_idle(
    connection: &mut PgConnection,
    key: BatchKey,
) -> Result<Option<(String, String, Option<String>)>> {
    let query = sqlx::query_as("SELECT namespace, batch_id, owner FROM batches WHERE batch_key = $1 FOR UPDATE");
    let batch = query.bind(key).fetch_optional(&mut *connection).await?;
    let running: bool = sqlx::query_scalar(RUNNING).bind(key).fetch_one(connection).await?;
    Ok(batch.filter(|_| !running))
}

/// Deletes the rows of a batch that no foreign key ties to it.
pub(super) async fn delete_results(
    connection: &mut PgConnection,
    key: BatchKey,
    namespace: &str,
    batch_id: &str,
) -> Result<()> {
    let query = sqlx::query(
        "WITH run AS (DELETE FROM runs WHERE (namespace, batch_id) = ($2, $3) RETURNING run_id),
             try AS (DELETE FROM tries WHERE run_id = ANY (ARRAY(SELECT run_id FROM run))),
             event AS (DELETE FROM events WHERE run_id = ANY (ARRAY(SELECT run_id FROM run))),
             listed AS (DELETE FROM batch_tasks WHERE batch_key = $1),
             entry AS (DELETE FROM history WHERE (namespace, batch_id) = ($2, $3))
         DELETE FROM queue WHERE batch_key = $1",
    );
    query.bind(key).bind(namespace).bind(batch_id).execute(connection).await?;
    Ok(())
}
