//! An agent that is running already: each task is posted to it.

use std::{
    collections::BTreeMap,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::Mutex,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::{UdpSocket, lookup_host};

use super::{Exit, clock::Clock};
use crate::{
    api::{self, SecretKeyRef, Termination},
    http,
    model::Fault,
    sandbox::File,
    tools::{
        Failure,
        endpoint::{Answer, Endpoint},
        patience,
    },
};

const MAX_CAUSE_BYTES: usize = 4 << 10;

pub struct Service(Endpoint);

#[derive(Deserialize)]
struct Response {
    reply: String,
    #[serde(default)]
    events: Vec<Value>,
}

impl Service {
    pub fn new(
        settings: &api::Endpoint,
        secrets: &dyn Fn(&SecretKeyRef) -> Result<String, String>,
        termination: &Termination,
    ) -> Result<Self, String> {
        let timeout = termination.timeout.map_or(Duration::MAX, |limit| limit.0);
        Endpoint::with_timeout(settings, secrets, timeout).map(Self).map_err(|problem| in_our_terms(&problem))
    }

    /// This machine's address on the route to the service, which is where the service can call back.
    pub async fn facing_address(&self) -> Result<IpAddr, Fault> {
        let url = &self.0.url;
        let place = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80));
        let found = async {
            let service = lookup_host(&place).await?.min_by_key(|it| it.is_ipv6()).ok_or(io::ErrorKind::NotFound)?;
            let any: IpAddr =
                if service.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
            // Connecting picks the route, and sends nothing.
            let socket = UdpSocket::bind((any, 0)).await?;
            socket.connect(service).await?;
            io::Result::Ok(socket.local_addr()?.ip())
        };
        let lost = |error| format!("the agent's service at {place} cannot be found ({error}); check external.url");
        found.await.map_err(|error| Fault::ToolUnavailable(lost(error)))
    }

    pub async fn ask(
        &self,
        mut task: Value,
        files: Vec<File>,
        variables: BTreeMap<String, String>,
        clock: &Clock,
    ) -> Result<Exit, Fault> {
        let attach = |file: File| json!({"name": file.name, "base64": BASE64_STANDARD.encode(file.content)});
        (task["attachments"], task["env"]) = (files.into_iter().map(attach).collect(), json!(variables));

        // The time that a busy service takes to accept the task is not the agent's.
        let (whole, waiting) = (clock.hold().left, Mutex::new(None));
        let wait = |hold| *waiting.lock().expect("nothing panics while it is held") = hold;
        let answer = patience::persist(|| async {
            clock.set(whole);
            wait(None);
            let answer = self.post(&task).await;
            wait(Some(clock.hold()));
            answer
        });
        match answer.await {
            Ok(answer) => Ok(exit(&answer)),
            Err(Failure::Error(cause) | Failure::Declined(cause) | Failure::Doubtful(cause)) => {
                Ok(Exit::Failed(in_our_terms(&cause)))
            }
            Err(Failure::Unavailable(cause) | Failure::Busy { cause, .. }) => {
                Err(Fault::ToolUnavailable(in_our_terms(&cause)))
            }
        }
    }

    /// A task that the service may have started on is not sent again within a try.
    async fn post(&self, task: &Value) -> Result<Answer, Failure> {
        let lost = |error: reqwest::Error| {
            let unsent = error.is_connect();
            let cause = format!("no answer ({}); check external.url and the service", http::describe(error));
            if unsent { Failure::Busy { cause, wait: None } } else { Failure::Error(cause) }
        };
        let response = self.0.client.post(self.0.url.clone()).json(task).send().await.map_err(lost)?;
        let answer = Answer::read(response, lost).await?;
        match answer.outage(false) {
            Some(failure) => Err(failure),
            None if answer.status == 404 => Err(Failure::Unavailable("HTTP 404; check external.url".into())),
            None => Ok(answer),
        }
    }
}

fn exit(answer: &Answer) -> Exit {
    let text = String::from_utf8_lossy(&answer.body);
    if !answer.status.is_success() {
        let end = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_CAUSE_BYTES))..];
        return Exit::Failed(format!("the agent's service answered HTTP {}\n{end}", answer.status.as_u16()));
    }
    if !answer.header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("application/json")) {
        return Exit::Replied { text: text.into_owned(), events: Vec::new() };
    }
    match serde_json::from_str(&text) {
        Ok(Response { reply, events }) => Exit::Replied { text: reply, events },
        Err(error) => Exit::Failed(format!(
            "the JSON from the agent's service cannot be read ({:.300}); send {{\"reply\": TEXT}}, or plain text",
            error.to_string()
        )),
    }
}

/// A tool has these fields under `endpoint`.
fn in_our_terms(problem: &str) -> String {
    format!("the agent's service: {:.MAX_CAUSE_BYTES$}", problem.replace("endpoint.", "external."))
}
