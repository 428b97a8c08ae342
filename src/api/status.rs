//! What an EvalBatch reports. Its size does not grow with the batch.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HistoryStatus, Interval, ModelCalls, Verdict};

/// The progress and result of a batch.
// Without a default, kstatus would read a batch that the operator has not seen yet as healthy.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[schemars(extend("default" = {"observedGeneration": -1}))]
#[serde(rename_all = "camelCase")]
pub struct EvalBatchStatus {
    /// The `metadata.generation` that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// `Blocked` needs a person, or an outage to end; the `Stalled` condition says which.
    #[serde(default)]
    pub phase: Phase,

    /// The id under which the results are stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch_id: Option<String>,

    /// The team's name and version, as in the `team_id` column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team_id: Option<String>,

    /// The history profile that the batch belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,

    #[serde(flatten)]
    pub summary: Summary,

    /// The tasks in `excluded`, by family and reason: the 20 largest groups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclusions: Vec<Exclusion>,

    /// `passAt1` to three places, for the column of `kubectl get`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass_at_1_rounded: Option<String>,

    /// Set once the batch has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,

    /// The verdict and how many batches of the profile in a row have had it, such as `WARNx2`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streak: Option<String>,

    /// The profile's history up to this batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<HistoryStatus>,

    /// `Ready`, `Reconciling` and `Stalled` as kstatus reads them; `Complete`, `GatePassed` and
    /// `TeamChanged`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

impl EvalBatchStatus {
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == name)
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, strum::Display)]
pub enum Phase {
    #[default]
    Pending,
    Loading,
    Running,
    Suspended,
    Blocked,
    Completed,
}

/// Tasks that are left out for one reason.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Exclusion {
    /// Empty for tasks that have no family.
    pub family: String,
    /// What they have that keeps them from being graded.
    pub reason: String,
    /// How many they are.
    pub tasks: u64,
}

/// A batch's figures.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase", default)]
pub struct Summary {
    /// All runs: pending + running + completed + crashed.
    pub total: u64,
    /// Runs that wait for a worker.
    pub pending: u64,
    /// Runs in flight.
    pub running: u64,
    /// Runs that ended and were scored, right or wrong.
    pub completed: u64,
    /// Runs ended by a fault outside the team, after all their retries.
    pub crashed: u64,
    /// Completed runs that were right. An unscored batch has no such count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<u64>,
    /// Tasks left out because they cannot be graded.
    pub excluded: u64,
    /// The batch has `scorer: None`, so it has no rate and gets no verdict.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unscored: bool,

    /// passed / completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass_at_1: Option<f64>,
    /// passed / (completed + crashed).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass_at_1_of_all: Option<f64>,
    /// The 95% interval of `passAt1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Interval>,
    /// The share of tasks that at least one attempt solved, of those whose attempts all completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass_at_k: Option<f64>,
    /// The share of tasks that every attempt solved, of those whose attempts all completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass_hat_k: Option<f64>,

    /// Runs by how they ended.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub endings: BTreeMap<String, u64>,
    /// Completed runs whose answer followed the marker.
    pub format_valid: u64,
    /// Tool calls that failed, in runs that have ended.
    pub tool_errors: u64,

    /// All that was spent, failed tries included.
    pub tokens: Tokens,
    /// The cost of all calls to models that have a `price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// Replies that came from the reply cache, in runs that have ended. They cost nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_replies: Option<u64>,
    /// Requests to models, retries included.
    pub model_calls: ModelCalls,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(default)]
pub struct Tokens {
    /// Prompt tokens of the calls in each run's trace.
    pub input: u64,
    /// Completion tokens of the calls in each run's trace.
    pub output: u64,
    /// The rest of what providers reported: discarded replies and earlier tries.
    pub overhead: u64,
    /// input + output + overhead.
    pub total: u64,
    /// Some usage is unknown, so the true figures may be higher.
    pub incomplete: bool,
}

/// Why a batch is `Blocked`: the reason of its `Stalled` condition.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum BlockReason {
    BatchIdInUse,
    BatchInvalid,
    BudgetExhausted,
    CampaignInvalid,
    ConditionsChanged,
    DatasetInvalid,
    ModelUnavailable,
    PodCannotStart,
    ScorerUnavailable,
    TeamInvalid,
    ToolUnavailable,
    TooManyCrashes,
    TooManyExcluded,
}

/// What stops a batch, with a message that says what to do.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, thiserror::Error)]
#[error("{reason}: {message}")]
pub struct Block {
    pub reason: BlockReason,
    pub message: String,
}

impl BlockReason {
    pub fn because(self, message: impl ToString) -> Block {
        Block { reason: self, message: message.to_string() }
    }
}
