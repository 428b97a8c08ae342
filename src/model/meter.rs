//! How spending is allowed and counted.

use futures::future::BoxFuture;

use crate::api::{Model, Price};

/// Allows and counts requests. Limits and budgets that several runs share come in through it.
pub trait Meter: Send + Sync {
    /// Asked before every request, retries too. The wait does not count toward a run's timeout.
    fn permit<'a>(&'a self, model: &'a Model) -> BoxFuture<'a, Result<(), Fault>>;

    /// Told of every request that may have been billed, even one whose future was dropped in flight.
    fn record(&self, spend: Spend);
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
}

impl Usage {
    /// The sum of what is known.
    pub fn total(self) -> Option<u64> {
        self.input.into_iter().chain(self.output).reduce(u64::saturating_add)
    }

    pub fn cost_usd(self, price: Price) -> Option<f64> {
        Some((self.input? as f64 * price.input_per_million + self.output? as f64 * price.output_per_million) / 1e6)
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
    /// The meter gave no permit because the worker is stopping.
    #[error("the worker is stopping")]
    Stopped,
}
