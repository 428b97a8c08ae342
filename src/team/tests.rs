//! Whole runs against models on loopback.

mod attachments;
mod conversations;
mod faults;
mod protocols;
mod specs;
mod templates;
mod topologies;

use std::sync::{Arc, Mutex};

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures::future::{BoxFuture, FutureExt, ready};
use serde_json::{Value, json};

use super::*;
use crate::model::{
    Spend,
    loopback::{self, Server},
};

const KEY: &str = "sk-not-for-logs";

#[derive(Default)]
struct Recorder {
    events: Mutex<Vec<Event>>,
    spends: Mutex<Vec<Spend>>,
    permits: Mutex<usize>,
}

impl Meter for Recorder {
    fn permit<'a>(&'a self, _: model::Ask<'a>) -> BoxFuture<'a, Result<model::Permit<'a>, Fault>> {
        *self.permits.lock().unwrap() += 1;
        ready(Ok(Box::new(drop::<model::Call>) as model::Permit)).boxed()
    }

    fn record(&self, spend: Spend) {
        self.spends.lock().unwrap().push(spend);
    }
}

impl Trace for Recorder {
    fn sign(&self, _: crate::tools::Sign) {}

    fn event(&self, event: Event) {
        self.events.lock().unwrap().push(event);
    }
}

struct Observed {
    result: Result<Conclusion, Fault>,
    events: Vec<Event>,
    spends: Vec<Spend>,
    permits: usize,
    requests: Vec<Value>,
}

impl Observed {
    fn outcome(&self) -> (Ending, &str) {
        let conclusion = self.result.as_ref().unwrap();
        (conclusion.ending, &conclusion.answer.text)
    }
}

/// A lone agent with a calculator, but for what `fields` sets.
fn spec(base_url: &str, mut fields: Value) -> EvalTeamSpec {
    let agents = json!([{"name": "solver", "tools": ["calculator"]}]);
    fields.as_object_mut().unwrap().entry("agents").or_insert(agents);
    for (field, value) in [("name", "m"), ("baseUrl", base_url)] {
        if fields["model"][field].is_null() {
            fields["model"][field] = value.into();
        }
    }
    serde_json::from_value(fields).unwrap()
}

fn team(base_url: &str, fields: Value) -> Team {
    Team::new(&spec(base_url, fields), &|_| Ok(format!("{KEY}\n")), &Default::default()).unwrap()
}

async fn observe(team: &Team, question: &str, attempt: u32) -> Observed {
    let task = crate::dataset::Task { question: question.into(), ..Default::default() };
    let files = std::sync::Arc::new(crate::dataset::MemoryFiles::default());
    let (recorder, assignment) = (Recorder::default(), Assignment::new(&task, attempt, files));
    // Boxing proves that the future is `Send`.
    let result = team.run(&assignment, &recorder).boxed().await;
    Observed {
        result,
        events: recorder.events.into_inner().unwrap(),
        spends: recorder.spends.into_inner().unwrap(),
        permits: recorder.permits.into_inner().unwrap(),
        requests: Vec::new(),
    }
}

/// Runs attempt 2 against a model that gives `respond(n)` to its request number `n`, counted from 0.
async fn play(fields: Value, respond: impl Fn(usize) -> Response + Clone + Send + Sync + 'static) -> Observed {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let server = Server::start(move |request| {
        let mut seen = seen.lock().unwrap();
        seen.push(request);
        ready(respond(seen.len() - 1))
    });
    let server = server.await.unwrap();
    let observed = observe(&team(&server.base_url, fields), "Say\nAPPROVE", 2).await;
    Observed { requests: std::mem::take(&mut requests.lock().unwrap()), ..observed }
}

fn says(text: &str) -> Response {
    loopback::says(text).into_response()
}

fn sends(message: Value, finish_reason: &str) -> Response {
    http(200, json!({"choices": [{"message": message, "finish_reason": finish_reason}]}))
}

fn calls(arguments: Value) -> Response {
    sends(json!({"tool_calls": [{"function": {"name": "calculator", "arguments": arguments}}]}), "stop")
}

fn http(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

fn solver_and_critic() -> Value {
    json!({
        "agents": [{"name": "solver", "tools": ["calculator"]}, {"name": "critic", "prompt": "Reply APPROVE if right."}],
        "termination": {"approveText": "APPROVE", "approveBy": ["critic"], "maxMessages": 5},
    })
}
