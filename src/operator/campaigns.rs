//! Reconciles an EvalCampaign: lays out its grid, and makes its EvalBatches agree.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context as _;
use jiff::Timestamp;
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, Preconditions},
};
use kube_runtime::controller::Action;
use serde_json::json;

use super::{
    Context, NAME,
    cache::{Batch, Campaign},
    call, database,
    environment::Cluster,
    status,
};
use crate::{
    api::{BlockReason, EvalBatch, EvalCampaign, EvalCampaignStatus, Phase},
    batch::{Environment, Hold},
    campaign::{self, Inputs, Observation, Timetable},
};

/// The clock of schedules and ConfigMaps.
const POLL: Duration = Duration::from_secs(10);
/// Every status write of a cell wakes its campaign.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);

pub async fn reconcile(guarded: Arc<Campaign>, cx: Arc<Context>) -> kube::Result<Action> {
    let campaign = match &guarded.0 {
        _ if guarded.meta().deletion_timestamp.is_some() => return Ok(Action::await_change()),
        Ok(campaign) => campaign,
        Err(invalid) => {
            status::write_unreadable::<EvalCampaign>(&cx, invalid, BlockReason::CampaignInvalid).await?;
            return Ok(Action::await_change());
        }
    };
    let started = Instant::now();
    if let Some(wait) = cx.memory.read(campaign).count_at.and_then(|at| at.checked_duration_since(started)) {
        return Ok(Action::requeue(wait));
    }
    let owned = cx.caches.cells_of(campaign);
    let owned: Vec<_> = owned.iter().filter_map(|batch| batch.0.as_ref().ok()).collect();
    let now = Timestamp::now();
    let status = match database::pass(&cx, campaign, advance(&cx, campaign, &owned, now)).await {
        Ok(status) => status,
        Err(hold) => {
            if let Hold::Failed(error) = &hold {
                cx.metrics.reconcile_errors.inc();
                tracing::warn!(namespace = campaign.namespace(), campaign = campaign.name_any(), "{error:#}");
            }
            // Stopping must work even while the grid cannot be laid out.
            if campaign.is_suspended() {
                suspend(&cx, campaign, &owned).await?;
            }
            campaign::status(campaign, Err(&hold), now)
        }
    };
    if campaign.status.as_ref() != Some(&status)
        && status::write::<EvalCampaign>(&cx, &campaign.metadata, &status).await?
    {
        let before = campaign.status.as_ref().map_or(&[][..], |status| &status.conditions);
        status::announce(&cx, campaign, before, &status.conditions).await;
    }
    let pause = started.elapsed().clamp(SHORTEST_PAUSE, POLL);
    cx.memory.update(campaign, |memo| memo.count_at = Some(Instant::now() + pause));
    Ok(Action::requeue(POLL))
}

pub fn retry(campaign: Arc<Campaign>, error: &kube::Error, cx: Arc<Context>) -> Action {
    cx.metrics.reconcile_errors.inc();
    tracing::warn!(namespace = campaign.namespace(), campaign = campaign.name_any(), "cannot write: {error}");
    Action::requeue(POLL)
}

async fn advance(
    cx: &Context,
    campaign: &EvalCampaign,
    owned: &[&EvalBatch],
    now: Timestamp,
) -> Result<EvalCampaignStatus, Hold> {
    let (namespace, name) = (campaign.namespace().unwrap_or_default(), campaign.name_any());
    let timetable = Timetable::of(campaign)?;
    let inputs = inputs(cx, campaign).await?;
    let mut rounds = cx.store.rounds(&namespace, &name).await?;
    loop {
        let round = rounds.current;
        let mut cells = campaign::cells(campaign, &inputs, round)?;
        let spent = campaign::record(&cx.store, campaign, round, &mut cells).await?;
        let turns = campaign::turns(campaign, &cells, owned);

        let busy = turns.suspended || turns.phase() == Phase::Running;
        let advanced = campaign::advance(&rounds, timetable.as_ref(), busy, now);
        if advanced != rounds {
            cx.store.save_rounds(&namespace, &name, &advanced).await?;
            rounds = advanced;
        }
        if rounds.current != round {
            continue;
        }
        // What stops comes before what starts, so that the limits hold in between.
        for batch in &turns.delete {
            delete(cx, batch).await.with_context(|| format!("cannot delete the EvalBatch {}", batch.name_any()))?;
        }
        let (stopping, going): (Vec<_>, Vec<_>) = turns.apply.iter().partition(|batch| batch.spec.suspend);
        for batch in stopping.into_iter().chain(going) {
            apply(cx, campaign, batch).await.map_err(|error| refusal(batch, error))?;
        }
        let next_round = timetable.and_then(|timetable| timetable.next_after(now));
        return Ok(campaign::status(campaign, Ok(&Observation { turns: &turns, spent, round, next_round }), now));
    }
}

async fn inputs(cx: &Context, campaign: &EvalCampaign) -> Result<Inputs, Hold> {
    let mut inputs = Inputs::default();
    for team in &campaign.spec.matrix.teams {
        let batch = campaign::template_batch(campaign, team);
        inputs.teams.insert(team.clone(), Cluster::observe(cx, &batch).await.team()?);
    }
    let batch = campaign::template_batch(campaign, "");
    inputs.tasks = Cluster::observe(cx, &batch).await.tasks_version().await?;
    Ok(inputs)
}

async fn suspend(cx: &Context, campaign: &EvalCampaign, owned: &[&EvalBatch]) -> kube::Result<()> {
    for &batch in owned.iter().filter(|batch| !batch.spec.suspend) {
        let mut suspended = batch.clone();
        suspended.spec.suspend = true;
        apply(cx, campaign, &suspended).await?;
    }
    Ok(())
}

async fn apply(cx: &Context, campaign: &EvalCampaign, batch: &EvalBatch) -> kube::Result<()> {
    // It does not block the campaign's deletion, which would need the right to edit its finalizers.
    let mut owner = campaign.owner_ref(&()).unwrap_or_default();
    owner.controller = Some(true);
    let patch = Patch::Apply(json!({
        "apiVersion": EvalBatch::api_version(&()),
        "kind": EvalBatch::kind(&()),
        "metadata": {
            "name": batch.name_any(),
            "labels": batch.labels(),
            "annotations": batch.annotations(),
            "ownerReferences": [owner],
        },
        "spec": batch.spec,
    }));
    call(api(cx, batch).patch(&batch.name_any(), &PatchParams::apply(NAME).force(), &patch)).await.map(drop)
}

async fn delete(cx: &Context, batch: &EvalBatch) -> kube::Result<()> {
    let this_one = DeleteParams::background().preconditions(Preconditions { uid: batch.uid(), resource_version: None });
    match call(api(cx, batch).delete(&batch.name_any(), &this_one)).await {
        Err(kube::Error::Api(status)) if status.is_not_found() || status.is_conflict() => Ok(()),
        deleted => deleted.map(drop),
    }
}

fn api(cx: &Context, batch: &EvalBatch) -> Api<Batch> {
    Api::namespaced(cx.client.clone(), &batch.namespace().unwrap_or_default())
}

fn refusal(batch: &EvalBatch, error: kube::Error) -> Hold {
    let failed = format!("cannot apply the EvalBatch {}", batch.name_any());
    match error {
        kube::Error::Api(status) if matches!(status.code, 400 | 403 | 422) => {
            BlockReason::CampaignInvalid.because(format!("{failed}: {}", status.message)).into()
        }
        error => anyhow::Error::from(error).context(failed).into(),
    }
}
