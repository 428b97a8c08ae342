//! Concludes a hypothesis from the paired comparison.

use std::slice;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::compare::{self, Comparison};
use crate::{
    api::Verdict,
    stats::Finding,
    store::{BatchRecord, Experiment, ExperimentOutcome, Store},
};

/// Concluding it again, as after a retry, replaces the conclusion.
pub async fn conclude(
    store: &Store,
    experiment: Experiment,
    before: &BatchRecord,
    after: &BatchRecord,
) -> Result<Experiment> {
    let Comparison { baseline, mut candidates } = compare::compare(store, before, slice::from_ref(after), 0).await?;
    let candidate = candidates.pop().context("the comparison has no candidate")?;
    for (side, batch) in [(&baseline, before), (&candidate.side, after)] {
        let (id, owed) = (&side.batch_id, side.rates.unfinished());
        // Looking until the difference is significant would find one that is not there.
        ensure!(
            owed == 0 || batch.imported_from().is_some(),
            "{id} still owes {owed} runs; conclude when it has finished"
        );
        let verdict = store.history_entry(batch).await?.map(|entry| entry.verdict);
        ensure!(
            side.rates.crashed == 0 || verdict != Some(Verdict::Inconclusive),
            "{id} is INCONCLUSIVE, with {} crashed runs; retry them first",
            side.rates.crashed
        );
    }
    let outcome = match candidate.finding.with_context(|| candidate.conclusion.clone())? {
        Finding::Unclear => ExperimentOutcome::Inconclusive,
        finding if finding == experiment.expected => ExperimentOutcome::Supported,
        _ => ExperimentOutcome::Refuted,
    };
    let concluded = Experiment {
        batch_after: Some(after.batch_id.clone()),
        outcome: Some(outcome),
        conclusion: Some(candidate.conclusion),
        paired: candidate.paired,
        concluded_at: Some(Timestamp::now()),
        ..experiment
    };
    store.record_conclusion(&before.namespace, &concluded).await?;
    Ok(concluded)
}
