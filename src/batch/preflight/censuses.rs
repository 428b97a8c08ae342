//! Keeps what preflights found, for the batches that differ only in their team.

use std::sync::{Mutex, PoisonError};

use super::Preflight;
use crate::{
    api::{Scoring, Select},
    batch::Hold,
};

/// All that decides a census.
#[derive(PartialEq)]
pub(super) struct Inputs {
    pub dataset_version: String,
    pub select: Select,
    pub scoring: Scoring,
}

/// Those of the dataset that was counted last.
#[derive(Default)]
pub struct Censuses(Mutex<Vec<(Inputs, Preflight)>>);

impl Censuses {
    pub(super) async fn get_or_take(
        &self,
        inputs: Inputs,
        take: impl Future<Output = Result<Preflight, Hold>>,
    ) -> Result<Preflight, Hold> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, found)) = kept().iter().find(|(earlier, _)| *earlier == inputs) {
            return Ok(found.clone());
        }
        let found = take.await?;
        let mut kept = kept();
        kept.retain(|(earlier, _)| earlier.dataset_version == inputs.dataset_version);
        kept.push((inputs, found.clone()));
        Ok(found)
    }
}
