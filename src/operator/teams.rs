//! Reconciles an EvalTeam: says whether it is valid, and how its latest batch went.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use kube::ResourceExt;
use kube_runtime::controller::Action;

use super::{
    Context,
    cache::{Team, batches_of},
    status,
};
use crate::{
    api::{BlockReason, EvalBatch, EvalTeam, EvalTeamStatus, Phase, canonical},
    batch::condition,
    team,
};

pub async fn reconcile(guarded: Arc<Team>, cx: Arc<Context>) -> kube::Result<Action> {
    match &guarded.0 {
        Err(invalid) => status::write_unreadable::<EvalTeam>(&cx, invalid, BlockReason::TeamInvalid).await?,
        Ok(team) => {
            let batches = batches_of(&cx.caches.batches, &guarded);
            let status = team_status(team, batches.iter().filter_map(|batch| batch.0.as_ref().ok()), Timestamp::now());
            if team.status.as_ref() != Some(&status) {
                status::write::<EvalTeam>(&cx, &team.metadata, &status).await?;
            }
        }
    }
    Ok(Action::await_change())
}

pub fn retry(team: Arc<Team>, error: &kube::Error, cx: Arc<Context>) -> Action {
    cx.metrics.reconcile_errors.inc();
    tracing::warn!(namespace = team.namespace(), team = team.name_any(), "cannot write the status: {error}");
    Action::requeue(Duration::from_secs(5))
}

fn team_status<'a>(team: &EvalTeam, batches: impl Iterator<Item = &'a EvalBatch>, now: Timestamp) -> EvalTeamStatus {
    let finished =
        batches.filter_map(|batch| Some((batch, batch.status.as_ref().filter(|s| s.phase == Phase::Completed)?)));
    // Times have whole seconds, so the place in the history breaks a tie.
    let latest = finished.max_by_key(|(batch, status)| {
        let finished_at = status.condition("Complete").map(|complete| complete.last_transition_time.clone());
        (finished_at, status.history.as_ref().map(|history| history.runs), batch.name_any())
    });

    let problem = team::validate(&team.spec).err().map(|problem| problem.to_string());
    let facts = match &problem {
        None => vec![("Ready", true, "Valid", "")],
        Some(problem) => vec![("Ready", false, "TeamInvalid", &**problem), ("Stalled", true, "TeamInvalid", problem)],
    };
    let previous = team.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let generation = team.metadata.generation;
    EvalTeamStatus {
        observed_generation: generation.unwrap_or_default(),
        valid: Some(problem.is_none()),
        prompt_bundle_hash: Some(team::prompt_bundle_hash(&team.spec)),
        team_hash: Some(canonical::hash(&team::conditions(&team.spec))),
        latest_batch: latest.map(|(batch, _)| batch.name_any()),
        pass_at_1: latest.and_then(|(_, status)| status.summary.pass_at_1),
        streak: latest.and_then(|(_, status)| status.streak.clone()),
        conditions: facts.into_iter().map(|fact| condition(previous, generation, fact, now)).collect(),
    }
}
