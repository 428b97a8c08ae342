//! An EvalBatch's status, as a pure function of what was seen.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::{Finish, Hold, Standing, conditions, preflight};
use crate::{
    api::{EvalBatch, EvalBatchSpec, EvalBatchStatus, EvalTeamSpec, Phase, Summary, Verdict},
    store::BatchRecord,
};

/// Keeps status small whatever a provider or a file put in an error.
const MESSAGE_CHARS: usize = 1000;

pub struct Observation<'a> {
    pub standing: &'a Standing,
    /// The stored batch, unless it could not be prepared.
    pub record: Option<&'a BatchRecord>,
    /// Without one, the last counts stay.
    pub summary: Option<&'a Summary>,
    /// The team as it is now.
    pub team: Option<&'a EvalTeamSpec>,
}

pub fn status(batch: &EvalBatch, seen: &Observation, now: Timestamp) -> EvalBatchStatus {
    let batch_id = batch.batch_id();
    let previous = batch.status.clone().unwrap_or_default();
    let carried = Some(&previous).filter(|previous| previous.batch_id.as_ref() == Some(&batch_id));
    let mut summary = seen.summary.or(carried.map(|status| &status.summary)).cloned().unwrap_or_default();
    let team_id = seen.record.map(|record| record.team_id.clone()).or_else(|| carried?.team_id.clone());
    let exclusions = seen.record.map(|record| preflight::exclusions(&record.census));
    let profile = seen.record.map(|record| conditions::placement(&batch.spec, record).profile);
    let finished = matches!(seen.standing, Standing::Finished(_));
    let (verdict, streak) = match seen.standing {
        Standing::Finished(Finish::Judged { judgement, streak }) => (Some(judgement.verdict), Some(streak)),
        _ => (None, None),
    };

    let (phase, reason, message) = describe(seen.standing, &summary, &previous);
    // A run that tries an endpoint which is out comes and goes, and is no reason to write the status.
    if [phase, previous.phase] == [Phase::Blocked; 2] && previous.summary.running == 0 {
        summary.pending += std::mem::take(&mut summary.running);
    }
    let gate_failed = verdict.is_some_and(|verdict| !verdict.passes());
    let stalled = phase == Phase::Blocked || gate_failed && batch.spec.gate.enforce;
    let ready_reason = if stalled && gate_failed { "GateFailed" } else { &reason };

    let mut facts = vec![("Ready", finished && !stalled, ready_reason, message.as_str())];
    if stalled {
        facts.push(("Stalled", true, ready_reason, &message));
    } else if !finished {
        facts.push(("Reconciling", true, &reason, &message));
    }
    facts.push(("Complete", finished, &reason, &message));
    if let Some(verdict) = verdict {
        facts.push(("GatePassed", !gate_failed, verdict_reason(verdict), &message));
    }
    if team_id.as_ref().is_some_and(|team_id| team_changed(&batch.spec, team_id, seen.team)) {
        let message = "the team has changed since this batch started; set a new batchId to measure it as it is now";
        facts.push(("TeamChanged", true, "TeamChanged", message));
    }
    let generation = batch.metadata.generation;
    let conditions = facts.into_iter().map(|fact| condition(&previous.conditions, generation, fact, now)).collect();

    EvalBatchStatus {
        observed_generation: generation,
        phase,
        team_id,
        profile: profile.or_else(|| carried?.profile.clone()),
        batch_id: Some(batch_id),
        pass_at_1_rounded: summary.pass_at_1.map(|rate| format!("{rate:.3}")),
        summary,
        exclusions: exclusions.or_else(|| Some(carried?.exclusions.clone())).unwrap_or_default(),
        verdict,
        streak: streak.and_then(|streak| streak.text.clone()),
        history: streak.map(|streak| streak.history.clone()),
        conditions,
    }
}

/// Whether the team, if it still exists, is no longer the version `team_id`.
pub fn team_changed(spec: &EvalBatchSpec, team_id: &str, team: Option<&EvalTeamSpec>) -> bool {
    team.is_some_and(|team| {
        conditions::team_version(&spec.team, &conditions::effective_team(spec, team)).team_id != team_id
    })
}

/// A condition from its type, truth, reason and message. Its time moves only when its truth does.
pub fn condition(
    previous: &[Condition],
    generation: Option<i64>,
    (name, holds, reason, message): (&str, bool, &str, &str),
    now: Timestamp,
) -> Condition {
    let status = if holds { "True" } else { "False" };
    let unchanged = previous.iter().find(|before| before.type_ == name && before.status == status);
    Condition {
        type_: name.into(),
        status: status.into(),
        reason: reason.into(),
        message: message.chars().take(MESSAGE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect(),
        observed_generation: generation,
        last_transition_time: unchanged.map_or(Time(now), |before| before.last_transition_time.clone()),
    }
}

fn describe(standing: &Standing, summary: &Summary, previous: &EvalBatchStatus) -> (Phase, String, String) {
    let progress = format!("{} of {} runs have ended", summary.completed + summary.crashed, summary.total);
    let started = if summary.completed + summary.crashed > 0 { Phase::Running } else { Phase::Pending };
    match standing {
        Standing::Running => (Phase::Running, "Running".into(), progress),
        Standing::Suspended => (Phase::Suspended, "Suspended".into(), format!("spec.suspend is set; {progress}")),
        Standing::Finished(Finish::Judged { judgement, .. }) => {
            (Phase::Completed, "Completed".into(), judgement.message.clone())
        }
        Standing::Finished(Finish::Unscored) => {
            let Summary { completed, crashed, .. } = summary;
            let message = format!("The batch is unscored: {completed} answers are stored, and {crashed} runs crashed.");
            (Phase::Completed, "Completed".into(), message)
        }
        Standing::Held(hold) => describe_hold(hold, started, previous.phase),
    }
}

/// The phase, reason and message of something that is held, and whose phase would otherwise be `started`.
pub fn describe_hold(hold: &Hold, started: Phase, previous: Phase) -> (Phase, String, String) {
    match hold {
        Hold::Blocked(block) => (Phase::Blocked, block.reason.to_string(), block.message.clone()),
        Hold::Loading { .. } => (Phase::Loading, "Loading".into(), hold.to_string()),
        Hold::Waiting { reason, message } => (started, (*reason).into(), message.clone()),
        Hold::Failed(error) => {
            let phase = if previous == Phase::Running { Phase::Running } else { started };
            if error.chain().any(|cause| cause.is::<sqlx::Error>()) {
                (phase, "DatabaseUnavailable".into(), format!("the database failed, so counts may be old: {error}"))
            } else {
                (phase, "Retrying".into(), format!("{error:#}"))
            }
        }
    }
}

/// A condition's reason can hold no hyphen.
fn verdict_reason(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "Pass",
        Verdict::Warn => "Warn",
        Verdict::HardFail => "HardFail",
        Verdict::Inconclusive => "Inconclusive",
    }
}
