//! Pass rates, which never travel without the counts that they rest on.

use serde::{Deserialize, Serialize};

use crate::api::{Interval, Summary};

/// The part of a [`Summary`] that every view shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all(serialize = "camelCase"))]
pub struct Rates {
    pub total: u64,
    pub pending: u64,
    pub running: u64,
    pub completed: u64,
    pub crashed: u64,
    /// `None` in an unscored batch.
    pub passed: Option<u64>,
    pub pass_at_1: Option<f64>,
    pub pass_at_1_of_all: Option<f64>,
    pub interval: Option<Interval>,
}

impl Rates {
    pub fn unfinished(&self) -> u64 {
        self.pending + self.running
    }
}

impl From<&Summary> for Rates {
    fn from(summary: &Summary) -> Self {
        let &Summary { total, pending, running, completed, crashed, passed, .. } = summary;
        let &Summary { pass_at_1, pass_at_1_of_all, interval, .. } = summary;
        Self { total, pending, running, completed, crashed, passed, pass_at_1, pass_at_1_of_all, interval }
    }
}
