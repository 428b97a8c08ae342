//! A report as one file, which needs no server, runs no script and loads nothing.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::{
    attachment,
    batch::{Headline, breakdown, failures, tasks},
    layout::{self, STYLESHEET},
    links::Links,
    run::{self, EVENTS_PER_PAGE, conversation::Conversation},
    text::{Setter, preview},
    widgets::{self, count},
};
use crate::{
    dataset::Files,
    report::{self, trace::Attempts},
    store::{BatchRecord, Beside, Grid, RunFilter, RunRow, RunState, Store, TaskFilter},
    tools::image,
};

const MOST_TRACES: usize = 50;
const MOST_STRATA: usize = 200;
/// No trace is added once those before it take this much.
const TRACE_BYTES: usize = 8 << 20;
const LARGEST_IMAGE: u64 = 1 << 20;

/// `by` names the labels to give rates for; without any, the viewer's choice.
pub async fn batch(store: &Store, batch: &BatchRecord, by: &[String]) -> Result<String> {
    let by = match by {
        [] => Vec::from_iter(breakdown::usual_label(&store.label_names(batch.batch_key).await?)),
        by => by.to_vec(),
    };
    let headline = Headline::of(store, batch.clone()).await?;
    let report = report::batch::report(store, batch, &by).await?;
    let failed = report::failures::failures(store, batch, &RunState::FAILURES, MOST_TRACES as u32).await?;
    let listed = store.task_states(batch, &TaskFilter::default(), Beside::Start, tasks::per_page(batch)).await?;

    let others = RunFilter { states: vec![RunState::Passed, RunState::Unscored], ..RunFilter::default() };
    let mut runs = failed.runs.clone();
    runs.extend(store.runs(batch, &others, (MOST_TRACES - runs.len()) as u32).await?);
    let (mut traces, mut bytes) = (Vec::new(), 0);
    for run in &runs {
        let trace = trace(store, batch, run).await?;
        bytes += trace.0.len();
        traces.push(trace);
        if bytes > TRACE_BYTES {
            break;
        }
    }

    let (id, links) = (&batch.batch_id, Links::InFile(&runs[..traces.len()]));
    let task_count = report.summary.total / u64::from(report.attempts.max(1));
    let content = html! {
        (headline.render(html! {}))
        @if !report.strata.is_empty() {
            h2 { "By label" (part(report.strata.len().min(MOST_STRATA), report.strata.len() as u64)) }
            (breakdown::strata(id, &report.strata[..report.strata.len().min(MOST_STRATA)], links))
        }
        (breakdown::figures(batch, &report))
        @if !failed.groups.is_empty() {
            h2 { "Failures" (part(failed.runs.len(), failed.groups.iter().map(|group| group.runs).sum())) }
            (failures::groups(&failed.groups))
            (failures::runs(id, &failed.runs, links))
        }
        div.heading { h2 { "Tasks" (part(listed.len(), task_count)) } (tasks::legend(batch)) }
        (tasks::grid(batch, &listed, links))
        h2 { "Traces, failures first" (part(traces.len(), report.summary.completed + report.summary.crashed)) }
        @for trace in &traces { (trace) }
    };
    Ok(document(id, content))
}

pub fn campaign(grid: &Grid) -> String {
    document(&grid.campaign, super::campaign::render(grid, Links::InFile(&[])))
}

/// Says so when the file holds only part of something.
fn part(shown: usize, total: u64) -> Markup {
    html! { @if (shown as u64) < total { span.note { " the first " (shown) " of " (count(total)) } } }
}

async fn trace(store: &Store, batch: &BatchRecord, run: &RunRow) -> Result<Markup> {
    let attempts = Attempts::of(store, batch, &run.task_id).await?;
    let trace = attempts.trace(store, Some(run.attempt), None, EVENTS_PER_PAGE as u32 + 1).await?;
    let mut figures = Vec::new();
    for file in store.attachments(batch.batch_key, &run.task_id).await? {
        let mut source = None;
        if image::is_named(&file.name) && file.size <= LARGEST_IMAGE {
            let content = store.files(&batch.namespace).get(&file).await.map_err(anyhow::Error::msg)?;
            source = image::media_type(&content)
                .map(|kind| format!("data:{kind};base64,{}", BASE64_STANDARD.encode(&content)));
        }
        figures.push(attachment::figure(&file, source.as_deref()));
    }
    let (task, setter) = (&trace.task, Setter::default());
    let conversation = Conversation { batch, question: &task.question, setter: &setter, permalink: None };
    Ok(html! {
        details.card.padded.shared {
            summary {
                b { (task.task_id) ", attempt " (run.attempt) }
                (widgets::state(run.state)) span.preview { (preview(&task.question)) }
            }
            // A link to what is inside unfolds it.
            div id={ "run-" (run.run_id) } {
                (run::outcome(task, run, &setter, html! { @for figure in &figures { (figure) } }))
                (conversation.render(&trace.events[..trace.events.len().min(EVENTS_PER_PAGE)]))
                @if trace.events.len() > EVENTS_PER_PAGE {
                    p.callout { "The trace goes on. These are its first " (EVENTS_PER_PAGE) " events." }
                }
            }
        }
    })
}

fn document(title: &str, content: Markup) -> String {
    let hash = BASE64_STANDARD.encode(Sha256::digest(STYLESHEET));
    let policy =
        format!("default-src 'none'; style-src 'sha256-{hash}'; img-src data:; base-uri 'none'; form-action 'none'");
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (layout::head(title))
                meta http-equiv="Content-Security-Policy" content=(policy);
                style { (PreEscaped(STYLESHEET)) }
            }
            body { main { (content) p.note { "Written by Evalyard at " (widgets::time(Timestamp::now())) " UTC." } } }
        }
    };
    markup.into_string() + "\n"
}
