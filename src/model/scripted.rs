//! A model that needs no key and no GPU, for demos, tests and benchmarks. It speaks both protocols, does arithmetic
//! and approves; `docs/models.md` describes it.

mod anthropic;

mod unreliable;

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
    serve::ListenerExt,
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;

use super::anthropic::KEY_HEADER;
use crate::{api::Protocol, tools::calculator};

pub(super) const OPENAI_PATH: &str = "/v1/chat/completions";
pub(super) const ANTHROPIC_PATH: &str = "/v1/messages";
const BYTES_PER_TOKEN: usize = 4;

/// Serves until the future is dropped.
pub async fn serve(listener: TcpListener) -> io::Result<()> {
    let routes = Router::new()
        .route(OPENAI_PATH, post(|ledger, headers, body| complete(Protocol::OpenAI, ledger, headers, body)))
        .route(ANTHROPIC_PATH, post(|ledger, headers, body| complete(Protocol::Anthropic, ledger, headers, body)))
        .route("/stats", get(async |State(ledger): State<Ledger>| Json(&*ledger.lock()).into_response()))
        .route("/healthz", get(async || "ok"))
        .layer(DefaultBodyLimit::max(64 << 20))
        .with_state(Ledger::default());
    let routes = routes.clone().nest("/unreliable", unreliable::routes(routes));
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
}

#[derive(Deserialize)]
struct Request {
    model: String,
    messages: Vec<Message>,
    #[serde(default)]
    tools: Vec<Offer>,
    #[serde(default)]
    script: Script,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default, deserialize_with = "text_of")]
    content: Option<String>,
    tool_calls: Option<IgnoredAny>,
}

