//! The binary and the store, on a real PostgreSQL, against a model on loopback.

mod claims;
mod docs;
mod harness;
mod manifests;
mod resume;
mod run;
#[cfg(target_os = "linux")]
mod sandbox;
mod teams;
mod tenants;
mod tools;
