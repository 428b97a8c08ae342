//! Searching a task's documents and its corpus.

mod index;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use futures::future::{BoxFuture, FutureExt};
use serde::Deserialize;
use serde_json::json;
use tokio::{sync::OnceCell, task::spawn_blocking};

use self::index::Index;
use super::{BuiltIn, Call, Context, Failure, Output, Tool};
use crate::{
    dataset::{Attachment, Document},
    model::ToolDefinition,
};

const DEFAULT_RESULTS: usize = 5;
const MAX_RESULTS: usize = 20;
/// How many indexes a worker keeps that no run is using.
const MAX_IDLE_CORPORA: usize = 4;

pub const TOOL: BuiltIn = BuiltIn {
    name: "search_documents",
    description: "Searches the task's documents by keywords. Gives the best passages, each under its document's \
                  [title].",
    parameters: || {
        json!({
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "Words that the passage is likely to hold"},
                "limit": {"type": "integer", "description": "How many passages, from 1 to 20. Defaults to 5"},
            },
            "required": ["query"],
        })
    },
    build: |_| Ok(Box::<SearchDocuments>::default()),
};

type LazyIndex = OnceCell<Arc<Index>>;

#[derive(Default)]
struct SearchDocuments {
    /// By the corpus's hash.
    corpora: Mutex<HashMap<String, Arc<LazyIndex>>>,
}

#[derive(Deserialize)]
struct Arguments {
    query: String,
    limit: Option<usize>,
}

impl SearchDocuments {
    /// That of the task's own documents, then that of its corpus, which runs share.
    async fn indexes(&self, context: &Context) -> Result<Vec<Arc<Index>>, Failure> {
        let of_run = context.state::<OnceCell<Vec<Arc<Index>>>>();
        let made = of_run.get_or_try_init(async || {
            let documents = context.task.documents.clone();
            let mut indexes = vec![build(|| Ok(documents)).await?];
            if let Some(corpus) = &context.task.corpus {
                let shared = self.shared(&corpus.sha256);
                indexes.push(shared.get_or_try_init(|| index_corpus(context, corpus)).await?.clone());
            }
            Ok(indexes)
        });
        made.await.cloned()
    }

    fn shared(&self, hash: &str) -> Arc<LazyIndex> {
        let mut corpora = self.corpora.lock().unwrap_or_else(PoisonError::into_inner);
        if corpora.len() >= MAX_IDLE_CORPORA && !corpora.contains_key(hash) {
            corpora.retain(|_, lazy| lazy.get().is_none_or(|index| Arc::strong_count(index) > 1));
        }
        corpora.entry(hash.to_owned()).or_default().clone()
    }

    async fn search(&self, call: Call<'_>) -> Result<Output, Failure> {
        let Arguments { query, limit } = call.parse()?;
        if call.context.task.corpus.is_none() && call.context.task.documents.is_empty() {
            return Err(Failure::Error("this task has no documents".into()));
        }
        let indexes = self.indexes(call.context).await?;
        let shown = spawn_blocking(move || {
            let hits = index::search(&indexes, &query, limit.unwrap_or(DEFAULT_RESULTS).clamp(1, MAX_RESULTS));
            let shown = hits.iter().map(|hit| format!("[{}]\n{}", hit.title, hit.text));
            shown.reduce(|all, hit| all + "\n\n" + &hit).unwrap_or_else(|| "No document has any of these words.".into())
        });
        Ok(shown.await.map_err(|error| error.to_string())?.into())
    }
}

async fn index_corpus(context: &Context, corpus: &Attachment) -> Result<Arc<Index>, Failure> {
    let lines = context.read(corpus).await?;
    build(move || {
        let documents: Result<_, _> = serde_json::Deserializer::from_slice(&lines).into_iter().collect();
        documents.map_err(|error| format!("the corpus is not JSON Lines of title and text: {error}"))
    })
    .await
}

async fn build(
    documents: impl FnOnce() -> Result<Vec<Document>, String> + Send + 'static,
) -> Result<Arc<Index>, Failure> {
    let built = spawn_blocking(|| Ok(Arc::new(Index::new(documents()?))));
    built.await.unwrap_or_else(|error| Err(error.to_string())).map_err(Failure::Unavailable)
}

impl Tool for SearchDocuments {
    /// Indexing a large corpus would otherwise use up the timeout of whichever call came first.
    fn prepare<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Option<Vec<ToolDefinition>>, Failure>> {
        async { self.indexes(context).await.map(|_| None) }.boxed()
    }

    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        self.search(call).boxed()
    }
}
