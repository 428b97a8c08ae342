//! A batch's conditions, its settings, and the runs that they make it owe.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::{PgConnection, types::Json};

use super::{Store, json::json};
use crate::api::{Budget, EvalTeamSpec, Scoring};
use crate::model;

/// The owner of every batch that `evalyard run` works on. Several such commands may share one.
pub const LOCAL_OWNER: &str = "local";

/// Stands for one preparation of a batch. Preparing it afresh gives a new key, which no old worker has.
pub type BatchKey = i64;

/// A stored batch.
#[derive(Clone, Debug, Deserialize)]
pub struct BatchRecord {
    pub batch_key: BatchKey,
    pub namespace: String,
    pub batch_id: String,
    pub team_id: String,
    pub conditions: Value,
    /// With the scorer that the dataset's preset brought.
    pub scoring: Scoring,
    pub census: Census,
    /// False with `scorer: None`.
    pub scored: bool,
    /// A model call has succeeded, so the conditions can no longer change.
    pub frozen: bool,
    #[serde(flatten)]
    pub settings: Settings,
}

impl BatchRecord {
    /// What made it, if another harness did. Such a batch never runs here, so those of its runs that had not ended
    /// never will.
    pub fn imported_from(&self) -> Option<&str> {
        self.conditions["importedFrom"].as_str()
    }
}

/// What follows the manifest, because it does not affect results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The EvalBatch's name.
    pub name: String,
    /// Whose workers may claim runs.
    pub owner: Option<String>,
    /// A hash of the conditions as the EvalBatch itself spells them.
    pub declared: String,
    /// The team of the conditions, with today's addresses, keys and prices.
    pub team: EvalTeamSpec,
    pub attempts: u32,
    pub parallelism: u32,
    pub retries: u32,
    pub halt_after_crashes: u32,
    pub halt_after_tool_failures: u32,
    pub retry_generation: u32,
    pub paused: bool,
    pub budget: Option<Budget>,
    /// The name of a [`SharedBudget`](super::SharedBudget) that it spends from too.
    pub shared_budget: Option<String>,
}

/// The selected tasks by family; those without one are under the empty name.
pub type Census = BTreeMap<String, Family>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Family {
    pub selected: u64,
    /// Tasks left out, by reason.
    pub ungradable: BTreeMap<String, u64>,
}

impl Family {
    pub fn excluded(&self) -> u64 {
        self.ungradable.values().sum()
    }
}

pub struct NewBatch<'a> {
    pub namespace: &'a str,
    pub batch_id: &'a str,
    pub team: &'a TeamVersion,
    pub dataset_key: i64,
    pub conditions: &'a Value,
    pub scoring: &'a Scoring,
    pub census: &'a Census,
    /// The tasks to run.
    pub positions: &'a [i32],
    /// The labels that the scorer gives some of them.
    pub derived: &'a BTreeMap<i32, BTreeMap<String, String>>,
    pub settings: &'a Settings,
}

#[derive(Clone, Debug)]
pub struct TeamVersion {
    pub team_id: String,
    pub name: String,
    pub prompt_bundle_hash: String,
    /// All that affects results.
    pub config: Value,
}

impl Store {
    pub async fn batch(&self, namespace: &str, batch_id: &str) -> Result<Option<BatchRecord>> {
        let query = sqlx::query_scalar("SELECT to_jsonb(b) FROM batches b WHERE (namespace, batch_id) = ($1, $2)");
        self.fetch(query.bind(namespace).bind(batch_id)).await
    }

