//! Where a batch's time and tokens went.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{BatchRecord, Store};

/// Agents and tools are counted over each run's last try.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct Breakdown {
    pub created_at: Timestamp,
    pub dataset: String,
    pub model: Option<String>,
    /// More than one only in an imported batch.
    pub teams: Vec<String>,
    /// Of completed runs.
    pub latency_ms: Option<Percentiles>,
    pub agents: Vec<AgentUse>,
    pub tools: Vec<ToolUse>,
    /// If set, there are no events to count agents and tools from.
    pub traces_pruned_at: Option<Timestamp>,
}

/// Each is the latency of a real run: the first at or above that rank.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Percentiles {
    pub p50: u64,
    pub p90: u64,
    pub p95: u64,
    pub p99: u64,
    pub max: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct AgentUse {
    pub agent: String,
    pub messages: u64,
    pub tool_calls: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct ToolUse {
    pub tool: String,
    /// Those that have returned.
    pub calls: u64,
    pub errors: u64,
    pub error_rate: f64,
    pub mean_latency_ms: Option<f64>,
}

impl Store {
    pub async fn breakdown(&self, batch: &BatchRecord) -> Result<Breakdown> {
        let query = sqlx::query_scalar(include_str!("breakdown.sql")).bind(&batch.namespace).bind(&batch.batch_id);
        self.row(query).await?.context("the batch is no longer stored")
    }
}
