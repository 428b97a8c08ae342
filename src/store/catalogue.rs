//! The batches of a namespace, newest first.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{BatchKey, Rates, Store};
use crate::api::Verdict;

/// In a pattern, `*` stands for any text and `?` for one character. An empty list lets everything through.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BatchFilter {
    pub ids: Vec<String>,
    pub exclude: Vec<String>,
    pub team: Option<String>,
    pub dataset: Option<String>,
    pub model: Option<String>,
    pub since: Option<Timestamp>,
    pub before: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct CatalogueRow {
    /// Give it as `after` for the next page.
    #[serde(skip_serializing)]
    pub batch_key: BatchKey,
    pub batch_id: String,
    pub created_at: Timestamp,
    pub team: String,
    pub team_id: String,
    pub model: Option<String>,
    pub dataset: String,
    #[serde(flatten)]
    pub rates: Rates,
    pub total_tokens: u64,
    pub cost_usd: Option<f64>,
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing)]
    recorded_as_finished: bool,
}

impl Store {
    pub async fn catalogue(
        &self,
        namespace: &str,
        filter: &BatchFilter,
        after: Option<BatchKey>,
        limit: u32,
    ) -> Result<Vec<CatalogueRow>> {
        let patterns = |globs: &[String]| globs.iter().map(|glob| like(glob)).collect::<Vec<_>>();
        let query = sqlx::query_scalar(include_str!("catalogue.sql"))
            .bind(namespace)
            .bind(patterns(&filter.ids))
            .bind(patterns(&filter.exclude))
            .bind(filter.team.as_deref().map(like))
            .bind(filter.dataset.as_deref().map(like))
            .bind(filter.model.as_deref().map(like))
            .bind(filter.since.map(|time| time.to_string()))
            .bind(filter.before.map(|time| time.to_string()))
            .bind(after)
            .bind(i64::from(limit));
        let mut rows: Vec<CatalogueRow> = self.rows(query).await?;
        // Whoever runs a batch records its summary now and then, and may have been killed since.
        for row in rows.iter_mut().filter(|row| !row.recorded_as_finished) {
            let summary = self.count(row.batch_key).await?;
            (row.rates, row.total_tokens, row.cost_usd) = ((&summary).into(), summary.tokens.total, summary.cost_usd);
            row.verdict = None;
        }
        Ok(rows)
    }
}

fn like(glob: &str) -> String {
    glob.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_").replace('*', "%").replace('?', "_")
}
