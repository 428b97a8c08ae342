//! The user's own tool behind an HTTP request.

use std::sync::atomic::{AtomicBool, Ordering};

use futures::future::{BoxFuture, FutureExt};
use reqwest::{Method, StatusCode, header::CONTENT_TYPE};
use serde_json::{Map, Value};
use url::Url;

use super::{
    Call, Failure, Output, Setup, Tool, document,
    endpoint::{self, Answer, Endpoint},
    image,
};
use crate::api::{self, HttpMethod};

const CHECK_SERVER: &str = "check endpoint.url, http.path, http.method, the tool's timeout and the server, or list the \
                            status in http.errorStatuses if it is an answer for the model";

pub struct HttpTool {
    endpoint: Endpoint,
    settings: api::HttpTool,
    has_worked: AtomicBool,
}

/// The argument that a segment of `http.path` stands for.
fn placeholder(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.trim_start_matches('/').split('/')
}

pub fn check(settings: &api::HttpTool, parameters: Option<&Map<String, Value>>) -> Result<(), String> {
    let declared = |name: &str| parameters.and_then(|schema| schema.get("properties")?.get(name)).is_some();
    for segment in settings.path.iter().flat_map(|path| segments(path)) {
        match placeholder(segment) {
            Some(name) if !declared(name) => {
                return Err(format!("path has {segment}, but parameters.properties has no {name:?}; add it"));
            }
            None if segment.contains(['{', '}', '?', '#']) => {
                return Err(format!(
                    "path has {segment:?}; an argument must fill a whole segment, as in /users/{{id}}, and a fixed \
                     query goes in endpoint.url"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

impl HttpTool {
    pub fn new(settings: &api::HttpTool, setup: &Setup) -> Result<Self, String> {
        Ok(Self {
            endpoint: Endpoint::new(&settings.endpoint, setup)?,
            settings: settings.clone(),
            has_worked: AtomicBool::default(),
        })
    }

    /// Takes the arguments that the path names out of `arguments`.
    fn url(&self, arguments: &mut Map<String, Value>) -> Result<Url, String> {
        let Some(path) = &self.settings.path else { return Ok(self.endpoint.url.clone()) };
        let filled = segments(path).map(|segment| {
            let Some(name) = placeholder(segment) else { return Ok(segment.to_owned()) };
            let value = arguments.remove(name).filter(|value| !value.is_null()).map(|value| plain(&value));
            // These would name another path of the server, which gets the key too.
            let stays = |value: &String| !matches!(value.replace(['\t', '\n', '\r'], "").as_str(), "" | "." | "..");
            value.filter(stays).ok_or_else(|| format!("the argument {name:?} is needed, and may not be empty, . or .."))
        });
        Ok(self.endpoint.url_with(filled.collect::<Result<Vec<_>, String>>()?))
    }

    async fn request(&self, call: Call<'_>) -> Result<Output, Failure> {
        let mut arguments: Map<String, Value> = call.parse()?;
        let mut url = self.url(&mut arguments)?;
        let method = match self.settings.method {
            HttpMethod::Get => Method::GET,
            HttpMethod::Post => Method::POST,
            HttpMethod::Put => Method::PUT,
            HttpMethod::Patch => Method::PATCH,
            HttpMethod::Delete => Method::DELETE,
        };
        let repeatable = method.is_idempotent();
        let request = if matches!(method, Method::GET | Method::DELETE) {
            let is_free = |name: &str| !self.endpoint.url.query_pairs().any(|(fixed, _)| fixed == name);
            for (name, value) in arguments.iter().filter(|(name, value)| !value.is_null() && is_free(name)) {
                for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                    url.query_pairs_mut().append_pair(name, &plain(item));
                }
            }
            self.endpoint.client.request(method.clone(), url)
        } else {
            self.endpoint.client.request(method.clone(), url).json(&arguments)
        };
        let answer = endpoint::send(request, repeatable).await?;
        if !answer.status.is_success() {
            return Err(self.diagnose(&method, &answer).await);
        }
        self.has_worked.store(true, Ordering::Relaxed);
        let content_type = answer.header(CONTENT_TYPE).unwrap_or_default();
        if image::has_type(content_type) {
            return Ok(Output::with_images("[image]".into(), vec![image::from_bytes(&answer.body)?]));
        }
        Ok(document::decode(&answer.body, content_type)?.into())
    }

    /// Whether a failing status is this call's or the whole tool's.
    async fn diagnose(&self, method: &Method, answer: &Answer) -> Failure {
        let is_listed = self.settings.error_statuses.contains(&answer.status.as_u16());
        if let Some(outage) = answer.outage(method.is_idempotent()).filter(|_| !is_listed) {
            return outage;
        }
        // Once the address has worked, a 404 is about what was asked for.
        let may_be_misplaced = answer.status == StatusCode::NOT_FOUND && !self.has_worked.load(Ordering::Relaxed);
        if is_listed || !(may_be_misplaced || answer.status.is_server_error()) {
            return Failure::Declined(answer.describe());
        }
        // Above a path with arguments there need be nothing, so a 404 there says nothing.
        if (!may_be_misplaced || self.fixed_url().is_some())
            && let Ok(control) = self.control().await
            // An error page may name the method.
            && control.describe().replace("OPTIONS", method.as_str()) == answer.describe()
        {
            let cause = format!("a request with no arguments fails alike; {CHECK_SERVER} ({})", answer.describe());
            return if method.is_idempotent() {
                Failure::Busy { cause, wait: None }
            } else {
                Failure::Unavailable(cause)
            };
        }
        Failure::Doubtful(answer.describe())
    }

    /// The address of every call, unless the path takes arguments.
    fn fixed_url(&self) -> Option<Url> {
        self.url(&mut Map::new()).ok()
    }

    /// A request that holds nothing of the model's and asks the server to do nothing.
    async fn control(&self) -> Result<Answer, Failure> {
        let url = self.fixed_url().unwrap_or_else(|| self.endpoint.url.clone());
        let request = self.endpoint.client.request(Method::OPTIONS, url).timeout(self.endpoint.request_timeout);
        endpoint::send(request, false).await
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Tool for HttpTool {
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        self.request(call).boxed()
    }

    fn timed_out<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Failure> {
        Box::pin(async move {
            match self.control().await {
                Err(Failure::Unavailable(cause) | Failure::Busy { cause, .. }) => {
                    Failure::Unavailable(format!("{}, and then {cause}", call.limits.overrun()))
                }
                _ => Failure::Doubtful(call.limits.overrun()),
            }
        })
    }

    fn remedy(&self) -> Option<&'static str> {
        Some(CHECK_SERVER)
    }
}
