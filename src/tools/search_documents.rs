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
use crate::{dataset::Document, model::ToolDefinition};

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
    /// A task's own documents are ranked together with its corpus, so only a corpus alone is shared between runs.
    async fn index(&self, context: &Context) -> Result<Arc<Index>, Failure> {
        let of_run = context.state::<LazyIndex>();
        let made = of_run.get_or_try_init(async || match &context.task.corpus {
            Some(corpus) if context.task.documents.is_empty() => {
                self.shared(&corpus.sha256).get_or_try_init(|| build(context)).await.cloned()
            }
            _ => build(context).await,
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
        let index = self.index(call.context).await?;
        let shown = spawn_blocking(move || {
            let hits = index.search(&query, limit.unwrap_or(DEFAULT_RESULTS).clamp(1, MAX_RESULTS));
            let shown = hits.iter().map(|hit| format!("[{}]\n{}", hit.title, hit.text));
            shown.reduce(|all, hit| all + "\n\n" + &hit).unwrap_or_else(|| "No document has any of these words.".into())
        });
        Ok(shown.await.map_err(|error| error.to_string())?.into())
    }
}

async fn build(context: &Context) -> Result<Arc<Index>, Failure> {
    let mut documents = context.task.documents.clone();
    let corpus = match &context.task.corpus {
        Some(file) => context.read(file).await?,
        None => Default::default(),
    };
    let built = spawn_blocking(move || {
        for document in serde_json::Deserializer::from_slice(&corpus).into_iter::<Document>() {
            documents
                .push(document.map_err(|error| format!("the corpus is not JSON Lines of title and text: {error}"))?);
        }
        Ok(Arc::new(Index::new(documents)))
    });
    built.await.unwrap_or_else(|error| Err(error.to_string())).map_err(Failure::Unavailable)
}

impl Tool for SearchDocuments {
    /// Indexing a large corpus would otherwise use up the timeout of whichever call came first.
    fn prepare<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Option<Vec<ToolDefinition>>, Failure>> {
        async { self.index(context).await.map(|_| None) }.boxed()
    }

    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        self.search(call).boxed()
    }
}
