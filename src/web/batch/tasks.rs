//! The task-by-attempt grid.

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::{Headline, Tab};
use crate::{
    store::{BatchRecord, Beside, RunState, TaskFilter, TaskStates},
    web::{
        Shared,
        layout::Served,
        links::{Links, url},
        widgets,
    },
};

const MOST_TASKS: u32 = 200;
const MOST_SQUARES: u32 = 2000;
/// With more attempts, a column for each task would be too tall to take in.
const TALLEST_MOSAIC: u32 = 10;

#[derive(Deserialize)]
pub struct Params {
    id: String,
    #[serde(default)]
    failed: bool,
    label: Option<String>,
    value: Option<String>,
    after: Option<String>,
    before: Option<String>,
}

pub async fn page(State(viewer): Shared, Query(params): Query<Params>) -> Served {
    let batch = viewer.batch(&params.id).await?;
    let states = if params.failed { RunState::FAILURES.into() } else { Vec::new() };
    let filter = TaskFilter { states, label: params.label.clone().zip(params.value.clone()) };
    let beside = match (&params.after, &params.before) {
        (Some(task), _) => Beside::After(task),
        (_, Some(task)) => Beside::Before(task),
        _ => Beside::Start,
    };
    let size = per_page(&batch);
    let (headline, mut tasks) = tokio::try_join!(
        Headline::of(&viewer.store, batch.clone()),
        viewer.store.task_states(&batch, &filter, beside, size + 1)
    )?;
    let has_more = tasks.len() > size as usize;
    tasks.truncate(size as usize);
    let (has_previous, has_next) = match beside {
        Beside::Start => (false, has_more),
        Beside::After(_) => (true, has_more),
        Beside::Before(_) => {
            tasks.reverse();
            (has_more, true)
        }
    };

    let (label, value) = filter.label.clone().unwrap_or_default();
    let link = |failed: bool, cursor: (&str, &str)| {
        let failed = if failed { "true" } else { "" };
        url("/batch", &[("id", &batch.batch_id), ("failed", failed), ("label", &label), ("value", &value), cursor])
    };
    let previous = tasks.first().filter(|_| has_previous).map(|task| link(params.failed, ("before", &task.task_id)));
    let next = tasks.last().filter(|_| has_next).map(|task| link(params.failed, ("after", &task.task_id)));
    let body = html! {
        div.chips {
            (widgets::chip("All tasks", &link(false, ("", "")), !params.failed))
            (widgets::chip("With a failure", &link(true, ("", "")), params.failed))
            @if filter.label.is_some() {
                (widgets::chip(format!("{label}: {value} ×"), &crate::web::links::batch(&batch.batch_id), true))
            }
            (legend(&batch))
        }
        @if tasks.is_empty() {
            (widgets::empty(if params.failed { "No task has a failure" } else { "No task matches" }, ""))
        } @else {
            (grid(&batch, &tasks, Links::Served))
        }
        (widgets::pager(previous, &format!("{} tasks on this page", tasks.len()), next))
    };
    headline.show(&viewer, Tab::Tasks, body)
}

pub fn per_page(batch: &BatchRecord) -> u32 {
    (MOST_SQUARES / batch.settings.attempts.max(1)).clamp(1, MOST_TASKS)
}

pub fn legend(batch: &BatchRecord) -> Markup {
    use RunState::*;
    let results = if batch.scored { &[Passed, Wrong, Malformed][..] } else { &[Unscored] };
    html! {
        div.legend {
            @for state in results.iter().chain(&[Crashed, Running, Pending]) { span { i.square.(state) {} (state) } }
        }
    }
}

pub fn grid(batch: &BatchRecord, tasks: &[TaskStates], links: Links) -> Markup {
    let link = |task: &TaskStates, attempt: u32| links.run(&batch.batch_id, &task.task_id, attempt);
    let squares = |task: &TaskStates| {
        let last = task.attempts.last().map_or(0, |started| started.0).max(batch.settings.attempts);
        html! {
            @for attempt in 1..=last {
                @let state = task.attempts.iter().find(|started| started.0 == attempt).map(|started| started.1);
                @let title = format!("{}, attempt {attempt}", task.task_id);
                @let href = state.and_then(|_| link(task, attempt));
                (widgets::square(state.unwrap_or(RunState::Pending), &title, href, None))
            }
        }
    };
    let rows = html! {
        @for task in tasks {
            @let failed = task.attempts.iter().find(|(_, state)| RunState::FAILURES.contains(state));
            tr {
                td.short {
                    a.name href=[failed.or(task.attempts.first()).and_then(|run| link(task, run.0))] data-stop {
                        (task.task_id)
                    }
                }
                td { div.squares { (squares(task)) } }
                td.wide { (task.question) }
                td.short { (widgets::or_dash(task.gold_answer.clone())) }
            }
        }
    };
    html! {
        @if batch.settings.attempts <= TALLEST_MOSAIC {
            div.card.mosaic { @for task in tasks { div { (squares(task)) } } }
        }
        (widgets::table(&["Task", "Attempts", "Question", "Gold"], rows))
    }
}
