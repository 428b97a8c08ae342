//! What must hold afterwards, by the database and by the model server's own log.

use std::{collections::HashMap, fmt};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::harness::{Namespace, sql};

#[derive(Deserialize)]
struct Run {
    run_id: i64,
    question: String,
    seed: i64,
    status: String,
    success: Option<bool>,
    ended_at: Option<Timestamp>,
    tokens: Option<u64>,
    fingerprint: String,
    /// Of each try in order; null for one that is open.
    outcomes: Vec<Option<String>>,
    /// Of the last try's events.
    events: Vec<(u32, String)>,
}

#[derive(Deserialize)]
struct Call {
    at: Timestamp,
    question: String,
    seed: Option<i64>,
    opens: bool,
    mishap: Option<String>,
    tokens: u64,
}

pub struct Report {
    runs: usize,
    tries: usize,
    lost_tries: usize,
    mishaps: usize,
    pub broken: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { runs, tries, lost_tries, mishaps, broken } = self;
        let count = |kind| broken.iter().filter(|promise| promise.starts_with(kind)).count();
        let [lost, doubled, stuck, miscounted] = ["lost", "doubled", "stuck", "miscounted"].map(count);
        write!(f, "{runs} runs, {tries} tries ({lost_tries} died with a worker), {mishaps} bad model calls; ")?;
        write!(f, "{lost} lost, {doubled} doubled, {stuck} stuck, {miscounted} miscounted")
    }
}

/// The completed runs as they are now.
pub fn snapshot(ns: &Namespace) -> Vec<Value> {
    ns.runs("run_id, md5(runs::text) AS fingerprint", "status = 'completed'")
}

pub fn check(ns: &Namespace, statuses: &[Value], snapshots: &[Value]) -> Report {
    let runs: Vec<Run> = serde_json::from_value(Value::from(sql(&format!(
        "SELECT run_id, question, seed, status, success, ended_at, total_tokens + overhead_tokens AS tokens,
             md5(r::text) AS fingerprint,
             ARRAY(SELECT outcome FROM tries WHERE run_id = r.run_id ORDER BY try) AS outcomes,
             ARRAY(SELECT json_build_array(seq, message_type) FROM events
                   WHERE (run_id, try) = (r.run_id, r.try) ORDER BY seq) AS events
         FROM runs r JOIN tasks USING (namespace, dataset_key, task_id) WHERE namespace = '{}'",
        ns.name
    ))))
    .unwrap();
    let log = ns.eventually("the model's log", || ns.model_page("unreliable/log").ok());
    let log: Vec<Call> = serde_json::from_str(&log).unwrap();
    let mut calls_by_run: HashMap<_, Vec<_>> = HashMap::new();
    for call in &log {
        calls_by_run.entry((&call.question, call.seed)).or_default().push(call);
    }

    let mut broken = Vec::new();
    for run in &runs {
        let calls = calls_by_run.remove(&(&run.question, Some(run.seed))).unwrap_or_default();
        broken
            .extend(check_run(run, &calls).map(|promise| format!("{promise}: run {} {:?}", run.run_id, run.outcomes)));
    }
    let now: HashMap<_, _> = runs.iter().map(|run| (run.run_id, &run.fingerprint)).collect();
    let changed = snapshots.iter().filter(|then| then["fingerprint"] != **now[&then["run_id"].as_i64().unwrap()]);
    broken.extend(changed.map(|then| format!("doubled, as a completed run changed: run {}", then["run_id"])));

    let sum = |field: &str| {
        statuses.iter().map(|status| status.pointer(field).and_then(Value::as_u64).unwrap_or(0)).sum::<u64>()
    };
    if [sum("/total"), sum("/passed")] != [runs.len() as u64; 2] {
        broken.push(format!("lost: {} planned, {} passed, {} stored", sum("/total"), sum("/passed"), runs.len()));
    }
    let unfinished = statuses.iter().filter(|status| status["phase"] != "Completed");
    broken.extend(unfinished.map(|status| format!("stuck: {}", status["conditions"][0]["message"])));
    let (counted, billed) = (sum("/tokens/total"), log.iter().map(|call| call.tokens).sum::<u64>());
    let admits_a_gap = statuses.iter().any(|status| status["tokens"]["incomplete"] == true);
    let stored: u64 = runs.iter().filter_map(|run| run.tokens).sum();
    if counted > billed || counted < billed && !admits_a_gap || counted != stored {
        broken.push(format!("miscounted: status has {counted} tokens, the runs {stored}, the server {billed}"));
    }

    let outcomes = runs.iter().flat_map(|run| &run.outcomes);
    Report {
        runs: runs.len(),
        tries: outcomes.clone().count(),
        lost_tries: outcomes.filter(|outcome| outcome.as_deref() == Some("lost")).count(),
        mishaps: log.iter().filter(|call| call.mishap.is_some()).count(),
        broken,
    }
}

fn check_run(run: &Run, calls: &[&Call]) -> impl Iterator<Item = &'static str> {
    let results = run.outcomes.iter().filter(|outcome| outcome.as_deref() == Some("completed")).count();
    let whole_trace = ["agent_message", "tool_call", "tool_result", "agent_message", "final_answer"];
    let has_whole_trace = run.events.iter().map(|(seq, kind)| (*seq, &**kind)).eq((1..).zip(whole_trace));
    // A call that is asked again after a timeout is no second run; going back to the opening call is.
    let restarts = calls.windows(2).filter(|pair| !pair[0].opens && pair[1].opens).count();
    let was_answered = calls.iter().any(|call| !call.opens && call.tokens > 0);
    // A worker can freeze between the check of its lease and the sending of a request.
    let died = run.outcomes.iter().filter(|outcome| outcome.as_deref() == Some("lost")).count();
    let late_calls = calls.iter().filter(|call| run.ended_at.is_some_and(|ended| call.at > ended)).count();
    let untroubled = calls.len() == 2 && run.outcomes.len() == 1;
    [
        (run.status == "completed" && run.outcomes.iter().all(Option::is_some), "stuck"),
        (run.success == Some(true) && was_answered, "lost, as its result is not the model's"),
        (has_whole_trace, "lost, as its trace has a gap"),
        (results <= 1, "doubled, as it has two results"),
        (
            run.outcomes.last().is_some_and(|last| last.as_deref() == Some("completed")),
            "doubled, as it went on after its result",
        ),
        (late_calls <= died, "doubled, as the model was called after it ended"),
        (restarts < run.outcomes.len(), "doubled, as it ran without a claim"),
        (!untroubled || run.tokens == Some(calls.iter().map(|call| call.tokens).sum()), "miscounted"),
    ]
    .into_iter()
    .filter_map(|(holds, otherwise)| (!holds).then_some(otherwise))
}
