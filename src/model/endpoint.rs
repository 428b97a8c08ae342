//! One model at one address: sends a finished request until it is answered or there is no point. Permits, usage, the
//! reply cache and the key are handled here, whoever wrote the request.

mod bill;
#[cfg(test)]
mod tests;

use std::time::Duration;

use bytes::Bytes;
use reqwest::{
    Method, RequestBuilder,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};
use url::Url;

use self::bill::Bill;
use super::{
    Ask, Fault, Meter, Reply, Usage, address, anthropic,
    failure::{CHECK_PARAMETERS, Cause, Failure},
    liveness::Liveness,
    openai,
    retry::{Retries, heed_headers},
};
use crate::{
    api::{Model, Protocol},
    http::{self, describe},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_RESPONSE_BYTES: usize = 32 << 20;
const MAX_DETAIL_CHARS: usize = 400;
/// A shorter key is a placeholder such as `ollama`, which a reply may hold by chance.
const SHORTEST_REAL_KEY: usize = 16;
const HIDDEN: &str = "[hidden]";
const CHECK_SERVER: &str = "check model.baseUrl, and that the server is up and can be reached from here";
const CHECK_HUNG_SERVER: &str =
    "restart the server; if it is only slow, raise model.requestTimeout and any termination.timeout";
const CHECK_QUEUE: &str =
    "raise model.requestTimeout, or set model.limits.concurrency if the server makes requests wait in line";

/// A request in the endpoint's protocol.
pub struct Outgoing {
    pub body: Bytes,
    /// A guess at its input tokens.
    pub tokens: u64,
    /// The reply cache keeps attempts apart.
    pub attempt: u32,
}

/// How a call ended, when nothing outside the team went wrong.
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum Completion {
    /// `took` is the time of the answered request alone, without waits and failed requests.
    Answered {
        reply: Reply,
        took: Duration,
    },
    ContextOverflow,
    OutOfTime,
}

pub struct Endpoint {
    http: reqwest::Client,
    model: Model,
    name: String,
    url: Url,
    listing: Url,
    headers: HeaderMap,
    key: Option<String>,
    liveness: Liveness,
}

/// One connection pool for all of `models`.
pub fn http_client(models: &[Model], run_timeout: Option<Duration>) -> Result<reqwest::Client, String> {
    let https = models.iter().any(|model| address::of_calls(model).is_ok_and(|url| url.scheme() == "https"));
    // A host that never connects must be found unreachable before it can be taken for a slow model.
    let limits = models.iter().map(|model| model.request_timeout.0).chain(run_timeout);
    let builder = http::builder(https)?
        .connect_timeout(limits.map(|limit| limit / 2).fold(CONNECT_TIMEOUT, Duration::min))
        // Every request passes the meter, and goes only where the manifest says.
        .retry(reqwest::retry::never())
        .redirect(reqwest::redirect::Policy::none());
    http::build(builder)
}

impl Endpoint {
    pub fn new(http: reqwest::Client, model: Model, key: Option<&str>) -> Result<Self, String> {
        // A Secret made from a file usually ends in a newline.
        let key = key.map(str::trim);
        Ok(Self {
            http,
            name: address::endpoint_name(&model)?,
            url: address::of_calls(&model)?,
            listing: address::under_base(&model, "models")?,
            headers: headers(&model, key)?,
            key: key.map(str::to_owned),
            liveness: Liveness::new(model.request_timeout.0),
            model,
        })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Gets one reply, if the model can give it within `time_left`. `probe` writes a harmless request with the same
    /// settings. Cancel-safe.
    pub async fn call(
        &self,
        request: &Outgoing,
        probe: &(dyn Fn() -> Outgoing + Sync),
        time_left: Duration,
        meter: &dyn Meter,
    ) -> Result<Completion, Fault> {
        let cache = meter.cache().filter(|_| self.model.cache).map(|cache| (cache, self.cache_key(request)));
        if let Some((cache, key)) = &cache
            && let Some(body) = cache.recall(key.clone()).await?
            && let (Ok(reply), _) = self.decode(200, body)
        {
            return Ok(Completion::Answered { reply: Reply { cached: true, ..reply }, took: Duration::ZERO });
        }
        let completion = match self.persist(request, time_left, Retries::default(), meter).await? {
            Ok(completion) => completion,
            Err(failure) => Box::pin(self.diagnose(failure, request, probe, time_left, meter)).await?,
        };
        if let (Some((cache, key)), Completion::Answered { reply, .. }) = (cache, &completion) {
            cache.remember(key, &reply.body);
        }
        Ok(completion)
    }

    /// Servers share no code for "this task fails" as against "everything fails", so the probe tells them apart.
    async fn diagnose(
        &self,
        mut failure: Failure,
        request: &Outgoing,
        probe: &(dyn Fn() -> Outgoing + Sync),
        time_left: Duration,
        meter: &dyn Meter,
    ) -> Result<Completion, Fault> {
        // A hung server would keep the probe waiting as long again.
        let ping_is_quicker = self.liveness.patience() < self.model.request_timeout.0;
        if failure.cause == Cause::TimedOut && ping_is_quicker && !self.liveness.is_alive(|| self.ping()).await {
            failure = self.hung();
        }
        if failure.cause.may_be_the_tasks() {
            if let Err(of_probe) = self.persist(&probe(), Duration::MAX, Retries::of_probe(), meter).await? {
                return Err(self.outage(&of_probe));
            }
            // The server may have come back just in time for the probe.
            if failure.cause != Cause::Refused {
                failure = match self.persist(request, time_left, Retries::of_last_chance(), meter).await? {
                    Ok(completion) => return Ok(completion),
                    Err(again) => again,
                };
            }
        }
        match failure.cause {
            Cause::ContextOverflow => Ok(Completion::ContextOverflow),
            Cause::TimedOut => Err(Fault::Crash(format!("{}; {CHECK_QUEUE}", self.explain(&failure)))),
            cause if cause.may_be_the_tasks() => Err(Fault::Crash(self.explain(&failure))),
            _ => Err(self.outage(&failure)),
        }
    }

    fn outage(&self, failure: &Failure) -> Fault {
        let advice = match failure.cause {
            Cause::Unavailable(advice) => advice,
            Cause::Refused | Cause::ContextOverflow => CHECK_PARAMETERS,
            Cause::RateLimited => "the rate limit did not lift; set model.limits or raise the account's limit",
            Cause::Unreachable if failure.detail.contains("certificate") => {
                "if a private CA signed the server's certificate, put that CA's in EVALYARD_CA_CERTS"
            }
            Cause::Unreachable => CHECK_SERVER,
            Cause::Transient | Cause::Overloaded | Cause::TimedOut => {
                "a harmless request fails too, so check the server and whatever stands in front of it"
            }
        };
        Fault::ModelUnavailable(format!("{}; {advice}", self.explain(failure)))
    }

    /// Sends the request for as long as its failures are worth a retry, and gives the last of them.
    async fn persist(
        &self,
        request: &Outgoing,
        time_left: Duration,
        mut retries: Retries,
        meter: &dyn Meter,
    ) -> Result<Result<Completion, Failure>, Fault> {
        let request_timeout = self.model.request_timeout.0;
        loop {
            let asked = Instant::now();
            let permit = meter.permit(Ask { endpoint: &self.name, tokens: request.tokens }).await?;
            let sent = Instant::now();
            let mut bill = Bill::new(meter, permit, self.model.price, request.tokens);
            bill.is_probe = retries.is_probe;
            let outcome = tokio::select! {
                biased;
                outcome = self.send(request.body.clone(), &mut bill) => Some(outcome),
                () = sleep(request_timeout.min(time_left)) => (request_timeout < time_left).then(|| {
                    Err(Failure::new(Cause::TimedOut, format!("no reply in {request_timeout:?} (model.requestTimeout)")))
                }),
            };
            bill.close(outcome.as_ref());
            let failure = match outcome {
                Some(Ok(reply)) => return Ok(Ok(Completion::Answered { reply, took: sent.elapsed() })),
                Some(Err(failure)) => failure,
                // A team is not to blame for the time that a dead server took.
                None if Box::pin(self.liveness.is_alive(|| self.ping())).await => return Ok(Ok(Completion::OutOfTime)),
                None => self.hung(),
            };
            // After a 429, the wait for a permit is part of waiting for the limit to lift.
            let lost = if failure.cause == Cause::RateLimited { asked.elapsed() } else { sent.elapsed() };
            let Some(delay) = retries.delay_after(&failure, lost) else { return Ok(Err(failure)) };
            tracing::debug!(?delay, "retrying: {}", self.explain(&failure));
            sleep(delay).await;
        }
    }

    async fn send(&self, body: Bytes, bill: &mut Bill<'_>) -> Result<Reply, Failure> {
        let mut request = reqwest::Request::new(Method::POST, self.url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = Some(body.into());

        let mut response = match self.http.execute(request).await {
            Ok(response) => response,
            Err(error) if error.is_connect() => {
                bill.usage = None;
                return Err(Failure::new(Cause::Unreachable, describe(error)));
            }
            Err(error) => return Err(Failure::new(Cause::Transient, describe(error))),
        };
        self.liveness.note_reply();
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|error| Failure::new(Cause::Transient, describe(error)))?
        {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_RESPONSE_BYTES {
                let detail = format!("the reply is over {} MiB", MAX_RESPONSE_BYTES >> 20);
                return Err(Failure::new(Cause::Transient, detail));
            }
        }

        let body = String::from_utf8_lossy(&body);
        let body = match self.key.as_deref().filter(|key| key.len() >= SHORTEST_REAL_KEY) {
            Some(key) => body.replace(key, HIDDEN),
            None => body.into_owned(),
        };
        let (mut outcome, usage) = self.decode(response.status().as_u16(), super::surrogates::mend(body));
        bill.usage = usage;
        if let Err(failure) = &mut outcome {
            heed_headers(failure, response.headers());
        }
        outcome
    }

    /// The reply or the failure, and the usage if the request may have been billed.
    fn decode(&self, status: u16, body: String) -> (Result<Reply, Failure>, Option<Usage>) {
        let (outcome, usage) = match self.model.protocol {
            Protocol::OpenAI => openai::decode(status, &body, self.model.max_tokens),
            Protocol::Anthropic => anthropic::decode(status, &body),
        };
        (outcome.map(|reply| Reply { body, ..reply }), usage)
    }

    fn cache_key(&self, request: &Outgoing) -> String {
        let place = format!("{}\n{}\n", self.url, request.attempt);
        hex::encode(Sha256::new().chain_update(place).chain_update(&request.body).finalize())
    }

    fn ping(&self) -> RequestBuilder {
        self.http.get(self.listing.clone()).headers(self.headers.clone())
    }

    fn hung(&self) -> Failure {
        let detail =
            format!("no reply, and none to a request for its list of models in {:?}", self.liveness.patience());
        Failure::new(Cause::Unavailable(CHECK_HUNG_SERVER), detail)
    }

    /// One short line that is safe to store. Servers quote the key that they refuse, and a query may hold one.
    fn explain(&self, failure: &Failure) -> String {
        let secrets = self.key.as_deref().into_iter().chain(self.url.query().filter(|query| !query.is_empty()));
        let detail = secrets.fold(failure.detail.clone(), |detail, secret| detail.replace(secret, HIDDEN));
        let line: String =
            detail.chars().take(MAX_DETAIL_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect();
        let address = &self.url[..url::Position::AfterPath];
        format!("model {} at {address}: {}", self.model.name, line.trim_end_matches(['.', ' ']))
    }
}

fn headers(model: &Model, key: Option<&str>) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    if model.protocol == Protocol::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static(anthropic::VERSION));
    }
    let Some(key) = key else { return Ok(headers) };
    let (name, value) = match model.protocol {
        Protocol::OpenAI => (AUTHORIZATION, format!("Bearer {key}")),
        Protocol::Anthropic => (anthropic::KEY_HEADER, key.to_owned()),
    };
    let value = HeaderValue::try_from(value).ok().filter(|_| !key.is_empty());
    let mut value = value.ok_or("apiKeySecretRef names a value that is empty or not one line; store the key alone")?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(headers)
}
