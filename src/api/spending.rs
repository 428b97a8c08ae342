//! How much may be spent, how fast, and a count of the calls that were made.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most that may be spent, failed tries included. No call starts once either amount is reached.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    /// Input and output tokens together.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 1_000_000_000_000_000_u64))]
    pub tokens: Option<u64>,
    /// US dollars. Every model needs a `price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub usd: Option<f64>,
}

impl Budget {
    /// On an EvalBatch, it names a budget of the namespace that the batch spends from besides its own.
    pub const SHARED_ANNOTATION: &str = "evalyard.dev/budget";
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// Requests in any minute, retries included.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub requests_per_minute: Option<u32>,
    /// Input and output tokens in a minute.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub tokens_per_minute: Option<u32>,
    /// Requests in flight at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub concurrency: Option<u32>,
}

impl Limits {
    /// The limits that keep to both.
    pub fn and(self, other: Self) -> Self {
        let lower = |ours: Option<u32>, theirs| ours.into_iter().chain(theirs).min();
        Self {
            requests_per_minute: lower(self.requests_per_minute, other.requests_per_minute),
            tokens_per_minute: lower(self.tokens_per_minute, other.tokens_per_minute),
            concurrency: lower(self.concurrency, other.concurrency),
        }
    }
}

/// Counters of a fixed size, which only rise.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelCalls {
    /// Requests that got a reply.
    pub answered: u64,
    /// The time that those took together.
    pub milliseconds: u64,
    /// How many of those took up to 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120 and 300 seconds, and longer. Each
    /// is counted once, and zeroes at the end are left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub by_latency: Vec<u64>,
    /// Requests that failed, by class: `rate_limited`, `overloaded`, `server_error`, `timed_out`, `unreachable`,
    /// `refused`, `unavailable` or `context_overflow`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub errors: BTreeMap<String, u64>,
}

impl ModelCalls {
    /// The upper bounds of `by_latency`, in seconds. Its counts are not cumulative, as those of Prometheus are.
    pub const LATENCY_BOUNDS: [f64; 11] = [0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];

    pub fn count_reply(&mut self, took: Duration) {
        let bucket = Self::LATENCY_BOUNDS.partition_point(|&bound| bound < took.as_secs_f64());
        self.by_latency.resize(self.by_latency.len().max(bucket + 1), 0);
        self.by_latency[bucket] += 1;
        self.answered += 1;
        self.milliseconds += took.as_millis() as u64;
    }
}
