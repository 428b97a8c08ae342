//! A model on a loopback port, for tests.

use std::io;

use axum::{Json, Router, extract::DefaultBodyLimit, response::IntoResponse, routing::post};
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinHandle};

use super::scripted;

/// Accepts connections until it is dropped.
pub struct Server {
    /// What a manifest gives as `baseUrl`.
    pub base_url: String,
    task: JoinHandle<io::Result<()>>,
}

impl Server {
    /// Answers each request of either protocol with `respond(its body)`.
    pub async fn start<F, R>(respond: impl Fn(Value) -> F + Clone + Send + Sync + 'static) -> io::Result<Self>
    where
        F: Future<Output = R> + Send + 'static,
        R: IntoResponse + 'static,
    {
        let handler = post(move |Json(request): Json<Value>| respond(request));
        let routes =
            Router::new().route(scripted::OPENAI_PATH, handler.clone()).route(scripted::ANTHROPIC_PATH, handler);
        Self::listen(|listener| axum::serve(listener, routes.layer(DefaultBodyLimit::disable())).into_future()).await
    }

    /// Serves the scripted model.
    pub async fn scripted() -> io::Result<Self> {
        Self::listen(scripted::serve).await
    }

    /// Leaves the connections to `serve`.
    pub async fn listen<F>(serve: impl FnOnce(TcpListener) -> F) -> io::Result<Self>
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let base_url = format!("http://{}/v1", listener.local_addr()?);
        Ok(Self { base_url, task: tokio::spawn(serve(listener)) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A response that says `text`, at 10 input and 5 output tokens.
pub fn says(text: &str) -> Json<Value> {
    Json(json!({
        "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }))
}
