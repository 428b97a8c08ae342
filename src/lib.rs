//! Evalyard measures teams of LLM agents. `docs/architecture.md` maps these modules.

pub mod api;
pub mod batch;
pub mod campaign;
pub mod cli;
pub mod cluster;
pub mod dataset;
pub mod http;
pub mod import;
pub mod model;
pub mod operator;
pub mod report;
pub mod sandbox;
pub mod scoring;
pub mod stats;
pub mod store;
pub mod team;
pub mod tools;
pub mod web;
pub mod worker;
