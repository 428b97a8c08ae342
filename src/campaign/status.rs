//! An EvalCampaign's status, as a pure function of what was seen.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::ResourceExt;

use super::{Cell, Turns, turns::State};
use crate::{
    api::{CellCounts, EvalBatch, EvalCampaign, EvalCampaignStatus, Phase, Ranked, Verdict},
    batch::{self, Hold},
    store::Spent,
};

const LEADERBOARD: usize = 10;

pub struct Observation<'a> {
    pub turns: &'a Turns<'a>,
    pub spent: Spent,
    pub round: Option<Timestamp>,
    pub next_round: Option<Timestamp>,
}

/// While the campaign is held, its last figures stay.
pub fn status(campaign: &EvalCampaign, seen: Result<&Observation, &Hold>, now: Timestamp) -> EvalCampaignStatus {
    let previous = campaign.status.clone().unwrap_or_default();
    let (figures, (phase, reason, message)) = match seen {
        Ok(seen) => (figures(seen), describe(seen.turns)),
        Err(hold) => (previous.clone(), batch::describe_hold(hold, Phase::Pending, previous.phase)),
    };
    let finished = seen.ok().filter(|_| phase == Phase::Completed);
    let failed: Vec<_> = finished.iter().flat_map(|seen| &seen.turns.cells).filter(|(_, it, _)| !passed(*it)).collect();
    let gate = match failed.first() {
        None => "no cell failed its gate".into(),
        Some((first, ..)) => format!("cells that failed their gate: {}, such as {}", failed.len(), first.place),
    };

    let mut facts = match phase {
        Phase::Completed if !failed.is_empty() && campaign.spec.template.0.gate.enforce => {
            vec![("Ready", false, "GateFailed", &*gate), ("Stalled", true, "GateFailed", &gate)]
        }
        Phase::Completed => vec![("Ready", true, &*reason, &*message)],
        Phase::Blocked => vec![("Ready", false, &*reason, &*message), ("Stalled", true, &reason, &message)],
        _ => vec![("Ready", false, &*reason, &*message), ("Reconciling", true, &reason, &message)],
    };
    facts.push(("Complete", finished.is_some(), &reason, &message));
    if finished.is_some() {
        facts.push(("GatePassed", failed.is_empty(), if failed.is_empty() { "Pass" } else { "GateFailed" }, &gate));
    }
    let generation = campaign.metadata.generation;
    let conditions = facts.into_iter().map(|fact| batch::condition(&previous.conditions, generation, fact, now));
    EvalCampaignStatus { observed_generation: generation, phase, conditions: conditions.collect(), ..figures }
}

fn describe(turns: &Turns) -> (Phase, String, String) {
    let phase = turns.phase();
    let progress = format!("{} of {} cells have finished", turns.count(State::Completed), turns.cells.len());
    let first = |wanted| {
        let (_, object, _) = turns.cells.iter().find(|(.., state)| *state == wanted)?;
        Some((object.as_ref()?.name_any(), condition(*object, "Ready")?))
    };
    match (first(State::Blocked), first(State::Waiting)) {
        (Some((name, cause)), _) => {
            let reason = if phase == Phase::Blocked { cause.reason.clone() } else { phase.to_string() };
            (
                phase,
                reason,
                format!("{progress}; {} blocked, such as {name}: {}", turns.count(State::Blocked), cause.message),
            )
        }
        (_, Some((name, cause))) if turns.count(State::Running) == 0 => {
            (phase, phase.to_string(), format!("{progress}; {name}: {}", cause.message))
        }
        _ => (phase, phase.to_string(), progress),
    }
}

fn figures(Observation { turns, spent, round, next_round }: &Observation) -> EvalCampaignStatus {
    let completed = turns.cells.iter().filter(|(.., state)| *state == State::Completed);
    let mut ranking: Vec<_> =
        completed.filter_map(|(cell, object, _)| Some((cell, ranked(cell, (*object)?)?))).collect();
    ranking.sort_by(|(_, a), (_, b)| b.pass_at_1.total_cmp(&a.pass_at_1).then(a.tokens.cmp(&b.tokens)));
    EvalCampaignStatus {
        cells: CellCounts {
            total: turns.cells.len() as u32,
            pending: turns.count(State::Queued) + turns.count(State::Waiting),
            running: turns.count(State::Running),
            blocked: turns.count(State::Blocked),
            completed: turns.count(State::Completed),
        },
        round: round.map(Time),
        next_round: next_round.map(Time),
        tokens: spent.tokens,
        cost_usd: spent.usd,
        best: ranking.first().map(|(cell, best)| format!("{} {:.3}", cell.place, best.pass_at_1)),
        leaderboard: ranking.into_iter().take(LEADERBOARD).map(|(_, ranked)| ranked).collect(),
        ..EvalCampaignStatus::default()
    }
}

/// A cell whose runs mostly crashed could lead on the few that did not.
fn ranked(cell: &Cell, batch: &EvalBatch) -> Option<Ranked> {
    let (status, place) = (batch.status.as_ref()?, cell.place.clone());
    Some(Ranked {
        team: place.team,
        model: place.model,
        selection: place.selection,
        batch: batch.name_any(),
        completed: status.summary.completed,
        crashed: status.summary.crashed,
        pass_at_1: status.summary.pass_at_1?,
        interval: status.summary.interval,
        verdict: status.verdict.filter(|verdict| *verdict != Verdict::Inconclusive)?,
        streak: status.streak.clone(),
        tokens: status.summary.tokens.total,
        cost_usd: status.summary.cost_usd,
    })
}

/// An unscored batch has no gate.
fn passed(batch: Option<&EvalBatch>) -> bool {
    condition(batch, "GatePassed").is_none_or(|gate| gate.status == "True")
}

fn condition<'a>(batch: Option<&'a EvalBatch>, name: &str) -> Option<&'a Condition> {
    batch?.status.as_ref()?.condition(name)
}
