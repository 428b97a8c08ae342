//! Phase 6 of a run's life: the verdict and its history entry.

use anyhow::Result;

use super::{Hold, conditions};
use crate::{
    api::{BlockReason, EvalBatchSpec, Gate, Summary, Verdict},
    stats::{self, Baseline, Counts, Judgement, Paired, Streak},
    store::{BatchRecord, HistoryEntry, Placement, Store},
};

/// In characters, so that a status has a fixed size.
const LONGEST_ERROR: usize = 500;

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
    judge(store, &spec.gate, &conditions::placement(spec, record), record, summary).await
}

/// Judges a batch that has a verdict once more, by the same gate, for when its manifest is not at hand.
pub async fn conclude_again(store: &Store, record: &BatchRecord, summary: &Summary) -> Result<Option<Finish>, Hold> {
    let Some(HistoryEntry { gate: Some(gate), profile, scope, label, .. }) = store.history_entry(record).await? else {
        return Ok(None);
    };
    Ok(Some(judge(store, &gate, &Placement { profile, scope, label }, record, summary).await?))
}

async fn judge(
    store: &Store,
    gate: &Gate,
    placement: &Placement,
    record: &BatchRecord,
    summary: &Summary,
) -> Result<Finish, Hold> {
    let baseline = match choose_baseline(store, gate, record, placement).await? {
        Some(chosen) => Some(baseline(store, &chosen, record).await?),
        None => None,
    };
    let counts = Counts { passed: summary.passed.unwrap_or(0), completed: summary.completed, crashed: summary.crashed };
    // Nobody chose a cell's previous revision. Were other tasks to leave the cell inconclusive, so would be every later
    // revision, since each is compared with the last conclusive one.
    let starts_afresh = match baseline.as_ref().filter(|baseline| baseline.paired.is_none()) {
        Some(other) => store.share_a_place(record, &other.batch_id).await?,
        None => false,
    };
    let checks = Gate { baseline: gate.baseline.clone().filter(|_| !starts_afresh), ..gate.clone() };
    let mut judgement = stats::judge(&checks, counts, baseline.as_ref());
    if judgement.verdict == Verdict::Inconclusive
        && let Some(error) = store.last_crash(record).await?
    {
        judgement.message += &format!(" The last crash: {error:.LONGEST_ERROR$}");
    }
    let baseline_id = baseline.as_ref().map(|baseline| baseline.batch_id.as_str());
    let (entries, ignored) = store.record_verdict(record, placement, gate, &judgement, baseline_id).await?;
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
    gate: &Gate,
    record: &BatchRecord,
    placement: &Placement,
) -> Result<Option<BatchRecord>, Hold> {
    let Some(reference) = &gate.baseline else {
        let latest = if gate.uses_baseline() { store.latest_pass(record, placement).await? } else { None };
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
