//! Reconciles an EvalTeam: says whether it is valid, and how its latest batch went.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use kube::ResourceExt;
use kube_runtime::controller::Action;

use super::{
    Context,
    cache::{Team, batches_of},
    prompts, status,
};
use crate::{
    api::{BlockReason, EvalBatch, EvalTeam, EvalTeamSpec, EvalTeamStatus, Phase, canonical},
    batch::condition,
    team::{self, Unresolved},
};

/// The operator may not watch ConfigMaps. A change that it finds reaches the team's batches through the status.
const READ_PROMPTS_EVERY: Duration = Duration::from_secs(5);

pub async fn reconcile(guarded: Arc<Team>, cx: Arc<Context>) -> kube::Result<Action> {
    match &guarded.0 {
        Err(invalid) => status::write_unreadable::<EvalTeam>(&cx, invalid, BlockReason::TeamInvalid).await?,
        Ok(team) => {
            let resolved = prompts::resolve(&cx, team).await?;
            let batches = batches_of(&cx.caches.batches, &guarded);
            let status = team_status(
                team,
                &resolved,
                batches.iter().filter_map(|batch| batch.0.as_ref().ok()),
                Timestamp::now(),
            );
            if team.status.as_ref() != Some(&status) {
                status::write::<EvalTeam>(&cx, &team.metadata, &status).await?;
            }
            if !team::config_maps(&team.spec).is_empty() {
                return Ok(Action::requeue(READ_PROMPTS_EVERY));
            }
        }
    }
    Ok(Action::await_change())
}

pub fn retry(team: Arc<Team>, error: &kube::Error, cx: Arc<Context>) -> Action {
    cx.metrics.reconcile_errors.inc();
    tracing::warn!(namespace = team.namespace(), team = team.name_any(), "cannot bring the status up to date: {error}");
    Action::requeue(Duration::from_secs(5))
}

fn team_status<'a>(
    team: &EvalTeam,
    resolved: &Result<EvalTeamSpec, Unresolved>,
    batches: impl Iterator<Item = &'a EvalBatch>,
    now: Timestamp,
) -> EvalTeamStatus {
    let finished =
        batches.filter_map(|batch| Some((batch, batch.status.as_ref().filter(|s| s.phase == Phase::Completed)?)));
    // Times have whole seconds, so the place in the history breaks a tie.
    let latest = finished.max_by_key(|(batch, status)| {
        let finished_at = status.condition("Complete").map(|complete| complete.last_transition_time.clone());
        (finished_at, status.history.as_ref().map(|history| history.runs), batch.name_any())
    });

    let problem = match resolved {
        Ok(spec) => team::validate(spec).err().map(|problem| problem.to_string()),
        Err(problem) => Some(problem.to_string()),
    };
    let facts = match &problem {
        None => vec![("Ready", true, "Valid", "")],
        Some(problem) if matches!(resolved, Err(Unresolved::NoConfigMap { .. })) => {
            vec![
                ("Ready", false, "WaitingForConfigMap", &**problem),
                ("Reconciling", true, "WaitingForConfigMap", problem),
            ]
        }
        Some(problem) => vec![("Ready", false, "TeamInvalid", &**problem), ("Stalled", true, "TeamInvalid", problem)],
    };
    let previous = team.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let generation = team.metadata.generation;
    EvalTeamStatus {
        observed_generation: generation.unwrap_or_default(),
        valid: Some(problem.is_none()),
        prompt_bundle_hash: resolved.as_ref().ok().map(team::prompt_bundle_hash),
        team_hash: resolved.as_ref().ok().map(|spec| canonical::hash(&team::conditions(spec))),
        latest_batch: latest.map(|(batch, _)| batch.name_any()),
        pass_at_1: latest.and_then(|(_, status)| status.summary.pass_at_1),
        streak: latest.and_then(|(_, status)| status.streak.clone()),
        conditions: facts.into_iter().map(|fact| condition(previous, generation, fact, now)).collect(),
    }
}