    /// The batch that `reference` names by id, or else the latest that it names by name.
    pub async fn find_batch(&self, namespace: &str, reference: &str) -> Result<Option<BatchRecord>> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(b) FROM batches b WHERE namespace = $1 AND (batch_id = $2 OR name = $2)
             ORDER BY batch_id = $2 DESC, batch_key DESC LIMIT 1",
        );
        self.fetch(query.bind(namespace).bind(reference)).await
    }

    /// Namespaces and ids: of every batch in `namespace`, and of those elsewhere that `reference` names.
    pub async fn batch_ids(&self, namespace: &str, reference: &str) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as(
            "SELECT namespace, batch_id FROM batches WHERE namespace = $1 OR $2 IN (batch_id, name) ORDER BY batch_key",
        );
        Ok(query.bind(namespace).bind(reference).fetch_all(&self.pool).await?)
    }

    /// The highest N among `base` (which counts as 1) and its revisions `base-N`, and the highest that
    /// any batch at all has taken. Each is 0 if there is none.
    pub async fn revisions(&self, namespace: &str, base: &str, name: &str) -> Result<(i32, i32)> {
        let query = sqlx::query_as(
            "SELECT coalesce(max(revision) FILTER (WHERE name = $3 OR revision = 1), 0), coalesce(max(revision), 0)
             FROM batches,
             LATERAL (SELECT CASE WHEN batch_id = $2 THEN 1
                 ELSE substring(substr(batch_id, length($2) + 1) FROM '^-([1-9][0-9]{0,3})$')::int END AS revision) r
             WHERE namespace = $1 AND starts_with(batch_id, $2)",
        );
        Ok(query.bind(namespace).bind(base).bind(name).fetch_one(&self.pool).await?)
    }

    /// Writes the batch's conditions and queues its runs, in place of `replacing`, which must not be frozen.
    pub async fn create_batch(&self, new: NewBatch<'_>, replacing: Option<&BatchRecord>) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        if let Some(old) = replacing {
            discard_unfrozen(&mut transaction, old).await?;
        }
        let team = &new.settings.team;
        sqlx::query(
            "INSERT INTO teams (namespace, team_id, name, agents, topology, prompt_bundle_hash, config_full)
             VALUES ($1, $2, $3, coalesce($4::jsonb -> 'agents', '[]'), $5::jsonb #>> '{}', $6, $4::jsonb)
             ON CONFLICT DO NOTHING",
        )
        .bind(new.namespace)
        .bind(&new.team.team_id)
        .bind(&new.team.name)
        .bind(json(&new.team.config))
        .bind(json(&team.topology))
        .bind(&new.team.prompt_bundle_hash)
        .execute(&mut *transaction)
        .await?;

        let key: BatchKey = sqlx::query_scalar(
            "WITH batch AS (
                 INSERT INTO batches (namespace, batch_id, team_id, dataset_key, conditions, scoring, census,
                     model_name, temperature, seed, max_messages, task_count, excluded)
                 VALUES ($1, $2, $3, $4, $5::jsonb, $6::jsonb, $7::jsonb, $8, $9, $10, $11, cardinality($12), $13)
                 RETURNING batch_key
             ), listed AS (
                 INSERT INTO batch_tasks SELECT $1, batch_key, position, coalesce($14::jsonb -> position::text, '{}')
                 FROM batch, unnest($12) position
             )
             SELECT batch_key FROM batch",
        )
        .bind(new.namespace)
        .bind(new.batch_id)
        .bind(&new.team.team_id)
        .bind(new.dataset_key)
        .bind(json(new.conditions))
        .bind(json(new.scoring))
        .bind(json(new.census))
        .bind(team.model.as_ref().map(|model| &model.name))
        .bind(team.model.as_ref().and_then(|model| model.temperature))
        .bind(team.model.as_ref().and_then(|model| model.seed_for(1)))
        .bind(i64::from(team.termination.max_messages))
        .bind(new.positions)
        .bind(i64::try_from(new.census.values().map(Family::excluded).sum::<u64>())?)
        .bind(Json(new.derived))
        .fetch_one(&mut *transaction)
        .await?;
        write_settings(&mut transaction, key, None, new.settings).await?;
        Ok(transaction.commit().await?)
    }

    /// Queues what a larger `attempts` or `retry_generation` asks for. Fails if the batch has changed
    /// hands since `record` was read.
    pub async fn update_settings(&self, record: &BatchRecord, settings: &Settings) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        write_settings(&mut transaction, record.batch_key, record.settings.owner.as_deref(), settings).await?;
        Ok(transaction.commit().await?)
    }

    /// Queues the crashed runs again, with all their retries, and returns how many there were.
    pub async fn retry_crashed(&self, key: BatchKey) -> Result<u64> {
        let mut transaction = self.pool.begin().await?;
        let retried = requeue_crashed(&mut transaction, key).await?;
        transaction.commit().await?;
        Ok(retried)
    }

    /// Lets no more runs start in the batch that `owner` has, if it has one.
    pub async fn pause(&self, owner: &str) -> Result<Option<BatchKey>> {
        let query = sqlx::query_scalar(
            "WITH paused AS (UPDATE batches SET paused = true WHERE owner = $1 AND NOT paused)
             SELECT batch_key FROM batches WHERE owner = $1",
        );
        Ok(query.bind(owner).fetch_optional(&self.pool).await?)
    }

    /// Stops the workers of the batch that `owner` had.
    pub async fn disown(&self, owner: &str) -> Result<()> {
        sqlx::query("UPDATE batches SET owner = NULL WHERE owner = $1").bind(owner).execute(&self.pool).await?;
        Ok(())
    }
}

