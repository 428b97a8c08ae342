//! Hypotheses about pairs of batches.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, json::json};
use crate::stats::{Finding, Paired};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct Experiment {
    pub name: String,
    pub hypothesis: String,
    /// What the hypothesis says of `batch_after`.
    pub expected: Finding,
    pub batch_before: String,
    pub batch_after: Option<String>,
    pub proposed_at: Timestamp,
    pub outcome: Option<ExperimentOutcome>,
    pub conclusion: Option<String>,
    pub paired: Option<Paired>,
    pub concluded_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ExperimentOutcome {
    Supported,
    Refuted,
    Inconclusive,
}

impl Store {
    /// Oldest first.
    pub async fn experiments(&self, namespace: &str) -> Result<Vec<Experiment>> {
        let query =
            sqlx::query_scalar("SELECT to_jsonb(e) FROM experiments e WHERE namespace = $1 ORDER BY proposed_at");
        self.rows(query.bind(namespace)).await
    }

    /// False if the name is taken.
    pub async fn propose(&self, namespace: &str, experiment: &Experiment) -> Result<bool> {
        let query = sqlx::query(
            "INSERT INTO experiments (namespace, name, hypothesis, expected, batch_before, batch_after, proposed_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7::timestamptz) ON CONFLICT DO NOTHING",
        )
        .bind(namespace)
        .bind(&experiment.name)
        .bind(&experiment.hypothesis)
        .bind(experiment.expected.to_string())
        .bind(&experiment.batch_before)
        .bind(&experiment.batch_after)
        .bind(experiment.proposed_at.to_string());
        Ok(query.execute(&self.pool).await?.rows_affected() == 1)
    }

    pub async fn record_conclusion(&self, namespace: &str, experiment: &Experiment) -> Result<()> {
        let query = sqlx::query(
            "UPDATE experiments
             SET (batch_after, outcome, conclusion, paired, concluded_at) = ($3, $4, $5, $6::jsonb, $7::timestamptz)
             WHERE (namespace, name) = ($1, $2)",
        )
        .bind(namespace)
        .bind(&experiment.name)
        .bind(&experiment.batch_after)
        .bind(experiment.outcome.map(|outcome| outcome.to_string()))
        .bind(&experiment.conclusion)
        .bind(json(&experiment.paired))
        .bind(experiment.concluded_at.map(|time| time.to_string()));
        query.execute(&self.pool).await?;
        Ok(())
    }
}
