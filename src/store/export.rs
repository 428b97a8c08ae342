//! A batch's rows, one at a time, as of one moment. Memory does not grow with the batch.

use anyhow::Result;
use futures::TryStreamExt;
use sqlx::{AssertSqlSafe, Postgres, Transaction};

use super::{BatchRecord, Store};

/// Of the form that `export --all` writes and `import` reads.
pub const EXPORT_VERSION: u32 = 1;

/// A query for a batch's rows. It may use `b`, the batch; `$1` and `$2` are its namespace and id.
#[derive(Clone, Copy)]
pub struct Rows(&'static str);

macro_rules! of_each_run {
    ($columns:literal, $table:literal, $order:literal) => {
        Rows(concat!(
            "SELECT ",
            $columns,
            " FROM runs r, LATERAL (SELECT * FROM ",
            $table,
            " x WHERE run_id = r.run_id ORDER BY ",
            $order,
            " OFFSET 0) x WHERE (r.namespace, r.batch_id) = ($1, $2) ORDER BY r.task_id, r.attempt, ",
            $order
        ))
    };
}

impl Rows {
    /// With what their tasks say.
    pub const RUNS: Self = Self(
        "SELECT r.*, t.* FROM runs r, LATERAL (
             SELECT question, gold_answer, family,
                 labels || coalesce((SELECT labels FROM batch_tasks WHERE batch_key = (SELECT batch_key FROM b)
                                     AND position = tasks.position), '{}') AS labels
             FROM tasks WHERE (dataset_key, task_id) = (r.dataset_key, r.task_id) OFFSET 0
         ) t WHERE (namespace, batch_id) = ($1, $2) ORDER BY task_id, attempt",
    );

    /// Of every try, with the batch, task and attempt that they belong to.
    pub const EVENTS: Self = of_each_run!("r.batch_id, r.task_id, r.attempt, x.*", "events", "x.try, x.seq");

    /// Every stored row that belongs to the batch, by table. Each row follows those that it refers to.
    pub const TABLES: [(&str, Self); 14] = [
        ("datasets", Self("SELECT * FROM datasets WHERE dataset_key = (SELECT dataset_key FROM b)")),
        (
            "files",
            Self(
                "SELECT f.* FROM (
                     SELECT DISTINCT file ->> 'sha256' AS sha256
                     FROM tasks, jsonb_array_elements(attachments || jsonb_build_array(database, corpus)) file
                     WHERE dataset_key = (SELECT dataset_key FROM b) ORDER BY 1
                 ) used, LATERAL (SELECT * FROM files WHERE (namespace, sha256) = ($1, used.sha256) ORDER BY part OFFSET 0) f",
            ),
        ),
        ("tasks", Self("SELECT * FROM tasks WHERE dataset_key = (SELECT dataset_key FROM b) ORDER BY position")),
        (
            "teams",
            Self(
                "SELECT * FROM teams WHERE namespace = $1 AND team_id = ANY (ARRAY(
                     SELECT team_id FROM b UNION SELECT team_id FROM runs WHERE (namespace, batch_id) = ($1, $2)))",
            ),
        ),
        ("batches", Self("SELECT * FROM b")),
        ("batch_tasks", Self("SELECT * FROM batch_tasks WHERE batch_key = (SELECT batch_key FROM b) ORDER BY position")),
        ("runs", Self("SELECT * FROM runs WHERE (namespace, batch_id) = ($1, $2) ORDER BY task_id, attempt")),
        ("queue", Self("SELECT * FROM queue WHERE batch_key = (SELECT batch_key FROM b) ORDER BY position, attempt")),
        ("tries", of_each_run!("x.*", "tries", "x.try")),
        ("events", of_each_run!("x.*", "events", "x.try, x.seq")),
        ("scores", Self("SELECT * FROM scores WHERE (namespace, batch_id) = ($1, $2) ORDER BY scorer, run_id")),
        ("grounding", Self("SELECT * FROM grounding WHERE (namespace, batch_id) = ($1, $2) ORDER BY task_id, attempt")),
        ("history", Self("SELECT * FROM history WHERE (namespace, batch_id) = ($1, $2)")),
        ("experiments", Self("SELECT * FROM experiments WHERE namespace = $1 AND $2 IN (batch_before, batch_after) ORDER BY name")),
    ];
}

pub struct Export<'a> {
    batch: &'a BatchRecord,
    snapshot: Transaction<'static, Postgres>,
}

impl Store {
    pub async fn export<'a>(&self, batch: &'a BatchRecord) -> Result<Export<'a>> {
        let mut snapshot = self.snapshot().await?;
        sqlx::query("SET LOCAL timezone = 'UTC'").execute(&mut *snapshot).await?;
        Ok(Export { batch, snapshot })
    }
}

impl Export<'_> {
    /// Gives each row as a JSON object on one line, and returns how many there were.
    pub async fn objects(&mut self, rows: Rows, each: impl FnMut(String) -> Result<()>) -> Result<u64> {
        self.stream(format!("SELECT to_json(x)::text FROM ({}) x", rows.0), each).await
    }

    /// Gives the names of the columns, and then each row's values as text.
    pub async fn records(&mut self, rows: Rows, mut each: impl FnMut(Vec<Option<String>>) -> Result<()>) -> Result<()> {
        let nulls = format!("SELECT x.* FROM (SELECT) one LEFT JOIN ({} LIMIT 0) x ON true", rows.0);
        self.stream(format!("SELECT ARRAY(SELECT json_object_keys(to_json(x))) FROM ({nulls}) x"), &mut each).await?;
        let values = format!("SELECT ARRAY(SELECT value FROM json_each_text(to_json(x))) FROM ({}) x", rows.0);
        self.stream(values, each).await.map(drop)
    }

    async fn stream<T>(&mut self, query: String, mut each: impl FnMut(T) -> Result<()>) -> Result<u64>
    where
        T: for<'r> sqlx::Decode<'r, Postgres> + sqlx::Type<Postgres> + Send + Unpin,
    {
        // Put together from the constants of this file alone.
        let query = format!("WITH b AS (SELECT * FROM batches WHERE (namespace, batch_id) = ($1, $2)) {query}");
        let query = sqlx::query_scalar(AssertSqlSafe(query)).bind(&self.batch.namespace).bind(&self.batch.batch_id);
        let (mut rows, mut count) = (query.fetch(&mut *self.snapshot), 0);
        while let Some(row) = rows.try_next().await? {
            each(row)?;
            count += 1;
        }
        Ok(count)
    }
}
