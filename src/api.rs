//! The resource types, from which `crds/` is generated.

mod batch;
pub mod canonical;
mod dataset;
mod crds;
mod duration;
mod manifest;
mod model;
mod scoring;
mod team;
mod execution;
mod scoring;
mod status;
mod verdict;
pub mod yaml;

pub use batch::{EvalBatch, EvalBatchSpec, History};
pub use dataset::{ConfigMapKey, Dataset, InlineTask};
pub use duration::Duration;
pub use crds::crds;
pub use manifest::Manifests;
pub use model::{MaxTokensField, Model, ModelOverride, Price, Protocol, SecretKeyRef};
pub use scoring::{ScorerName, Scoring};
pub use team::{Agent, AnswerFormat, EvalTeam, EvalTeamSpec, EvalTeamStatus, Termination, Tool, Topology};
pub use execution::{Execution, Mode, WorkerPod};
pub use scoring::{ScorerName, Scoring};
pub use status::{Block, BlockReason, EvalBatchStatus, Phase, Summary, Tokens};
pub use verdict::{Gate, HistoryStatus, Interval, Verdict};
