//! The runs that did not pass, in groups and one by one.

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::{Headline, Tab};
use crate::{
    store::{FailureGroup, RunFilter, RunRow, RunState},
    web::{
        Shared,
        layout::Served,
        links::{Links, url},
        text::preview,
        widgets::{self, count, or_dash},
    },
};

const PER_PAGE: usize = 100;
const MOST_GROUPS: usize = 20;

#[derive(Deserialize)]
pub struct Params {
    id: String,
    kind: Option<RunState>,
    after: Option<String>,
    attempt: Option<u32>,
}

pub async fn page(State(viewer): Shared, Query(params): Query<Params>) -> Served {
    let (store, batch) = (&viewer.store, viewer.batch(&params.id).await?);
    let states = params.kind.map_or(RunState::FAILURES.into(), |kind| vec![kind]);
    let filter = RunFilter { states, after: params.after.zip(params.attempt), task_id: None };
    let (headline, found, mut failed) = tokio::try_join!(
        Headline::of(store, batch.clone()),
        store.failure_groups(&batch, &filter.states),
        store.runs(&batch, &filter, PER_PAGE as u32 + 1)
    )?;
    let link = |kind: Option<RunState>, after: &str, attempt: &str| {
        let kind = kind.map(|kind| kind.to_string()).unwrap_or_default();
        url("/batch/failures", &[("id", &batch.batch_id), ("kind", &kind), ("after", after), ("attempt", attempt)])
    };
    let last = failed.get(PER_PAGE).map(|_| &failed[PER_PAGE - 1]);
    let next = last.map(|run| link(params.kind, &run.task_id, &run.attempt.to_string()));
    failed.truncate(PER_PAGE);
    let body = html! {
        div.chips {
            (widgets::chip("All kinds", &link(None, "", ""), params.kind.is_none()))
            @for kind in RunState::FAILURES {
                (widgets::chip(kind.to_string(), &link(Some(kind), "", ""), params.kind == Some(kind)))
            }
        }
        @if found.is_empty() {
            (widgets::empty(
                "No such failures",
                if batch.scored { "" } else { "The batch is unscored, so only a crash counts as one." }
            ))
        } @else {
            (groups(&found))
            (runs(&batch.batch_id, &failed, Links::Served))
        }
        (widgets::onward(filter.after.is_some().then(|| link(params.kind, "", "")), "", next))
    };
    headline.show(&viewer, Tab::Failures, body)
}

pub fn groups(groups: &[FailureGroup]) -> Markup {
    let rows = html! {
        @for group in groups.iter().take(MOST_GROUPS) {
            tr {
                td { (widgets::state(group.state)) }
                td.number { (count(group.runs)) }
                td.number { (count(group.tasks)) }
                td { (or_dash(group.terminated_by.clone())) }
                td { @if group.had_tool_errors { "yes" } @else { span.note { "no" } } }
                td { (or_dash(group.failure_stage.clone())) }
                td.wide title=[&group.error] { (or_dash(group.error.clone())) }
            }
        }
    };
    html! {
        (widgets::table(&["Kind", "#Runs", "#Tasks", "Ending", "Tool errors", "Stage", "Error"], rows))
        @if groups.len() > MOST_GROUPS {
            p.note {
                "These are the largest of " (groups.len()) " groups. " code { "evalyard failures" } " lists them all."
            }
        }
    }
}

pub fn runs(batch_id: &str, runs: &[RunRow], links: Links) -> Markup {
    let rows = html! {
        @for run in runs {
            tr {
                td.short { a.name href=[links.run(batch_id, &run.task_id, run.attempt)] data-stop { (run.task_id) } }
                td.number { (run.attempt) }
                td { (widgets::state(run.state)) }
                td.short { (or_dash(run.gold_answer.as_deref().map(preview))) }
                td.wide { (or_dash(run.error.as_deref().or(run.final_answer.as_deref()).map(preview))) }
                td.short { (or_dash(run.root_cause.as_deref().map(preview))) }
            }
        }
    };
    widgets::table(&["Task", "#Attempt", "Kind", "Gold", "Answer or error", "Root cause"], rows)
}
