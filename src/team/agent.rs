//! What each agent is told and may do.

use crate::{
    api::{self, EvalTeamSpec},
    model::{Client, ToolDefinition},
    tools,
};

pub struct Agent {
    pub role: Role,
    pub client: Client,
}

pub struct Role {
    pub name: String,
    /// The prompt as it is sent.
    pub system: Option<String>,
    pub tools: Vec<String>,
    pub definitions: Vec<ToolDefinition>,
    pub answers: bool,
    pub approves: bool,
}

impl Role {
    pub fn new(spec: &EvalTeamSpec, agent: &api::Agent) -> Self {
        let prompt = agent.prompt.clone().filter(|prompt| !prompt.trim().is_empty());
        let sentence = needs_format(spec, agent).then(|| format_sentence(spec));
        let approvers = &spec.termination.approve_by;
        Self {
            name: agent.name.clone(),
            system: prompt.into_iter().chain(sentence).reduce(|prompt, sentence| format!("{prompt}\n\n{sentence}")),
            definitions: agent.tools.iter().filter_map(|name| tools::define(&spec.tool(name))).collect(),
            tools: agent.tools.clone(),
            answers: may_answer(spec, agent),
            approves: approvers.is_empty() || approvers.contains(&agent.name),
        }
    }
}

/// If every agent is an approver, they all may answer.
pub fn may_answer(spec: &EvalTeamSpec, agent: &api::Agent) -> bool {
    let approves = |agent: &api::Agent| spec.termination.approve_by.contains(&agent.name);
    match spec.answer.from.as_slice() {
        [] => !approves(agent) || spec.agents.iter().all(approves),
        from => from.contains(&agent.name),
    }
}

pub fn prompt_note(spec: &EvalTeamSpec) -> String {
    let told: Vec<_> = spec.agents.iter().filter(|agent| needs_format(spec, agent)).map(|agent| &*agent.name).collect();
    match told.as_slice() {
        [] => String::new(),
        told => format!("\n\n[Added to the prompt of {}] {}", told.join(", "), format_sentence(spec)),
    }
}

fn needs_format(spec: &EvalTeamSpec, agent: &api::Agent) -> bool {
    may_answer(spec, agent) && !agent.prompt.as_ref().is_some_and(|prompt| prompt.contains(&spec.answer.marker))
}

fn format_sentence(spec: &EvalTeamSpec) -> String {
    format!("When you have the answer, end your reply with \"{}\" followed by the answer alone.", spec.answer.marker)
}
