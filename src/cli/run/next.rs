//! The command that is most worth typing after `evalyard run`.

use kube::ResourceExt;

use super::results::Finished;
use crate::{
    api::{EvalBatch, Phase},
    cli::database::Database,
};

/// `None` while a batch is unfinished, since then it is `run` again.
pub fn suggestion(database: &Database, finished: &[Finished]) -> Option<String> {
    let is_complete = |batch: &EvalBatch| batch.status.as_ref().is_some_and(|status| status.phase == Phase::Completed);
    let last = finished.last().filter(|_| finished.iter().all(|done| is_complete(&done.batch)))?;
    let crashed = |done: &&Finished| done.batch.status.as_ref().is_some_and(|status| status.summary.crashed > 0);
    let Finished { batch, change } = finished.iter().find(crashed).unwrap_or(last);
    let (id, summary) = (batch.batch_id(), &batch.status.as_ref()?.summary);

    let is_peer =
        |other: &&EvalBatch| other.namespace() == batch.namespace() && other.spec.dataset == batch.spec.dataset;
    let peer =
        finished.iter().map(|done| &done.batch).find(is_peer).map(EvalBatch::batch_id).filter(|peer| *peer != id);
    let baseline = change.as_ref().map(|change| change.batch_id.clone()).or(batch.spec.gate.baseline.clone()).or(peer);
    let (purpose, arguments) = match &baseline {
        _ if summary.crashed > 0 => ("To see why runs crashed", vec!["failures", &id]),
        _ if summary.unscored => ("To see the figures", vec!["report", &id]),
        Some(baseline) => ("To see what changed", vec!["compare", baseline, &id]),
        None if summary.passed != Some(summary.completed) => ("To see what went wrong", vec!["failures", &id]),
        None => ("To see the figures", vec!["report", &id]),
    };
    Some(format!("{purpose}: {}", database.command(&batch.namespace().unwrap_or_default(), &arguments)))
}
