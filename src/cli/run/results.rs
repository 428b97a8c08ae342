//! What `evalyard run` prints at its end, and its exit code.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::{
    api::{EvalBatch, EvalBatchStatus, EvalCampaign, Phase, Summary},
    cli::{grid, output, terminal},
    stats::Baseline,
    store::Grid,
};

pub const GATE_FAILED: u8 = 3;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
}

pub struct Finished {
    /// With its status.
    pub batch: EvalBatch,
    /// Against the revision before it.
    pub change: Option<Baseline>,
}

/// `again` is the command that goes on with these batches.
pub fn print(
    finished: &[Finished],
    campaigns: &[(EvalCampaign, Grid)],
    format: Format,
    again: &str,
) -> Result<ExitCode> {
    let batches: Vec<_> = finished.iter().filter_map(|done| Some((done, done.batch.status.as_ref()?))).collect();
    let text = match format {
        Format::Json => {
            let items = finished.iter().map(|done| json!(done.batch));
            let items: Vec<_> = items.chain(campaigns.iter().map(|(campaign, _)| json!(campaign))).collect();
            terminal::json(&format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": items})))
        }
        Format::Table => {
            let header = ["BATCH", "TEAM", "PHASE", "TOTAL", "COMPLETED", "CRASHED", "PASS@1", "VERDICT", "STREAK"];
            let table = terminal::table(header, batches.iter().map(|(done, status)| row(&done.batch, status)));
            let completed = batches.iter().filter(|(_, status)| status.phase == Phase::Completed);
            let in_a_grid = |id| campaigns.iter().flat_map(|(_, grid)| &grid.cells).any(|cell| cell.batch_id == id);
            let alone = completed.filter(|(done, _)| !in_a_grid(done.batch.batch_id()));
            let text = alone.fold(table, |text, (done, status)| format!("{text}\n\n{}", details(done, status)));
            campaigns.iter().fold(text, |text, (_, grid)| format!("{text}\n\n{}", grid::page(grid).plain().trim_end()))
        }
    };
    output::print(&(text + "\n"))?;

    let unfinished: Vec<_> = batches.iter().filter(|(_, status)| status.phase != Phase::Completed).collect();
    for (done, status) in &unfinished {
        let Some(ready) = status.condition("Ready") else { continue };
        let reason = if ready.reason == "Running" { "Stopped" } else { &ready.reason };
        eprintln!("\n{}", terminal::line(&format!("{}: {reason}: {}", done.batch.batch_id(), ready.message)));
    }
    let crashed = batches.iter().any(|(_, status)| status.summary.crashed > 0);
    let purpose = match (unfinished.is_empty(), crashed) {
        (false, _) => "To go on from here",
        (_, true) => "To try the crashed runs again",
        _ => "Edit the team, then see whether it got better",
    };
    eprintln!("\n{purpose}: {}", terminal::lines(again));

    Ok(if unfinished.iter().any(|(_, status)| status.phase != Phase::Suspended) {
        ExitCode::FAILURE
    } else if batches.iter().any(|(_, status)| status.condition("Stalled").is_some()) {
        ExitCode::from(GATE_FAILED)
    } else {
        ExitCode::SUCCESS
    })
}

fn row(batch: &EvalBatch, status: &EvalBatchStatus) -> [String; 9] {
    let or_dash = |value: Option<String>| value.unwrap_or_else(|| "-".into());
    [
        batch.batch_id(),
        batch.spec.team.clone(),
        status.phase.to_string(),
        status.summary.total.to_string(),
        status.summary.completed.to_string(),
        status.summary.crashed.to_string(),
        or_dash(status.pass_at_1_rounded.clone()),
        or_dash(status.verdict.map(|verdict| verdict.to_string())),
        or_dash(status.streak.clone()),
    ]
}

fn details(done: &Finished, status: &EvalBatchStatus) -> String {
    let Summary { interval, endings, format_valid, completed, tool_errors, excluded, tokens, cost_usd, .. } =
        &status.summary;
    let endings: Vec<_> = endings.iter().map(|(ending, runs)| format!("{runs} {ending}")).collect();
    let at_least = if tokens.incomplete { "at least " } else { "" };
    let cost = cost_usd.map(|usd| format!(", ${usd:.4}")).unwrap_or_default();
    let lines = [
        status.condition("Complete").map(|end| format!("{}: {}", done.batch.batch_id(), end.message)),
        interval.map(|interval| format!("95% interval: {:.3} to {:.3}", interval.low, interval.high)),
        done.change.as_ref().filter(|_| !status.summary.unscored).map(since_last_revision),
        Some(format!(
            "Endings: {}. {format_valid} of {completed} answers had the marker. Tool errors: {tool_errors}.",
            endings.join(", ")
        )),
        (*excluded > 0).then(|| format!("Tasks left out as ungradable: {excluded}")),
        status.summary.cached_replies.map(|replies| format!("Replies from the cache, not the model: {replies}")),
        Some(format!("Spent: {at_least}{} tokens{cost}", tokens.total)),
    ];
    lines.into_iter().flatten().map(|line| terminal::line(&line)).collect::<Vec<_>>().join("\n  ")
}

fn since_last_revision(Baseline { batch_id, paired, .. }: &Baseline) -> String {
    let change = paired.as_ref().map_or("no shared tasks".into(), |paired| {
        let (difference, fixed, broken) = (paired.difference, paired.fixed, paired.broken);
        format!(
            "{difference:+.3} on {} tasks ({fixed} fixed, {broken} broken, p = {:.3})",
            paired.tasks, paired.p_value
        )
    });
    format!("Since {batch_id}: {change}")
}
