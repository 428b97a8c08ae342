//! What each agent may do.

use super::handoff::Handoff;
use crate::{
    api::{self, EvalTeamSpec},
    model::Client,
};

pub struct Agent {
    pub role: Role,
    pub client: Client,
}

pub struct Role {
    pub name: String,
    pub tools: Vec<String>,
    pub handoffs: Vec<Handoff>,
    pub max_tool_rounds: u32,
    pub raw_tool_output: bool,
    pub answers: bool,
    pub approves: bool,
    pub has_last_word: bool,
}

impl Role {
    pub fn new(spec: &EvalTeamSpec, agent: &api::Agent) -> Self {
        let termination = &spec.termination;
        Self {
            name: agent.name.clone(),
            tools: agent.tools.clone(),
            handoffs: agent.handoffs.iter().map(|handoff| Handoff::new(spec, handoff)).collect(),
            max_tool_rounds: agent.max_tool_rounds.unwrap_or(termination.max_tool_rounds),
            raw_tool_output: agent.raw_tool_output,
            answers: may_answer(spec, agent),
            approves: termination.approve_by.is_empty() || termination.approve_by.contains(&agent.name),
            has_last_word: termination.stop_after.contains(&agent.name),
        }
    }

    pub fn handoff(&self, tool: &str) -> Option<&Handoff> {
        self.handoffs.iter().find(|handoff| handoff.tool.name == tool)
    }
}

/// If every agent that takes turns is an approver, they all may answer.
pub fn may_answer(spec: &EvalTeamSpec, agent: &api::Agent) -> bool {
    let approves = |agent: &api::Agent| spec.termination.approve_by.contains(&agent.name);
    match spec.answer.from.as_slice() {
        [] => agent.evaluator.is_none() && (!approves(agent) || spec.speakers().all(|(_, agent)| approves(agent))),
        from => from.contains(&agent.name),
    }
}
