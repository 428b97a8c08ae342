//! The runs whose traces hold a text.

use std::time::{Duration, Instant};

use anyhow::Result;
use axum::extract::{Query, State};
use maud::html;
use serde::Deserialize;

use super::{Headline, Tab};
use crate::{
    store::{BatchRecord, SearchedRun, Store},
    web::{
        Shared,
        layout::Served,
        links::url,
        text::Setter,
        widgets::{self, count},
    },
};

const PER_PAGE: usize = 50;
const RUNS_PER_QUERY: u32 = 500;
/// Traces have no index, so a page ends after this long, and the next goes on from there.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct Params {
    id: String,
    q: String,
    after: Option<String>,
    attempt: Option<u32>,
}

struct Findings {
    runs: Vec<SearchedRun>,
    searched: u64,
    /// The last run searched, if others may follow it.
    stopped_at: Option<(String, u32)>,
}

async fn search(store: &Store, batch: &BatchRecord, text: &str, mut after: (String, u32)) -> Result<Findings> {
    let (began, mut runs, mut searched) = (Instant::now(), Vec::new(), 0);
    loop {
        let mut reached = 0;
        for run in store.search_traces(batch, text, &after, RUNS_PER_QUERY).await? {
            (after, reached) = ((run.task_id.clone(), run.attempt), run.place);
            runs.extend(run.found.is_some().then_some(run));
            if runs.len() == PER_PAGE {
                break;
            }
        }
        searched += u64::from(reached);
        let is_done = runs.len() < PER_PAGE && reached < RUNS_PER_QUERY;
        if is_done || runs.len() == PER_PAGE || began.elapsed() > PATIENCE {
            return Ok(Findings { runs, searched, stopped_at: (!is_done).then_some(after) });
        }
    }
}

pub async fn page(State(viewer): Shared, Query(Params { id, q, after, attempt }): Query<Params>) -> Served {
    let (store, batch, after) = (&viewer.store, viewer.batch(&id).await?, after.zip(attempt));
    let (headline, Findings { runs, searched, stopped_at }) = tokio::try_join!(
        Headline::of(store, batch.clone()),
        search(store, &batch, &q, after.clone().unwrap_or_default())
    )?;
    let (id, setter) = (&batch.batch_id, Setter::marking(&q));
    let link = |after: &str, attempt: &str| {
        url("/batch/search", &[("id", id), ("q", &q), ("after", after), ("attempt", attempt)])
    };
    let extent =
        format!("{} runs searched{}", count(searched), if stopped_at.is_some() { ", and more follow" } else { "" });
    let body = html! {
        @if runs.is_empty() {
            (widgets::empty(if stopped_at.is_some() { "No match so far" } else { "No match" }, &extent))
        } @else {
            p.note { (runs.len()) " found; " (extent) "." }
            div.card {
                @for (run, found) in runs.iter().filter_map(|run| Some((run, run.found.as_ref()?))) {
                    @let (attempt, seq) = (run.attempt.to_string(), found.seq.to_string());
                    @let href = url("/run", &[
                        ("batch", id), ("task", &run.task_id), ("attempt", &attempt), ("event", &seq), ("q", &q),
                    ]);
                    a.hit href={ (href) "#e" (seq) } data-stop {
                        div.byline {
                            b { (run.task_id) } span { "attempt " (attempt) } (widgets::state(run.state))
                            @if let Some(agent) = &found.agent_name { (widgets::agent(&batch, agent)) }
                            @if let Some(tool) = &found.tool_name { code { (tool) } }
                        }
                        (setter.plain(&found.excerpt))
                    }
                }
            }
        }
        (widgets::onward(
            after.map(|_| link("", "")), "", stopped_at.map(|(task, attempt)| link(&task, &attempt.to_string()))
        ))
    };
    headline.show(&viewer, Tab::Search(&q), body)
}
