//! Where a batch's tasks come from.

use std::collections::BTreeMap;

use kube::KubeSchema;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ScorerName, SecretKeyRef};

/// The tasks to run, from one of `tasks`, `configMap`, `url` and `path`. With only a `name`, they are those that
/// `evalyard load` last stored under it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("(has(self.tasks) ? 1 : 0) + (has(self.configMap) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.path) ? 1 : 0) == 1 || !has(self.tasks) && !has(self.configMap) && !has(self.url) && !has(self.path) && has(self.name) && self.name != 'unnamed'")
    .message("set exactly one of tasks, configMap, url and path, or only the name given to `evalyard load`"))]
#[x_kube(validation = Rule::new("has(self.configMap) || has(self.url) || has(self.path) || !has(self.format) && !has(self.fields) && !has(self.corpus) && !has(self.sha256)")
    .message("format, fields, corpus and sha256 describe a file; set configMap, url or path, or remove them"))]
#[x_kube(validation = Rule::new("has(self.path) || !has(self.claimName)").message("claimName needs path"))]
#[x_kube(validation = Rule::new("has(self.url) || !has(self.tokenSecretRef)").message("tokenSecretRef needs url"))]
pub struct Dataset {
    /// What results and history call this dataset.
    #[serde(default = "unnamed")]
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Tasks written in the manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 10_000))]
    pub tasks: Option<Vec<InlineTask>>,
    /// A file in a ConfigMap of the batch's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<ConfigMapKey>,
    /// A file on the web. On a cluster, a Job in the batch's namespace fetches it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192), regex(pattern = "^https?://"))]
    pub url: Option<String>,
    /// A bearer token for `url`. It goes to no other host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_secret_ref: Option<SecretKeyRef>,
    /// A file on the volume `claimName`, or, with no cluster, relative to the manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 4096))]
    pub path: Option<String>,
    /// The PersistentVolumeClaim that holds `path`. It is mounted read-only, while the dataset loads.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub claim_name: Option<String>,
    /// Refuse the file unless `sha256sum` gives this for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), regex(pattern = "^[0-9a-fA-F]{64}$"))]
    pub sha256: Option<String>,
    /// A kind of file, or a preset that brings its fields and scorer. By default the file's extension decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<DatasetFormat>,
    /// Which columns hold what.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Fields>,
    /// A JSON Lines file of `{title, text}` beside the dataset's file, which every task may search.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 4096))]
    pub corpus: Option<String>,
}

impl Dataset {
    /// Whether it only names one that `evalyard load` stored.
    pub fn is_stored(&self) -> bool {
        self.tasks.is_none() && self.config_map.is_none() && self.url.is_none() && self.path.is_none()
    }
}

/// A kind of file, or a well-known dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[value(rename_all = "PascalCase")]
pub enum DatasetFormat {
    JsonLines,
    Json,
    Yaml,
    Csv,
    Tsv,
    Parquet,
    Gaia,
    HotpotQa,
    Gsm8k,
    HumanEval,
    Spider,
}

impl DatasetFormat {
    /// The scorer that a preset brings.
    pub fn scorer(self) -> Option<ScorerName> {
        match self {
            Self::Gsm8k => Some(ScorerName::Numeric),
            Self::Gaia => Some(ScorerName::Gaia),
            Self::HotpotQa => Some(ScorerName::HotpotQa),
            Self::HumanEval => Some(ScorerName::Tests),
            Self::Spider => Some(ScorerName::Sql),
            Self::JsonLines | Self::Json | Self::Yaml | Self::Csv | Self::Tsv | Self::Parquet => None,
        }
    }
}

/// Each field is a column's name, a path into a column such as `answers.text[0]`, or a Jinja template over the columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
pub struct Fields {
    /// By default `id` or `task_id`, or else a hash of what is asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 65_536))]
    pub id: Option<String>,
    /// What the team is asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 65_536))]
    pub question: Option<String>,
    /// The right answer. The columns that it reads do not become labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 65_536))]
    pub answer: Option<String>,
    /// The kind of task.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 65_536))]
    pub family: Option<String>,
    /// A file beside the dataset's, or a list of them. By default `attachments` or `file_name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 65_536))]
    pub attachments: Option<String>,
    /// An SQLite file beside the dataset's. Templates get its tables as `schema`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 65_536))]
    pub database: Option<String>,
    /// A list of texts, or of `{title, text}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 65_536))]
    pub documents: Option<String>,
    /// True or false.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 65_536))]
    pub requires_web: Option<String>,
    /// Notes that are stored with the task, and that the team never sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 65_536))]
    pub annotator_meta: Option<String>,
    /// The columns that become labels. By default all others do.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256))]
    pub labels: Option<Vec<String>>,
}

impl Fields {
    pub fn is_template(field: &str) -> bool {
        field.contains("{{") || field.contains("{%")
    }

    pub fn has_template(&self) -> bool {
        serde_json::json!(self)
            .as_object()
            .into_iter()
            .flatten()
            .any(|(_, field)| field.as_str().is_some_and(Self::is_template))
    }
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
#[serde(rename_all = "camelCase")]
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
    /// Texts that the team may search.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub documents: Vec<Document>,
    /// Whether the task needs the web.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires_web: Option<bool>,
}

/// A text that a team may search.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Document {
    /// What search results call it.
    pub title: String,
    /// Its content.
    pub text: String,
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
