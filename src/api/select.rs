//! Which of a dataset's tasks a batch runs.

use std::collections::BTreeMap;

use kube::KubeSchema;
use serde::{Deserialize, Serialize};

/// Which tasks to run. A task must meet every condition that is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("has(self.limit) || !has(self.seed)").message("seed draws a sample; set limit to its size"))]
pub struct Select {
    /// Only tasks of these families.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1000))]
    pub families: Option<Vec<String>>,
    /// Only tasks that have all of these labels.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Only the tasks with these ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 10_000))]
    pub ids: Option<Vec<String>>,
    /// Only tasks that need the web, or only those that are not known to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires_web: Option<bool>,
    /// At most this many tasks: the first ones, or with `seed` a sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10_000_000))]
    pub limit: Option<u32>,
    /// Draws the sample by the tasks' ids, so their order does not matter and a larger `limit` keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<i64>,
}

impl Select {
    pub fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    /// The same selection, however its lists were ordered.
    pub fn sorted(&self) -> Self {
        let mut select = self.clone();
        for list in [&mut select.families, &mut select.ids].into_iter().flatten() {
            list.sort();
            list.dedup();
        }
        select
    }
}
