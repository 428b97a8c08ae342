//! Carries out a plan: makes and deletes a batch's Jobs, and takes runs back from dead workers.

use std::time::Instant;

use anyhow::Context as _;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::{batch::v1::Job, core::v1::Event};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, PostParams, Preconditions},
};

use super::{
    Context, call, database,
    jobs::{Slot, Template},
    plan::{self, Plan},
    workers::{self, State, Worker},
};
use crate::{
    api::{Block, BlockReason, EvalBatch},
    batch::Hold,
    store::{BatchRecord, Progress},
};

/// Calls to the API server that one batch has in flight.
const AT_ONCE: usize = 8;

/// Gives the batch the Jobs that it needs. Returns its progress, and what keeps its pods from starting.
pub async fn staff(cx: &Context, batch: &EvalBatch, record: &BatchRecord) -> Result<(Progress, Option<Block>), Hold> {
    // Pods first: a worker that is seen dead, and then seen holding runs, really died with them.
    let (jobs, pods) = cx.caches.jobs_and_pods(batch);
    let workers = workers::observe(&jobs, &pods, Timestamp::now());
    let mut progress = cx.store.progress(record.batch_key, plan::LOOKAHEAD).await?;
    let now = Instant::now();
    let (take_back, idlers) = cx
        .memory
        .update(batch, |memo| (memo.vigil.may_take_back(&progress, now), memo.vigil.idlers(&progress, &workers, now)));
    progress.silent.extend(idlers);

    let template = Template::new(batch, record, &cx.options);
    let plan = plan::plan(&batch.spec.execution, &progress, &workers, &template.prefix, |slot| template.name(slot));

    // The dead first, since a lease that runs out cannot tell an eviction from a crash.
    for dead in &plan.dead {
        cx.store.release_lost_runs(record.batch_key, Some(dead)).await?;
    }
    if take_back {
        cx.store.release_lost_runs(record.batch_key, None).await?;
    }
    match apply(cx, batch, &template, &plan).await {
        Ok(()) => Ok((progress, None)),
        Err(Hold::Blocked(block)) => {
            let stops_all = progress.in_flight == 0;
            Ok((progress, stops_all.then_some(block)))
        }
        Err(other) => Err(other),
    }
}

async fn apply(cx: &Context, batch: &EvalBatch, template: &Template, plan: &Plan<'_>) -> Result<(), Hold> {
    let namespace = batch.namespace().unwrap_or_default();
    let jobs = Api::<Job>::namespaced(cx.client.clone(), &namespace);
    if !plan.launch.is_empty() && !cx.memory.read(batch).admitted {
        database::admit(cx, &namespace).await?;
        cx.memory.update(batch, |memo| memo.admitted = true);
    }
    let deletions: Vec<_> = plan.delete.iter().map(|worker| delete(&jobs, worker)).collect();
    stream::iter(deletions).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
    let launches: Vec<_> = plan.launch.iter().map(|slot| launch(&jobs, template, *slot)).collect();
    stream::iter(launches).buffer_unordered(AT_ONCE).try_collect::<()>().await?;

    let Some(worker) = plan.stuck else { return Ok(()) };
    let cause = match &worker.state {
        State::Starting { cause: Some(cause), .. } | State::Failed { cause, .. } => cause.clone(),
        _ => last_event(cx, &namespace, worker).await?,
    };
    // Someone may have deleted the Secret, or restored the database without its roles.
    if cause.contains(database::WORKER_SECRET) || cause.contains("authentication failed") {
        database::admit(cx, &namespace).await?;
    }
    Err(cannot_start(&cause))
}

async fn launch(jobs: &Api<Job>, template: &Template, slot: Slot) -> Result<(), Hold> {
    let job = template.job(slot).context("cannot describe the Job")?;
    create(jobs, &job, cannot_start).await
}

/// `refused` words the API server's refusal.
pub async fn create(jobs: &Api<Job>, job: &Job, refused: fn(&str) -> Hold) -> Result<(), Hold> {
    match call(jobs.create(&PostParams::default(), job)).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
        Err(kube::Error::Api(status)) if matches!(status.code, 400 | 403 | 422) => Err(refused(&status.message)),
        created => Ok(created.map(drop).context("cannot create a Job")?),
    }
}

pub async fn delete(jobs: &Api<Job>, worker: &Worker) -> Result<(), Hold> {
    // By UID, since its name may be its successor's by now. Without a policy its pod would stay.
    let this_one = Preconditions { uid: Some(worker.uid.clone()), resource_version: None };
    match call(jobs.delete(&worker.job, &DeleteParams::background().preconditions(this_one))).await {
        Err(kube::Error::Api(status)) if status.is_not_found() || status.is_conflict() => Ok(()),
        deleted => Ok(deleted.map(drop).context("cannot delete a Job")?),
    }
}

/// A quota, an admission policy or a volume that does not mount shows nowhere else.
pub async fn last_event(cx: &Context, namespace: &str, worker: &Worker) -> anyhow::Result<String> {
    let about = format!("involvedObject.name={}", worker.pod.as_ref().unwrap_or(&worker.job));
    let events = Api::<Event>::namespaced(cx.client.clone(), namespace);
    let events = call(events.list(&ListParams::default().fields(&about))).await.context("cannot list Events")?;
    // The first warning, since each repeat names another pod and would rewrite the status.
    let telling = events.into_iter().min_by_key(|event| (event.type_.as_deref() != Some("Warning"), event.name_any()));
    Ok(telling.and_then(|event| event.message).unwrap_or_else(|| format!("the Job {} has not started", worker.job)))
}

fn cannot_start(cause: &str) -> Hold {
    BlockReason::PodCannotStart.because(format!("No worker can start; the batch goes on once one can. {cause}")).into()
}
