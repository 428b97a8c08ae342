//! An answer and its gold in, a grade out. Grading is deterministic.

mod choice;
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

use std::{
    collections::{BTreeMap, HashMap},
    hash::Hash,
};

use self::method::Method;
use crate::{api::Scoring, dataset::Task, sandbox::Sandbox};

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
}

/// Grades the answers of one batch, each by the rule of its task's family.
pub struct Scorer {
    default: Method,
    families: BTreeMap<String, Method>,
}

impl Scorer {
    pub fn new(scoring: &Scoring, _: &Sandbox) -> Result<Self, String> {
        if !(0.0..=1.0).contains(&scoring.max_excluded) {
            return Err(format!("scoring.maxExcluded is {}; set it to a share from 0 to 1", scoring.max_excluded));
        }
        let default = Method::new(&scoring.rule).map_err(|problem| format!("scoring.{problem}"))?;
        let families = scoring.family_rules().map(|(family, rule)| {
            let method = Method::new(&rule).map_err(|problem| format!("scoring.families.{family}.{problem}"))?;
            Ok((family.to_owned(), method))
        });
        Ok(Self { default, families: families.collect::<Result<_, String>>()? })
    }

    /// Whether answers to `task` can be graded. Ask before anything is spent on it.
    pub fn check(&self, task: &Task) -> Result<(), Ungradable> {
        self.method(task).check(task)
    }

    /// The labels that the scorer derives from the gold.
    pub fn labels(&self, task: &Task) -> BTreeMap<String, String> {
        self.method(task).labels(task)
    }

    /// An error means that grading failed, never that the answer is wrong.
    pub async fn grade(&self, task: &Task, answer: &str) -> Result<Option<Grade>, String> {
        self.method(task).grade(task, answer).map_err(|reason| format!("task {:?} has {reason}", task.id))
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
