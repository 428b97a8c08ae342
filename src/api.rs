//! The resource types, from which `crds/` is generated.

pub mod canonical;
mod dataset;
mod duration;
mod scoring;
mod verdict;

pub use dataset::{ConfigMapKey, Dataset, InlineTask};
pub use duration::Duration;
pub use scoring::{ScorerName, Scoring};
pub use verdict::{Gate, HistoryStatus, Interval, Verdict};
