//! How answers are graded.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How answers are graded. No model takes part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Scoring {
    /// `Exact` compares numbers as numbers, and text without regard to case, outer space, quotes or a final full stop.
    pub scorer: ScorerName,
    /// The largest share of tasks, from 0 to 1, that may be left out because the scorer cannot grade their answer.
    /// Above it, in one family or overall, the batch is Blocked before anything is spent.
    #[schemars(range(min = 0, max = 1))]
    pub max_excluded: f64,
}

impl Default for Scoring {
    fn default() -> Self {
        Self { scorer: ScorerName::Exact, max_excluded: 0.1 }
    }
}

/// A rule for grading an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum ScorerName {
    Exact,
}
