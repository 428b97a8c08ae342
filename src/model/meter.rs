//! How spending is allowed and counted.

use std::time::Duration;

use futures::future::BoxFuture;

use crate::api::Price;

/// Allows and counts requests. Limits and budgets that several runs share come in through it.
pub trait Meter: Send + Sync {
    /// Asked before every request, retries too. The wait does not count toward a run's timeout.
    fn permit<'a>(&'a self, ask: Ask<'a>) -> BoxFuture<'a, Result<Permit<'a>, Fault>>;

    /// Told of every request that may have been billed, even one whose future was dropped in flight.
    fn record(&self, spend: Spend);

    /// Where models that set `cache` keep their replies.
    fn cache(&self) -> Option<&dyn Cache> {
        None
    }
}

pub trait Cache: Sync {
    fn recall(&self, key: String) -> BoxFuture<'_, Result<Option<String>, Fault>>;

    fn remember(&self, key: String, body: &str);
}

/// A request that waits to be sent.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    /// Requests with the same one share its limits.
    pub endpoint: &'a str,
    /// A guess at its input tokens.
    pub tokens: u64,
}

/// Leave to send one request. It is called when the request has ended, after its spend is recorded.
pub type Permit<'a> = Box<dyn FnOnce(Call) + Send + 'a>;

/// How one request went. The default is one that was abandoned.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Call {
    pub answered_in: Option<Duration>,
    /// The class of its failure, one of a fixed few.
    pub error: Option<&'static str>,
    /// Set by a 429: how long the server asked to be left alone.
    pub pause: Option<Duration>,
    /// What it used of a limit on tokens.
    pub tokens: u64,
    /// What a budget is charged for a reply whose usage was not reported.
    pub guessed_tokens: u64,
    pub guessed_usd: f64,
}

/// For limits and budgets only. A guess is never reported as usage.
pub fn guess_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

/// What one request cost. The default is a request of which nothing is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    pub usage: Usage,
    /// `None` without a price, or when some usage is unknown.
    pub cost_usd: Option<f64>,
    /// Whether the model gave a usable reply.
    pub answered: bool,
}

/// Tokens as the provider reported them. What it did not report is `None`, never 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: Option<u64>,
    pub output: Option<u64>,
    /// The parts of `input` that the provider's prompt cache read and wrote.
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    /// Part of `output`.
    pub reasoning: Option<u64>,
}

impl Usage {
    /// The sum of what is known.
    pub fn total(self) -> Option<u64> {
        self.input.into_iter().chain(self.output).reduce(u64::saturating_add)
    }

    pub fn cost_usd(self, price: Price) -> Option<f64> {
        let input = self.input?;
        let read = self.cache_read.unwrap_or(0).min(input);
        let written = self.cache_write.unwrap_or(0).min(input - read);
        let parts = [
            (input - read - written, price.input_per_million),
            (read, price.cache_read_per_million.unwrap_or(price.input_per_million)),
            (written, price.cache_write_per_million.unwrap_or(price.input_per_million)),
            (self.output?, price.output_per_million),
        ];
        Some(parts.iter().map(|&(tokens, per_million)| tokens as f64 * per_million).sum::<f64>() / 1e6)
    }
}

/// Why a run has no result. No message holds a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// This run failed, and others may not.
    #[error("{0}")]
    Crash(String),
    /// Every run would fail the same way.
    #[error("{0}")]
    ModelUnavailable(String),
    /// A tool's key, quota or server is gone.
    #[error("{0}")]
    ToolUnavailable(String),
    /// The meter gave no permit because the worker is stopping, or the budget is spent.
    #[error("the worker is stopping")]
    Stopped,
}
