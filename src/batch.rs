//! Prepares a batch, says where it stands and judges it: all that the operator and `evalyard run` share.

mod budget;
mod conclude;
mod conditions;
mod preflight;
mod prepare;
mod rescore;
mod status;
mod templates;

pub use budget::check_prices;
pub use conclude::{Finish, baseline, conclude, conclude_again};
pub use conditions::{declared, effective_scoring, effective_team};
pub use preflight::{Censuses, Preflight, check_exclusions, preflight};
pub use prepare::{Environment, prepare, resolve_team, stored_dataset};
pub use rescore::{Rescore, Rescored};
pub use status::{Observation, condition, describe_hold, status, team_changed};
pub use templates::check_templates;

use crate::{
    api::{Block, BlockReason, EvalBatchSpec},
    dataset::DatasetError,
    store::{BatchRecord, Hindrance, Progress},
};

/// Why a batch cannot go on for now, sorted by what happens next.
#[derive(Debug, thiserror::Error)]
pub enum Hold {
    /// Something that it needs is expected to arrive.
    #[error("{message}")]
    Waiting { reason: &'static str, message: String },
    #[error("the Job {job} is loading the dataset")]
    Loading { job: String },
    /// A person must act, or an outage end.
    #[error(transparent)]
    Blocked(#[from] Block),
    /// The database or the API server failed; asking again may work.
    #[error("{0:#}")]
    Failed(#[from] anyhow::Error),
}

impl From<DatasetError> for Hold {
    fn from(error: DatasetError) -> Self {
        BlockReason::DatasetInvalid.because(error).into()
    }
}

/// Where a batch stands.
#[derive(Debug)]
pub enum Standing {
    Held(Hold),
    Suspended,
    Running,
    Finished(Finish),
}

/// The standing of a prepared batch, or `None` if it owes nothing and only needs its verdict.
pub fn standing(spec: &EvalBatchSpec, record: &BatchRecord, progress: &Progress) -> Option<Standing> {
    let blocked = |block: Block| Some(Standing::Held(block.into()));
    if let Err(block) = preflight::check_exclusions(&record.census, spec.scoring.max_excluded) {
        return blocked(block);
    }
    if !progress.owes_runs() {
        return None;
    }
    match (progress.hindrance, &progress.outage) {
        _ if spec.suspend => Some(Standing::Suspended),
        // The calls in flight may yet finish the batch, and their cost is not known until they end.
        (Some(spent @ (Hindrance::Budget | Hindrance::SharedBudget)), _) if progress.in_flight == 0 => {
            blocked(budget::exhausted(spent, &record.settings))
        }
        (Some(Hindrance::Halted), _) => blocked(BlockReason::TooManyCrashes.because(format!(
            "{} runs in a row crashed. Mend the cause, then raise retryGeneration (or run the command again); or \
             raise execution.haltAfterCrashes. The last error: {}",
            progress.crashes_in_a_row,
            progress.last_crash.as_deref().unwrap_or("unknown"),
        ))),
        (_, Some(outage)) => blocked(outage.clone()),
        _ => Some(Standing::Running),
    }
}
