//! `EvalTeam`: the agents, their model and when they stop.

#![allow(clippy::duplicated_attributes, reason = "printer columns repeat their types")]

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, KubeSchema, core::Rule};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    ConfigMapKey, Duration, Evaluator, External, Graph, Handoff, Model, ModelOverride, Sandbox, SecretKeyRef, Selector,
    Tool, Topology,
};

/// A team of agents, which an EvalBatch measures.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[kube(
    group = "evalyard.dev",
    version = "v1alpha1",
    kind = "EvalTeam",
    namespaced,
    category = "evals",
    status = "EvalTeamStatus",
    derive = "PartialEq",
    doc = "A team of LLM agents, which an EvalBatch measures.",
    printcolumn(name = "Topology", type_ = "string", json_path = ".spec.topology"),
    printcolumn(name = "Model", type_ = "string", json_path = ".spec.model.name"),
    printcolumn(name = "Valid", type_ = "boolean", json_path = ".status.valid"),
    printcolumn(name = "Latest", type_ = "string", json_path = ".status.latestBatch"),
    printcolumn(name = "Pass@1", type_ = "number", json_path = ".status.passAt1"),
    printcolumn(name = "Streak", type_ = "string", json_path = ".status.streak"),
    printcolumn(name = "Prompts", type_ = "string", json_path = ".status.promptBundleHash", priority = 1),
    printcolumn(name = "Hash", type_ = "string", json_path = ".status.teamHash", priority = 1),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[x_kube(
    validation = unless_external("model", "spec.model is required; add it, such as {name: gpt-5-mini}"),
    validation = unless_external("agents", "spec.agents is required; add an agent, such as {name: solver}"),
    validation = names_agents("termination", "approveBy"),
    validation = names_agents("termination", "stopAfter"),
    validation = names_agents("answer", "from"),
)]
#[serde(rename_all = "camelCase")]
pub struct EvalTeamSpec {
    /// The model of every agent that names no other. An `External` team that calls no model needs none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Model>,
    /// Who speaks next: the agents in the order listed (`RoundRobin`), the one that a model picks (`Selector`), the
    /// one that was handed over to (`Swarm`), or those that edges lead to (`Graph`). An `External` team is a
    /// program or service of your own.
    #[serde(default)]
    pub topology: Topology,
    /// Settings of a `Selector` team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,
    /// The edges of a `Graph` team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graph: Option<Graph>,
    /// The agent of an `External` team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external: Option<External>,
    /// Comes before every agent's prompt. A template over the task's fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preamble: Option<String>,
    /// Takes `preamble` from a ConfigMap in the team's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preamble_config_map_ref: Option<ConfigMapKey>,
    /// The first message, as a template over the task's fields. Defaults to `{{ question }}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub task_template: Option<String>,
    /// The agents. One is enough, and an `External` team has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 64))]
    #[x_kube(validation = unique_names("two agents have the same name; rename one"))]
    pub agents: Vec<Agent>,
    /// Settings of built-in tools, and tools of your own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    #[x_kube(validation = unique_names("a tool is listed twice; remove one entry"))]
    pub tools: Vec<Tool>,
    /// Where the `python` and `bash` tools run.
    #[serde(default)]
    pub sandbox: Sandbox,
    /// When a run ends.
    #[serde(default)]
    pub termination: Termination,
    /// How the answer is found in what the agents say.
    #[serde(default)]
    pub answer: AnswerFormat,
}

/// One member of a team.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    /// The name that other agents and the trace see.
    #[schemars(length(min = 1, max = 64))]
    #[x_kube(validation = Rule::new("self != 'user'").message("user is the sender of the task; choose another name"))]
    pub name: String,
    /// What the agent is for. A selector reads it, and so do agents that can hand over to this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The system prompt. A template over the task's `id`, `question`, `family`, `labels` and `file_name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Takes `prompt` from a ConfigMap in the team's namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_config_map_ref: Option<ConfigMapKey>,
    /// The tools that the agent may call, such as `calculator`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 64)))]
    pub tools: Vec<String>,
    /// Overrides fields of the team's model for this agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelOverride>,
    /// Overrides `termination.maxToolRounds` for this agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1_000))]
    pub max_tool_rounds: Option<u32>,
    /// Makes the results of the last allowed round of tool calls the agent's message, with no further model call.
    #[serde(default)]
    pub raw_tool_output: bool,
    /// In a `Swarm`, whom the agent may pass the turn to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub handoffs: Vec<Handoff>,
    /// Makes this agent score the replies of others instead of taking turns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluator: Option<Evaluator>,
}

