//! From one failure to the next, in the order of the grid. It is found on demand, since it may be far away.

use axum::{
    extract::{Query, State},
    response::{IntoResponse, Redirect, Response},
};
use maud::html;
use serde::Deserialize;

use crate::{
    store::{Beside, RunFilter, RunState, TaskFilter},
    web::{
        Shared, Viewer,
        layout::{Page, Problem, Section},
        links, widgets,
    },
};

#[derive(Deserialize)]
pub struct Params {
    batch: String,
    task: Option<String>,
    #[serde(default)]
    attempt: u32,
}

pub async fn next(State(viewer): Shared, Query(params): Query<Params>) -> Result<Response, Problem> {
    step(&viewer, params, true).await
}

pub async fn previous(State(viewer): Shared, Query(params): Query<Params>) -> Result<Response, Problem> {
    step(&viewer, params, false).await
}

async fn step(viewer: &Viewer, Params { batch, task, attempt }: Params, forwards: bool) -> Result<Response, Problem> {
    let (store, batch, states) = (&viewer.store, viewer.batch(&batch).await?, Vec::from(RunState::FAILURES));
    let go = |task: &str, failed: Vec<u32>| {
        let nearest = if forwards { failed.first() } else { failed.last() };
        nearest.map(|attempt| Redirect::to(&links::run(&batch.batch_id, task, *attempt)).into_response())
    };
    let mut beside = Beside::Start;
    if let Some(task) = &task {
        let filter = RunFilter { task_id: Some(task.clone()), states: states.clone(), after: None };
        let failed = store.runs(&batch, &filter, u32::MAX).await?.into_iter().map(|run| run.attempt);
        let beyond = failed.filter(|other| if forwards { *other > attempt } else { *other < attempt });
        if let Some(response) = go(task, beyond.collect()) {
            return Ok(response);
        }
        beside = if forwards { Beside::After(task) } else { Beside::Before(task) };
    }
    let found = store.task_states(&batch, &TaskFilter { states, label: None }, beside, 1).await?.pop();
    let response = found.and_then(|found| {
        let failed = found.attempts.iter().filter(|(_, state)| RunState::FAILURES.contains(state));
        go(&found.task_id, failed.map(|(attempt, _)| *attempt).collect())
    });
    if let Some(response) = response {
        return Ok(response);
    }

    let (title, back) = match beside {
        Beside::Start => ("No run has failed", ""),
        Beside::After(_) => ("No failure follows", "p"),
        Beside::Before(_) => ("No failure comes before", "n"),
    };
    let ways = html! {
        @if let Some(task) = &task {
            a.button href=(links::run(&batch.batch_id, task, attempt)) data-key=(back) {
                "Back to " (task) " " kbd { (back) }
            }
            " "
        }
        a.button href=(links::batch(&batch.batch_id)) data-key="u" { (batch.batch_id) " " kbd { "u" } }
    };
    let page =
        Page { section: Section::Batches, title: title.into(), live: false, content: widgets::empty(title, ways) };
    Ok(viewer.show(page)?.into_response())
}
