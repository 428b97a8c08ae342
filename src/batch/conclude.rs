//! Phase 6 of a run's life: the verdict and its history entry.

use anyhow::Result;

use super::{Hold, conditions};
use crate::{
    api::{BlockReason, EvalBatchSpec, Summary},
    stats::{self, Baseline, Counts, Judgement, Paired, Streak},
    store::{BatchRecord, Placement, Store},
};

/// The judgement of a batch that owes no run.
#[derive(Debug)]
pub enum Finish {
    Judged {
        judgement: Judgement,
        streak: Streak,
    },
    /// With no grades there is nothing to judge, and no entry in the history.
    Unscored,
}

/// Judges the batch and records the verdict. Doing so again changes nothing unless its runs or its gate have.
pub async fn conclude(
    store: &Store,
    spec: &EvalBatchSpec,
    record: &BatchRecord,
    summary: &Summary,
) -> Result<Finish, Hold> {
    if !record.scored {
        return Ok(Finish::Unscored);
    }
    let placement = conditions::placement(spec, record);
    let baseline = match choose_baseline(store, spec, record, &placement).await? {
        Some(chosen) => Some(baseline(store, &chosen, record).await?),
        None => None,
    };
    let counts = Counts { passed: summary.passed, completed: summary.completed, crashed: summary.crashed };
    let judgement = stats::judge(&spec.gate, counts, baseline.as_ref());
    let baseline_id = baseline.as_ref().map(|baseline| baseline.batch_id.as_str());
    let (entries, ignored) = store.record_verdict(record, &placement, &judgement, baseline_id).await?;
    Ok(Finish::Judged { judgement, streak: stats::streak(&entries, ignored) })
}

/// Pairs two batches on the tasks that they share.
pub async fn baseline(store: &Store, baseline: &BatchRecord, candidate: &BatchRecord) -> Result<Baseline> {
    let comparison = store.compare(baseline, candidate).await?;
    let mut mismatches = Vec::new();
    if baseline.conditions["scoring"] != candidate.conditions["scoring"] {
        mismatches.push("the scoring differs".to_owned());
    }
    for (tasks, side) in [(comparison.only_in_baseline, "the baseline"), (comparison.only_in_candidate, "this batch")] {
        if tasks > 0 {
            mismatches.push(format!("tasks scored only in {side}: {tasks}"));
        }
    }
    Ok(Baseline {
        batch_id: baseline.batch_id.clone(),
        paired: Paired::of(&comparison.shared),
        mismatch: (!mismatches.is_empty()).then(|| mismatches.join("; ")),
    })
}

async fn choose_baseline(
    store: &Store,
    spec: &EvalBatchSpec,
    record: &BatchRecord,
    placement: &Placement,
) -> Result<Option<BatchRecord>, Hold> {
    let Some(reference) = &spec.gate.baseline else {
        let latest = if spec.gate.uses_baseline() { store.latest_pass(record, placement).await? } else { None };
        let Some(batch_id) = latest else { return Ok(None) };
        return Ok(store.batch(&record.namespace, &batch_id).await?);
    };
    let waiting = |state| {
        let message = format!("all runs have ended, but the baseline {reference:?} {state}");
        Err(Hold::Waiting { reason: "WaitingForBaseline", message })
    };
    match store.find_batch(&record.namespace, reference).await? {
        None => waiting("does not exist; apply it, or change gate.baseline"),
        Some(found) if found.batch_key == record.batch_key => {
            Err(BlockReason::BatchInvalid.because("gate.baseline names this batch itself; name another").into())
        }
        Some(found) if store.progress(found.batch_key, 0).await?.owes_runs() => waiting("has not finished"),
        found => Ok(found),
    }
}
