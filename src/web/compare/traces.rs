//! Two runs of one task, side by side from where they part.

use axum::extract::{Query, State};
use maud::html;
use serde::Deserialize;

use crate::{
    report::trace::{self, Parting},
    web::{
        Shared,
        layout::{Page, Section, Served},
        links::{self, url},
        run::{self, EVENTS_PER_PAGE, conversation::Conversation},
        text::Setter,
        widgets,
    },
};

#[derive(Deserialize)]
pub struct Params {
    baseline: String,
    candidate: String,
    task: String,
    attempt: Option<u32>,
    page: Option<usize>,
}

pub async fn page(State(viewer): Shared, Query(params): Query<Params>) -> Served {
    let (before, after) = (viewer.batch(&params.baseline).await?, viewer.batch(&params.candidate).await?);
    let Parting { shared_events, baseline, candidate } =
        trace::parting(&viewer.store, [&before, &after], &params.task, params.attempt, u32::MAX).await?;
    let (task, attempt, setter) = (&candidate.task, candidate.run.attempt, Setter::default());
    let link = |attempt: u32, page: &str| {
        let names = [("baseline", before.batch_id.as_str()), ("candidate", &after.batch_id), ("task", &task.task_id)];
        url("/compare/task", &[&names[..], &[("attempt", &attempt.to_string()), ("page", page)]].concat())
    };
    let places: Vec<_> = (shared_events..baseline.events.len().max(candidate.events.len())).collect();
    let (shown, pager) = widgets::paged(&places, EVENTS_PER_PAGE, params.page, |page| link(attempt, page));
    let conversation = |batch| Conversation { batch, question: &task.question, setter: &setter, permalink: None };
    let sides = [("Baseline", &before, &baseline), ("Candidate", &after, &candidate)];

    let content = html! {
        nav.crumbs {
            a href=(links::compare(&before.batch_id, &after.batch_id)) data-key="u" {
                (after.batch_id) " against " (before.batch_id)
            }
        }
        div.heading {
            h1 { (task.task_id) }
            div.actions {
                @for (number, _) in &candidate.attempts {
                    (widgets::chip(format!("Attempt {number}"), &link(*number, ""), *number == attempt))
                }
                button.button id="unfold" data-key="e" { "Unfold all " kbd { "e" } }
            }
        }
        div.card.outcome {
            section.question { h3 { "Task" } (setter.prose(&task.question)) }
            @if let Some(gold) = &task.gold_answer { section.question { h3 { "Gold" } (setter.prose(gold)) } }
        }
        @if shared_events > 0 {
            @let listed = shared_events.min(EVENTS_PER_PAGE);
            details.card.padded.shared open[places.is_empty()] {
                summary {
                    @if places.is_empty() { b { "The traces say the same throughout" } }
                    @else { b { "The traces part at event " (shared_events + 1) } }
                    span.preview {
                        @if listed < shared_events { "The last " (listed) " events of what" }
                        @else { "What" } " they share"
                    }
                }
                (conversation(&after).render(&candidate.events[shared_events - listed..shared_events]))
            }
        }
        div.columns.sides {
            @for (role, batch, trace) in sides {
                @let events = trace.events.get(shown.first().copied().unwrap_or(usize::MAX)..).unwrap_or_default();
                section {
                    h2 {
                        span.note { (role) " " }
                        a href=(links::run(&batch.batch_id, &task.task_id, attempt)) { (batch.batch_id) }
                        " " (widgets::state(trace.run.state))
                    }
                    div.card.outcome { (run::answer(&trace.run, &setter)) }
                    @if !events.is_empty() || trace.events.is_empty() {
                        (conversation(batch).render(&events[..events.len().min(shown.len())]))
                    }
                }
            }
        }
        (pager)
    };
    let live = !(baseline.run.state.has_ended() && candidate.run.state.has_ended());
    viewer.show(Page { section: Section::Compare, title: task.task_id.clone(), live, content })
}
