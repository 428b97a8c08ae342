//! The resource types, from which `crds/` is generated.

mod batch;
mod campaign;
pub mod canonical;
mod crds;
mod dataset;
mod duration;
mod endpoint;
mod execution;
mod external;
mod manifest;
mod model;
mod sandbox;
mod scoring;
mod select;
mod spending;
mod status;
mod team;
mod tool;
mod topology;
mod verdict;
pub mod yaml;

pub use batch::{EvalBatch, EvalBatchSpec, History};
pub use campaign::{
    BatchTemplate, CampaignBaseline, CellCounts, CellPattern, EvalCampaign, EvalCampaignSpec, EvalCampaignStatus,
    Matrix, MatrixModel, Ranked, Schedule, Selection,
};
pub use crds::crds;
pub use dataset::{ConfigMapKey, Dataset, DatasetFormat, Document, Fields, InlineTask};
pub use duration::Duration;
pub use endpoint::Endpoint;
pub use execution::{Execution, Mode, WorkerPod};
pub use external::External;
pub use manifest::Manifests;
pub use model::{MaxTokensField, Model, ModelOverride, Price, Protocol, SecretKeyRef};
pub use sandbox::{Program, Sandbox, Size, Variable, VariableSource};
pub use scoring::{Rule, ScorerName, Scoring};
pub use select::Select;
pub use spending::{Budget, Limits, ModelCalls};
pub use status::{Block, BlockReason, EvalBatchStatus, Exclusion, Phase, Summary, Tokens};
pub use team::{Agent, AnswerFormat, EvalTeam, EvalTeamSpec, EvalTeamStatus, Termination};
pub use tool::{Fetch, HttpMethod, HttpTool, Mcp, McpChoice, Search, SearchProvider, Tool};
pub use topology::{Edge, Evaluator, EvaluatorMode, Graph, Handoff, Join, Selector, Topology};
pub use verdict::{Gate, HistoryStatus, Interval, Verdict};
