//! Why a request gave no reply, sorted by what happens next.

use std::time::Duration;

use serde_json::Value;

use super::Usage;

/// Context overflow has no common code, so these are looked for in the error's text.
const OVERFLOW_PHRASES: [&str; 10] = [
    "exceed context limit",
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "maximum model length",
    "maximum prompt length",
    "exceeds the context window",
    "prompt is too long",
    "exceeds the available context size",
    "input token count",
];

/// Its names are the classes by which errors are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    /// May pass at once: a 5xx, a garbled reply, a broken connection.
    #[strum(serialize = "server_error")]
    Transient,
    TimedOut,
    /// A 5xx that says that it will pass with time.
    Overloaded,
    /// No model server was reached.
    Unreachable,
    /// Will pass with time.
    RateLimited,
    /// The conversation no longer fits.
    ContextOverflow,
    /// Refused, and it is not known whether other requests would be.
    Refused,
    /// Every request will be refused until a person follows this advice.
    Unavailable(&'static str),
}

impl Cause {
    /// Whether other requests may be getting through.
    pub fn may_be_the_tasks(self) -> bool {
        matches!(self, Self::Transient | Self::TimedOut | Self::Overloaded | Self::Refused)
    }
}

#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    /// The server's own words, which may hold the key.
    pub detail: String,
    pub retry_after: Option<Duration>,
}

pub const CHECK_PARAMETERS: &str = "check the model's name, key, temperature, maxTokens, maxTokensField, \
                                    systemRole and extraBody, and that the server allows tools if the agent has any";

impl Failure {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into(), retry_after: None }
    }

    /// For a body that is not of the protocol. A 200 may have been billed, at a usage that is unknown.
    pub fn unreadable<T>(status: u16, body: &str, error: &serde_json::Error) -> (Result<T, Self>, Option<Usage>) {
        if !(200..300).contains(&status) {
            (Err(Self::from_response(status, body)), None)
        } else if body.trim_start().starts_with('<') {
            (Err(Self::new(Cause::Unreachable, "the reply is a web page, not JSON")), None)
        } else {
            (Err(Self::new(Cause::Transient, format!("the reply cannot be read: {error}"))), Some(Usage::default()))
        }
    }

    /// Reads an error body in any of the shapes that servers use. `status` may be 200.
    pub fn from_response(status: u16, body: &str) -> Self {
        let parsed: Value = serde_json::from_str(body).unwrap_or_default();
        let outer = parsed.get(0).unwrap_or(&parsed);
        let error = [&outer["error"], &outer["choices"][0]["error"]].into_iter().find(|error| !error.is_null());
        let error = error.unwrap_or(outer);

        let message = error.as_str().or(error["message"].as_str()).unwrap_or(body).trim();
        let mut detail = format!("HTTP {status}: {message}");
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            detail.extend([": ", upstream]);
        }

        let inner_status = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let failed = !(200..300).contains(&status);
        let status = if failed { u64::from(status) } else { inner_status.unwrap_or(500) };
        let codes = [&error["code"], &error["type"], &error["details"]["error_code"]].map(Value::as_str);
        let coded = |names: &[&str]| codes.iter().flatten().any(|code| names.contains(code));
        let overflowed = || {
            let text = format!("{detail} {codes:?}").to_lowercase();
            OVERFLOW_PHRASES.iter().any(|phrase| text.contains(phrase))
        };

        // Quota is told by its code alone: several providers say "quota" of limits that pass.
        let cause = if status == 402 || coded(&["insufficient_quota", "enforced_spend_limit_reached"]) {
            Cause::Unavailable("the account has no quota left; add credit or use another key")
        } else if status == 401 || coded(&["invalid_api_key"]) {
            Cause::Unavailable("check the key that model.apiKeySecretRef names")
        } else if status == 429 || (!failed && coded(&["rate_limit_exceeded", "rate_limit_error"])) {
            Cause::RateLimited
        } else if status == 529 || coded(&["overloaded_error"]) {
            Cause::Overloaded
        } else if overflowed() {
            Cause::ContextOverflow
        } else if matches!(status, 300..400 | 404 | 405 | 410 | 501) || coded(&["model_not_found"]) {
            Cause::Unavailable("check model.name, model.protocol, and model.baseUrl, which usually ends in /v1")
        } else if coded(&["unsupported_parameter", "unsupported_value", "unknown_parameter"]) {
            Cause::Unavailable(CHECK_PARAMETERS)
        } else if matches!(status, 400..500) && !matches!(status, 408 | 409) {
            Cause::Refused
        } else {
            Cause::Transient
        };
        Self::new(cause, detail)
    }
}
