//! Lays out a campaign's grid, gives its cells their turns and says where it stands: all that the operator,
//! `evalyard run` and `evalyard check` share.

mod axes;
mod grid;
mod schedule;
mod status;
#[cfg(test)]
mod tests;
mod turns;

use jiff::Timestamp;
use kube::ResourceExt;

pub use self::{
    grid::{Cell, Inputs, cells, template_batch},
    schedule::{Timetable, advance},
    status::{Observation, status},
    turns::{Turns, turns},
};
use crate::{
    api::EvalCampaign,
    batch::Hold,
    store::{Spent, Store},
};

/// Stores the round's budget and grid, and gives each cell its previous revision if that is the baseline. Returns what
/// the round has spent.
pub async fn record(
    store: &Store,
    campaign: &EvalCampaign,
    round: Option<Timestamp>,
    cells: &mut [Cell],
) -> Result<Spent, Hold> {
    let (namespace, name) = (campaign.namespace().unwrap_or_default(), campaign.name_any());
    let budget = campaign.spec.budget.unwrap_or_default();
    store.set_shared_budget(&namespace, &grid::budget_name(campaign, round), budget).await?;
    let placed: Vec<_> = cells.iter().map(|cell| (&cell.place, cell.batch.batch_id())).collect();
    store.record_cells(&namespace, &name, round, &placed).await?;
    if campaign.spec.baseline.as_ref().is_some_and(|baseline| baseline.previous_revision) {
        let mut previous = store.previous_revisions(&namespace, &name).await?;
        for cell in cells {
            cell.batch.spec.gate.baseline = previous.remove(&cell.batch.batch_id());
        }
    }
    Ok(store.round_spent(&namespace, &name, round).await?)
}
