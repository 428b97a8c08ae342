//! The resource types, from which `crds/` is generated.

pub mod canonical;
mod dataset;
mod duration;
mod model;
mod scoring;
mod team;
mod verdict;
pub mod yaml;

pub use dataset::{ConfigMapKey, Dataset, InlineTask};
pub use duration::Duration;
pub use model::{MaxTokensField, Model, ModelOverride, Price, Protocol, SecretKeyRef};
pub use scoring::{ScorerName, Scoring};
pub use team::{Agent, AnswerFormat, EvalTeam, EvalTeamSpec, EvalTeamStatus, Termination, Tool, Topology};
pub use verdict::{Gate, HistoryStatus, Interval, Verdict};
