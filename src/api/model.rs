//! Which model to call and how, and the overrides that a batch or an agent lays over it.

use kube::{KubeSchema, core::Rule};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Duration, Limits, canonical};

/// A model and the endpoint that serves it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    /// The wire protocol. `OpenAI` is chat completions, which most model servers speak; `Anthropic` is Messages.
    #[serde(default)]
    pub protocol: Protocol,
    /// The address before `/chat/completions` or `/messages`, such as `http://vllm.models:8000/v1`. Defaults to
    /// OpenAI's or Anthropic's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048))]
    #[x_kube(validation = base_url_rule())]
    pub base_url: Option<String>,
    /// The model's name at that endpoint.
    #[schemars(length(min = 1, max = 256))]
    pub name: String,
    /// Where the API key is. `evalyard run` reads the environment variable named by `key` instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key_secret_ref: Option<SecretKeyRef>,
    /// The sampling temperature. Sent only when set.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub temperature: Option<f64>,
    /// The sampling seed of attempt 1. Each later attempt adds one. Sent only when set; `Anthropic` has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<i64>,
    /// The most tokens in one reply. `OpenAI` sends it only when set; for `Anthropic` it defaults to 8192.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub max_tokens: Option<u32>,
    /// The request field that carries `maxTokens`. Defaults to `max_completion_tokens` at OpenAI and
    /// `max_tokens` elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens_field: Option<MaxTokensField>,
    /// Set to false for a chat template with no system role: the prompt then starts the first user message.
    #[serde(default = "default_system_role")]
    pub system_role: bool,
    /// More fields for each request, such as `top_p` or `reasoning_effort`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = keep_nested_fields)]
    pub extra_body: Option<Map<String, Value>>,
    /// How long one request may take, to its last byte, before it is sent again.
    #[serde(default = "default_request_timeout")]
    pub request_timeout: Duration,
    /// What tokens cost. Without it, no cost is reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The most that all pods and batches of the namespace together may send to `baseUrl`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    /// For debugging: answer a request that the namespace has made before, in the same attempt, from the database.
    #[serde(default)]
    pub cache: bool,
}

/// Fields that replace those of a model. One that sets `name` inherits no price; one that sets
/// `baseUrl` inherits no key, price, limits or `extraBody`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelOverride {
    /// The wire protocol.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<Protocol>,
    /// The address. Setting it drops the inherited key, price, limits and `extraBody`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048))]
    #[x_kube(validation = base_url_rule())]
    pub base_url: Option<String>,
    /// The model's name. Setting it drops the inherited price.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub name: Option<String>,
    /// Where the API key is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key_secret_ref: Option<SecretKeyRef>,
    /// The sampling temperature.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub temperature: Option<f64>,
    /// The sampling seed of attempt 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<i64>,
    /// The most tokens in one reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub max_tokens: Option<u32>,
    /// The request field that carries `maxTokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens_field: Option<MaxTokensField>,
    /// Whether the prompt is sent as a system message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_role: Option<bool>,
    /// More fields for each request. Replaces the inherited `extraBody` whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = keep_nested_fields)]
    pub extra_body: Option<Map<String, Value>>,
    /// How long one request may take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_timeout: Option<Duration>,
    /// What tokens cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The most that the namespace may send to `baseUrl`. Replaces the inherited `limits` whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    /// Answer repeated requests from the database.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Protocol {
    #[default]
    OpenAI,
    Anthropic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MaxTokensField {
    MaxTokens,
    MaxCompletionTokens,
}

/// One entry of a Secret in the same namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyRef {
    /// The Secret's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The entry's name.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

/// Prices in US dollars.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    /// Dollars for a million input tokens.
    #[schemars(range(min = 0))]
    pub input_per_million: f64,
    /// Dollars for a million output tokens, reasoning included.
    #[schemars(range(min = 0))]
    pub output_per_million: f64,
    /// Dollars for a million input tokens that the provider read from its prompt cache. Defaults to the input price.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub cache_read_per_million: Option<f64>,
    /// Dollars for a million input tokens that the provider wrote to its prompt cache. Defaults to the input price.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub cache_write_per_million: Option<f64>,
}

