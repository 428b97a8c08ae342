//! Evalyard on a real cluster, installed by its chart and driven as a user would drive it.
//! `./dev test cluster` provides the cluster.

mod campaigns;
mod chaos;
mod commands;
mod conditions;
mod datasets;
mod execution;
mod external;
mod faults;
mod harness;
mod manifests;
mod monitoring;
mod permissions;
mod recovery;
mod results;
mod resume;
mod sandbox;
mod scoring;
mod spending;
mod stalls;
mod tools;
// Last in the alphabet, and so in the run, because they need the cluster to themselves.
mod uninstall;
mod upgrade;
