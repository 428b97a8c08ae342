//! Where a batch's tasks come from.

use std::collections::BTreeMap;

use kube::KubeSchema;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The tasks to run, from exactly one of `tasks`, `configMap` and `path`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("(has(self.tasks) ? 1 : 0) + (has(self.configMap) ? 1 : 0) + (has(self.path) ? 1 : 0) == 1")
    .message("set exactly one of tasks, configMap and path"))]
pub struct Dataset {
    /// What results and history call this dataset.
    #[serde(default = "unnamed")]
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Tasks written in the manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 10_000))]
    pub tasks: Option<Vec<InlineTask>>,
    /// A JSON Lines file in a ConfigMap of the batch's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<ConfigMapKey>,
    /// A JSON Lines file, relative to the manifest. Only `evalyard run` can read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 4096))]
    pub path: Option<String>,
}

/// One file in a ConfigMap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigMapKey {
    /// The ConfigMap's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The file's key, such as `tasks.jsonl`.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

/// A question and its right answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InlineTask {
    /// Text or a whole number, unique in the dataset. By default it is derived from the question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "text_or_integer")]
    pub id: Option<Value>,
    /// What the team is asked.
    #[schemars(length(min = 1))]
    pub question: String,
    /// The right answer, or a list of accepted ones. The team never sees it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "any_json")]
    pub answer: Option<Value>,
    /// The kind of task. Ungradable tasks are counted by family.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub family: Option<String>,
    /// Text stored with the task, to group results by.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

fn unnamed() -> String {
    "unnamed".into()
}

fn text_or_integer(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-int-or-string": true})
}

fn any_json(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}
