//! Who speaks next in a team, and who checks what was said.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ConfigMapKey, ModelOverride};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Topology {
    #[default]
    RoundRobin,
    Selector,
    Swarm,
    Graph,
    External,
}

/// How a model picks the next speaker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    /// Overrides fields of the team's model for the selector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelOverride>,
    /// Replaces the built-in prompt. A template over `roles`, `participants`, `history` and the task's fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Takes `prompt` from a ConfigMap in the team's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_config_map_ref: Option<ConfigMapKey>,
    /// Whether an agent may speak twice running.
    pub allow_repeated_speaker: bool,
    /// The most model calls for one pick. After that, the next allowed agent in order speaks.
    #[schemars(range(min = 1, max = 20))]
    pub max_calls: u32,
}

impl Default for Selector {
    fn default() -> Self {
        Self { model: None, prompt: None, prompt_config_map_ref: None, allow_repeated_speaker: false, max_calls: 3 }
    }
}

/// A tool without arguments that ends the agent's turn and names the next speaker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Handoff {
    /// An agent, or a name in `termination.handoffTo`.
    #[schemars(length(min = 1, max = 64))]
    pub to: String,
    /// The tool's name. Defaults to `transfer_to_` and the target in lower case.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub name: Option<String>,
    /// What the model is told about the tool. By default it holds the target's description.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What the team is told when the tool is called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// The order in which agents speak. Agents that are ready together run at the same time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Graph {
    /// The agents that speak first. Defaults to those that no edge leads to, or else the first agent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 64)))]
    pub start: Vec<String>,
    /// After an agent has spoken, each of its edges whose conditions hold is taken.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1024))]
    pub edges: Vec<Edge>,
}

/// One step of a graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Edge {
    /// The agent that has spoken.
    #[schemars(length(min = 1, max = 64))]
    pub from: String,
    /// The agent that may speak next.
    #[schemars(length(min = 1, max = 64))]
    pub to: String,
    /// Text that the message must contain. Case matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub when: Option<String>,
    /// Text that the message must not contain. Case matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub unless: Option<String>,
    /// An agent is ready once all the edges of one group into it have been taken. Edges that name no group form one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub group: Option<String>,
    /// With `any`, this edge alone makes the agent ready, and no other edge waits for it.
    #[serde(default)]
    pub join: Join,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Join {
    #[default]
    All,
    Any,
}

/// Makes an agent score the replies of others from 0 to 1. It takes no turn, and never decides `success`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evaluator {
    /// `observe` only records the score. `gate` sends a reply with a low score back for revision.
    pub mode: EvaluatorMode,
    /// The agents whose replies it scores. Defaults to those that may answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 64)))]
    pub of: Vec<String>,
    /// The lowest score that passes.
    #[serde(default = "default_threshold")]
    #[schemars(range(min = 0, max = 1))]
    pub threshold: f64,
    /// How often a `gate` may send the reply of one turn back. Defaults to 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100))]
    pub max_revisions: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EvaluatorMode {
    Observe,
    Gate,
}

fn default_threshold() -> f64 {
    0.5
}
