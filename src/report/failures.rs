//! The runs that did not pass.

use anyhow::Result;
use serde::Serialize;

use crate::store::{BatchRecord, FailureGroup, Rates, RunFilter, RunRow, RunState, Store};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failures {
    pub batch_id: String,
    #[serde(flatten)]
    pub rates: Rates,
    /// They cover every failure.
    pub groups: Vec<FailureGroup>,
    /// The first page; `Store::runs` gives the rest.
    pub runs: Vec<RunRow>,
}

pub async fn failures(store: &Store, batch: &BatchRecord, states: &[RunState], limit: u32) -> Result<Failures> {
    Ok(Failures {
        batch_id: batch.batch_id.clone(),
        rates: (&store.count(batch.batch_key).await?).into(),
        groups: store.failure_groups(batch, states).await?,
        runs: store.runs(batch, &RunFilter { states: states.into(), ..RunFilter::default() }, limit).await?,
    })
}
