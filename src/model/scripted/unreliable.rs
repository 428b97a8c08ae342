//! The scripted model as a bad day makes it: some calls hang, drip or fail. It logs every call, so that Evalyard's
//! books can be checked against the server's own.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    body::{Body, Bytes, to_bytes},
    extract::{Request, State},
    http::StatusCode,
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::get,
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

/// One call in this many goes wrong.
const ONE_IN: usize = 25;

#[derive(Clone, Copy, Serialize)]
enum Mishap {
    Hang,
    Drip,
    ServerError,
    RateLimit,
    ErrorInsideOk,
}

#[derive(Serialize)]
struct Call {
    at: Timestamp,
    question: Value,
    /// Each attempt has its own, so with the question it names a run.
    seed: Value,
    /// It is the first call of a conversation.
    opens: bool,
    mishap: Option<Mishap>,
    /// Billed when the reply was ready, whether or not it arrived.
    tokens: u64,
}

type Log = Arc<Mutex<Vec<Call>>>;

/// `reliable`'s routes with mishaps, and `/log`. The request's `user` seeds them.
pub fn routes(reliable: Router) -> Router {
    let log = Log::default();
    let calls = log.clone();
    let show = async move || Json(json!(*calls.lock().expect("nothing panics while it is held")));
    reliable.layer(from_fn_with_state(log, disturb)).route("/log", get(show))
}

async fn disturb(State(log): State<Log>, request: Request, next: Next) -> Result<Response, StatusCode> {
    let (head, body) = request.into_parts();
    let body = read(body).await?;
    let asked: Value = serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_REQUEST)?;
    let said_by = |role: &'static str| asked["messages"].as_array().into_iter().flatten().find(|it| it["role"] == role);
    let calls = || log.lock().expect("nothing panics while it is held");

    let (number, mishap) = {
        let mut calls = calls();
        let seed = asked["user"].as_str().and_then(|user| user.parse::<u64>().ok()).unwrap_or_default();
        let mishap = choose(fastrand::Rng::with_seed(seed << 32 | calls.len() as u64));
        calls.push(Call {
            at: Timestamp::now(),
            question: said_by("user").map(|message| message["content"].clone()).unwrap_or_default(),
            seed: asked["seed"].clone(),
            opens: said_by("assistant").is_none(),
            mishap,
            tokens: 0,
        });
        (calls.len() - 1, mishap)
    };
    let error = Json(json!({"error": {"message": "the model is having a bad day", "code": 500}}));
    Ok(match mishap {
        Some(Mishap::Hang) => std::future::pending().await,
        Some(Mishap::Drip) => {
            let drop_by_drop = futures::stream::unfold((), async |()| {
                tokio::time::sleep(Duration::from_secs(1)).await;
                Some((Ok::<_, Infallible>(" "), ()))
            });
            Body::from_stream(drop_by_drop).into_response()
        }
        Some(Mishap::ServerError) => (StatusCode::INTERNAL_SERVER_ERROR, error).into_response(),
        Some(Mishap::RateLimit) => {
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after-ms", "50")], "slow down").into_response()
        }
        Some(Mishap::ErrorInsideOk) => error.into_response(),
        None => {
            let (head, reply) = next.run(Request::from_parts(head, body.into())).await.into_parts();
            let reply = read(reply).await?;
            let usage = serde_json::from_slice::<Value>(&reply).unwrap_or_default()["usage"]["total_tokens"].as_u64();
            calls()[number].tokens = usage.unwrap_or_default();
            Response::from_parts(head, reply.into())
        }
    })
}

fn choose(mut dice: fastrand::Rng) -> Option<Mishap> {
    use Mishap::*;
    let all = [Hang, Drip, ServerError, ServerError, ServerError, ErrorInsideOk, ErrorInsideOk, RateLimit];
    all.get(dice.usize(..all.len() * ONE_IN)).copied()
}

async fn read(body: Body) -> Result<Bytes, StatusCode> {
    to_bytes(body, 1 << 20).await.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)
}
