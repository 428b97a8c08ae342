//! What a batch still owes and who is working on it. These queries cost the same at any batch size.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{BatchKey, LOCAL_OWNER, Store};
use crate::api::Block;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Progress {
    pub in_flight: u32,
    /// The workers that hold runs.
    pub workers: Vec<String>,
    /// The workers that lately lost runs.
    pub silent: Vec<String>,
    /// Some worker's lease has run out.
    pub expired: bool,
    /// The front of the queue, or in an outage the part from the next probe on: each task's position, and its runs there.
    pub queued: Vec<(i32, u32)>,
    pub hindrance: Option<Hindrance>,
    /// Set from when an endpoint fails until a run gets through.
    pub outage: Option<Block>,
    pub crashes_in_a_row: u32,
    pub last_crash: Option<String>,
    pub spent_tokens: u64,
}

/// Why no run may start now.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hindrance {
    Paused,
    /// Its own budget is spent.
    Budget,
    /// The budget that it shares is spent.
    SharedBudget,
    /// By `haltAfterCrashes`.
    Halted,
    /// Until it is time to try the endpoint again.
    Outage,
}

impl Progress {
    /// An endpoint is out, and the one run that may try it is in flight.
    pub fn is_probing(&self) -> bool {
        self.outage.is_some() && self.in_flight > 0
    }

    pub fn owes_runs(&self) -> bool {
        self.in_flight > 0 || !self.queued.is_empty()
    }
}

/// A worker that Kubernetes reports gone.
#[derive(Clone, Debug, PartialEq)]
pub struct DeadWorker {
    pub name: String,
    pub cause: String,
    /// No run is to blame, so none uses up a retry.
    pub evicted: bool,
}

impl Store {
    /// `lookahead` is how many tasks to list beyond those that would fill the batch's parallelism.
    pub async fn progress(&self, key: BatchKey, lookahead: u32) -> Result<Progress> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(p) FROM (
                 SELECT held.*, hindrance(b), outage, crashes_in_a_row, last_crash, spent_tokens,
                     ARRAY(SELECT DISTINCT worker FROM tries
                           WHERE batch_key = $1 AND outcome = 'lost' AND ended_at > now() - interval '1 hour') AS silent,
                     ARRAY(
                         SELECT jsonb_build_array(position, count(*))
                         FROM (SELECT position FROM queue WHERE batch_key = $1 AND position >= first_task
                               ORDER BY position LIMIT least(b.parallelism, 10000) + $2 * b.attempts) front
                         GROUP BY position ORDER BY position
                     ) AS queued
                 FROM batches b, LATERAL (
                     SELECT count(*) AS in_flight, coalesce(array_agg(DISTINCT worker), '{}') AS workers,
                         coalesce(min(lease_until) < now(), false) AS expired
                     FROM tries WHERE batch_key = $1 AND outcome IS NULL
                 ) held, LATERAL (
                     SELECT CASE WHEN outage IS NULL THEN 1 ELSE next_probe($1, 1, 2147483647) END AS first_task
                 ) start
                 WHERE batch_key = $1
             ) p",
        );
        self.fetch(query.bind(key).bind(i64::from(lookahead))).await?.context("the batch is no longer stored")
    }

    /// Takes back the runs of `dead`, or else of each worker whose leases have all run out.
    pub async fn release_lost_runs(&self, key: BatchKey, dead: Option<&DeadWorker>) -> Result<()> {
        sqlx::query("SELECT release_lost_tries($1, $2, $3, $4)")
            .bind(key)
            .bind(dead.map(|worker| &worker.name))
            .bind(dead.map(|worker| worker.cause.replace('\0', "")))
            .bind(dead.is_some_and(|worker| worker.evicted))
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// The EvalBatches that own a batch, each with whether it has runs queued. No `namespaces` means all.
    pub async fn owners(&self, namespaces: &[String]) -> Result<Vec<(String, bool)>> {
        let query = sqlx::query_as(
            "SELECT owner, EXISTS (SELECT FROM queue WHERE batch_key = b.batch_key) FROM batches b
             WHERE owner <> $1 AND (cardinality($2) = 0 OR namespace = ANY ($2))",
        );
        Ok(query.bind(LOCAL_OWNER).bind(namespaces).fetch_all(&self.pool).await?)
    }

    /// Batches that nobody owns, but whose runs or summary still say that something is running, and those whose
    /// `evalyard run` died a while ago.
    pub async fn abandoned_batches(&self) -> Result<Vec<BatchKey>> {
        let query = sqlx::query_scalar(
            "SELECT batch_key FROM batches b LEFT JOIN mv_batch_summary s USING (namespace, batch_id)
             WHERE owner IS NULL AND imported_runs IS NULL AND (s.running > 0 OR s.total_tokens <> b.spent_tokens
                 OR batch_key IN (SELECT batch_key FROM tries WHERE outcome IS NULL))
                 OR owner = $1 AND batch_key IN (
                     SELECT batch_key FROM tries WHERE outcome IS NULL AND lease_until < now() - interval '5 minutes')",
        );
        Ok(query.bind(LOCAL_OWNER).fetch_all(&self.pool).await?)
    }
}
