//! The history of each profile, as people read it and carry it over.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{BatchRecord, Store, json::json};
use crate::api::{Gate, Verdict};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct HistoryEntry {
    pub profile: String,
    pub scope: String,
    pub label: String,
    pub verdict: Verdict,
    pub message: String,
    /// `None` in a seeded entry.
    pub batch_id: Option<String>,
    /// The batch of the entry that a seeded one was copied from.
    pub seed_batch_id: Option<String>,
    pub baseline_batch_id: Option<String>,
    /// What the batch was judged by.
    #[serde(skip_serializing)]
    pub gate: Option<Gate>,
    pub finished_at: Timestamp,
}

/// An entry that no batch of its scope earned.
#[derive(Clone, Debug, Serialize)]
pub struct Seed {
    pub profile: String,
    pub label: String,
    pub verdict: Verdict,
    pub message: String,
    pub seed_batch_id: Option<String>,
    pub finished_at: Option<Timestamp>,
}

impl Store {
    /// The entries of one profile or of all, in every scope: by profile, and then oldest first.
    pub async fn history(&self, namespace: &str, profile: Option<&str>) -> Result<Vec<HistoryEntry>> {
        let query = match profile {
            Some(profile) => sqlx::query_scalar(
                "SELECT to_jsonb(h) FROM history h WHERE (namespace, profile) = ($1, $2) ORDER BY entry_id",
            )
            .bind(namespace)
            .bind(profile),
            None => {
                sqlx::query_scalar("SELECT to_jsonb(h) FROM history h WHERE namespace = $1 ORDER BY profile, entry_id")
                    .bind(namespace)
            }
        };
        self.rows(query).await
    }

    pub async fn history_entry(&self, batch: &BatchRecord) -> Result<Option<HistoryEntry>> {
        let query = sqlx::query_scalar("SELECT to_jsonb(h) FROM history h WHERE (namespace, batch_id) = ($1, $2)");
        self.row(query.bind(&batch.namespace).bind(&batch.batch_id)).await
    }

    /// Adds the seeds, in order, of the profiles that have no entry in `scope` yet. Returns the profile of each.
    pub async fn seed_history(&self, namespace: &str, scope: &str, seeds: &[Seed]) -> Result<Vec<String>> {
        let mut transaction = self.pool.begin().await?;
        // Two commands at once would each find the scope empty.
        sqlx::query("LOCK TABLE history IN SHARE ROW EXCLUSIVE MODE").execute(&mut *transaction).await?;
        let query = sqlx::query_scalar(
            "INSERT INTO history (namespace, scope, profile, label, verdict, message, seed_batch_id, finished_at)
             SELECT $1, $2, profile, label, verdict, message, seed_batch_id, coalesce(finished_at, now())
             FROM jsonb_populate_recordset(NULL::history, $3::jsonb) WITH ORDINALITY seed
             WHERE NOT EXISTS (SELECT FROM history WHERE (namespace, profile, scope) = ($1, seed.profile, $2))
             ORDER BY ordinality
             RETURNING profile",
        );
        let seeded = query.bind(namespace).bind(scope).bind(json(&seeds)).fetch_all(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(seeded)
    }
}
