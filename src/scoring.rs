//! An answer and its gold in, a grade out. Grading is deterministic.

mod choice;
mod command;
mod contains;
mod decimal;
mod exact;
mod gaia;
mod gold;
mod hotpot_qa;
mod json;
mod method;
mod numeric;
mod placement;
mod python;
mod reply;
mod sql;
mod task_tests;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashMap},
    hash::Hash,
};

use self::method::Method;
use crate::{
    api::{ScorerName, Scoring},
    dataset::{Files, Task},
    sandbox::{self, Sandbox, Sidecar},
};

/// How good an answer is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grade {
    pub success: bool,
    /// From 0 to 1.
    pub score: f64,
}

impl From<bool> for Grade {
    fn from(success: bool) -> Self {
        Self { success, score: success.into() }
    }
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
    #[error("an answer that is not {0}")]
    Not(&'static str),
    #[error("an unlabelled spot")]
    UnlabelledSpot,
    #[error("no database")]
    NoDatabase,
    #[error("a database that SQLite cannot read")]
    BadDatabase,
}

/// Why there is no grade, sorted by what happens next. None of these makes an answer wrong.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("the task has {0}")]
    Ungradable(#[from] Ungradable),
    /// Another answer may yet be graded.
    #[error("{0}")]
    Failed(String),
    /// None can be, until someone mends the cause.
    #[error("{0}")]
    Unavailable(String),
}

impl From<sandbox::Error> for Failure {
    fn from(error: sandbox::Error) -> Self {
        match error {
            sandbox::Error::Failed(cause) => Self::Failed(cause),
            sandbox::Error::Unavailable(cause) => Self::Unavailable(cause),
        }
    }
}

/// What the scorers that run something need.
#[derive(Clone, Copy)]
struct Means<'a> {
    files: &'a dyn Files,
    sandbox: &'a Sandbox,
}

/// The containers that a pod needs in order to grade.
pub fn sidecars(scoring: &Scoring) -> impl Iterator<Item = Sidecar> {
    let rules = scoring.family_rules().map(|(_, rule)| rule).chain([scoring.rule.clone()]);
    rules.filter_map(|rule| Method::new(&rule).ok()?.sidecar())
}

/// Grades the answers of one batch, each by the rule of its task's family.
pub struct Scorer {
    default: Method,
    families: BTreeMap<String, Method>,
    sandbox: Sandbox,
}

impl Scorer {
    pub fn new(scoring: &Scoring, sandbox: &Sandbox) -> Result<Self, String> {
        if !(0.0..=1.0).contains(&scoring.max_excluded) {
            return Err(format!("scoring.maxExcluded is {}; set it to a share from 0 to 1", scoring.max_excluded));
        }
        let default = Method::new(&scoring.rule).map_err(|problem| format!("scoring.{problem}"))?;
        let families = scoring.family_rules().map(|(family, rule)| {
            if !scoring.is_scored() || rule.scorer == Some(ScorerName::None) {
                return Err(format!("scoring.families.{family}: a batch is scored or unscored as a whole; run the unscored families as a batch of their own"));
            }
            let method = Method::new(&rule).map_err(|problem| format!("scoring.families.{family}.{problem}"))?;
            Ok((family.to_owned(), method))
        });
        Ok(Self { default, families: families.collect::<Result<_, String>>()?, sandbox: sandbox.clone() })
    }

    /// Whether answers to `task` can be graded. Ask before anything is spent on it.
    pub fn check(&self, task: &Task) -> Result<(), Ungradable> {
        self.method(task).check(task)
    }

    /// As `check`, without doing again what the grading that gave `outcome` has done.
    pub fn check_after(&self, task: &Task, outcome: &Result<Grade, Failure>) -> Result<(), Ungradable> {
        if outcome.is_ok() && self.method(task).grading_checks() { Ok(()) } else { self.check(task) }
    }

    /// The labels that the scorer derives from the gold.
    pub fn labels(&self, task: &Task) -> BTreeMap<String, String> {
        self.method(task).labels(task)
    }

    /// As `check`, but it also looks at the task's files. It runs nothing.
    pub async fn examine(&self, task: &Task, files: &dyn Files) -> Result<(), Failure> {
        self.method(task).examine(task, files).await
    }

    /// Finds what would make grading fail, while no answer has been paid for yet.
    pub async fn try_out(&self, task: &Task, files: &dyn Files) -> Result<(), Failure> {
        self.method(task).try_out(task, Means { files, sandbox: &self.sandbox }).await
    }

    /// Call `try_out` first. `None` in an unscored batch.
    pub async fn grade(&self, task: &Task, answer: &str, files: &dyn Files) -> Result<Option<Grade>, Failure> {
        self.method(task).grade(task, answer, Means { files, sandbox: &self.sandbox }).await
    }

    /// Tries out and grades, for an answer that exists already.
    pub async fn grade_alone(&self, task: &Task, answer: &str, files: &dyn Files) -> Result<Grade, Failure> {
        if !self.method(task).grading_tries_out(answer) {
            self.try_out(task, files).await?;
        }
        self.grade(task, answer, files).await?.ok_or_else(|| Failure::Unavailable("the scorer is None".into()))
    }

    fn method(&self, task: &Task) -> &Method {
        task.family.as_ref().and_then(|family| self.families.get(family)).unwrap_or(&self.default)
    }
}

/// The harmonic mean of precision and recall when items are matched one to one, in any order.
fn f1<T: Eq + Hash>(gold: &[T], given: &[T]) -> f64 {
    let mut counts = HashMap::<_, [usize; 2]>::new();
    for (side, items) in [gold, given].into_iter().enumerate() {
        items.iter().for_each(|item| counts.entry(item).or_default()[side] += 1);
    }
    let matched = counts.values().map(|&[gold, given]| gold.min(given)).sum::<usize>() as f64;
    let (precision, recall) = (matched / given.len() as f64, matched / gold.len() as f64);
    if matched == 0.0 { 0.0 } else { 2.0 * precision * recall / (precision + recall) }
}
