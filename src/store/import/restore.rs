//! Puts back the rows of `export --all`, under this database's keys.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Arrival, Chunk, UNCHANGED};
use crate::store::BatchKey;

const WITH_NEW_RUN_ID: &str =
    "jsonb_build_object('run_id', (SELECT new FROM pg_temp.run_ids WHERE old = (x ->> 'run_id')::bigint))";

/// The batches that a row names are taken to come with the same prefix.
const WITH_PREFIX: &str = "(
    SELECT coalesce(jsonb_object_agg(key, ($2::jsonb ->> 'prefix') || value), '{}') FROM jsonb_each_text(x)
    WHERE key IN ('baseline_batch_id', 'batch_before', 'batch_after', 'name'))";

pub struct Restore {
    arrival: Arrival,
    /// What is laid over each row. The batch is nobody's, so nothing runs until its manifest is applied.
    shared: Value,
    has_tasks: bool,
    table: &'static str,
    rows: Chunk,
}

impl Arrival {
    pub async fn restore(mut self, prefix: &str) -> Result<Restore> {
        let query =
            sqlx::query("CREATE TEMP TABLE run_ids (old bigint PRIMARY KEY, new bigint NOT NULL) ON COMMIT DROP");
        query.execute(&mut *self.transaction).await?;
        let shared = json!({"prefix": prefix, "owner": null, "frozen": true, "dataset_key": null, "batch_key": null});
        Ok(Restore { arrival: self, shared, has_tasks: false, table: "", rows: Chunk::default() })
    }
}

impl Restore {
    /// The tables come in the order of [`Rows::TABLES`](crate::store::Rows::TABLES).
    pub async fn add(&mut self, table: &'static str, row: &str) -> Result<()> {
        if table != self.table {
            self.send().await?;
            self.table = table;
        }
        if self.rows.push(row) { self.send().await } else { Ok(()) }
    }

    pub async fn commit(mut self) -> Result<BatchKey> {
        self.send().await?;
        let key = self.shared["batch_key"].as_i64().context("it holds no batch")?;
        let query = sqlx::query_scalar(
            "SELECT count(r.run_id) <= coalesce(imported_runs, task_count::bigint * attempts)
             FROM batches b LEFT JOIN runs r USING (namespace, batch_id) WHERE batch_key = $1 GROUP BY batch_key",
        );
        let adds_up: bool = query.bind(key).fetch_one(&mut *self.arrival.transaction).await?;
        ensure!(adds_up, "it has more runs than its batch planned; export the batch again");
        self.arrival.transaction.commit().await?;
        Ok(key)
    }

    async fn send(&mut self) -> Result<()> {
        let Self { arrival, shared, has_tasks, table, rows } = self;
        let rows = rows.take();
        match *table {
            "datasets" => {
                let is_new = arrival.insert(table, UNCHANGED, shared, rows.clone()).await? > 0;
                let query = sqlx::query_scalar(
                    "SELECT dataset_key FROM datasets
                     WHERE (namespace, name, version) = ($1, $2::jsonb -> 0 ->> 'name', $2::jsonb -> 0 ->> 'version')",
                );
                let key: Option<i64> =
                    query.bind(&arrival.namespace).bind(rows).fetch_optional(&mut *arrival.transaction).await?;
                shared["dataset_key"] = key.into();
                *has_tasks = !is_new;
            }
            // A version of a dataset never changes.
            "tasks" if *has_tasks => {}
            "batches" => {
                arrival.insert(table, WITH_PREFIX, shared, rows).await?;
                shared["batch_key"] = arrival.stored().await?.map(|(key, _)| key).into();
            }
            "runs" => {
                let query = sqlx::query(
                    "INSERT INTO pg_temp.run_ids
                     SELECT (x ->> 'run_id')::bigint, nextval('runs_run_id_seq') FROM jsonb_array_elements($1::jsonb) x",
                );
                query.bind(&rows).execute(&mut *arrival.transaction).await?;
                arrival.insert(table, WITH_NEW_RUN_ID, shared, rows).await?;
            }
            "history" | "experiments" => drop(arrival.insert(table, WITH_PREFIX, shared, rows).await?),
            _ => drop(arrival.insert(table, WITH_NEW_RUN_ID, shared, rows).await?),
        }
        Ok(())
    }
}
