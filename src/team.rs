//! A task in, a stream of events out.

mod agent;
mod answer;
mod attachments;
mod event;
mod identity;
mod run;
#[cfg(test)]
mod tests;
mod tool_use;
mod validation;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::Serialize;

pub use event::{Event, MessageType};
pub use identity::{conditions, prompt_bundle_hash};
pub use validation::{InvalidTeam, validate};

use self::agent::{Agent, Role};
use crate::{
    api::{EvalTeamSpec, SecretKeyRef, Termination, Topology},
    dataset::{Attachment, Document, Files, Task},
    model::{self, Client, Fault, Meter},
    tools::Toolbox,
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
    MaxMessages,
    /// An agent went on calling tools after they were taken away.
    MaxToolRounds,
    Timeout,
    /// A reply was cut off.
    TokenLimit,
    ContextLimit,
}

/// Receives a run's events as they happen.
pub trait Trace: Meter {
    fn event(&self, event: Event);
}

/// A team that is ready to run. It is built once and shared by all runs, which share no state.
pub struct Team {
    agents: Vec<Agent>,
    toolbox: Toolbox,
    topology: Topology,
    termination: Termination,
    marker: String,
    /// Shows in the trace what was added to the prompts. Empty if nothing was.
    prompt_note: String,
}

impl Team {
    /// `secrets` gives a key, or says why it cannot.
    pub fn new(
        spec: &EvalTeamSpec,
        secrets: &dyn Fn(&SecretKeyRef) -> Result<String, String>,
    ) -> Result<Self, InvalidTeam> {
        validate(spec)?;
        let models: Vec<_> = spec.models().collect();
        let http = model::http_client(&models, spec.termination.timeout.map(|limit| limit.0)).map_err(InvalidTeam)?;
        let mut agents = Vec::new();
        for (agent, model) in spec.agents.iter().zip(models) {
            let key = model.api_key_secret_ref.as_ref().map(secrets).transpose().map_err(InvalidTeam)?;
            let client = Client::new(http.clone(), model, key.as_deref())
                .map_err(|problem| InvalidTeam(format!("the model of agent {:?}: {problem}", agent.name)))?;
            agents.push(Agent { role: Role::new(spec, agent), client });
        }
        Ok(Self {
            agents,
            toolbox: Toolbox::new(spec, secrets).map_err(InvalidTeam)?,
            topology: spec.topology,
            termination: spec.termination.clone(),
            marker: spec.answer.marker.clone(),
            prompt_note: agent::prompt_note(spec),
        })
    }

    /// Runs one attempt at one task. Dropping the future stops the run, and records a request in flight.
    pub async fn run(&self, assignment: &Assignment, trace: &dyn Trace) -> Result<Conclusion, Fault> {
        let time_left = self.termination.timeout.map_or(Duration::MAX, |limit| limit.0);
        let agents = self.agents.iter().map(|agent| (agent.role.name.as_str(), agent.role.tools.as_slice())).collect();
        let tools = tool_use::ToolUse::open(&self.toolbox, agents, assignment, trace).await?;
        let attached = attachments::Attached::to(assignment).await?;
        run::Run::new(self, assignment, attached, tools, time_left, trace).conclude().await
    }
}
