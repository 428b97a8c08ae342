//! A tool of a team: a built-in one with its settings, or the user's own.

use kube::KubeSchema;
use serde::{Deserialize, Serialize};

use super::Duration;

/// Settings of a built-in tool, or a tool of your own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    /// The name that agents list.
    #[schemars(length(min = 1, max = 64))]
    pub name: String,
    /// What the model is told about the tool. Part of the prompt bundle hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The most time that one call may take. After that the model is told that the call failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// The most text that one call may return. The rest is cut, and the model is told so. Defaults to 20000.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 500, max = 4_000_000))]
    pub max_output_bytes: Option<u32>,
}

impl Tool {
    /// A built-in tool as it comes.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }
}
