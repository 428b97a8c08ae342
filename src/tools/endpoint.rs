//! Talking to a server that the team configured, and telling when it is gone.

use std::time::Duration;

use reqwest::{
    Client, RequestBuilder, Response, StatusCode,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER},
};
use url::Url;

use super::{Failure, Setup, catalogue};
use crate::{api, http};

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_BODY_BYTES: usize = 64 << 20;
/// For a rate limit that names no wait.
const DEFAULT_WAIT: Duration = Duration::from_secs(5);

pub struct Endpoint {
    /// Sends the key and the headers with every request, and follows no redirect.
    pub client: Client,
    pub url: Url,
    pub request_timeout: Duration,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// The messages do not repeat the address, since a wrong one may hold a password.
pub fn check(settings: &api::Endpoint) -> Result<(Url, HeaderMap, HeaderName), String> {
    let url = Url::parse(&settings.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("endpoint.url must be an http:// or https:// address")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("endpoint.url holds a user or password, which would be stored; use apiKeySecretRef".into());
    }
    let headers =
        HeaderMap::try_from(&settings.headers.clone().into_iter().collect::<std::collections::HashMap<_, _>>())
            .map_err(|error| format!("endpoint.headers: {error}; use plain names and values of one line"))?;
    if headers.contains_key(AUTHORIZATION) {
        return Err("endpoint.headers sets Authorization, which would be stored; use apiKeySecretRef".into());
    }
    let key_header = match &settings.api_key_header {
        None => AUTHORIZATION,
        Some(_) if settings.api_key_secret_ref.is_none() => {
            return Err("endpoint.apiKeyHeader is set, but there is no key; add apiKeySecretRef".into());
        }
        Some(name) => name.parse().map_err(|_| "endpoint.apiKeyHeader must be a header's name, such as X-Api-Key")?,
    };
    Ok((url, headers, key_header))
}

impl Endpoint {
    pub fn new(settings: &api::Endpoint, setup: &Setup) -> Result<Self, String> {
        Self::with_timeout(settings, setup.secrets, catalogue::limits(setup.entry).timeout)
    }

    /// For a caller that gives up on a call after `timeout`.
    pub fn with_timeout(
        settings: &api::Endpoint,
        secrets: &dyn Fn(&api::SecretKeyRef) -> Result<String, String>,
        timeout: Duration,
    ) -> Result<Self, String> {
        let (url, mut headers, key_header) = check(settings)?;
        if let Some(secret) = &settings.api_key_secret_ref {
            let key = secrets(secret)?;
            let scheme = if settings.api_key_header.is_none() { "Bearer " } else { "" };
            let value =
                HeaderValue::try_from(format!("{scheme}{}", key.trim())).ok().filter(|_| !key.trim().is_empty());
            let mut value =
                value.ok_or_else(|| format!("the key {} is empty or is not one line of text", secret.key))?;
            value.set_sensitive(true);
            headers.insert(key_header, value);
        }
        let request_timeout = settings.request_timeout.map_or(DEFAULT_REQUEST_TIMEOUT, |limit| limit.0);
        let builder = http::builder(url.scheme() == "https")?
            .default_headers(headers)
            // A host that never connects must be found to be down before it can be taken for a slow call.
            .connect_timeout(request_timeout.min(timeout / 2))
            .redirect(reqwest::redirect::Policy::none());
        Ok(Self { client: http::build(builder)?, url, request_timeout })
    }

    /// The endpoint's address with more path segments, each escaped.
    pub fn url_with<S: AsRef<str>>(&self, segments: impl IntoIterator<Item = S>) -> Url {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP address has a path").pop_if_empty().extend(segments);
        url
    }
}

/// `repeatable` says whether the request may be sent again when the server may have acted on it.
pub async fn send(request: RequestBuilder, repeatable: bool) -> Result<Answer, Failure> {
    let lost = |error: reqwest::Error| {
        let may_repeat = repeatable || error.is_connect();
        let cause = format!("its server did not answer ({}); check endpoint.url and the server", http::describe(error));
        if may_repeat { Failure::Busy { cause, wait: None } } else { Failure::Unavailable(cause) }
    };
    Answer::read(request.send().await.map_err(lost)?, lost).await
}

/// How long a `Retry-After` header asks to wait.
pub fn wait(retry_after: Option<&str>) -> Duration {
    retry_after.and_then(http::retry_after).unwrap_or(DEFAULT_WAIT)
}

impl Answer {
    pub async fn read(mut response: Response, lost: impl Fn(reqwest::Error) -> Failure) -> Result<Self, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(&lost)? {
            if body.len() + chunk.len() > MAX_BODY_BYTES {
                return Err(Failure::Error(format!("the response is over {} MiB", MAX_BODY_BYTES >> 20)));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Self { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }

    pub fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn describe(&self) -> String {
        format!("HTTP {}: {}", self.status.as_u16(), String::from_utf8_lossy(&self.body).trim())
    }

    /// The failure, if the status speaks of the whole endpoint rather than of this request.
    pub fn outage(&self, repeatable: bool) -> Option<Failure> {
        let gone = |advice: &str| Failure::Unavailable(format!("{advice} ({})", self.describe()));
        let busy = |what: &str, wait| Failure::Busy { cause: format!("{what} ({})", self.describe()), wait };
        Some(match self.status.as_u16() {
            300..=399 | 405 | 501 => gone("its server is not at this address; check endpoint.url"),
            401 | 403 => gone("its server refuses it; check the key that endpoint.apiKeySecretRef names"),
            // Tavily has the last two for a plan's limits.
            402 | 432 | 433 => gone("its quota is used up; add credit or use another key"),
            407 => gone("the proxy refuses it; check HTTPS_PROXY and HTTP_PROXY"),
            429 => busy("its server limits the rate; lower parallelism", Some(wait(self.header(RETRY_AFTER)))),
            502 if !repeatable => gone("its server is down"),
            502 | 503 => busy("its server is down", self.header(RETRY_AFTER).map(|text| wait(Some(text)))),
            _ => return None,
        })
    }
}