/// When a run ends. A run that reaches a limit is scored on what was said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("has(self.approveText) || !has(self.approveBy) || size(self.approveBy) == 0")
    .message("approveBy needs approveText; set it, such as approveText: APPROVE"))]
pub struct Termination {
    /// The most messages in a run. The task counts as one; tool calls and results do not.
    #[serde(default = "default_max_messages")]
    #[schemars(range(max = 10_000))]
    #[x_kube(validation = Rule::new("self >= 2").message("must be at least 2, because the task counts as a message"))]
    pub max_messages: u32,
    /// The most rounds of tool calls in one turn. After that the agent is asked to reply without tools.
    #[serde(default = "default_max_tool_rounds")]
    #[schemars(range(min = 1, max = 1_000))]
    pub max_tool_rounds: u32,
    /// Ends the run when a reply starts or ends with it, as a sentence or line of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub approve_text: Option<String>,
    /// The agents whose `approveText` counts. Defaults to all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 64)))]
    pub approve_by: Vec<String>,
    /// Ends the run when one of these agents has spoken.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 64)))]
    pub stop_after: Vec<String>,
    /// In a `Swarm`, names outside the team, such as `user`. A handoff to one ends the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 64)))]
    pub handoff_to: Vec<String>,
    /// Whether a team without `approveText` stops once it has an answer. Turn it off for a debate of fixed length.
    #[serde(default = "yes")]
    pub finish_on_answer: bool,
    /// A run that has used this many input and output tokens calls no model again. There is no limit by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub max_total_tokens: Option<u64>,
    /// The most time that a run may take, not counting waits for rate limits, retries or a budget.
    /// There is none by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
}

impl Default for Termination {
    fn default() -> Self {
        Self {
            max_messages: default_max_messages(),
            max_tool_rounds: default_max_tool_rounds(),
            approve_text: None,
            approve_by: Vec::new(),
            stop_after: Vec::new(),
            handoff_to: Vec::new(),
            finish_on_answer: true,
            max_total_tokens: None,
            timeout: None,
        }
    }
}

/// How the answer is found in what the agents say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AnswerFormat {
    /// The answer is what follows the last marker. An agent whose prompt lacks it is told of it in one
    /// added sentence.
    #[schemars(length(min = 1, max = 256))]
    pub marker: String,
    /// The agents that may answer. Defaults to all but evaluators and those in `termination.approveBy`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 64)))]
    pub from: Vec<String>,
}

impl Default for AnswerFormat {
    fn default() -> Self {
        Self { marker: "FINAL ANSWER:".into(), from: Vec::new() }
    }
}

/// What the operator last saw of a team.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
// Without a status, kstatus would read a team that nobody has checked yet as healthy.
#[schemars(extend("default" = {"observedGeneration": -1}))]
pub struct EvalTeamStatus {
    /// The generation of the spec that this status describes, or -1 before the first.
    pub observed_generation: i64,
    /// Whether the team can run. The `Ready` condition says why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid: Option<bool>,
    /// Stands for the prompts as sent, the tool descriptions and the topology.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_bundle_hash: Option<String>,
    /// Stands for everything in the spec that affects results. A batch's `teamHash` waits for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team_hash: Option<String>,
    /// The team's latest finished batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_batch: Option<String>,
    /// That batch's pass@1.
    #[serde(rename = "passAt1", skip_serializing_if = "Option::is_none")]
    pub pass_at_1: Option<f64>,
    /// That batch's streak, such as `WARNx2`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streak: Option<String>,
    /// Conditions, as kstatus reads them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

impl Default for EvalTeamStatus {
    fn default() -> Self {
        Self {
            observed_generation: -1,
            valid: None,
            prompt_bundle_hash: None,
            team_hash: None,
            latest_batch: None,
            pass_at_1: None,
            streak: None,
            conditions: Vec::new(),
        }
    }
}

impl EvalTeamSpec {
    /// This team under a batch's override. The agents' own overrides still come last.
    pub fn with_model(&self, over: &ModelOverride) -> Self {
        Self { model: Some(self.model_under(Some(over))), ..self.clone() }
    }

    fn model_under(&self, over: Option<&ModelOverride>) -> Model {
        let model = self.model.clone().unwrap_or_default();
        over.map(|over| model.with(over)).unwrap_or(model)
    }

    /// The model that an agent calls.
    pub fn model_of(&self, agent: &Agent) -> Model {
        self.model_under(agent.model.as_ref())
    }

    /// The model that picks speakers, if there is one.
    pub fn selector_model(&self) -> Option<Model> {
        let over = self.selector.as_ref().and_then(|selector| selector.model.as_ref());
        (self.topology == Topology::Selector).then(|| self.model_under(over))
    }

