//! Evalyard measures teams of LLM agents. `docs/architecture.md` maps these modules.

pub mod api;
pub mod dataset;
pub mod model;
pub mod scoring;
pub mod stats;
pub mod store;
pub mod team;
pub mod tools;
