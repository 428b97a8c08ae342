//! A campaign with no cluster: its cells join the batches of the manifests, and run one after another.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use kube::ResourceExt;

use super::{environment::Files, results::Finished, shared::Shared};
use crate::{
    api::{EvalCampaign, Manifests},
    batch::{self, Environment, Hold},
    campaign::{self, Cell, Inputs, Observation},
    store::{Grid, Store},
};

pub struct LaidOut {
    campaign: EvalCampaign,
    cells: Vec<Cell>,
}

/// Adds the cells of each campaign to `manifests`. With `fresh`, they are those of a new round.
pub async fn lay_out(store: &Store, manifests: &mut Manifests, shared: &Shared, fresh: bool) -> Result<Vec<LaidOut>> {
    let mut laid_out = Vec::new();
    for (campaign, folder) in manifests.campaigns.clone() {
        let cells = cells(store, manifests, &campaign, &folder, shared, fresh).await;
        let cells = cells.with_context(|| format!("EvalCampaign {:?}", campaign.name_any()))?;
        manifests.batches.extend(cells.iter().map(|cell| (cell.batch.clone(), folder.clone())));
        laid_out.push(LaidOut { campaign, cells });
    }
    Ok(laid_out)
}

async fn cells(
    store: &Store,
    manifests: &Manifests,
    campaign: &EvalCampaign,
    folder: &Path,
    shared: &Shared,
    fresh: bool,
) -> Result<Vec<Cell>, Hold> {
    let inputs = inputs(manifests, campaign, folder, shared, Some(store)).await?;
    let (namespace, name) = (campaign.namespace().unwrap_or_default(), campaign.name_any());
    let mut rounds = store.rounds(&namespace, &name).await?;
    if fresh {
        rounds.current = Timestamp::from_millisecond(Timestamp::now().as_millisecond()).ok();
    }
    let mut cells = campaign::cells(campaign, &inputs, rounds.current)?;
    store.save_rounds(&namespace, &name, &rounds).await?;
    campaign::record(store, campaign, rounds.current, &mut cells).await?;
    for cell in &mut cells {
        cell.batch.spec.suspend = campaign.is_suspended();
    }
    Ok(cells)
}

/// `store` is needed only for a dataset that was loaded earlier.
pub async fn inputs(
    manifests: &Manifests,
    campaign: &EvalCampaign,
    folder: &Path,
    shared: &Shared,
    store: Option<&Store>,
) -> Result<Inputs, Hold> {
    let mut inputs = Inputs::default();
    for team in &campaign.spec.matrix.teams {
        let batch = &campaign::template_batch(campaign, team);
        inputs.teams.insert(team.clone(), Files { manifests, batch, folder, shared }.team()?);
    }
    let batch = &campaign::template_batch(campaign, "");
    inputs.tasks = match (Files { manifests, batch, folder, shared }.read_dataset().await?, store) {
        (None, Some(store)) => Some(batch::stored_dataset(store, batch).await?.version),
        (read, _) => read.map(|tasks| tasks.version().into()),
    };
    Ok(inputs)
}

/// The campaign with its status, and its grid.
pub async fn finish(store: &Store, laid_out: LaidOut, finished: &[Finished]) -> Result<(EvalCampaign, Grid)> {
    let LaidOut { mut campaign, cells } = laid_out;
    let grid = store.grid(&campaign.namespace().unwrap_or_default(), &campaign.name_any()).await?;
    let grid = grid.context("the campaign is no longer stored")?;
    let batches = finished.iter().map(|done| &done.batch).filter(|batch| batch.namespace() == campaign.namespace());
    let batches: Vec<_> = batches.collect();
    let turns = campaign::Turns::observe(&campaign, &cells, &batches);
    let seen = Observation { turns: &turns, spent: grid.spent, round: grid.round, next_round: None };
    campaign.status = Some(campaign::status(&campaign, Ok(&seen), Timestamp::now()));
    Ok((campaign, grid))
}
