//! Reconciles an EvalBatch: prepares it, staffs it, and says where it stands.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use kube_runtime::controller::Action;

use super::{Context, cache::Batch, database, environment::Cluster, staff::staff, status};
use crate::{
    api::{Block, BlockReason, EvalBatch, EvalTeamSpec, Mode, Phase, Summary},
    batch::{self, Environment, Hold, Observation, Standing},
    store::{BatchKey, BatchRecord, Progress},
};

/// The safety net under LISTEN, and the clock of leases, probes and ConfigMaps.
const POLL: Duration = Duration::from_secs(3);
/// The shortest time between two counts of a batch's runs, and so between two status writes.
const COUNT_EVERY: Duration = Duration::from_millis(500);

pub async fn reconcile(batch: Arc<Batch>, cx: Arc<Context>) -> kube::Result<Action> {
    let _timer = cx.metrics.reconcile_seconds.start_timer();
    let batch = match &batch.0 {
        _ if batch.meta().deletion_timestamp.is_some() => return Ok(Action::await_change()),
        Ok(batch) => batch,
        Err(invalid) => {
            status::write_unreadable::<EvalBatch>(&cx, invalid, BlockReason::BatchInvalid).await?;
            return Ok(Action::await_change());
        }
    };
    let cluster = Cluster::observe(&cx, batch).await;
    let team = cluster.team().ok();
    let stirred = cx.memory.update(batch, |memo| std::mem::take(&mut memo.stirred));
    if !stirred && is_at_rest(batch, team.as_ref()) {
        return Ok(Action::await_change());
    }

    let mut seen = Seen::default();
    let standing = match database::pass(&cx, batch, advance(&cluster, &mut seen)).await {
        Ok(Step::Reached(standing)) => standing,
        Ok(Step::CountAfter(wait)) => {
            cx.memory.update(batch, |memo| memo.stirred = true);
            return Ok(Action::requeue(wait));
        }
        Err(hold) => Standing::Held(hold),
    };
    if let Standing::Held(Hold::Failed(error)) = &standing {
        cx.metrics.reconcile_errors.inc();
        tracing::warn!(namespace = batch.namespace(), batch = batch.name_any(), "{error:#}");
    }
    let Seen { record, summary } = &seen;
    let seen =
        Observation { standing: &standing, record: record.as_ref(), summary: summary.as_ref(), team: team.as_ref() };
    status::write_batch(&cx, batch, batch::status(batch, &seen, Timestamp::now())).await?;
    Ok(Action::requeue(POLL))
}

pub fn retry(batch: Arc<Batch>, error: &kube::Error, cx: Arc<Context>) -> Action {
    cx.metrics.reconcile_errors.inc();
    cx.memory.update(&*batch, |memo| memo.stirred = true);
    tracing::warn!(namespace = batch.namespace(), batch = batch.name_any(), "cannot write the status: {error}");
    Action::requeue(POLL)
}

/// A finished batch whose status is current costs no query and no write.
fn is_at_rest(batch: &EvalBatch, team: Option<&EvalTeamSpec>) -> bool {
    batch.status.as_ref().is_some_and(|status| {
        let team_changed = status.team_id.as_ref().is_some_and(|id| batch::team_changed(&batch.spec, id, team));
        status.phase == Phase::Completed
            && status.observed_generation == batch.metadata.generation
            && status.condition("TeamChanged").is_some() == team_changed
    })
}

/// What a pass had learnt by the time it ended, however it ended.
#[derive(Default)]
struct Seen {
    record: Option<BatchRecord>,
    summary: Option<Summary>,
}

enum Step {
    Reached(Standing),
    /// It was counted only just now.
    CountAfter(Duration),
}

async fn advance(cluster: &Cluster<'_>, seen: &mut Seen) -> Result<Step, Hold> {
    let Cluster { cx, batch, .. } = *cluster;
    // A pool commits hundreds of times a second, and no commit calls for a Job.
    if batch.spec.execution.mode == Mode::Pooled
        && let Some(wait) = wait_before_counting(cx, batch)
    {
        return Ok(Step::CountAfter(wait));
    }
    let record = match batch::prepare(&cx.store, batch, cluster).await {
        Ok(record) => seen.record.insert(record),
        Err(hold @ Hold::Failed(_)) => return Err(hold),
        Err(hold) => {
            // What it started under its earlier manifest ends, and is still counted.
            if let Some(key) = cx.store.pause(&cluster.owner()).await? {
                cx.store.release_lost_runs(key, None).await?;
                if let Some(wait) = wait_before_counting(cx, batch) {
                    return Ok(Step::CountAfter(wait));
                }
                seen.summary = Some(count(cx, batch, key).await?);
            }
            return Err(hold);
        }
    };
    let (progress, stuck) = staff(cx, batch, record).await?;
    if let Some(wait) = wait_before_counting(cx, batch) {
        return Ok(Step::CountAfter(wait));
    }
    let summary = seen.summary.insert(count(cx, batch, record.batch_key).await?);

    Ok(Step::Reached(match batch::standing(&batch.spec, record, &progress) {
        Some(Standing::Running | Standing::Held(Hold::Blocked(_))) if let Some(block) = stuck => {
            Standing::Held(block.into())
        }
        Some(Standing::Running) if let Some(block) = still_stuck(batch, &progress) => Standing::Held(block.into()),
        Some(standing) => standing,
        None => Standing::Finished(batch::conclude(&cx.store, &batch.spec, record, summary).await?),
    }))
}

fn wait_before_counting(cx: &Context, batch: &EvalBatch) -> Option<Duration> {
    cx.memory.read(batch).count_at?.checked_duration_since(Instant::now())
}

async fn count(cx: &Context, batch: &EvalBatch, key: BatchKey) -> anyhow::Result<Summary> {
    let started = Instant::now();
    let summary = cx.store.summarise(key).await?;
    // A count that changed nothing leads to no write, so it need not hold up the next.
    let changed = batch.status.as_ref().is_none_or(|status| status.summary != summary);
    // However large the batch, counting it takes at most a fifth of one core.
    let pause = (started.elapsed() * 4).max(if changed { COUNT_EVERY } else { Duration::ZERO });
    cx.memory.update(batch, |memo| memo.count_at = Some(Instant::now() + pause));
    Ok(summary)
}

/// A fresh Job looks hopeful for a while, so `PodCannotStart` stays until a worker has really done something.
fn still_stuck(batch: &EvalBatch, progress: &Progress) -> Option<Block> {
    let status = batch.status.as_ref().filter(|status| status.observed_generation == batch.metadata.generation)?;
    let stalled = status.condition("Stalled").filter(|c| c.reason == BlockReason::PodCannotStart.to_string())?;
    let idle = progress.in_flight == 0 && progress.spent_tokens == status.summary.tokens.total;
    idle.then(|| BlockReason::PodCannotStart.because(&stalled.message))
}
