//! The series of batches, profiles and campaigns. No label holds a task, a run or the text of an error.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;

use super::scrape::{Scrape, Series};
use crate::{
    api::{Budget, CellCounts, EvalBatch, EvalCampaign, ModelCalls, Phase, Summary, Tokens, Verdict},
    store::Timings,
};

pub fn batch(scrape: &mut Scrape, batch: &EvalBatch, timings: Option<&Timings>, queued_jobs: u32) {
    let Some(status) = &batch.status else { return };
    let namespace = batch.namespace().unwrap_or_default();
    let mut series = scrape.of(&[("namespace", &namespace), ("batch", &batch.name_any()), ("team", &batch.spec.team)]);
    let info = [
        ("profile", status.profile.as_deref().unwrap_or_default()),
        ("scope", &batch.spec.history.scope),
        ("campaign", batch.campaign().map_or("", |owner| &owner.name)),
    ];
    series.flag("batch_info", "What a batch belongs to.", &info);
    series.flag("batch_phase", "1 for the batch's phase.", &[("phase", &status.phase.to_string())]);
    if let Some(reason) = blocked_by(status.phase, &status.conditions) {
        series.flag("batch_blocked", "1 for what blocks the batch.", &[("reason", reason)]);
    }
    if let Some(verdict) = status.verdict {
        series.flag("batch_verdict", "1 for the verdict of a finished batch.", &[("verdict", verdict.into())]);
    }
    series.gauge("batch_queued_jobs", "Jobs that a queue such as Kueue's holds back.", f64::from(queued_jobs));
    results(&mut series, &status.summary);
    spending(&mut series, &status.summary, batch.spec.budget);
    if let Some(Timings { last_progress, by_duration, milliseconds }) = timings {
        let help = "When a run last started, wrote an event or ended.";
        series.gauge("batch_last_progress_timestamp_seconds", help, last_progress.as_second() as f64);
        let help = "Time taken by completed runs.";
        series.durations("batch_run_duration_seconds", help, &Timings::BOUNDS, by_duration, *milliseconds);
    }
}

fn results(series: &mut Series, summary: &Summary) {
    let Summary { pending, running, completed, crashed, passed, pass_at_1, pass_at_1_of_all, .. } = *summary;
    for (state, runs) in [("pending", pending), ("running", running), ("completed", completed), ("crashed", crashed)] {
        series.with("state", state).gauge("batch_runs", "Runs by state.", runs as f64);
    }
    series.gauge("batch_passed_runs", "Completed runs that were right.", passed.map(|runs| runs as f64));
    series.gauge("batch_pass_at_1_ratio", "Passed runs over completed runs.", pass_at_1);
    series.gauge("batch_pass_at_1_of_all_ratio", "Passed runs over completed and crashed runs.", pass_at_1_of_all);
}

fn spending(series: &mut Series, summary: &Summary, budget: Option<Budget>) {
    let Tokens { input, output, overhead, total, .. } = summary.tokens;
    for (kind, tokens) in [("input", input), ("output", output), ("overhead", overhead)] {
        series.with("kind", kind).gauge("batch_tokens", "Tokens spent, failed tries included.", tokens as f64);
    }
    series.gauge("batch_cost_usd", "Dollars spent on models that have a price.", summary.cost_usd);
    series.gauge("batch_budget_used_ratio", "Spending over the budget.", used(budget, total, summary.cost_usd));

    let ModelCalls { by_latency, milliseconds, errors, .. } = &summary.model_calls;
    let help = "Time taken by model calls that were answered.";
    series.durations("batch_model_call_duration_seconds", help, &ModelCalls::LATENCY_BOUNDS, by_latency, *milliseconds);
    for (kind, count) in errors {
        series.with("kind", kind).counter("batch_provider_errors_total", "Model calls that failed.", *count);
    }
}

/// Each profile's latest conclusive batch stands for it.
pub fn profiles(scrape: &mut Scrape, batches: &[&EvalBatch]) {
    let mut latest = HashMap::new();
    for batch in batches {
        let Some(status) = &batch.status else { continue };
        let verdict = status.verdict.filter(|verdict| *verdict != Verdict::Inconclusive);
        let (Some(verdict), Some(profile), Some(history)) = (verdict, &status.profile, &status.history) else {
            continue;
        };
        let found = (history, verdict, status.summary.pass_at_1);
        let key = (batch.namespace().unwrap_or_default(), profile, &batch.spec.history.scope);
        let entry = latest.entry(key).or_insert(found);
        if history.runs > entry.0.runs {
            *entry = found;
        }
    }
    for ((namespace, profile, scope), (history, verdict, rate)) in latest {
        let mut series = scrape.of(&[("namespace", &namespace), ("profile", profile), ("scope", scope)]);
        series.gauge("profile_pass_at_1_ratio", "The pass@1 of the profile's latest conclusive batch.", rate);
        let help = "Batches in a row with the profile's latest verdict.";
        series.with("verdict", verdict.into()).gauge("profile_streak", help, history.streak_count as f64);
    }
}

pub fn campaign(scrape: &mut Scrape, campaign: &EvalCampaign) {
    let Some(status) = &campaign.status else { return };
    let namespace = campaign.namespace().unwrap_or_default();
    let mut series = scrape.of(&[("namespace", &namespace), ("campaign", &campaign.name_any())]);
    series.flag("campaign_phase", "1 for the campaign's phase.", &[("phase", &status.phase.to_string())]);
    if let Some(reason) = blocked_by(status.phase, &status.conditions) {
        series.flag("campaign_blocked", "1 for what blocks the campaign.", &[("reason", reason)]);
    }
    let CellCounts { pending, running, blocked, completed, .. } = status.cells;
    for (state, cells) in [("pending", pending), ("running", running), ("blocked", blocked), ("completed", completed)] {
        series.with("state", state).gauge("campaign_cells", "Cells by state.", f64::from(cells));
    }
    series.gauge("campaign_tokens", "Tokens spent in the current round.", status.tokens as f64);
    series.gauge("campaign_cost_usd", "Dollars spent in the current round.", status.cost_usd);
    let used = used(campaign.spec.budget, status.tokens, status.cost_usd);
    series.gauge("campaign_budget_used_ratio", "The round's spending over the budget.", used);
}

fn blocked_by(phase: Phase, conditions: &[Condition]) -> Option<&str> {
    let stalled = conditions.iter().find(|condition| condition.type_ == "Stalled" && phase == Phase::Blocked);
    stalled.map(|stalled| &*stalled.reason)
}

/// Of tokens or of dollars, whichever is nearer its end.
fn used(budget: Option<Budget>, tokens: u64, usd: Option<f64>) -> Option<f64> {
    let amounts = [(tokens as f64, budget?.tokens.map(|most| most as f64)), (usd.unwrap_or(0.0), budget?.usd)];
    let shares =
        amounts.into_iter().filter_map(|(spent, most)| most.map(|most| if most > 0.0 { spent / most } else { 1.0 }));
    shares.reduce(f64::max)
}
