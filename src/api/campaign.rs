//! EvalCampaign: a grid of batches, kept in line with one template.

#![allow(clippy::duplicated_attributes, reason = "printer columns repeat their types")]

mod status;
mod template;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{CustomResource, KubeSchema, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    status::{CellCounts, EvalCampaignStatus, Ranked},
    template::BatchTemplate,
};
use super::{Budget, EvalBatch, ModelOverride, Select};

/// Runs a grid of teams, models and selections, and after an edit only the cells that it changed.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[kube(
    group = "evalyard.dev",
    version = "v1alpha1",
    kind = "EvalCampaign",
    namespaced,
    category = "evals",
    shortname = "ec",
    status = "EvalCampaignStatus",
    doc = "Runs a grid of teams, models and selections, and after an edit only the cells that it changed.",
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Cells", type_ = "integer", json_path = ".status.cells.total"),
    printcolumn(name = "Running", type_ = "integer", json_path = ".status.cells.running"),
    printcolumn(name = "Blocked", type_ = "integer", json_path = ".status.cells.blocked"),
    printcolumn(name = "Completed", type_ = "integer", json_path = ".status.cells.completed"),
    printcolumn(name = "Best", type_ = "string", json_path = ".status.best"),
    printcolumn(name = "Tokens", type_ = "integer", json_path = ".status.tokens"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Next", type_ = "string", json_path = ".status.nextRound", priority = 1),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = r#".status.conditions[?(@.type=="Ready")].message"#,
        priority = 1
    )
)]
#[x_kube(validation = Rule::new("!has(self.schedule) || has(self.budget) && (has(self.budget.tokens) || has(self.budget.usd))")
    .message("a schedule spends with nobody watching; set spec.budget, which then holds for each round"))]
#[serde(rename_all = "camelCase")]
pub struct EvalCampaignSpec {
    /// What every cell has in common: the spec of an EvalBatch, without `team`, `teamHash` and `batchId`.
    pub template: BatchTemplate,

    /// What differs. Each team runs with each model on each selection.
    pub matrix: Matrix,

    /// The most cells that run at once.
    #[serde(default = "default_max_active_batches")]
    #[schemars(range(min = 1, max = 1000))]
    pub max_active_batches: u32,

    /// The most cells of any one model that run at once, unless that model says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1000))]
    pub max_active_batches_per_model: Option<u32>,

    /// What the gate of each cell compares it with. By default, whatever `template.gate` says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<CampaignBaseline>,

    /// The most that the cells of one round spend together, those that an edit replaced included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,

    /// Runs the whole grid again at these times, to catch drift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,

    /// How many earlier, finished EvalBatches of each cell stay. Results always do.
    #[serde(default = "default_revision_history_limit")]
    #[schemars(range(max = 100))]
    pub revision_history_limit: u32,

    /// Start no more runs and no more rounds. Runs in flight finish.
    #[serde(default)]
    pub suspend: bool,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Matrix {
    /// The names of EvalTeams in this namespace.
    #[schemars(length(min = 1, max = 100), inner(length(min = 1, max = 253)))]
    pub teams: Vec<String>,

    /// Overrides of each team's model, laid over `template.model`. With none, each team keeps its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub models: Vec<MatrixModel>,

    /// Parts of the dataset. Each replaces those fields of `template.select` that it sets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub selections: Vec<Selection>,

    /// Leaves out each cell that matches one of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub exclude: Vec<CellPattern>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct MatrixModel {
    /// What the grid calls this model; by default its `name`. It tells apart two settings of one model.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub alias: Option<String>,

    /// The most cells of this model that run at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1000))]
    pub max_active_batches: Option<u32>,

    #[serde(flatten)]
    pub model: ModelOverride,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Selection {
    /// What the grid calls this selection.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,

    #[serde(flatten)]
    pub select: Select,
}

/// Names cells by one, two or all three of their axes.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
pub struct CellPattern {
    /// One of `matrix.teams`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub team: Option<String>,

    /// The alias, or else the name, of one of `matrix.models`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub model: Option<String>,

    /// The name of one of `matrix.selections`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub selection: Option<String>,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(validation = Rule::new("has(self.cell) != (has(self.previousRevision) && self.previousRevision)")
    .message("set exactly one of cell and previousRevision"))]
#[serde(rename_all = "camelCase")]
pub struct CampaignBaseline {
    /// Another cell of the grid. An axis that is left out is the cell's own, so `{team: solo}` compares each team
    /// with `solo` on the same model and selection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell: Option<CellPattern>,

    /// The same cell's latest conclusive batch, from before the last edit or round.
    #[serde(default)]
    pub previous_revision: bool,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    /// Five fields, such as `0 2 * * *`, or a name such as `@daily`.
    #[schemars(length(min = 1, max = 128))]
    pub cron: String,

    /// An IANA name, such as `Europe/Berlin`.
    #[serde(default = "default_time_zone")]
    #[schemars(length(min = 1, max = 64))]
    pub time_zone: String,
}

impl EvalCampaign {
    pub fn is_suspended(&self) -> bool {
        self.spec.suspend || self.spec.template.0.suspend
    }
}

impl EvalBatch {
    /// The campaign of which it is a cell.
    pub fn campaign(&self) -> Option<&OwnerReference> {
        self.owner_references().iter().find(|owner| owner.kind == EvalCampaign::kind(&()))
    }
}

fn default_max_active_batches() -> u32 {
    4
}

fn default_revision_history_limit() -> u32 {
    1
}

fn default_time_zone() -> String {
    "UTC".into()
}
