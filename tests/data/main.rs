//! Published data and its published labels, from the folder that `EVALYARD_DATA` names.

mod autogen;
mod catalogue;
mod compare;
mod datasets;
#[allow(dead_code, reason = "the local suite uses the rest")]
mod harness;
mod import;
mod retrieval;
mod scorers;

use std::path::PathBuf;

fn data(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("EVALYARD_DATA").expect("EVALYARD_DATA must name the data folder")).join(file)
}
