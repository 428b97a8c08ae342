//! Evalyard on a real cluster, installed by its chart and driven as a user would drive it.
//! `./dev test cluster` provides the cluster.

mod commands;
mod conditions;
mod datasets;
mod execution;
mod faults;
mod harness;
mod manifests;
mod permissions;
mod results;
mod resume;
mod sandbox;
mod scoring;
mod spending;
mod tools;
// Last in the alphabet, and so in the run, because it needs the cluster to itself.
mod uninstall;
