//! Datasets, stored once for each version.

use anyhow::Result;
use futures::{Stream, StreamExt};
use serde::Deserialize;
use sqlx::types::Json;

use super::{Store, json::json};
use crate::dataset::{Task, Tasks};

/// Tasks sent in one statement.
const CHUNK: usize = 1000;

#[derive(Clone, Debug, Deserialize)]
pub struct DatasetVersion {
    pub dataset_key: i64,
    pub name: String,
    pub version: String,
}

impl Store {
    /// Stores all of the tasks or none. A version that is there already costs one look-up.
    pub async fn store_dataset(&self, namespace: &str, name: &str, tasks: &Tasks) -> Result<DatasetVersion> {
        loop {
            let stored = sqlx::query_scalar(
                "SELECT to_jsonb(d) FROM datasets d WHERE (namespace, name, version) = ($1, $2, $3)",
            );
            match self.fetch(stored.bind(namespace).bind(name).bind(tasks.version())).await? {
                Some(stored) => return Ok(stored),
                None => self.insert_dataset(namespace, name, tasks).await?,
            }
        }
    }

    async fn insert_dataset(&self, namespace: &str, name: &str, tasks: &Tasks) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let key: Option<i64> = sqlx::query_scalar(
            "INSERT INTO datasets (namespace, name, version) VALUES ($1, $2, $3)
             ON CONFLICT DO NOTHING RETURNING dataset_key",
        )
        .bind(namespace)
        .bind(name)
        .bind(tasks.version())
        .fetch_optional(&mut *transaction)
        .await?;
        let Some(key) = key else { return Ok(()) };

        let mut remaining = tasks.iter();
        for first in (0..tasks.len()).step_by(CHUNK) {
            let chunk: Vec<Task> = remaining.by_ref().take(CHUNK).collect::<Result<_, _>>()?;
            sqlx::query(
                "INSERT INTO tasks (namespace, dataset_key, position, task_id, question, gold, file_name,
                     requires_web, annotator_meta, family, labels, attachments, database, documents, corpus)
                 SELECT $1, $2, $3 + ordinality, id, question, gold, file_name,
                     requires_web, annotator_meta, family, labels, attachments, database, documents, corpus
                 FROM ROWS FROM (json_to_recordset($4::json) AS (id text, question text, gold jsonb, file_name text,
                     requires_web boolean, annotator_meta jsonb, family text, labels jsonb,
                     attachments jsonb, database jsonb, documents jsonb, corpus jsonb)) WITH ORDINALITY",
            )
            .bind(namespace)
            .bind(key)
            .bind(i32::try_from(first)?)
            .bind(json(&chunk))
            .execute(&mut *transaction)
            .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// The tasks of a dataset in order, each with its position.
    pub fn tasks(&self, dataset: &DatasetVersion) -> impl Stream<Item = Result<(i32, Task)>> + Unpin {
        sqlx::query_as("SELECT position, task_json(tasks) FROM tasks WHERE dataset_key = $1 ORDER BY position")
            .bind(dataset.dataset_key)
            .fetch(&self.pool)
            .map(|row| Ok(row.map(|(position, Json(task))| (position, task))?))
    }
}
