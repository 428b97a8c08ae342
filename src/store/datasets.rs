//! Datasets, stored once for each version.

use std::io::Read;

use anyhow::Result;
use futures::{Stream, StreamExt};
use serde::Deserialize;
use sqlx::{PgConnection, types::Json};

use super::Store;
use crate::{
    api::ScorerName,
    dataset::{Task, Tasks},
};

/// About how much goes in one statement.
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Deserialize)]
pub struct DatasetVersion {
    pub dataset_key: i64,
    pub name: String,
    pub version: String,
    /// The one that its preset brings.
    pub scorer: Option<ScorerName>,
}

/// What a load was for.
#[derive(Clone, Copy)]
pub enum Load<'a> {
    /// `evalyard load`, under this name.
    Named(&'a str),
    /// A loader Job, which was given this request.
    Job(&'a str),
}

impl Load<'_> {
    fn request(self) -> String {
        match self {
            Self::Named(name) => format!("name/{name}"),
            Self::Job(request) => format!("job/{request}"),
        }
    }
}

impl Store {
    /// Stores all of the tasks and their files, or none. A version that is there already costs one look-up.
    pub async fn store_dataset(&self, namespace: &str, name: &str, tasks: &Tasks) -> Result<DatasetVersion> {
        loop {
            let stored = sqlx::query_scalar(
                "SELECT to_jsonb(d) FROM datasets d WHERE (namespace, name, version) = ($1, $2, $3)",
            );
            match self.fetch(stored.bind(namespace).bind(name).bind(tasks.version())).await? {
                Some(stored) => return Ok(stored),
                None => {
                    let mut transaction = self.pool.begin().await?;
                    insert(&mut transaction, namespace, name, tasks).await?;
                    transaction.commit().await?;
                }
            }
        }
    }

    pub async fn record_load(&self, namespace: &str, load: Load<'_>, dataset: &DatasetVersion) -> Result<()> {
        let query = sqlx::query("SELECT record_load($1, $2, $3)");
        query.bind(namespace).bind(load.request()).bind(dataset.dataset_key).execute(&self.pool).await?;
        Ok(())
    }

    /// The version that this load last gave.
    pub async fn loaded(&self, namespace: &str, load: Load<'_>) -> Result<Option<DatasetVersion>> {
        let query = sqlx::query_scalar(
            "SELECT to_jsonb(d) FROM loads l JOIN datasets d USING (dataset_key) WHERE (l.namespace, request) = ($1, $2)",
        );
        self.fetch(query.bind(namespace).bind(load.request())).await
    }

    /// The tasks of a dataset in order, each with its position.
    pub fn tasks(&self, dataset: &DatasetVersion) -> impl Stream<Item = Result<(i32, Task)>> + Unpin {
        sqlx::query_as("SELECT position, task_json(tasks) FROM tasks WHERE dataset_key = $1 ORDER BY position")
            .bind(dataset.dataset_key)
            .fetch(&self.pool)
            .map(|row| Ok(row.map(|(position, Json(task))| (position, task))?))
    }
}

/// Returns the key of the version, which may be there already. It must be called in a transaction.
pub(super) async fn insert(connection: &mut PgConnection, namespace: &str, name: &str, tasks: &Tasks) -> Result<i64> {
    let key: Option<i64> = sqlx::query_scalar("SELECT open_dataset($1, $2, $3, $4)")
        .bind(namespace)
        .bind(name)
        .bind(tasks.version())
        .bind(tasks.scorer().map(|scorer| scorer.to_string()))
        .fetch_one(&mut *connection)
        .await?;
    let Some(key) = key else {
        let stored =
            sqlx::query_scalar("SELECT dataset_key FROM datasets WHERE (namespace, name, version) = ($1, $2, $3)");
        return Ok(stored.bind(namespace).bind(name).bind(tasks.version()).fetch_one(connection).await?);
    };

    // They come sorted, so two loads that share files cannot deadlock.
    for (sha256, content) in tasks.files() {
        insert_file(connection, namespace, &sha256, content).await?;
    }
    let (mut chunk, mut sent) = (String::new(), 0);
    for (count, task) in (1..).zip(tasks.encoded()) {
        chunk.extend([if chunk.is_empty() { "[" } else { "," }, &task?]);
        if chunk.len() >= CHUNK_BYTES || count as usize == tasks.len() {
            let query = sqlx::query("SELECT add_tasks($1, $2, $3::json)").bind(key).bind::<i32>(sent);
            query.bind(std::mem::take(&mut chunk) + "]").execute(&mut *connection).await?;
            sent = count;
        }
    }
    Ok(key)
}

async fn insert_file(
    connection: &mut PgConnection,
    namespace: &str,
    sha256: &str,
    mut content: impl Read,
) -> Result<()> {
    let stored = sqlx::query_scalar("SELECT EXISTS (SELECT FROM files WHERE (namespace, sha256) = ($1, $2))");
    if stored.bind(namespace).bind(sha256).fetch_one(&mut *connection).await? {
        return Ok(());
    }
    for part in 0_i32.. {
        let mut bytes = Vec::new();
        if content.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut bytes)? == 0 {
            break;
        }
        let query = sqlx::query("SELECT add_file_part($1, $2, $3, $4)").bind(namespace).bind(sha256);
        query.bind(part).bind(bytes).execute(&mut *connection).await?;
    }
    Ok(())
}
