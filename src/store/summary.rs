//! A batch's figures. Status, metrics and `mv_batch_summary` all come from here.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{BatchKey, Rates, Store, json::json};
use crate::{
    api::{ModelCalls, Summary, Tokens},
    stats::{self, Tally},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counted {
    total: u64,
    attempts: u32,
    excluded: u64,
    scored: bool,
    running: u64,
    completed: u64,
    crashed: u64,
    passed: u64,
    format_valid: u64,
    tool_errors: u64,
    input: u64,
    output: u64,
    /// Tokens of imported runs that are not known to be input or output, and are no overhead.
    undivided: u64,
    spent_tokens: u64,
    spent_usd: Option<f64>,
    usage_incomplete: bool,
    cached_replies: Option<u64>,
    model_calls: ModelCalls,
    endings: BTreeMap<String, u64>,
    /// Passed runs, completed runs, and how many tasks have those.
    tallies: Vec<(u32, u32, u64)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TaskCounts {
    /// At least one attempt passed.
    pub solved: u64,
    /// Every attempt was scored.
    pub fully_attempted: u64,
}

impl Store {
    /// Counts the batch's runs as of one moment, and records the result in `mv_batch_summary`.
    pub async fn summarise(&self, key: BatchKey) -> Result<Summary> {
        let summary = self.count(key).await?;
        sqlx::query(include_str!("summary/record.sql")).bind(key).bind(json(&summary)).execute(&self.pool).await?;
        Ok(summary)
    }

    /// Counts the batch's runs as of one moment, and writes nothing.
    pub async fn count(&self, key: BatchKey) -> Result<Summary> {
        Ok(self.count_with_tasks(key).await?.0)
    }

    pub async fn count_with_tasks(&self, key: BatchKey) -> Result<(Summary, TaskCounts)> {
        let query = sqlx::query_scalar(include_str!("summary/count.sql")).bind(key);
        let counted: Counted = self.row(query).await?.context("the batch is no longer stored")?;
        let mut counts = TaskCounts::default();
        for &(passed, completed, tasks) in &counted.tallies {
            counts.solved += if passed > 0 { tasks } else { 0 };
            counts.fully_attempted += if completed >= counted.attempts { tasks } else { 0 };
        }
        Ok((counted.into(), counts))
    }

    /// The rates for each value of a label, or of `family` or `team`.
    pub async fn strata(&self, key: BatchKey, label: &str) -> Result<Vec<(Option<String>, Rates)>> {
        let query = sqlx::query_scalar(include_str!("summary/strata.sql")).bind(key).bind(label);
        let strata: Vec<(Option<String>, Counted)> = self.rows(query).await?;
        Ok(strata.into_iter().map(|(value, counted)| (value, Rates::from(&Summary::from(counted)))).collect())
    }

    /// What [`Self::strata`] can divide the batch by.
    pub async fn label_names(&self, key: BatchKey) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT to_jsonb(label) FROM batches b JOIN batch_tasks listed USING (batch_key),
                 LATERAL (SELECT family, labels FROM tasks WHERE (dataset_key, position) = (b.dataset_key, listed.position) OFFSET 0) t,
                 jsonb_object_keys(t.labels || listed.labels || jsonb_strip_nulls(jsonb_build_object('family', family, 'team', ''))) label
             WHERE batch_key = $1 ORDER BY 1",
        );
        self.rows(query.bind(key)).await
    }
}

impl Rates {
    /// The runs of several batches taken together. It has no interval, since they may repeat the same tasks.
    pub fn pooled<'a>(batches: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let sum = |of: fn(&Self) -> u64| batches.clone().map(of).sum();
        let counted = Counted {
            total: sum(|rates| rates.total),
            running: sum(|rates| rates.running),
            completed: sum(|rates| rates.completed),
            crashed: sum(|rates| rates.crashed),
            passed: sum(|rates| rates.passed.unwrap_or(0)),
            // With unscored runs among them, no share of the completed runs would mean anything.
            scored: batches.clone().all(|rates| rates.completed == 0 || rates.pass_at_1.is_some()),
            ..Counted::default()
        };
        Self::from(&Summary::from(counted))
    }
}

impl From<Counted> for Summary {
    fn from(counted: Counted) -> Self {
        let Counted { total, attempts, running, completed, crashed, passed, input, output, spent_tokens, .. } = counted;
        let tallies: Vec<_> = counted
            .tallies
            .into_iter()
            .map(|(passed, completed, tasks)| (Tally { passed, completed }, tasks))
            .collect();
        let share_of = |runs: u64| (counted.scored && runs > 0).then(|| passed as f64 / runs as f64);
        Self {
            total,
            pending: total - running - completed - crashed,
            running,
            completed,
            crashed,
            passed: counted.scored.then_some(passed),
            excluded: counted.excluded,
            unscored: !counted.scored,
            pass_at_1: share_of(completed),
            pass_at_1_of_all: share_of(completed + crashed).filter(|_| completed > 0),
            interval: stats::interval(&tallies),
            pass_at_k: stats::pass_at_k(&tallies, attempts),
            pass_hat_k: stats::pass_hat_k(&tallies, attempts),
            endings: counted.endings,
            format_valid: counted.format_valid,
            tool_errors: counted.tool_errors,
            tokens: Tokens {
                input,
                output,
                overhead: spent_tokens.saturating_sub(input + output + counted.undivided),
                total: spent_tokens,
                incomplete: counted.usage_incomplete,
            },
            cost_usd: counted.spent_usd,
            cached_replies: counted.cached_replies,
            model_calls: counted.model_calls,
        }
    }
}
