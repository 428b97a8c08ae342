//! The address at which one run's agent finds its model. It hands each request to the run, and ends with it.

use std::{
    collections::BTreeMap,
    io,
    net::{IpAddr, SocketAddr},
};

use axum::{
    Json, Router,
    body::{Bytes, to_bytes},
    extract::Request,
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::model::Fault;

const MAX_REQUEST_BYTES: usize = 64 << 20;
const AGENT_HEADER: &str = "x-evalyard-agent";

/// What an agent is given, each with the path under the run's address that it names. SDKs do not start without a key.
pub const VARIABLES: [(&str, Option<&str>); 7] = [
    ("OPENAI_BASE_URL", Some("/v1")),
    ("OPENAI_API_BASE", Some("/v1")),
    ("OPENAI_API_KEY", None),
    ("ANTHROPIC_BASE_URL", Some("")),
    ("ANTHROPIC_API_BASE", Some("")),
    ("ANTHROPIC_API_URL", Some("")),
    ("ANTHROPIC_API_KEY", None),
];

pub struct Gateway {
    address: String,
    requests: mpsc::UnboundedReceiver<Incoming>,
    _serving: DropGuard,
}

pub struct Incoming {
    pub method: Method,
    /// What follows the run's address.
    pub path: String,
    pub agent: Option<String>,
    pub body: Bytes,
    pub respond: oneshot::Sender<Response>,
}

impl Gateway {
    pub async fn open(host: IpAddr) -> Result<Self, Fault> {
        Self::listen(host).await.map_err(|error| Fault::Crash(format!("cannot listen for model calls: {error}")))
    }

    async fn listen(host: IpAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(SocketAddr::new(host, 0)).await?;
        let mut token = [0; 24];
        getrandom::fill(&mut token).map_err(|error| io::Error::other(error.to_string()))?;
        let token = hex::encode(token);
        let address = format!("http://{}/{token}", listener.local_addr()?);

        let (sender, requests) = mpsc::unbounded_channel();
        let routes = Router::new().fallback(move |request| hand_over(request, token.clone(), sender.clone()));
        let (listener, ended) = (listener.tap_io(|stream| drop(stream.set_nodelay(true))), CancellationToken::new());
        tokio::spawn(
            axum::serve(listener, routes).with_graceful_shutdown(ended.clone().cancelled_owned()).into_future(),
        );
        Ok(Self { address, requests, _serving: ended.drop_guard() })
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        let value =
            |path: Option<&str>| path.map_or("held-by-evalyard".into(), |path| format!("{}{path}", self.address));
        VARIABLES.into_iter().map(|(name, path)| (name.to_owned(), value(path))).collect()
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Option<Incoming> {
        self.requests.recv().await
    }
}

async fn hand_over(request: Request, token: String, run: mpsc::UnboundedSender<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    let (given, path) = head.uri.path().trim_start_matches('/').split_once('/').unwrap_or_default();
    // Digests are compared, so that the time taken tells nothing of the token.
    if Sha256::digest(given) != Sha256::digest(token) {
        let problem = "this is not the run's address; use OPENAI_BASE_URL or ANTHROPIC_BASE_URL whole";
        return refusal(StatusCode::UNAUTHORIZED, "wrong_address", problem);
    }
    let Ok(body) = to_bytes(body, MAX_REQUEST_BYTES).await else {
        let problem = format!("the request broke off, or is over {} MiB", MAX_REQUEST_BYTES >> 20);
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", &problem);
    };
    let agent = head.headers.get(AGENT_HEADER).map(|name| String::from_utf8_lossy(name.as_bytes()).into_owned());
    let (respond, response) = oneshot::channel();
    // If the run has ended, `respond` is dropped with the request.
    let _ = run.send(Incoming { method: head.method, path: format!("/{path}"), agent, body, respond });
    response.await.unwrap_or_else(|_| refusal(StatusCode::GONE, "run_ended", "the run has ended"))
}

/// An error that the clients of both protocols can read, and do not retry.
pub fn refusal(status: StatusCode, code: &str, message: &str) -> Response {
    let error = json!({"type": "invalid_request_error", "code": code, "message": format!("Evalyard: {message}")});
    (status, [("x-should-retry", "false")], Json(json!({"type": "error", "error": error}))).into_response()
}