    /// The agents that take turns, each with its place in `agents`.
    pub fn speakers(&self) -> impl Iterator<Item = (usize, &Agent)> {
        self.agents.iter().enumerate().filter(|(_, agent)| agent.evaluator.is_none())
    }

    /// The models that are called: one for each agent, then the selector's; or that of an `External` team.
    pub fn models(&self) -> impl Iterator<Item = Model> {
        let of_external = self.model.clone().filter(|_| self.topology == Topology::External);
        self.agents.iter().map(|agent| self.model_of(agent)).chain(self.selector_model()).chain(of_external)
    }

    /// The entry of `tools` with this name, or else the built-in tool as it comes.
    pub fn tool(&self, name: &str) -> Tool {
        self.tools.iter().find(|tool| tool.name == name).cloned().unwrap_or_else(|| Tool::named(name))
    }

    /// The tools that some agent lists, in the order of their names.
    pub fn used_tools(&self) -> impl Iterator<Item = Tool> {
        let names: BTreeSet<_> = self.agents.iter().flat_map(|agent| &agent.tools).collect();
        names.into_iter().map(|name| self.tool(name))
    }

    /// The Secret entries that a run reads.
    pub fn secret_refs(&self) -> BTreeSet<SecretKeyRef> {
        let of_tools = self.used_tools().flat_map(|tool| tool.secret_refs().cloned().collect::<Vec<_>>());
        let of_external = self.external.iter().flat_map(External::secret_refs).cloned();
        self.models().filter_map(|model| model.api_key_secret_ref).chain(of_tools).chain(of_external).collect()
    }

    /// This frozen team with the address, key, price and request timeout that `current` gives each of
    /// its models. A model that `current` no longer names keeps its own. The conditions do not change.
    pub fn with_live_settings_of(&self, current: &Self) -> Self {
        let refresh = |frozen: Model, counterpart: Option<Model>| {
            let mut candidates = counterpart.into_iter().chain(current.model.clone());
            candidates
                .find(|live| live.name == frozen.name)
                .map(|live| frozen.with_live_settings_of(&live))
                .unwrap_or(frozen)
        };
        let mut team = Self { model: self.model.clone().map(|model| refresh(model, None)), ..self.clone() };
        let agent_of = |team: &Self| team.external.as_ref().map(External::without_secrets);
        if agent_of(self) == agent_of(current) {
            team.external.clone_from(&current.external);
        }
        for (index, agent) in self.agents.iter().enumerate() {
            let counterpart = current.agents.iter().find(|other| other.name == agent.name);
            let wanted = refresh(self.model_of(agent), counterpart.map(|other| current.model_of(other)));
            if team.model_of(agent) != wanted {
                pin_live_settings(&mut team.agents[index].model, wanted);
            }
        }
        for tool in &mut team.tools {
            tool.take_live_settings_of(&current.tool(&tool.name));
        }
        let wanted = self.selector_model().map(|frozen| refresh(frozen, current.selector_model()));
        if let Some(wanted) = wanted.filter(|wanted| team.selector_model().as_ref() != Some(wanted)) {
            pin_live_settings(&mut team.selector.get_or_insert_default().model, wanted);
        }
        team
    }
}

/// An override with an address inherits none of these, so it can also state their absence.
fn pin_live_settings(over: &mut Option<ModelOverride>, wanted: Model) {
    *over = Some(ModelOverride {
        base_url: Some(wanted.url().to_owned()),
        api_key_secret_ref: wanted.api_key_secret_ref,
        price: wanted.price,
        limits: wanted.limits,
        extra_body: wanted.extra_body,
        request_timeout: Some(wanted.request_timeout),
        ..over.take().unwrap_or_default()
    });
}

fn yes() -> bool {
    true
}

fn default_max_messages() -> u32 {
    20
}

fn default_max_tool_rounds() -> u32 {
    20
}

fn unique_names(message: &str) -> Rule {
    Rule::new("self.all(a, self.exists_one(b, b.name == a.name))").message(message)
}

fn unless_external(field: &str, message: &str) -> Rule {
    Rule::new(format!("has(self.{field}) || (has(self.topology) && self.topology == 'External')")).message(message)
}

fn names_agents(section: &str, field: &str) -> Rule {
    let list = format!("self.{section}.{field}");
    Rule::new(format!(
        "!has(self.{section}) || !has({list}) || !has(self.agents) || {list}.all(n, self.agents.exists(a, a.name == n))"
    ))
    .message(format!("{section}.{field} names an agent that the team lacks; use names from spec.agents").as_str())
}