/// What overrides are laid over in a team that has no model. It is not valid until one of them names it.
impl Default for Model {
    fn default() -> Self {
        serde_json::from_value(serde_json::json!({"name": ""})).expect("only the name is required")
    }
}

impl Model {
    /// This model under an override. A key never follows a model to another address.
    pub fn with(&self, over: &ModelOverride) -> Self {
        let over = over.clone();
        // Without a `baseUrl`, the protocol decides the address.
        let other_provider = self.base_url.is_none() && over.protocol.is_some_and(|other| other != self.protocol);
        let same_endpoint = (over.base_url.is_none() && !other_provider).then_some(self);
        let same_model = same_endpoint.filter(|_| over.name.is_none());
        Self {
            protocol: over.protocol.unwrap_or(self.protocol),
            base_url: over.base_url.or_else(|| self.base_url.clone()),
            name: over.name.unwrap_or_else(|| self.name.clone()),
            api_key_secret_ref: over.api_key_secret_ref.or_else(|| same_endpoint?.api_key_secret_ref.clone()),
            temperature: over.temperature.or(self.temperature),
            seed: over.seed.or(self.seed),
            max_tokens: over.max_tokens.or(self.max_tokens),
            max_tokens_field: over.max_tokens_field.or(self.max_tokens_field),
            extra_body: over.extra_body.or_else(|| same_endpoint?.extra_body.clone()),
            request_timeout: over.request_timeout.unwrap_or(self.request_timeout),
            price: over.price.or_else(|| same_model?.price),
            limits: over.limits.or_else(|| same_endpoint?.limits),
            system_role: over.system_role.unwrap_or(self.system_role),
            cache: over.cache.unwrap_or(self.cache),
        }
    }

    /// `baseUrl`, or the protocol's own.
    pub fn url(&self) -> &str {
        self.base_url.as_deref().unwrap_or(match self.protocol {
            Protocol::OpenAI => "https://api.openai.com/v1",
            Protocol::Anthropic => "https://api.anthropic.com/v1",
        })
    }

    /// The seed that is sent in an attempt, counted from 1.
    pub fn seed_for(&self, attempt: u32) -> Option<i64> {
        self.seed.filter(|_| self.protocol == Protocol::OpenAI).map(|seed| seed.wrapping_add(i64::from(attempt) - 1))
    }

    /// The canonical form of the fields that affect results.
    pub fn conditions(&self) -> Value {
        without_live_settings(canonical::form(self))
    }

    pub(super) fn with_live_settings_of(&self, current: &Self) -> Self {
        // Under another protocol, the address and key are another provider's.
        if current.protocol != self.protocol {
            return self.clone();
        }
        Self {
            base_url: current.base_url.clone(),
            api_key_secret_ref: current.api_key_secret_ref.clone(),
            request_timeout: current.request_timeout,
            price: current.price,
            limits: current.limits,
            ..self.clone()
        }
    }
}

impl ModelOverride {
    /// The canonical form of the fields that affect results.
    pub fn conditions(&self) -> Value {
        without_live_settings(canonical::form(self))
    }
}

fn without_live_settings(mut form: Value) -> Value {
    if let Some(fields) = form.as_object_mut() {
        fields.retain(|name, _| {
            !matches!(name.as_str(), "baseUrl" | "apiKeySecretRef" | "requestTimeout" | "price" | "limits")
        });
    }
    form
}

/// With `additionalProperties: true`, the API server would keep only the first level of fields.
pub(super) fn keep_nested_fields(schema: &mut Schema) {
    schema.remove("additionalProperties");
    schema.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
}

fn default_system_role() -> bool {
    true
}

fn default_request_timeout() -> Duration {
    Duration(std::time::Duration::from_secs(600))
}

fn base_url_rule() -> Rule {
    Rule::new("self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')").message(
        "must be an http:// or https:// address with no user or password, such as http://vllm.models:8000/v1; \
         a key goes in apiKeySecretRef",
    )
}
