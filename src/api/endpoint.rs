//! A server that a tool calls.

use std::collections::BTreeMap;

use kube::KubeSchema;
use serde::{Deserialize, Serialize};

use super::{Duration, SecretKeyRef};

/// Where a tool's server is. It is read live, so an edit reaches a batch that has started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    /// An http:// or https:// address.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 2048))]
    #[x_kube(validation = Rule::new("self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')")
        .message("must be an http:// or https:// address with no user or password; a key goes in apiKeySecretRef"))]
    pub url: String,
    /// Where the key is. `evalyard run` reads the environment variable named by `key` instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key_secret_ref: Option<SecretKeyRef>,
    /// The header whose whole value is the key. By default the key is sent as `Authorization: Bearer KEY`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub api_key_header: Option<String>,
    /// More headers for each request. They are stored, so they must hold no secret.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// How long the server may take to accept a connection, answer a search or open an MCP session before it counts
    /// as down. Defaults to 20s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_timeout: Option<Duration>,
}
