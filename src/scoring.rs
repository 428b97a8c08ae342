//! An answer and its gold in, a grade out. Grading is deterministic.

mod decimal;
mod exact;

use crate::{
    api::{ScorerName, Scoring},
    dataset::Task,
};

/// How good an answer is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grade {
    pub success: bool,
    /// From 0 to 1.
    pub score: f64,
}

/// Why no answer to a task can be graded. The text names no task, so tasks can be counted by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
pub enum Ungradable {
    #[error("no answer field")]
    Missing,
    #[error("an empty answer")]
    Empty,
    #[error("a withheld answer (\"?\")")]
    Withheld,
    #[error("a nested answer, which the scorer cannot compare")]
    Nested,
    #[error("a number too long to keep its digits unless it is in quotes")]
    Rounded,
}

/// Grades the answers of one batch.
#[derive(Clone, Debug)]
pub struct Scorer {
    name: ScorerName,
}

impl Scorer {
    pub fn new(scoring: &Scoring) -> Result<Self, String> {
        if !(0.0..=1.0).contains(&scoring.max_excluded) {
            return Err(format!("scoring.maxExcluded is {}; set it to a share from 0 to 1", scoring.max_excluded));
        }
        Ok(Self { name: scoring.scorer })
    }

    /// Whether answers to `task` can be graded. Ask before anything is spent on it.
    pub fn check(&self, task: &Task) -> Result<(), Ungradable> {
        match self.name {
            ScorerName::Exact => exact::Accepted::of(&task.gold).map(drop),
        }
    }

    /// An error means that grading failed, never that the answer is wrong.
    pub async fn grade(&self, task: &Task, answer: &str) -> Result<Grade, String> {
        let success = match self.name {
            ScorerName::Exact => exact::Accepted::of(&task.gold).map(|accepted| accepted.includes(answer)),
        };
        let success = success.map_err(|reason| format!("task {:?} has {reason}", task.id))?;
        Ok(Grade { success, score: success.into() })
    }
}
