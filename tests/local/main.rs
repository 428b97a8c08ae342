//! The binary and the store, on a real PostgreSQL, against a model on loopback.

mod budgets;
mod campaigns;
mod claims;
mod database;
mod datasets;
mod docs;
#[cfg(target_os = "linux")]
mod examples;
mod external;
mod flags;
mod harness;
mod import;
mod limits;
mod manifests;
mod models;
mod reading;
mod results;
mod resume;
mod run;
#[cfg(target_os = "linux")]
mod sandbox;
mod scoring;
mod teams;
mod tenants;
mod tools;
mod upgrades;
mod viewer;
