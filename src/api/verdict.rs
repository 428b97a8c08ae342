//! How a finished batch is judged, and what its status says about the judgement.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The judgement of a finished batch.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
#[strum(serialize_all = "SCREAMING-KEBAB-CASE")]
pub enum Verdict {
    Pass,
    Warn,
    HardFail,
    Inconclusive,
}

impl Verdict {
    /// A WARN is a drop that may be chance, which should not stop a release.
    pub fn passes(self) -> bool {
        matches!(self, Self::Pass | Self::Warn)
    }
}

/// What a batch must reach to pass: fixed floors, a baseline, or both. With neither, the baseline is the latest PASS
/// of its profile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("!has(self.warn) || has(self.pass)")
    .message("warn is a floor below pass: set pass too, or remove warn"))]
#[x_kube(validation = Rule::new("!has(self.warn) || !has(self.pass) || self.warn <= self.pass")
    .message("warn is a floor below pass: lower warn or raise pass"))]
pub struct Gate {
    /// The lowest pass@1, from 0 to 1, that is a PASS.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub pass: Option<f64>,
    /// The lowest pass@1 that is a WARN. Without it, anything below `pass` is a HARD-FAIL.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub warn: Option<f64>,
    /// The batch to compare with, by id or else by name. A significant drop on the shared tasks is a HARD-FAIL.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub baseline: Option<String>,
    /// A drop from the baseline above this, from 0 to 1, is a WARN.
    #[serde(default = "default_warn_drop")]
    #[schemars(range(min = 0, max = 1))]
    pub warn_drop: f64,
    /// A drop from the baseline above this is a HARD-FAIL, even when it is not significant.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub fail_drop: Option<f64>,
    /// The batch is INCONCLUSIVE when more than this share of its runs crashed.
    #[serde(default = "default_max_crash_rate")]
    #[schemars(range(min = 0, max = 1))]
    pub max_crash_rate: f64,
    /// Makes a failed gate fail the batch: it is not Ready, and `evalyard run` exits with 3.
    #[serde(default)]
    pub enforce: bool,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            pass: None,
            warn: None,
            baseline: None,
            warn_drop: default_warn_drop(),
            fail_drop: None,
            max_crash_rate: default_max_crash_rate(),
            enforce: false,
        }
    }
}

impl Gate {
    /// Whether the verdict depends on another batch: the one named, or else the profile's latest PASS.
    pub fn uses_baseline(&self) -> bool {
        self.baseline.is_some() || self.pass.is_none()
    }
}

fn default_warn_drop() -> f64 {
    0.05
}

fn default_max_crash_rate() -> f64 {
    0.1
}

/// A 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Interval {
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

/// Where a batch stands among the batches of its profile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryStatus {
    /// How many batches in a row, ending with this one, have its verdict. 0 when it is INCONCLUSIVE.
    pub streak_count: u64,
    /// The labels of the latest 20 of those batches, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub streak_labels: Vec<String>,
    /// The verdict before the streak began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_distinct: Option<Verdict>,
    /// The step from the last conclusive verdict to this one, such as `PASS->WARN`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transition: Option<String>,
    /// The latest 20 verdicts, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sequence: Vec<Verdict>,
    /// How many batches of this profile have finished in this scope, up to this one.
    pub runs: u64,
    /// How many batches of this profile are in other scopes, and so in no streak here.
    pub ignored: u64,
}
