//! The viewer: pages over the views of `report` and `store`. It only reads.

mod access;
mod attachment;
mod batch;
mod campaign;
mod catalogue;
mod charts;
mod compare;
pub mod file;
mod history;
mod layout;
mod links;
mod run;
mod text;
mod widgets;

use std::{io, sync::Arc};

use anyhow::{Context, Result, anyhow};
use axum::{Router, extract::State, http::header::CONTENT_TYPE, middleware, routing::get, serve::ListenerExt};
use tokio::net::TcpListener;

pub use self::access::Access;
use self::layout::Problem;
use crate::store::{BatchRecord, Store};

/// The results of one namespace.
pub struct Viewer {
    pub store: Store,
    pub namespace: String,
}

type Shared = State<Arc<Viewer>>;

impl Viewer {
    /// Serves until the future is dropped.
    pub async fn serve(self, listener: TcpListener, access: Access) -> io::Result<()> {
        let asset = |kind: &'static str, content: &'static str| get(async move || ([(CONTENT_TYPE, kind)], content));
        let routes = Router::new()
            .route("/", get(catalogue::page))
            .route("/batch", get(batch::tasks::page))
            .route("/batch/failures", get(batch::failures::page))
            .route("/batch/breakdown", get(batch::breakdown::page))
            .route("/batch/search", get(batch::search::page))
            .route("/run", get(run::page))
            .route("/run/next-failure", get(run::stepping::next))
            .route("/run/previous-failure", get(run::stepping::previous))
            .route("/attachment", get(attachment::content))
            .route("/compare", get(compare::page))
            .route("/compare/task", get(compare::traces::page))
            .route("/history", get(history::page))
            .route("/campaigns", get(campaign::page))
            .route("/viewer.css", asset("text/css; charset=utf-8", layout::STYLESHEET))
            .route("/viewer.js", asset("text/javascript; charset=utf-8", include_str!("web/assets/viewer.js")))
            .route("/icon.svg", asset("image/svg+xml", include_str!("web/assets/icon.svg")))
            .fallback(async || Problem::from(anyhow!("there is no such page")))
            .layer(middleware::from_fn_with_state(Arc::new(access), access::guard))
            .with_state(Arc::new(self));
        axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
    }

    async fn batch(&self, reference: &str) -> Result<BatchRecord> {
        let found = self.store.find_batch(&self.namespace, reference).await?;
        found.with_context(|| format!("there is no batch {reference:?} in the namespace {}", self.namespace))
    }
}
