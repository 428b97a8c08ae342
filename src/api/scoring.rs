//! How answers are graded.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Duration, Size, Variable, canonical};

/// How answers are graded. No model takes part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Scoring {
    #[serde(flatten)]
    pub rule: Rule,
    /// Another scorer, or other options, for the tasks of a family. An entry that names a scorer inherits nothing.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 256))]
    pub families: BTreeMap<String, Rule>,
    /// The largest share of tasks, from 0 to 1, that may be left out because the scorer cannot grade their answer.
    /// Above it, in one family or overall, the batch is Blocked before anything is spent.
    #[schemars(range(min = 0, max = 1))]
    pub max_excluded: f64,
}

impl Default for Scoring {
    fn default() -> Self {
        Self { rule: Rule::default(), families: BTreeMap::new(), max_excluded: 0.1 }
    }
}

impl Scoring {
    /// This scoring, with `scorer` if it names none: that is how a dataset's preset brings its own.
    pub fn or_scorer(&self, scorer: ScorerName) -> Self {
        let mut scoring = self.clone();
        scoring.rule.scorer.get_or_insert(scorer);
        scoring
    }

    /// The scorer of every task whose family has none of its own.
    pub fn scorer(&self) -> ScorerName {
        self.rule.scorer.unwrap_or_default()
    }

    /// Whether answers are graded at all.
    pub fn is_scored(&self) -> bool {
        self.scorer() != ScorerName::None
    }

    /// All that affects grades, in the canonical form. `maxExcluded` only decides whether a batch runs.
    pub fn conditions(&self) -> Value {
        canonical::form(&Self { max_excluded: Self::default().max_excluded, ..self.clone() })
    }

    /// The rule of each entry of `families`, with what it inherits.
    pub fn family_rules(&self) -> impl Iterator<Item = (&str, Rule)> {
        self.families.iter().map(|(family, rule)| (family.as_str(), rule.clone().inheriting(self.rule.clone())))
    }
}

/// A scorer and its options.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    /// By default that of the dataset's preset, or else `Exact`. `None` stores answers without grading them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scorer: Option<ScorerName>,
    /// A regular expression. Only its last match in the answer is graded, or that match's first group if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extract: Option<String>,
    /// For `Numeric`: how far the answer may be from the gold. 0 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub tolerance: Option<f64>,
    /// For `Numeric`: the same as a share of the gold. Being within either tolerance is enough.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub relative_tolerance: Option<f64>,
    /// For `Sql`, `Tests` and `Command`: how long grading one answer may take. 30s by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// For `Tests` and `Command`: the image to run in on a cluster. By default the sandbox's default image.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub image: Option<String>,
    /// For `Tests`: the most memory that one answer may use. 1Gi by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Size>,
    /// For `Command`: the program and its arguments. It reads a line of JSON, and prints `success` and `score`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub command: Option<Vec<String>>,
    /// For `Command`: the program's environment variables.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub env: Option<Vec<Variable>>,
}

impl Rule {
    fn inheriting(self, batch: Self) -> Self {
        if self.scorer.is_some() {
            return self;
        }
        Self {
            scorer: batch.scorer,
            extract: self.extract.or(batch.extract),
            tolerance: self.tolerance.or(batch.tolerance),
            relative_tolerance: self.relative_tolerance.or(batch.relative_tolerance),
            timeout: self.timeout.or(batch.timeout),
            image: self.image.or(batch.image),
            memory: self.memory.or(batch.memory),
            command: self.command.or(batch.command),
            env: self.env.or(batch.env),
        }
    }
}

/// A way of grading an answer.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(ascii_case_insensitive)]
pub enum ScorerName {
    #[default]
    Exact,
    Numeric,
    Choice,
    Contains,
    Regex,
    Gaia,
    HotpotQa,
    Json,
    Sql,
    Tests,
    Command,
    Placement,
    None,
}
