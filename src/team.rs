//! A task in, a stream of events out.

mod agent;
mod allowance;
mod answer;
mod attachments;
pub mod autogen;
mod conversation;
mod evaluator;
mod event;
mod external;
mod graph;
mod handoff;
mod identity;
mod prompts;
mod run;
mod selector;
mod template;
#[cfg(test)]
mod tests;
mod tool_use;
mod turn;
mod validation;

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;

pub use event::{Event, MessageType};
pub use identity::{conditions, prompt_bundle_hash};
pub use prompts::{Prompts, Rendered, Unresolved, config_maps, resolve};
pub use validation::{InvalidTeam, validate};

use self::{
    agent::{Agent, Role},
    evaluator::Evaluator,
    external::External,
    graph::Graph,
    selector::Selector,
    turn::Stage,
};
use crate::{
    api::{EvalTeamSpec, Model, SecretKeyRef, Termination, Topology},
    dataset::{Attachment, Document, Files, Task},
    model::{self, Client, Fault, Meter},
    sandbox::{Sandbox, Sidecar},
    tools::{Sign, Toolbox, code},
};

/// What a team is given. It never holds the gold answer.
#[derive(Clone)]
pub struct Assignment {
    pub id: String,
    pub question: String,
    /// Counted from 1.
    pub attempt: u32,
    pub family: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub attachments: Vec<Attachment>,
    /// An SQLite database.
    pub database: Option<Attachment>,
    pub documents: Vec<Document>,
    /// A JSON Lines file of [`Document`]s.
    pub corpus: Option<Attachment>,
    pub files: Arc<dyn Files>,
}

impl Assignment {
    pub fn new(task: &Task, attempt: u32, files: Arc<dyn Files>) -> Self {
        Self {
            id: task.id.clone(),
            question: task.question.clone(),
            attempt,
            family: task.family.clone(),
            labels: task.labels.clone(),
            attachments: task.attachments.clone(),
            database: task.database.clone(),
            documents: task.documents.clone(),
            corpus: task.corpus.clone(),
            files,
        }
    }
}

/// How a run that did not crash came out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conclusion {
    pub ending: Ending,
    pub answer: Answer,
    /// The agents' messages. The task and tool calls are not counted.
    pub turns: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    pub text: String,
    /// Whether the text followed the marker.
    pub format_valid: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Approve,
    Finished,
    /// An agent handed over to someone outside the team.
    Handoff,
    /// A graph stopped short of its sinks.
    NoEdgeMatched,
    MaxMessages,
    /// An agent went on calling tools after they were taken away.
    MaxToolRounds,
    Timeout,
    /// A reply was cut off, or the run used up its tokens.
    TokenLimit,
    ContextLimit,
}

/// Receives a run's events as they happen.
pub trait Trace: Meter {
    fn event(&self, event: Event);

    fn sign(&self, sign: Sign);
}

/// A team that is ready to run. It is built once and shared by all runs, which share no state.
pub struct Team {
    agents: Vec<Agent>,
    toolbox: Toolbox,
    /// The places of the agents that take turns.
    speakers: Vec<usize>,
    evaluators: Vec<Evaluator>,
    order: Order,
    prompts: Prompts,
    termination: Termination,
    marker: String,
    /// Shows in the trace what was added to the prompts. Empty if nothing was.
    prompt_note: String,
}

/// Who speaks next.
enum Order {
    RoundRobin,
    Selector(Box<Selector>),
    Swarm,
    Graph(Graph),
    /// The team's own program decides.
    External(Box<External>),
}

/// Where the team's code and programs run on a cluster.
pub fn sidecars(spec: &EvalTeamSpec) -> impl Iterator<Item = Sidecar> {
    let sandbox = || Sidecar::Sandbox { image: spec.sandbox.image.clone() };
    let of_external = spec.external.as_ref().and_then(|external| external.program()).map(Sidecar::Program);
    let of_tools = spec.used_tools().filter_map(move |tool| {
        tool.program().cloned().map(Sidecar::Program).or_else(|| code::is_sandboxed(&tool).then(sandbox))
    });
    of_tools.chain(of_external)
}

impl Team {
    /// `spec` has been through [`resolve`]. `secrets` gives a key, or says why it cannot.
    pub fn new(
        spec: &EvalTeamSpec,
        secrets: &dyn Fn(&SecretKeyRef) -> Result<String, String>,
        sandbox: &Sandbox,
    ) -> Result<Self, InvalidTeam> {
        validate(spec)?;
        if let Some(name) = config_maps(spec).first() {
            return Err(InvalidTeam(format!("its prompts have not been read from the ConfigMap {name}")));
        }
        let models: Vec<_> = spec.models().collect();
        let http = model::http_client(&models, spec.termination.timeout.map(|limit| limit.0)).map_err(InvalidTeam)?;
        let connect = |model: Model, owner: &str| {
            let key = model.api_key_secret_ref.as_ref().map(secrets).transpose().map_err(InvalidTeam)?;
            Client::new(http.clone(), model, key.as_deref())
                .map_err(|problem| InvalidTeam(format!("the model of {owner}: {problem}")))
        };
        let mut agents = Vec::new();
        for (agent, model) in spec.agents.iter().zip(models) {
            let client = connect(model, &format!("agent {:?}", agent.name))?;
            agents.push(Agent { role: Role::new(spec, agent), client });
        }
        let order = match (spec.topology, spec.selector_model()) {
            _ if let Some(external) = &spec.external => {
                let client = spec.model.clone().map(|model| connect(model, "the team")).transpose()?;
                Order::External(Box::new(External::new(spec, external, client, secrets, sandbox).map_err(InvalidTeam)?))
            }
            (_, Some(model)) => Order::Selector(Box::new(Selector::new(spec, connect(model, "the selector")?))),
            (Topology::Swarm, _) => Order::Swarm,
            (Topology::Graph, _) => Order::Graph(Graph::new(spec)),
            _ => Order::RoundRobin,
        };
        Ok(Self {
            agents,
            toolbox: Toolbox::new(spec, secrets, sandbox).map_err(InvalidTeam)?,
            speakers: spec.speakers().map(|(index, _)| index).collect(),
            evaluators: Evaluator::all(spec),
            order,
            prompts: Prompts::new(spec)?,
            termination: spec.termination.clone(),
            marker: spec.answer.marker.clone(),
            prompt_note: prompts::note(spec),
        })
    }

    /// Runs one attempt at one task. Dropping the future stops the run, and records a request in flight.
    pub async fn run(&self, assignment: &Assignment, trace: &dyn Trace) -> Result<Conclusion, Fault> {
        let Rendered { task, systems } = self.prompts.render(assignment)?;
        if let Order::External(external) = &self.order {
            return Box::pin(external.run(&task, assignment, trace)).await;
        }
        let tools = tool_use::ToolUse::open(&self.toolbox, &self.agents, assignment, trace).await?;
        let attached = attachments::Attached::to(assignment).await?;
        let stage = Stage { team: self, assignment, trace, tools, systems };
        run::Run::new(stage, &(task + &attached.note), attached.images).conclude().await
    }
}
