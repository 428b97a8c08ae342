//! Stores a batch that ran elsewhere, in one transaction. Dropping it before the commit stores nothing.

mod restore;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Postgres, Transaction, types::Json};

pub use self::restore::Restore;
use super::{BatchKey, Store, datasets, json::json};
use crate::{api::canonical, dataset::Tasks};

/// About how much goes in one statement.
const CHUNK_BYTES: usize = 1 << 20;
const UNCHANGED: &str = "'{}'::jsonb";

/// Tells a batch from another with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Fingerprint {
    pub created_at: Timestamp,
    pub runs: u64,
    pub completed: u64,
    pub passed: u64,
}

impl Fingerprint {
    pub fn at(created_at: Timestamp) -> Self {
        Self { created_at, runs: 0, completed: 0, passed: 0 }
    }

    pub fn with(mut self, run: &Value) -> Self {
        self.runs += 1;
        self.completed += u64::from(run["status"] == "completed");
        self.passed += u64::from(run["success"] == true);
        self
    }
}

/// Rows as JSON objects, by the names of our columns and without our keys.
pub struct ImportedBatch<'a> {
    /// Of `batches`.
    pub columns: Value,
    pub dataset: &'a str,
    pub tasks: &'a Tasks,
    pub runs: &'a [Value],
    /// Each with a place in `runs`.
    pub scores: &'a [(usize, Value)],
}

/// The right to store a batch under one id.
pub struct Arrival {
    transaction: Transaction<'static, Postgres>,
    namespace: String,
    batch_id: String,
}

/// A batch that lacks only its events.
pub struct Traces {
    arrival: Arrival,
    key: BatchKey,
    run_ids: Vec<i64>,
    events: Chunk,
}

/// Rows that wait to be sent.
#[derive(Default)]
struct Chunk(String);

impl Chunk {
    /// True when it is time to send.
    fn push(&mut self, row: &str) -> bool {
        self.0.extend([if self.0.is_empty() { "" } else { "," }, row]);
        self.0.len() >= CHUNK_BYTES
    }

    /// As a JSON list.
    fn take(&mut self) -> String {
        format!("[{}]", std::mem::take(&mut self.0))
    }
}

impl Store {
    /// Waits for any other import of the same batch.
    pub async fn arrival(&self, namespace: &str, batch_id: &str) -> Result<Arrival> {
        let mut transaction = self.pool.begin().await?;
        let lock = sqlx::query("SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))");
        lock.bind(namespace).bind(batch_id).execute(&mut *transaction).await?;
        Ok(Arrival { transaction, namespace: namespace.into(), batch_id: batch_id.into() })
    }
}

