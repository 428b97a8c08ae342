//! `/metrics`, `/healthz` and `/readyz`.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use axum::{Router, body::Body, extract::State, http::StatusCode, response::IntoResponse, routing::get};
use futures::{StreamExt, stream};
use tokio::net::TcpListener;

use super::{Context, metrics};

pub async fn serve(listener: TcpListener, cx: Arc<Context>) -> Result<()> {
    let routes = Router::new()
        .route("/metrics", get(metrics))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .with_state(cx);
    Ok(axum::serve(listener, routes).await?)
}

async fn metrics(State(cx): State<Arc<Context>>) -> impl IntoResponse {
    match metrics::render(&cx).await {
        Ok(pieces) => {
            let body = Body::from_stream(stream::iter(pieces).map(anyhow::Ok));
            Ok(([("content-type", prometheus::TEXT_FORMAT)], body))
        }
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    }
}

/// Ready means that the database answers and, in the leader, that the caches are filled and the schema is up to date.
async fn ready(State(cx): State<Arc<Context>>) -> (StatusCode, &'static str) {
    let answers = tokio::time::timeout(Duration::from_secs(2), cx.store.ping());
    let prepared = cx.leading.get().is_none() || cx.migrated.get().is_some();
    if prepared && matches!(answers.await, Ok(Ok(()))) {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "waiting for the cluster or the database; the log says which\n")
    }
}
