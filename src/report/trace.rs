//! One run, step by step; and two runs of a task, from where they part.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::nearest;
use crate::store::{BatchRecord, EventRow, RunFilter, RunRow, RunState, Store, TaskRow, TryRow};

/// How many ids to search for one that resembles a mistyped one.
const IDS_SEARCHED: u32 = 10_000;

/// A task of a batch, with the runs of it that have started.
#[derive(Debug)]
pub struct Attempts {
    pub batch_id: String,
    pub task: TaskRow,
    pub runs: Vec<RunRow>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    pub batch_id: String,
    pub task: TaskRow,
    /// The number and state of each attempt at the task.
    pub attempts: Vec<(u32, RunState)>,
    pub run: RunRow,
    pub tries: Vec<TryRow>,
    /// The first page of one try; `Store::events` gives the rest.
    pub events: Vec<EventRow>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Parting {
    /// How many events, from the start, say the same in both.
    pub shared_events: usize,
    pub baseline: Trace,
    pub candidate: Trace,
}

impl Attempts {
    pub async fn of(store: &Store, batch: &BatchRecord, task_id: &str) -> Result<Self> {
        let Some(task) = store.task_of(batch.batch_key, task_id).await? else {
            let ids = store.task_ids(batch.batch_key, IDS_SEARCHED).await?;
            let advice = match nearest(task_id, ids.iter().map(String::as_str)) {
                Some(id) => format!("did you mean {id:?}?"),
                None => format!("its first tasks are {:?}", &ids[..ids.len().min(3)]),
            };
            bail!("{} has no task {task_id:?}; {advice}", batch.batch_id);
        };
        let filter = RunFilter { task_id: Some(task_id.into()), ..RunFilter::default() };
        Ok(Self { batch_id: batch.batch_id.clone(), task, runs: store.runs(batch, &filter, u32::MAX).await? })
    }

    /// By default the first attempt that failed, or else the first.
    pub fn run(&self, attempt: Option<u32>) -> Result<&RunRow> {
        let found = match attempt {
            Some(attempt) => self.runs.iter().find(|run| run.attempt == attempt),
            None => self.runs.iter().find(|run| RunState::FAILURES.contains(&run.state)).or(self.runs.first()),
        };
        let (attempt, task) = (attempt.unwrap_or(1), &self.task.task_id);
        found.with_context(|| format!("attempt {attempt} at {task:?} has not started in {}", self.batch_id))
    }

    /// By default of the run's last try.
    pub async fn trace(&self, store: &Store, attempt: Option<u32>, r#try: Option<u32>, limit: u32) -> Result<Trace> {
        let run = self.run(attempt)?.clone();
        let shown = r#try.unwrap_or(run.r#try);
        ensure!((1..=run.r#try).contains(&shown), "the run has no try {shown}; its last is {}", run.r#try);
        Ok(Trace {
            batch_id: self.batch_id.clone(),
            task: self.task.clone(),
            attempts: self.runs.iter().map(|run| (run.attempt, run.state)).collect(),
            tries: store.tries(run.run_id).await?,
            events: store.events(run.run_id, shown, None, limit).await?,
            run,
        })
    }
}

/// By default, of the first attempt that went differently in the two.
pub async fn parting(
    store: &Store,
    batches: [&BatchRecord; 2],
    task_id: &str,
    attempt: Option<u32>,
    limit: u32,
) -> Result<Parting> {
    let before = Attempts::of(store, batches[0], task_id).await?;
    let after = Attempts::of(store, batches[1], task_id).await?;
    let differs =
        |run: &&RunRow| after.runs.iter().any(|other| other.attempt == run.attempt && other.state != run.state);
    let attempt = attempt.or(before.runs.iter().find(differs).map(|run| run.attempt)).or(Some(1));
    let baseline = before.trace(store, attempt, None, limit).await?;
    let candidate = after.trace(store, attempt, None, limit).await?;
    let shared_events = baseline.events.iter().zip(&candidate.events).take_while(|(a, b)| said(a) == said(b)).count();
    Ok(Parting { shared_events, baseline, candidate })
}

/// Leaves out what differs between any two runs: times, tokens, ids and reasoning.
fn said(event: &EventRow) -> impl PartialEq {
    let EventRow { message_type, agent_name, content, selected_next_agent, .. } = event;
    let EventRow { tool_name, tool_args, tool_result, tool_error, .. } = event;
    (message_type, [agent_name, content, selected_next_agent, tool_name, tool_args, tool_result, tool_error])
}
