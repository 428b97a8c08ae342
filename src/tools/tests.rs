//! Calls through the toolbox, against servers on loopback.

mod materials;
mod servers;
mod specs;
mod web;

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::*;
use crate::api::EvalTeamSpec;

const KEY: &str = "tool-key-not-for-logs";

/// A lone agent that has this tool.
fn team(tool: Value) -> EvalTeamSpec {
    let model = json!({"name": "m", "baseUrl": "http://127.0.0.1/v1"});
    serde_json::from_value(json!({"model": model, "agents": [{"name": "a", "tools": [tool["name"]]}], "tools": [tool]}))
        .unwrap()
}

/// One run with one tool.
struct Bench {
    team: EvalTeamSpec,
    toolbox: Toolbox,
    context: Context,
}

impl Bench {
    fn new(tool: Value) -> Self {
        let team = team(tool);
        check(&team).unwrap();
        let toolbox = Toolbox::new(&team, &|_| Ok(format!("{KEY}\n")), &Default::default()).unwrap();
        Self { team, toolbox, context: Context::default() }
    }

    async fn called(&self, arguments: Value) -> Result<Called, String> {
        let offers = self.toolbox.offers(&self.team.agents[0].tools, &self.context).await?;
        offers[0].call(&arguments.to_string(), &self.context).await
    }

    async fn call(&self, arguments: Value) -> Result<Result<Output, String>, String> {
        Ok(self.called(arguments).await?.outcome)
    }

    async fn doubt(&self, arguments: Value) -> Option<String> {
        self.called(arguments).await.unwrap().sign?.doubt
    }

    async fn result(&self, arguments: Value) -> String {
        self.call(arguments).await.unwrap().unwrap().text
    }

    async fn error(&self, arguments: Value) -> String {
        self.call(arguments).await.unwrap().unwrap_err()
    }

    async fn outage(&self, arguments: Value) -> String {
        self.call(arguments).await.unwrap_err()
    }
}

#[derive(Clone)]
struct Received {
    /// Such as `GET /a?b=c`.
    line: String,
    headers: HeaderMap,
    body: Bytes,
}

struct Site {
    /// The host and port.
    address: String,
    url: String,
    received: Arc<Mutex<Vec<Received>>>,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Site {
    /// Answers with `respond(the path and query, how many requests came before)`.
    async fn start(respond: impl Fn(&str, usize) -> Response + Clone + Send + Sync + 'static) -> Self {
        Self::on("127.0.0.1", respond).await
    }

    async fn on(host: &str, respond: impl Fn(&str, usize) -> Response + Clone + Send + Sync + 'static) -> Self {
        let received = Arc::new(Mutex::new(Vec::new()));
        let log = received.clone();
        let routes = Router::new().fallback(async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let mut log = log.lock().unwrap();
            log.push(Received { line: format!("{method} {uri}"), headers, body });
            respond(&uri.to_string(), log.len() - 1)
        });
        let listener = TcpListener::bind((host, 0)).await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let task = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future()));
        Self { url: format!("http://{address}"), address, received, _task: task }
    }

    fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

fn answer(status: u16, body: impl ToString) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.to_string()).into_response()
}

fn endpoint(url: &str) -> Value {
    json!({"url": url, "apiKeySecretRef": {"name": "tools", "key": "TOOL_KEY"}})
}

#[track_caller]
fn assert_says(text: &str, phrase: &str) {
    assert!(text.contains(phrase) && !text.contains(KEY), "{phrase:?} in {text:?}");
}
