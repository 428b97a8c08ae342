//! Which of a campaign's EvalBatches should exist, and which of those should run.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use kube::ResourceExt;

use super::{Cell, grid::CELL_LABEL};
use crate::api::{BlockReason, EvalBatch, EvalBatchSpec, EvalCampaign, Phase};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// For its turn.
    Queued,
    Running,
    /// It owes no run, or its object is being deleted.
    Waiting,
    Blocked,
    Completed,
}

pub struct Turns<'a> {
    /// Each cell, its object if it has one, and its state once the changes are made.
    pub cells: Vec<(&'a Cell, Option<&'a EvalBatch>, State)>,
    pub apply: Vec<EvalBatch>,
    pub delete: Vec<&'a EvalBatch>,
    /// `suspend` is set in the campaign or its template.
    pub suspended: bool,
}

/// `owned` are the campaign's EvalBatches, of every revision.
pub fn turns<'a>(campaign: &EvalCampaign, cells: &'a [Cell], owned: &[&'a EvalBatch]) -> Turns<'a> {
    let mut turns = Turns::observe(campaign, cells, owned);
    turns.share_out(if turns.suspended { 0 } else { campaign.spec.max_active_batches });
    turns.apply = turns.cells.iter().filter_map(|&(cell, object, state)| turns.change(cell, object, state)).collect();
    turns.delete = surplus(cells, owned, campaign.spec.revision_history_limit);
    turns
}

impl<'a> Turns<'a> {
    /// The cells as they are, with no change planned.
    pub fn observe(campaign: &EvalCampaign, cells: &'a [Cell], batches: &[&'a EvalBatch]) -> Self {
        let by_name: HashMap<_, _> = batches.iter().map(|batch| (&batch.metadata.name, *batch)).collect();
        let observe = |cell: &'a Cell| {
            let object = by_name.get(&cell.batch.metadata.name).copied();
            (cell, object, object.map_or(State::Queued, |object| state(cell, object)))
        };
        let cells = cells.iter().map(observe).collect();
        Self { cells, apply: Vec::new(), delete: Vec::new(), suspended: campaign.is_suspended() }
    }

    pub fn count(&self, wanted: State) -> u32 {
        self.cells.iter().filter(|(.., state)| *state == wanted).count() as u32
    }

    pub fn phase(&self) -> Phase {
        let is_current = |(_, object, _): &(_, Option<&EvalBatch>, _)| object.is_none_or(is_observed);
        let settled = self.apply.is_empty() && self.cells.iter().all(is_current);
        match self.count(State::Completed) as usize {
            completed if completed == self.cells.len() => Phase::Completed,
            _ if self.suspended => Phase::Suspended,
            _ if settled && self.count(State::Running) == 0 && self.count(State::Blocked) > 0 => Phase::Blocked,
            _ => Phase::Running,
        }
    }

    /// Those that run keep their turn, unless a limit was lowered or a blocked cell has come back.
    fn share_out(&mut self, mut free: u32) {
        let mut of_model = HashMap::new();
        // A blocked cell makes way, but not for cells that the same cause would stop.
        for (cell, object, _) in self.cells.iter().filter(|(.., state)| *state == State::Blocked) {
            let blocked_by = |reason: BlockReason| object.is_some_and(|it| waits_for(it, &reason.to_string()));
            if blocked_by(BlockReason::ModelUnavailable) {
                *of_model.entry(&cell.place.model).or_insert(0) += 1;
            } else if blocked_by(BlockReason::BudgetExhausted) && cell.batch.spec.budget.is_none() {
                free = free.saturating_sub(1);
            }
        }
        let before: Vec<_> = self.cells.iter().map(|(.., state)| *state).collect();
        for asking in [State::Running, State::Queued] {
            for ((cell, _, state), _) in self.cells.iter_mut().zip(&before).filter(|(_, was)| **was == asking) {
                let taken = of_model.entry(&cell.place.model).or_insert(0);
                *state = State::Queued;
                if free > 0 && cell.model_limit.is_none_or(|limit| *taken < limit) {
                    (free, *taken, *state) = (free - 1, *taken + 1, State::Running);
                }
            }
        }
    }

    fn change(&self, cell: &Cell, object: Option<&EvalBatch>, state: State) -> Option<EvalBatch> {
        let suspend = match state {
            State::Completed | State::Waiting => return None,
            // There is nothing to stop.
            State::Queued if object.is_none_or(|it| phase(it) == Phase::Completed && is_observed(it)) => return None,
            State::Queued => true,
            State::Running => false,
            State::Blocked => self.suspended,
        };
        let mut wanted = cell.batch.clone();
        wanted.spec.suspend = suspend;
        // `evalyard retry` raises it on a cell, and it is put back only once the cell has acted on it.
        if let Some(unseen) = object.filter(|object| !is_observed(object)) {
            wanted.spec.retry_generation = wanted.spec.retry_generation.max(unseen.spec.retry_generation);
        }
        object.is_none_or(|object| object.spec != wanted.spec).then_some(wanted)
    }
}

fn state(cell: &Cell, object: &EvalBatch) -> State {
    let edited = object.spec != EvalBatchSpec { suspend: object.spec.suspend, ..cell.batch.spec.clone() };
    let rests_as = match phase(object) {
        _ if object.metadata.deletion_timestamp.is_some() => return State::Waiting,
        Phase::Blocked => return State::Blocked,
        Phase::Completed => Some(State::Completed),
        _ => waits_for(object, "WaitingForBaseline").then_some(State::Waiting),
    };
    match rests_as {
        // The edit may make it owe runs again.
        Some(_) if edited => State::Queued,
        Some(state) if is_observed(object) => state,
        _ if object.spec.suspend => State::Queued,
        _ => State::Running,
    }
}

/// Of the batches that are no cell's current one: all that could still spend, and the finished ones past the limit.
fn surplus<'a>(cells: &[Cell], owned: &[&'a EvalBatch], limit: u32) -> Vec<&'a EvalBatch> {
    let mut room: HashMap<_, _> = cells.iter().map(|cell| (cell.batch.labels().get(CELL_LABEL), limit)).collect();
    let current: HashSet<_> = cells.iter().map(|cell| &cell.batch.metadata.name).collect();
    let mut earlier = owned.to_vec();
    earlier.retain(|batch| !current.contains(&batch.metadata.name) && batch.metadata.deletion_timestamp.is_none());
    earlier.sort_by_key(|batch| Reverse((batch.creation_timestamp(), batch.name_any())));
    earlier.retain(|batch| match room.get_mut(&batch.labels().get(CELL_LABEL)) {
        Some(room) if *room > 0 && phase(batch) == Phase::Completed && is_observed(batch) => {
            *room -= 1;
            false
        }
        _ => true,
    });
    earlier
}

fn phase(batch: &EvalBatch) -> Phase {
    batch.status.as_ref().map_or(Phase::Pending, |status| status.phase)
}

fn is_observed(batch: &EvalBatch) -> bool {
    batch.status.as_ref().is_some_and(|status| status.observed_generation == batch.metadata.generation)
}

fn waits_for(batch: &EvalBatch, reason: &str) -> bool {
    batch.status.as_ref().and_then(|status| status.condition("Ready")).is_some_and(|ready| ready.reason == reason)
}
