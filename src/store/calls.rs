//! What a worker's commit says about its model calls, and what it hears back.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::api::ModelCalls;

/// Its counters are what was added since the last commit, so one that is sent twice counts them twice.
#[derive(Debug, Default, Serialize)]
pub struct CallReport {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<ModelCalls>,
    /// What budgets are charged for usage that was not reported.
    pub guessed_tokens: u64,
    pub guessed_usd: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub permits: Vec<PermitRequest>,
    /// The hashes of requests to look up in the reply cache.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recall: Vec<String>,
    /// Responses to put there, by the hash of their request.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub remember: BTreeMap<String, String>,
}

/// The SQL type `permit_request`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct PermitRequest {
    pub endpoint: String,
    pub held: usize,
    pub waiting: usize,
    /// At least 1.
    pub tokens_each: f64,
    pub tokens_owed: f64,
    pub pause_seconds: Option<f64>,
    pub refusals: u32,
}

#[derive(Debug, Default, Deserialize)]
pub struct CallReceipt {
    #[serde(flatten)]
    pub gates: Gates,
    /// A budget is spent, so no call may start.
    pub exhausted: bool,
    /// One for each request.
    pub grants: Vec<Grant>,
    pub recalled: HashMap<String, String>,
}

/// Which calls need a permit.
#[derive(Debug, Default, Deserialize)]
pub struct Gates {
    /// All of them.
    pub budgeted: bool,
    /// Those to these endpoints.
    pub throttled: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct Grant {
    pub endpoint: String,
    /// How many of the waiting calls may start.
    pub granted: usize,
    pub ask_after_seconds: f64,
}