/// A message with an image comes as a list of parts.
fn text_of<'de, D: serde::Deserializer<'de>>(content: D) -> Result<Option<String>, D::Error> {
    Ok(match Value::deserialize(content)? {
        Value::String(text) => Some(text),
        Value::Array(parts) => {
            Some(parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n\n"))
        }
        _ => None,
    })
}

#[derive(Deserialize)]
struct Offer {
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Script {
    accuracy: Option<f64>,
    latency_ms: u64,
    fail_on: Option<String>,
    require_key: Option<String>,
    calls: Vec<ScriptedCall>,
    answer: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedCall {
    name: String,
    #[serde(default)]
    arguments: serde_json::Map<String, Value>,
}

enum Move<'a> {
    Say(String),
    Call { name: &'a str, arguments: Value },
}

async fn complete(protocol: Protocol, State(ledger): State<Ledger>, headers: HeaderMap, body: Bytes) -> Response {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let (request, key) = match protocol {
        Protocol::OpenAI => (
            serde_json::from_slice(&body).map_err(|error| error.to_string()),
            text(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer ")),
        ),
        Protocol::Anthropic => (anthropic::read(&headers, &body), text(KEY_HEADER)),
    };
    let request: Request = match request {
        Ok(request) => request,
        Err(problem) => return refuse(StatusCode::BAD_REQUEST, &problem),
    };
    let script = &request.script;
    let _in_flight = ledger.admit(&request.model, request.question());
    if script.require_key.as_deref().is_some_and(|required| key != Some(required)) {
        return refuse(StatusCode::UNAUTHORIZED, "the key is not the one in script.requireKey");
    }
    if script.accuracy.is_some_and(|accuracy| !(0.0..=1.0).contains(&accuracy)) {
        return refuse(StatusCode::BAD_REQUEST, "script.accuracy must be from 0 to 1");
    }
    if script.latency_ms > 0 {
        tokio::time::sleep(Duration::from_millis(script.latency_ms)).await;
    }
    if script.fail_on.as_deref().is_some_and(|text| request.first("user").contains(text)) {
        return refuse(StatusCode::INTERNAL_SERVER_ERROR, "the question holds the text in script.failOn");
    }

    let call_id = format!("calc{:05}", request.messages.iter().filter(|message| message.tool_calls.is_some()).count());
    let content = match protocol {
        Protocol::OpenAI => content(request.next_move(), &call_id),
        Protocol::Anthropic => anthropic::content(request.next_move(), &call_id),
    };
    let [input, output] = [body.len(), content.len()].map(|bytes| bytes.div_ceil(BYTES_PER_TOKEN));
    ledger.update(&request.model, |stats| {
        stats.input_tokens += input;
        stats.output_tokens += output;
    });
    let body = match protocol {
        Protocol::OpenAI => response(&content, input, output),
        Protocol::Anthropic => anthropic::response(&content, input, output),
    };
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}

/// Written as text because benchmarks share their cores with this server.
fn content(next: Move, call_id: &str) -> String {
    let (message, reason) = match next {
        Move::Say(text) => (format!(r#""content":{}"#, json!(text)), "stop"),
        Move::Call { name, arguments } => {
            let function = format!(r#"{{"name":{},"arguments":{}}}"#, json!(name), json!(arguments.to_string()));
            let call = format!(r#"{{"id":"{call_id}","type":"function","function":{function}}}"#);
            (format!(r#""content":null,"tool_calls":[{call}]"#), "tool_calls")
        }
    };
    format!(r#""message":{{"role":"assistant",{message}}},"finish_reason":"{reason}""#)
}

fn response(content: &str, input: usize, output: usize) -> String {
    let usage =
        format!(r#"{{"prompt_tokens":{input},"completion_tokens":{output},"total_tokens":{}}}"#, input + output);
    format!(r#"{{"object":"chat.completion","choices":[{{"index":0,{content}}}],"usage":{usage}}}"#)
}

fn refuse(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": {"message": message}}))).into_response()
}

impl Request {
    fn first(&self, role: &str) -> &str {
        self.messages.iter().find(|message| message.role == role).and_then(|it| it.content.as_deref()).unwrap_or("")
    }

    /// The task's first paragraph, since what other agents said follows in the same message.
    fn question(&self) -> &str {
        let text = self.first("user");
        text.split_once("\n\n").map_or(text, |(question, _)| question)
    }

    /// Makes those of `script.calls` that this agent is offered, one after the other, and then answers.
    fn follow_script(&self) -> Move<'_> {
        let results = || self.messages.iter().filter(|message| message.role == "tool");
        let offered = |call: &&ScriptedCall| self.tools.iter().any(|tool| tool.function.name == call.name);
        if let Some(call) = self.script.calls.iter().filter(offered).nth(results().count()) {
            return Move::Call { name: &call.name, arguments: json!(call.arguments) };
        }
        let answer = match &self.script.answer {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => results().next_back().and_then(|last| last.content.as_deref()).unwrap_or("unknown").to_owned(),
        };
        Move::Say(format!("FINAL ANSWER: {answer}"))
    }

    fn next_move(&self) -> Move<'_> {
        if self.first("system").contains("APPROVE") {
            return Move::Say("APPROVE".into());
        }
        if !self.script.calls.is_empty() || self.script.answer.is_some() {
            return self.follow_script();
        }
        let asked = self.first("user").split_once("What is ").and_then(|(_, rest)| rest.split_once('?'));
        let Some((expression, Ok(value))) = asked.map(|(expression, _)| (expression, calculator::evaluate(expression)))
        else {
            return Move::Say("I only do arithmetic.\nFINAL ANSWER: unknown".into());
        };
        let result = self.messages.last().filter(|last| last.role == "tool").and_then(|last| last.content.as_deref());
        if result.is_none() && self.tools.iter().any(|tool| tool.function.name == calculator::NAME) {
            return Move::Call { name: calculator::NAME, arguments: json!({"expression": expression}) };
        }
        let right = result.unwrap_or(&value).split(' ').next().unwrap_or_default();
        let answer = if self.script.accuracy.is_none_or(|accuracy| difficulty(self.question()) < accuracy) {
            right
        } else if right == "0" {
            "1"
        } else {
            "0"
        };
        Move::Say(format!("I worked out {expression}.\nFINAL ANSWER: {answer}"))
    }
}

/// From 0 up to 1, and fixed for a question, so that a higher accuracy only adds right answers.
fn difficulty(question: &str) -> f64 {
    let digest = Sha256::digest(question);
    f64::from(u16::from_be_bytes([digest[0], digest[1]])) / 65_536.0
}

/// The server's own counts by model name, against which Evalyard's can be checked.
#[derive(Clone, Default)]
struct Ledger(Arc<Mutex<HashMap<String, Stats>>>);

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Stats {
    calls: usize,
    input_tokens: usize,
    output_tokens: usize,
    #[serde(skip)]
    in_flight: usize,
    peak_in_flight: usize,
    #[serde(skip)]
    last_minute: VecDeque<Instant>,
    peak_per_minute: usize,
    questions: HashMap<String, usize>,
}

impl Ledger {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Stats>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, model: &str, change: impl FnOnce(&mut Stats)) {
        change(self.lock().entry(model.to_owned()).or_default());
    }

    fn admit<'a>(&'a self, model: &'a str, question: &str) -> InFlight<'a> {
        self.update(model, |stats| {
            stats.calls += 1;
            stats.in_flight += 1;
            stats.peak_in_flight = stats.peak_in_flight.max(stats.in_flight);
            let now = Instant::now();
            stats.last_minute.drain(..stats.last_minute.partition_point(|at| (now - *at).as_secs() >= 60));
            stats.last_minute.push_back(now);
            stats.peak_per_minute = stats.peak_per_minute.max(stats.last_minute.len());
            *stats.questions.entry(question.to_owned()).or_default() += 1;
        });
        InFlight { ledger: self, model }
    }
}

struct InFlight<'a> {
    ledger: &'a Ledger,
    model: &'a str,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.ledger.update(self.model, |stats| stats.in_flight -= 1);
    }
}
