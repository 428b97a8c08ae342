//! One run: the answer beside the gold, a timeline, and the conversation.

pub mod conversation;
pub mod stepping;
mod timeline;

use anyhow::anyhow;
use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use self::conversation::Conversation;
use super::{
    Shared, attachment,
    layout::{Page, Section, Served},
    links::{self, url},
    text::Setter,
    widgets::{self, count},
};
use crate::{
    report::{
        figures::{duration, usd},
        trace::{Attempts, Trace},
    },
    store::{BatchRecord, RunRow, RunState, TaskRow, TryRow},
};

pub const EVENTS_PER_PAGE: usize = 200;

#[derive(Deserialize)]
pub struct Params {
    batch: String,
    task: String,
    attempt: Option<u32>,
    r#try: Option<u32>,
    /// The page is the one that holds this event.
    event: Option<i32>,
    /// Text to mark.
    #[serde(default)]
    q: String,
}

pub async fn page(State(viewer): Shared, Query(params): Query<Params>) -> Served {
    let (store, batch) = (&viewer.store, viewer.batch(&params.batch).await?);
    let attempts = Attempts::of(store, &batch, &params.task).await?;
    let Trace { task, attempts, run, tries, .. } = attempts.trace(store, params.attempt, params.r#try, 0).await?;
    let shown_try = params.r#try.unwrap_or(run.r#try);
    let beats = store.beats(run.run_id, shown_try).await?;
    let place = match params.event {
        Some(seq) => {
            beats.iter().position(|beat| beat.seq == seq).ok_or_else(|| anyhow!("the run has no event {seq}"))?
        }
        None => 0,
    };
    let start = place - place % EVENTS_PER_PAGE;
    let after = start.checked_sub(1).map(|last| beats[last].seq);
    let events = store.events(run.run_id, shown_try, after, EVENTS_PER_PAGE as u32).await?;
    let files = store.attachments(batch.batch_key, &task.task_id).await?;
    let baseline = store.history_entry(&batch).await?.and_then(|entry| entry.baseline_batch_id);

    let (id, attempt) = (&batch.batch_id, run.attempt.to_string());
    let here = [("batch", id.as_str()), ("task", &task.task_id), ("attempt", &attempt)];
    let link = |r#try: Option<u32>, seq: Option<i32>| {
        let [r#try, seq] = [r#try.map(|n| n.to_string()), seq.map(|n| n.to_string())].map(Option::unwrap_or_default);
        url("/run", &[&here[..], &[("try", &r#try), ("event", &seq), ("q", &params.q)]].concat())
    };
    let event_link = |seq: i32| match events.iter().any(|event| event.seq == seq) {
        true => format!("#e{seq}"),
        false => format!("{}#e{seq}", link(params.r#try, Some(seq))),
    };
    let page_at = |start: Option<usize>| Some(link(params.r#try, Some(beats.get(start?)?.seq)) + "#conversation");
    let extent = format!("Events {} to {} of {}", start + 1, start + events.len(), count(beats.len() as u64));
    let pager =
        widgets::pager(page_at(start.checked_sub(EVENTS_PER_PAGE)), &extent, page_at(Some(start + EVENTS_PER_PAGE)));
    let setter = Setter::marking(&params.q);
    let permalink = |seq: i32| format!("{}#e{seq}", link(params.r#try, Some(seq)));
    let conversation =
        Conversation { batch: &batch, question: &task.question, setter: &setter, permalink: Some(&permalink) };

    let content = html! {
        nav.crumbs { a href="/" { "Batches" } a href=(links::batch(id)) data-key="u" { (id) } }
        div.heading {
            h1 { (task.task_id) " " (widgets::state(run.state)) }
            div.actions {
                @if attempts.len() > 1 {
                    div.squares.large {
                        @for (number, state) in &attempts {
                            @let href = Some(links::run(id, &task.task_id, *number));
                            (widgets::square(*state, &format!("Attempt {number}"), href, Some(*number == run.attempt)))
                        }
                    }
                }
                @if let Some(baseline) = &baseline {
                    a.button
                        href=(url("/compare/task", &[("baseline", baseline), ("candidate", id), here[1], here[2]])) {
                        "Beside " (baseline)
                    }
                }
                a.button href=(url("/run/previous-failure", &here)) data-key="p" { "Previous failure " kbd { "p" } }
                a.button href=(url("/run/next-failure", &here)) data-key="n" { "Next failure " kbd { "n" } }
            }
        }
        div.run {
            div {
                (outcome(&task, &run, &setter, attachment::gallery(id, &task.task_id, &files)))
                (timeline::chart(&batch, &beats, &event_link))
                div.heading id="conversation" {
                    h2 { "Conversation" }
                    button.button id="unfold" data-key="e" { "Unfold all " kbd { "e" } }
                }
                @if shown_try != run.r#try {
                    p.callout.WARN {
                        "This is try " (shown_try) ". The result above is that of "
                        a href=(link(None, None)) { "try " (run.r#try) } "."
                    }
                }
                @if start > 0 { (pager) }
                (conversation.render(&events))
                @if run.state == RunState::Running && shown_try == run.r#try { p.working { "The team is at work" } }
                (pager)
            }
            aside {
                (details(&task, &run))
                @if TryRow::say_more_than_their_run(&tries) { (earlier_tries(&tries, shown_try, |number| link(Some(number), None))) }
                @if !batch.settings.team.agents.is_empty() { (team(&batch)) }
            }
        }
    };
    let title = format!("{} · {id}", task.task_id);
    viewer.show(Page { section: Section::Batches, title, live: !run.state.has_ended(), content })
}

pub fn outcome(task: &TaskRow, run: &RunRow, setter: &Setter, attachments: Markup) -> Markup {
    html! {
        div.card.outcome {
            section.question { h3 { "Task" } (setter.prose(&task.question)) (attachments) }
            (answer(run, setter))
            section { h3 { "Gold" } (or_none(task.gold_answer.as_deref(), setter)) }
        }
    }
}

pub fn answer(run: &RunRow, setter: &Setter) -> Markup {
    html! {
        section.answer.(run.state) {
            @if run.state == RunState::Crashed {
                h3 { "Crashed" } (or_none(run.error.as_deref(), setter))
            } @else {
                h3 { "Answer" @if run.state == RunState::Malformed { ", without the marker" } }
                @if run.state.has_ended() { (or_none(run.final_answer.as_deref(), setter)) }
                @else { span.note { "None yet" } }
                @if let Some(error) = &run.error { div.note { (setter.prose(error)) } }
            }
        }
    }
}

fn or_none(text: Option<&str>, setter: &Setter) -> Markup {
    text.filter(|text| !text.is_empty()).map_or(html! { span.note { "None" } }, |text| setter.prose(text))
}

fn details(task: &TaskRow, run: &RunRow) -> Markup {
    let facts = [
        ("Attempt", Some(run.attempt.to_string())),
        ("Ending", run.terminated_by.clone()),
        ("Score", run.score.map(|score| format!("{score:.3}"))),
        ("Turns", run.total_turns.map(count)),
        ("Tool errors", run.tool_errors.filter(|errors| *errors > 0).map(count)),
        ("Tokens", run.total_tokens.map(count)),
        ("Cost", run.cost_usd.map(usd)),
        ("Latency", run.latency_ms.map(|latency| duration(latency as f64))),
        ("Started", Some(run.started_at.strftime("%F %H:%M UTC").to_string())),
        ("Failure stage", run.failure_stage.clone()),
        ("Root cause", run.root_cause.clone()),
    ];
    let labels = task.labels.iter().map(|(name, value)| (name.as_str(), Some(value.clone())));
    html! {
        section { h3 { "Run" } (widgets::facts(facts)) }
        @if task.family.is_some() || !task.labels.is_empty() {
            section { h3 { "Labels" } (widgets::facts([("family", task.family.clone())].into_iter().chain(labels))) }
        }
    }
}

fn earlier_tries(tries: &[TryRow], shown: u32, link: impl Fn(u32) -> String) -> Markup {
    html! {
        section.tries {
            h3 { "Tries" }
            @for one in tries {
                div {
                    (widgets::chip(format!("Try {}", one.r#try), &link(one.r#try), one.r#try == shown))
                    " " (one.outcome.as_deref().unwrap_or("running"))
                    @if let Some(error) = &one.error { div.note { (error) } }
                }
            }
        }
    }
}

fn team(batch: &BatchRecord) -> Markup {
    html! {
        section {
            h3 { "Agents and their prompts" }
            @for agent in &batch.settings.team.agents {
                details.prompt {
                    summary { (widgets::agent(batch, &agent.name)) }
                    (or_none(agent.prompt.as_deref(), &Setter::default()))
                }
            }
        }
    }
}
