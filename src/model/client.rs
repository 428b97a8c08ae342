//! One model at one endpoint: sends a request until it is answered or there is no point.

use std::time::Duration;

use reqwest::{
    Method,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::{
    Fault, Message, Meter, Reply, Request, Spend, Usage,
    failure::{CHECK_PARAMETERS, Cause, Failure},
    openai,
    retry::{Retries, heed_headers},
};
use crate::{
    api::Model,
    http::{self, describe},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_RESPONSE_BYTES: usize = 32 << 20;
const MAX_DETAIL_CHARS: usize = 400;

/// How a call ended, when nothing outside the team went wrong.
pub enum Completion {
    /// `took` is the time of the answered request alone, without waits and failed requests.
    Answered {
        reply: Reply,
        took: Duration,
    },
    ContextOverflow,
    OutOfTime,
}

pub struct Client {
    http: reqwest::Client,
    model: Model,
    url: Url,
    headers: HeaderMap,
    key: Option<String>,
    encoder: openai::Encoder,
}

/// Refuses settings with which no request could succeed. The message starts with the field's name.
pub fn check(model: &Model) -> Result<(), String> {
    endpoint(model)?;
    let amounts = [
        ("temperature", model.temperature),
        ("price.inputPerMillion", model.price.map(|price| price.input_per_million)),
        ("price.outputPerMillion", model.price.map(|price| price.output_per_million)),
    ];
    if let Some((field, _)) = amounts.iter().find(|(_, amount)| amount.is_some_and(|it| !(0.0..f64::MAX).contains(&it)))
    {
        return Err(format!("{field} must be a number that is 0 or more"));
    }
    if model.name.trim().is_empty() {
        return Err("name is empty; give the name that the server knows the model by".into());
    }
    if model.max_tokens == Some(0) {
        return Err("maxTokens is 0, which allows no reply; raise or remove it".into());
    }
    openai::check(model)
}

/// The messages do not repeat the address, since a wrong one may hold a password.
fn endpoint(model: &Model) -> Result<Url, String> {
    const MALFORMED: &str = "baseUrl must be an http:// or https:// address, such as http://vllm.models:8000/v1";
    let mut url =
        Url::parse(model.url()).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(MALFORMED)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("baseUrl holds a user or password, which would be stored; put the key in apiKeySecretRef".into());
    }
    if url.path().trim_end_matches('/').ends_with(&openai::PATH.join("/")) {
        return Err("baseUrl ends in /chat/completions, which Evalyard adds; remove that part".into());
    }
    url.path_segments_mut().map_err(|()| MALFORMED)?.pop_if_empty().extend(openai::PATH);
    Ok(url)
}

/// One connection pool for all of `models`.
pub fn http_client(models: &[Model], run_timeout: Option<Duration>) -> Result<reqwest::Client, String> {
    let https = models.iter().any(|model| endpoint(model).is_ok_and(|url| url.scheme() == "https"));
    // A host that never connects must be found unreachable before it can be taken for a slow model.
    let limits = models.iter().map(|model| model.request_timeout.0).chain(run_timeout);
    let builder = http::builder(https)?
        .connect_timeout(limits.map(|limit| limit / 2).fold(CONNECT_TIMEOUT, Duration::min))
        // Every request passes the meter, and goes only where the manifest says.
        .retry(reqwest::retry::never())
        .redirect(reqwest::redirect::Policy::none());
    http::build(builder)
}

impl Client {
    pub fn new(http: reqwest::Client, model: Model, key: Option<&str>) -> Result<Self, String> {
        let url = endpoint(&model)?;
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        // A Secret made from a file usually ends in a newline.
        let key = key.map(str::trim);
        if let Some(key) = key {
            let bearer = HeaderValue::try_from(format!("Bearer {key}")).ok().filter(|_| !key.is_empty());
            let mut bearer =
                bearer.ok_or("apiKeySecretRef names a value that is empty or not one line; store the key alone")?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        Ok(Self { http, encoder: openai::Encoder::new(&model, &url), model, url, headers, key: key.map(str::to_owned) })
    }

    /// Gets one reply, if the model can give it within `time_left`. Cancel-safe.
    pub async fn complete(
        &self,
        request: Request<'_>,
        time_left: Duration,
        meter: &dyn Meter,
    ) -> Result<Completion, Fault> {
        let failure = match self.persist(request, time_left, meter).await? {
            Ok(completion) => return Ok(completion),
            Err(failure) => failure,
        };
        let advice = match failure.cause {
            Cause::ContextOverflow => return Ok(Completion::ContextOverflow),
            Cause::Refused if Box::pin(self.refuses_everything(request, meter)).await? => CHECK_PARAMETERS,
            Cause::Refused | Cause::Transient => return Err(Fault::Crash(self.explain(&failure))),
            Cause::Unreachable => "check model.baseUrl, and that the server is up and can be reached from here",
            Cause::RateLimited => {
                "the rate limit did not lift; lower execution.parallelism or raise the account's limit"
            }
            Cause::Unavailable(advice) => advice,
        };
        Err(Fault::ModelUnavailable(format!("{}; {advice}", self.explain(&failure))))
    }

    /// Servers share no code for "your settings are wrong" as against "this task is refused", so this
    /// tries the same settings on a harmless message.
    async fn refuses_everything(&self, refused: Request<'_>, meter: &dyn Meter) -> Result<bool, Fault> {
        let request = Request { messages: &[Message::User("Reply with OK.".into())], ..refused };
        let outcome = self.persist(request, Duration::MAX, meter).await?;
        Ok(outcome.is_err_and(|failure| failure.cause != Cause::Transient))
    }

    /// Sends the request for as long as its failures are worth a retry, and gives the last of them.
    async fn persist(
        &self,
        request: Request<'_>,
        time_left: Duration,
        meter: &dyn Meter,
    ) -> Result<Result<Completion, Failure>, Fault> {
        let request_timeout = self.model.request_timeout.0;
        let mut retries = Retries::default();
        loop {
            let body = self.encoder.encode(&self.model, request).map_err(|error| Fault::Crash(error.to_string()))?;
            meter.permit(&self.model).await?;
            let sent = Instant::now();
            let failure = match timeout(request_timeout.min(time_left), self.send(body, meter)).await {
                Ok(Ok(reply)) => return Ok(Ok(Completion::Answered { reply, took: sent.elapsed() })),
                Ok(Err(failure)) => failure,
                Err(_) if time_left <= request_timeout => return Ok(Ok(Completion::OutOfTime)),
                Err(_) => Failure::new(
                    Cause::Transient,
                    format!("timed out after {request_timeout:?} (model.requestTimeout)"),
                ),
            };
            let Some(delay) = retries.delay_after(&failure, sent.elapsed()) else { return Ok(Err(failure)) };
            tracing::debug!(?delay, "retrying: {}", self.explain(&failure));
            sleep(delay).await;
        }
    }

    async fn send(&self, body: Vec<u8>, meter: &dyn Meter) -> Result<Reply, Failure> {
        let mut request = reqwest::Request::new(Method::POST, self.url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = Some(body.into());

        let mut bill = Bill { meter, spend: Some(Spend::default()) };
        let mut response = match self.http.execute(request).await {
            Ok(response) => response,
            Err(error) if error.is_connect() => {
                bill.spend = None;
                return Err(Failure::new(Cause::Unreachable, describe(error)));
            }
            Err(error) => return Err(Failure::new(Cause::Transient, describe(error))),
        };
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|error| Failure::new(Cause::Transient, describe(error)))?
        {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_RESPONSE_BYTES {
                return Err(Failure::new(
                    Cause::Transient,
                    format!("the reply is over {} MiB", MAX_RESPONSE_BYTES >> 20),
                ));
            }
        }

        let (mut outcome, usage) =
            openai::decode(response.status().as_u16(), &String::from_utf8_lossy(&body), self.model.max_tokens);
        let cost_of = |usage: Usage| usage.cost_usd(self.model.price?);
        bill.spend = usage.map(|usage| Spend { usage, cost_usd: cost_of(usage), answered: outcome.is_ok() });
        if let Err(failure) = &mut outcome {
            heed_headers(failure, response.headers());
        }
        outcome
    }

    /// One short line that is safe to store. Servers quote the key that they refuse, and a query may hold one.
    fn explain(&self, failure: &Failure) -> String {
        let secrets = self.key.as_deref().into_iter().chain(self.url.query().filter(|query| !query.is_empty()));
        let detail = secrets.fold(failure.detail.clone(), |detail, secret| detail.replace(secret, "[hidden]"));
        let line: String =
            detail.chars().take(MAX_DETAIL_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect();
        let address = &self.url[..url::Position::AfterPath];
        format!("model {} at {address}: {}", self.model.name, line.trim_end_matches(['.', ' ']))
    }
}

/// Records on drop, so that a request which is abandoned in flight is still counted.
struct Bill<'a> {
    meter: &'a dyn Meter,
    spend: Option<Spend>,
}

impl Drop for Bill<'_> {
    fn drop(&mut self) {
        if let Some(spend) = self.spend {
            self.meter.record(spend);
        }
    }
}
