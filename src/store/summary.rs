//! A batch's figures. Status, metrics and `mv_batch_summary` all come from here.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{BatchKey, Store, json::json};
use crate::{
    api::{Summary, Tokens},
    stats::{self, Tally},
};

#[derive(Deserialize)]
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
    spent_tokens: u64,
    spent_usd: Option<f64>,
    usage_incomplete: bool,
    endings: BTreeMap<String, u64>,
    /// Passed runs, completed runs, and how many tasks have those.
    tallies: Vec<(u32, u32, u64)>,
}

impl Store {
    /// Counts the batch's runs as of one moment, and records the result in `mv_batch_summary`.
    pub async fn summarise(&self, key: BatchKey) -> Result<Summary> {
        let query = sqlx::query_scalar(include_str!("summary/count.sql")).bind(key);
        let summary = Summary::from(self.fetch::<Counted>(query).await?.context("the batch is no longer stored")?);
        sqlx::query(include_str!("summary/record.sql")).bind(key).bind(json(&summary)).execute(&self.pool).await?;
        Ok(summary)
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
            passed,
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
                overhead: spent_tokens.saturating_sub(input + output),
                total: spent_tokens,
                incomplete: counted.usage_incomplete,
            },
            cost_usd: counted.spent_usd,
        }
    }
}
