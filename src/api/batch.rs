//! EvalBatch: a team, the tasks to give it, and how to judge the result.

use kube::{CustomResource, KubeSchema, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Budget, Dataset, EvalBatchStatus, Execution, Gate, ModelOverride, Scoring, Select};

/// Runs a team on a dataset, scores the answers, and says whether the team got better.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[kube(group = "evalyard.dev", version = "v1alpha1", kind = "EvalBatch", plural = "evalbatches")]
#[kube(namespaced, status = "EvalBatchStatus", category = "evals", shortname = "eb")]
#[kube(doc = "Runs a team on a dataset, scores the answers, and says whether the team got better.")]
#[kube(printcolumn = r#"{"name": "Team", "type": "string", "jsonPath": ".spec.team"}"#)]
#[kube(printcolumn = r#"{"name": "Phase", "type": "string", "jsonPath": ".status.phase"}"#)]
#[kube(printcolumn = r#"{"name": "Total", "type": "integer", "jsonPath": ".status.total"}"#)]
#[kube(printcolumn = r#"{"name": "Completed", "type": "integer", "jsonPath": ".status.completed"}"#)]
#[kube(printcolumn = r#"{"name": "Crashed", "type": "integer", "jsonPath": ".status.crashed"}"#)]
#[kube(printcolumn = r#"{"name": "Pass@1", "type": "string", "jsonPath": ".status.passAt1Rounded"}"#)]
#[kube(printcolumn = r#"{"name": "Verdict", "type": "string", "jsonPath": ".status.verdict"}"#)]
#[kube(printcolumn = r#"{"name": "Streak", "type": "string", "jsonPath": ".status.streak"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[kube(printcolumn = r#"{"name": "Tokens", "type": "integer", "priority": 1, "jsonPath": ".status.tokens.total"}"#)]
#[kube(printcolumn = r#"{"name": "Message", "type": "string", "priority": 1,
    "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"}"#)]
#[serde(rename_all = "camelCase")]
pub struct EvalBatchSpec {
    /// The EvalTeam to measure, in this namespace. The batch waits until it exists.
    #[schemars(length(min = 1, max = 253))]
    pub team: String,

    /// Wait for exactly this version of the team: its `status.teamHash`, or its
    /// `status.promptBundleHash` to pin the prompts alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub team_hash: Option<String>,

    /// The name under which results are stored; by default `metadata.name`. Applying the same id
    /// again finishes what is unfinished and pays for nothing twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub batch_id: Option<String>,

    /// Overrides fields of the team's `spec.model`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelOverride>,

    /// The tasks.
    pub dataset: Dataset,

    /// Which of them to run; by default all.
    #[serde(default, skip_serializing_if = "Select::is_everything")]
    pub select: Select,

    /// Planned runs of each task. It may be raised later.
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 1000))]
    pub attempts: u32,

    /// How answers are graded.
    #[serde(default)]
    pub scoring: Scoring,

    /// What the batch must reach to get the verdict PASS.
    #[serde(default)]
    pub gate: Gate,

    /// The series of batches in which this one's verdict makes a streak.
    #[serde(default)]
    pub history: History,

    /// The most that the batch may spend. Raising it resumes the batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,

    /// How runs are spread over pods. None of it affects results.
    #[serde(default)]
    pub execution: Execution,

    /// Start no more runs. Those in flight finish.
    #[serde(default)]
    pub suspend: bool,

    /// Raise this to run the crashed runs again.
    #[serde(default)]
    #[schemars(range(max = 1_000_000))]
    pub retry_generation: u32,
}

/// Where a batch's verdict is recorded.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", default)]
pub struct History {
    /// Batches of one profile are compared and make a streak. By default it is made of the team's
    /// name, the model, the dataset's name, the selection and the scorer.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub profile: Option<String>,

    /// Keeps trials apart from the record: batches in other scopes never join this one's streak.
    #[schemars(length(min = 1, max = 253))]
    pub scope: String,

    /// What the history calls this batch; by default its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub label: Option<String>,
}

impl Default for History {
    fn default() -> Self {
        Self { profile: None, scope: "operational".into(), label: None }
    }
}

impl EvalBatch {
    pub fn batch_id(&self) -> String {
        self.spec.batch_id.clone().unwrap_or_else(|| self.name_any())
    }
}

fn one() -> u32 {
    1
}
