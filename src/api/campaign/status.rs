//! What an EvalCampaign reports. Its size does not grow with the grid.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{Interval, Phase, Verdict};

/// The progress of a campaign, and its best cells.
// Without a default, kstatus would read a campaign that the operator has not seen yet as healthy.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[schemars(extend("default" = {"observedGeneration": -1}))]
#[serde(rename_all = "camelCase")]
pub struct EvalCampaignStatus {
    /// The `metadata.generation` that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// `Blocked` means that no cell can go on; the `Stalled` condition says why.
    #[serde(default)]
    pub phase: Phase,

    #[serde(default)]
    pub cells: CellCounts,

    /// The scheduled time of the current round. The first round has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<Time>,

    /// When the schedule next starts a round, if the current one is over by then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_round: Option<Time>,

    /// All that this round has spent, in cells that an edit replaced too.
    #[serde(default)]
    pub tokens: u64,

    /// The cost of those tokens, for models that have a `price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,

    /// The first of the leaderboard and its pass@1, for the column of `kubectl get`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best: Option<String>,

    /// The ten conclusive cells with the highest pass@1. `evalyard report` prints them all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaderboard: Vec<Ranked>,

    /// `Ready`, `Reconciling` and `Stalled` as kstatus reads them; `Complete` and `GatePassed`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// The cells of the grid by state.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(default)]
pub struct CellCounts {
    /// pending + running + blocked + completed.
    pub total: u32,
    /// Cells that wait for their turn or for their baseline.
    pub pending: u32,
    /// Cells that have their turn.
    pub running: u32,
    /// Cells that need a person, or an outage to end.
    pub blocked: u32,
    /// Cells that have a verdict.
    pub completed: u32,
}

/// A finished cell.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Ranked {
    pub team: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<String>,
    /// The name of its EvalBatch, which is also its id.
    pub batch: String,
    /// The runs that `passAt1` rests on.
    pub completed: u64,
    /// The runs that it leaves out.
    pub crashed: u64,
    pub pass_at_1: f64,
    /// The 95% interval of `passAt1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Interval>,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streak: Option<String>,
    pub tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}
