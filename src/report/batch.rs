//! All that there is to say about one batch.

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::{
    api::{Summary, Verdict},
    store::{BatchRecord, Breakdown, GroundingSummary, Rates, Store},
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub namespace: String,
    pub batch_id: String,
    /// The k of `passAtK` and `passHatK`.
    pub attempts: u32,
    /// The figures of the batch's status, under the same names.
    #[serde(flatten)]
    pub summary: Summary,
    /// Of completed runs.
    pub format_valid_rate: Option<f64>,
    /// Tasks whose every attempt was scored. `passAtK` and `passHatK` rest on these alone.
    pub fully_attempted_tasks: u64,
    /// Tasks that at least one attempt passed.
    pub solved_tasks: u64,
    /// All that the batch spent, over `solved_tasks`.
    pub tokens_per_solved_task: Option<f64>,
    pub cost_per_solved_task: Option<f64>,
    /// `None` while runs are owed.
    pub verdict: Option<Verdict>,
    pub verdict_message: Option<String>,
    #[serde(flatten)]
    pub breakdown: Breakdown,
    pub grounding: Option<GroundingSummary>,
    pub strata: Vec<Stratum>,
}

#[derive(Debug, Serialize)]
pub struct Stratum {
    pub label: String,
    /// `None` for the tasks that lack the label.
    pub value: Option<String>,
    #[serde(flatten)]
    pub rates: Rates,
}

/// `by` names labels of the tasks, or `family` or `team`.
pub async fn report(store: &Store, batch: &BatchRecord, by: &[String]) -> Result<Report> {
    let (summary, tasks) = store.count_with_tasks(batch.batch_key).await?;
    let entry = store.history_entry(batch).await?.filter(|_| Rates::from(&summary).unfinished() == 0);
    let per_solved_task = |spent: f64| (tasks.solved > 0).then(|| spent / tasks.solved as f64);
    // Another harness may not have recorded it.
    let knows_format = batch.imported_from().is_none() || summary.format_valid > 0;
    let mut all_strata = Vec::new();
    for label in by {
        all_strata.extend(strata(store, batch, label).await?);
    }
    Ok(Report {
        namespace: batch.namespace.clone(),
        batch_id: batch.batch_id.clone(),
        attempts: batch.settings.attempts,
        format_valid_rate: (summary.completed > 0 && knows_format)
            .then(|| summary.format_valid as f64 / summary.completed as f64),
        fully_attempted_tasks: tasks.fully_attempted,
        solved_tasks: tasks.solved,
        tokens_per_solved_task: per_solved_task(summary.tokens.total as f64),
        cost_per_solved_task: summary.cost_usd.and_then(per_solved_task),
        verdict: entry.as_ref().map(|entry| entry.verdict),
        verdict_message: entry.map(|entry| entry.message),
        breakdown: store.breakdown(batch).await?,
        grounding: store.grounding(batch).await?,
        strata: all_strata,
        summary,
    })
}

pub async fn strata(store: &Store, batch: &BatchRecord, label: &str) -> Result<Vec<Stratum>> {
    let strata = store.strata(batch.batch_key, label).await?;
    ensure!(
        strata.iter().any(|(value, _)| value.is_some()),
        "no task of {} has the label {label:?}; there are: {}",
        batch.batch_id,
        store.label_names(batch.batch_key).await?.join(", ")
    );
    Ok(strata.into_iter().map(|(value, rates)| Stratum { label: label.into(), value, rates }).collect())
}