impl Arrival {
    /// The batch that has the id already.
    pub async fn stored(&mut self) -> Result<Option<(BatchKey, Fingerprint)>> {
        let query = sqlx::query_as(
            "SELECT batch_key, to_jsonb(f) FROM batches b, LATERAL (
                 SELECT b.created_at, count(*) AS runs, count(*) FILTER (WHERE status = 'completed') AS completed,
                     count(*) FILTER (WHERE success) AS passed
                 FROM runs WHERE (namespace, batch_id) = ($1, $2)
             ) f WHERE (namespace, batch_id) = ($1, $2)",
        );
        let stored = query.bind(&self.namespace).bind(&self.batch_id).fetch_optional(&mut *self.transaction).await?;
        Ok(stored.map(|(key, Json(fingerprint))| (key, fingerprint)))
    }

    /// Returns its id, which gains a hash if another version of the team has it.
    pub async fn add_team(&mut self, team: &Value) -> Result<String> {
        let given = team["team_id"].as_str().context("a team has no id")?;
        let hashed = format!("{given}@{}", canonical::hash(team));
        let query = sqlx::query_scalar(
            "WITH new AS (
                 SELECT t.*, CASE WHEN EXISTS (
                     SELECT FROM teams old WHERE (old.namespace, old.team_id) = ($1, t.team_id)
                         AND (old.config_full, old.prompt_bundle_hash) <> (t.config_full, t.prompt_bundle_hash)
                 ) THEN $3 ELSE team_id END AS id
                 FROM jsonb_populate_record(NULL::teams, $2::jsonb) t
             ), added AS (
                 INSERT INTO teams (namespace, team_id, name, agents, topology, prompt_bundle_hash, config_full, created_at)
                 SELECT $1, id, name, agents, topology, prompt_bundle_hash, config_full, coalesce(created_at, now())
                 FROM new ON CONFLICT DO NOTHING
             )
             SELECT id FROM new",
        );
        Ok(query.bind(&self.namespace).bind(json(team)).bind(hashed).fetch_one(&mut *self.transaction).await?)
    }

    /// It is frozen, and has no owner and no queue, so no worker ever takes it up.
    pub async fn add_batch(mut self, batch: ImportedBatch<'_>) -> Result<Traces> {
        let ImportedBatch { columns, dataset, tasks, runs, scores } = batch;
        let dataset_key = datasets::insert(&mut self.transaction, &self.namespace, dataset, tasks).await?;
        let query = sqlx::query_as(
            "WITH batch AS (
                 INSERT INTO batches (namespace, batch_id, name, dataset_key, imported_runs, task_count, excluded, frozen,
                     created_at, team_id, conditions, scoring, team, model_name, temperature, seed, max_messages,
                     census, attempts)
                 SELECT $1, $2, $2, $3, $4, (SELECT count(*) FROM tasks WHERE dataset_key = $3), 0, true,
                     created_at, team_id, conditions, scoring, team, model_name, temperature, seed, max_messages,
                     census, attempts
                 FROM jsonb_populate_record(NULL::batches, $5::jsonb) RETURNING batch_key, scored
             ), listed AS (
                 INSERT INTO batch_tasks (namespace, batch_key, position)
                 SELECT $1, batch_key, position FROM batch, tasks WHERE dataset_key = $3
             )
             SELECT batch_key, scored, ARRAY(SELECT nextval('runs_run_id_seq') FROM generate_series(1, $4)) FROM batch",
        );
        let query = query.bind(&self.namespace).bind(&self.batch_id).bind(dataset_key).bind(runs.len() as i64);
        let (key, scored, run_ids): (BatchKey, bool, Vec<i64>) =
            query.bind(json(&columns)).fetch_one(&mut *self.transaction).await?;

        let shared = json!({"dataset_key": dataset_key, "scored": scored, "try": 1});
        self.add_rows("runs", &shared, run_ids.iter().copied().zip(runs)).await?;
        let shared = json!({"scoring": {}, "scored_at": columns["created_at"]});
        self.add_rows("scores", &shared, scores.iter().map(|(run, score)| (run_ids[*run], score))).await?;
        Ok(Traces { arrival: self, key, run_ids, events: Chunk::default() })
    }

    async fn add_rows(
        &mut self,
        table: &'static str,
        shared: &Value,
        rows: impl Iterator<Item = (i64, &Value)>,
    ) -> Result<()> {
        let mut chunk = Chunk::default();
        for (run_id, row) in rows {
            let mut row = row.clone();
            row["run_id"] = run_id.into();
            if chunk.push(&json(&row)) {
                self.insert(table, UNCHANGED, shared, chunk.take()).await?;
            }
        }
        self.insert(table, UNCHANGED, shared, chunk.take()).await.map(drop)
    }

    /// Inserts each object `x` of the JSON list `rows` into this batch, with the SQL object `changes` and then `shared`
    /// laid over it. Returns how many were new, which only for rows that batches share may be fewer.
    async fn insert(
        &mut self,
        table: &'static str,
        changes: &'static str,
        shared: &Value,
        rows: String,
    ) -> Result<u64> {
        if rows == "[]" {
            return Ok(0);
        }
        // The database numbers all but the runs, which other rows refer to.
        let columns = sqlx::query_scalar(
            "SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
             WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
                 AND (attidentity = '' OR attname = 'run_id')",
        );
        let columns: String = columns.bind(table).fetch_one(&mut *self.transaction).await?;
        let is_shared = ["datasets", "files", "teams", "experiments"].contains(&table);
        let on_conflict = if is_shared { "ON CONFLICT DO NOTHING" } else { "" };
        // `x || …` would build each row's jsonb again.
        let query = format!(
            "INSERT INTO {table} ({columns}) SELECT {columns}
             FROM jsonb_array_elements($1::jsonb) x,
                 jsonb_populate_record(jsonb_populate_record(NULL::{table}, x), {changes} || $2::jsonb) {on_conflict}"
        );
        let mut shared = shared.clone();
        (shared["namespace"], shared["batch_id"]) = (json!(self.namespace), json!(self.batch_id));
        let inserted = sqlx::query(AssertSqlSafe(query)).bind(rows).bind(json(&shared)).execute(&mut *self.transaction);
        Ok(inserted.await.with_context(|| format!("cannot store its {table}"))?.rows_affected())
    }
}

impl Traces {
    /// `run` is a place in [`ImportedBatch::runs`].
    pub async fn add(&mut self, run: usize, mut event: Value) -> Result<()> {
        event["run_id"] = self.run_ids[run].into();
        if self.events.push(&json(&event)) { self.send().await } else { Ok(()) }
    }

    pub async fn commit(mut self) -> Result<BatchKey> {
        self.send().await?;
        let Arrival { mut transaction, namespace, batch_id } = self.arrival;
        let query = sqlx::query(include_str!("import/finish.sql")).bind(namespace).bind(batch_id).bind(self.key);
        query.execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(self.key)
    }

    async fn send(&mut self) -> Result<()> {
        self.arrival.insert("events", UNCHANGED, &json!({"try": 1}), self.events.take()).await.map(drop)
    }
}
