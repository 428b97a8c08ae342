//! Searching the web through SearXNG or Tavily.

use futures::future::{BoxFuture, FutureExt};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::{
    BuiltIn, Call, Failure, Output, Tool,
    endpoint::{self, Endpoint},
};
use crate::api::{Search, SearchProvider};

/// Any engine that works has results for it, so it tells a bad query from a broken server.
const CONTROL_QUERY: &str = "wikipedia";
const MAX_SNIPPET_CHARS: usize = 1_000;

pub const TOOL: BuiltIn = BuiltIn {
    name: "web_search",
    description: "Searches the web. Gives the title, URL and an excerpt of each result.",
    parameters: || {
        json!({
            "type": "object",
            "properties": {"query": {"type": "string", "description": "What to search for"}},
            "required": ["query"],
        })
    },
    build: |setup| {
        let settings = setup.entry.search.clone().ok_or("it has no search settings")?;
        Ok(Box::new(WebSearch { endpoint: Endpoint::new(&settings.endpoint, setup)?, settings }))
    },
};

struct WebSearch {
    endpoint: Endpoint,
    settings: Search,
}

#[derive(Deserialize)]
struct Arguments {
    query: String,
}

/// Both providers use these names.
#[derive(Deserialize)]
struct Results {
    results: Vec<Hit>,
    #[serde(default)]
    unresponsive_engines: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Hit {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
}

impl Results {
    /// SearXNG answers 200 with no results when the engines behind it have shut it out.
    fn may_be_shut_out(&self) -> bool {
        self.results.is_empty() && !self.unresponsive_engines.is_empty()
    }
}

impl WebSearch {
    async fn search(&self, call: Call<'_>) -> Result<Output, Failure> {
        let Arguments { query } = call.parse()?;
        if query.trim().is_empty() {
            return Err(Failure::Error("the query is empty".into()));
        }
        let found = self.ask(&query, call).await;
        if found.as_ref().map_or_else(|failure| matches!(failure, Failure::Error(_)), Results::may_be_shut_out) {
            let busy = |cause| Err(Failure::Busy { cause, wait: None });
            match self.ask(CONTROL_QUERY, call).await {
                Ok(control) if control.may_be_shut_out() => {
                    return busy("no engine behind SearXNG answers; see its /stats page".into());
                }
                Ok(_) => {}
                Err(Failure::Error(cause)) => return busy(format!("every search fails; check endpoint.url ({cause})")),
                Err(outage) => return Err(outage),
            }
        }
        let hits = found?.results.into_iter().filter_map(|hit| {
            let [title, snippet] = [hit.title, hit.content].map(Option::unwrap_or_default);
            Some(format!("{}\n{}\n{:.MAX_SNIPPET_CHARS$}", title.trim(), hit.url?, snippet.trim()))
        });
        let shown: Vec<_> = hits.take(self.settings.max_results as usize).collect();
        Ok(if shown.is_empty() { "No results.".into() } else { shown.join("\n\n") }.into())
    }

    async fn ask(&self, query: &str, call: Call<'_>) -> Result<Results, Failure> {
        let Self { endpoint, settings } = self;
        let complete = endpoint.url.path().trim_end_matches('/').ends_with("/search");
        let mut url = endpoint.url_with((!complete).then_some("search"));
        let request = match settings.provider {
            SearchProvider::SearXNG => {
                url.query_pairs_mut().append_pair("q", query).append_pair("format", "json");
                endpoint.client.get(url)
            }
            SearchProvider::Tavily => {
                endpoint.client.post(url).json(&json!({"query": query, "max_results": settings.max_results}))
            }
        };
        // A silent server must be found to be down, by both queries, before the call's own time is up.
        let patience = endpoint.request_timeout.min(call.limits.timeout / 3);
        let answer = endpoint::send(request.timeout(patience), true).await?;
        if answer.status == 403 && settings.provider == SearchProvider::SearXNG {
            let advice = "SearXNG answers 403; add json to search.formats in its settings.yml, and check the key";
            return Err(Failure::Unavailable(advice.into()));
        }
        if !answer.status.is_success() {
            return Err(answer.outage(true).unwrap_or_else(|| answer.describe().into()));
        }
        serde_json::from_slice(&answer.body).map_err(|error| format!("the answer holds no results: {error}").into())
    }
}

impl Tool for WebSearch {
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        self.search(call).boxed()
    }
}