async fn write_settings(
    connection: &mut PgConnection,
    key: BatchKey,
    expected_owner: Option<&str>,
    settings: &Settings,
) -> Result<()> {
    let before: Option<(i32, i32)> = sqlx::query_as(
        "SELECT attempts, retry_generation FROM batches
         WHERE batch_key = $1 AND owner IS NOT DISTINCT FROM $2 FOR NO KEY UPDATE",
    )
    .bind(key)
    .bind(expected_owner)
    .fetch_optional(&mut *connection)
    .await?;
    let Some((attempts, retry_generation)) = before else {
        bail!("the batch was changed by someone else meanwhile; try again");
    };

    // An EvalBatch that was given another `batchId` lets go of the old one.
    sqlx::query("UPDATE batches SET owner = NULL WHERE owner = $1 AND owner <> $2 AND batch_key <> $3")
        .bind(&settings.owner)
        .bind(LOCAL_OWNER)
        .bind(key)
        .execute(&mut *connection)
        .await?;
    sqlx::query(
        "WITH queued AS (
             INSERT INTO queue (namespace, batch_key, position, attempt)
             SELECT namespace, batch_key, position, attempt FROM batch_tasks, generate_series($3 + 1, $4::int) attempt
             WHERE batch_key = $1 AND $3 < $4
         )
         UPDATE batches b
         SET name = s.name, owner = s.owner, declared = s.declared, team = s.team,
             attempts = greatest(b.attempts, s.attempts), parallelism = s.parallelism, retries = s.retries,
             halt_after_crashes = s.halt_after_crashes, halt_after_tool_failures = s.halt_after_tool_failures,
             retry_generation = s.retry_generation, paused = s.paused,
             budget = s.budget, shared_budget = s.shared_budget, limits = $5::jsonb,
             settings_version = b.settings_version + (b.team IS DISTINCT FROM s.team)::int,
             -- The edit may be what ends an outage.
             probe_at = CASE WHEN b.outage IS NOT NULL THEN now() END
         FROM jsonb_populate_record(NULL::batches, $2::jsonb) s
         WHERE b.batch_key = $1",
    )
    .bind(key)
    .bind(json(settings))
    .bind(attempts)
    .bind(i64::from(settings.attempts))
    .bind(json(&model::limits_by_endpoint(settings.team.models())))
    .execute(&mut *connection)
    .await?;
    if attempts > 0 && i64::from(settings.retry_generation) > i64::from(retry_generation) {
        requeue_crashed(connection, key).await?;
    }
    Ok(())
}

async fn requeue_crashed(connection: &mut PgConnection, key: BatchKey) -> Result<u64> {
    sqlx::query(
        "UPDATE batches SET crashes_in_a_row = 0, outage_since = NULL, probe_at = NULL,
             -- Finding such a tool gone again would take several paid runs, and a probe takes one.
             outage = CASE WHEN outage ? 'tool' THEN outage END
         WHERE batch_key = $1 RETURNING pg_notify('evalyard', owner)",
    )
    .bind(key)
    .execute(&mut *connection)
    .await?;
    let queued = sqlx::query(
        "WITH reopened AS (
             UPDATE runs r SET status = 'pending', terminated_by = NULL, ended_at = NULL
             FROM batches b
             WHERE b.batch_key = $1 AND (r.namespace, r.batch_id) = (b.namespace, b.batch_id) AND r.status = 'crashed'
             RETURNING r.run_id, r.try
         )
         INSERT INTO queue (namespace, batch_key, position, attempt, run_id, tries)
         SELECT namespace, batch_key, position, attempt, run_id, try FROM reopened JOIN tries USING (run_id, try)",
    )
    .bind(key)
    .execute(connection)
    .await?;
    Ok(queued.rows_affected())
}

/// No model call but a probe has succeeded, so this loses no part of a run.
async fn discard_unfrozen(connection: &mut PgConnection, old: &BatchRecord) -> Result<()> {
    let deleted = sqlx::query("DELETE FROM batches WHERE batch_key = $1 AND NOT frozen")
        .bind(old.batch_key)
        .execute(&mut *connection)
        .await?;
    ensure!(deleted.rows_affected() == 1, "the batch started while it was being edited; try again");
    super::prune::delete_results(connection, old.batch_key, &old.namespace, &old.batch_id).await
}
