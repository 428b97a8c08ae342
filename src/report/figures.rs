//! Figures in words, the same on the command line and in the viewer.

use serde_json::Value;

use super::batch::Report;
use crate::{
    api::{Summary, Tokens},
    store::{Change, EventRow, GroundingSummary, Percentiles, Rates},
};

pub fn coverage(rates: &Rates) -> String {
    let Rates { total, completed, crashed, running, pending, .. } = rates;
    let unfinished = if rates.unfinished() > 0 { format!(", {running} running, {pending} pending") } else { "".into() };
    format!("{total} runs: {completed} completed, {crashed} crashed{unfinished}")
}

pub fn grounding(grounding: &GroundingSummary, completed: u64) -> String {
    let GroundingSummary { runs, runs_citing, score, cited, cited_and_retrieved, quotes, quotes_found, .. } = grounding;
    let facts = grounding.facts_retrieved.zip(grounding.facts_cited);
    let facts =
        facts.map(|(retrieved, cited)| format!("; supporting facts {retrieved:.3} retrieved, {cited:.3} cited"));
    format!(
        "{score:.3} over {runs} of {completed} completed runs ({runs_citing} cite; {cited_and_retrieved} of {cited} sources \
         retrieved; {quotes_found} of {quotes} quotes found{})",
        facts.unwrap_or_default()
    )
}

pub fn duration(milliseconds: f64) -> String {
    if milliseconds < 1000.0 { format!("{milliseconds:.0} ms") } else { format!("{:.1} s", milliseconds / 1000.0) }
}

pub fn usd(usd: f64) -> String {
    // A run of a small model costs a fraction of a hundredth of a cent.
    if usd > 0.0 && usd < 0.01 { format!("${usd:.6}") } else { format!("${usd:.4}") }
}

pub fn change(change: Option<Change>, show: fn(f64) -> String) -> Option<String> {
    let Change { before, after } = change?;
    let relative = if before > 0.0 { format!(" ({:+.1}%)", (after / before - 1.0) * 100.0) } else { String::new() };
    Some(format!("{} to {}{relative}", show(before), show(after)))
}

pub fn setting(value: &Value) -> String {
    match value {
        Value::Null => "(default)".into(),
        Value::String(text) => text.into(),
        other => other.to_string(),
    }
}

pub fn results(report: &Report) -> Vec<(&'static str, Option<String>)> {
    let Summary { passed, completed, crashed, excluded, format_valid, endings, .. } = &report.summary;
    let Summary { pass_at_1, pass_at_1_of_all, interval, pass_at_k, pass_hat_k, .. } = report.summary;
    let passed = passed.unwrap_or(0);
    let rate = pass_at_1.zip(interval).map(|(rate, interval)| {
        format!(
            "{rate:.3} ({passed} of {completed} completed), 95% interval {:.3} to {:.3}",
            interval.low, interval.high
        )
    });
    let at_k = |rate: Option<f64>, meaning: &str| {
        let (k, counted) = (u64::from(report.attempts), report.fully_attempted_tasks);
        rate.filter(|_| k > 1).map(|rate| {
            format!(
                "{rate:.3} ({meaning} of {k} attempts passed, over {counted} of {} tasks)",
                report.summary.total / k
            )
        })
    };
    let endings: Vec<_> = endings.iter().map(|(ending, runs)| format!("{runs} {ending}")).collect();
    vec![
        ("Coverage", Some(coverage(&Rates::from(&report.summary)))),
        ("Left out", (*excluded > 0).then(|| format!("{excluded} ungradable tasks"))),
        ("Cached", report.summary.cached_replies.map(|replies| format!("{replies} replies were replayed, at no cost"))),
        ("pass@1", rate.or(Some("none, since no run was scored".into()))),
        (
            "pass@1 of all",
            pass_at_1_of_all.map(|rate| format!("{rate:.3} ({passed} of {}, crashes included)", completed + crashed)),
        ),
        ("pass@k", at_k(pass_at_k, "any")),
        ("pass^k", at_k(pass_hat_k, "all")),
        ("Format valid", report.format_valid_rate.map(|rate| format!("{rate:.3} ({format_valid} of {completed})"))),
        ("Grounding", report.grounding.as_ref().map(|summary| grounding(summary, *completed))),
        ("Endings", (!endings.is_empty()).then(|| endings.join(", "))),
    ]
}

pub fn spending(report: &Report) -> [(&'static str, Option<String>); 4] {
    let Tokens { input, output, overhead, total, incomplete, .. } = report.summary.tokens;
    let at_least = if incomplete { "at least " } else { "" };
    let per_solved_task = report.tokens_per_solved_task.map(|tokens| {
        let cost = report.cost_per_solved_task.map(|cost| format!(", {}", usd(cost))).unwrap_or_default();
        format!("{at_least}{tokens:.0} tokens{cost} ({} solved)", report.solved_tasks)
    });
    let latency = report.breakdown.latency_ms.as_ref().map(|&Percentiles { p50, p90, p95, p99, max }| {
        let named = [("p50", p50), ("p90", p90), ("p95", p95), ("p99", p99), ("max", max)];
        named.map(|(name, latency)| format!("{name} {}", duration(latency as f64))).join(", ")
    });
    [
        ("Tokens", Some(format!("{at_least}{total} ({input} input, {output} output, {overhead} overhead)"))),
        ("Cost", report.summary.cost_usd.map(|cost| format!("{at_least}{}", usd(cost)))),
        ("Per solved task", per_solved_task),
        ("Run latency", latency),
    ]
}

/// What a reader of an event should know about its text.
pub fn caveats(event: &EventRow) -> impl Iterator<Item = &'static str> {
    let caveats = [
        (event.finish_reason.as_deref() == Some("length"), "cut off by maxTokens"),
        (event.cached == Some(true), "from the reply cache"),
        (event.content_truncated == Some(true), "stored in part"),
    ];
    caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat))
}
