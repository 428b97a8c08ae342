//! The tools with which an agent of a swarm passes the turn on.

use serde_json::{json, value::to_raw_value};

use crate::{
    api::{self, EvalTeamSpec},
    model::ToolDefinition,
    tools::fits_a_tool_name,
};

pub struct Handoff {
    pub tool: ToolDefinition,
    /// `None` leaves the team, which ends the run.
    pub target: Option<usize>,
    pub message: String,
}

impl Handoff {
    pub fn new(spec: &EvalTeamSpec, handoff: &api::Handoff) -> Self {
        Self {
            tool: define(spec, handoff),
            target: spec.agents.iter().position(|agent| agent.name == handoff.to),
            message: handoff.message.clone().unwrap_or_else(|| format!("Handed over to {}.", handoff.to)),
        }
    }
}

pub fn tool_name(handoff: &api::Handoff) -> String {
    let plain = || handoff.to.to_lowercase().replace(|c| !fits_a_tool_name(c), "_");
    handoff.name.clone().unwrap_or_else(|| format!("transfer_to_{:.52}", plain()))
}

pub fn define(spec: &EvalTeamSpec, handoff: &api::Handoff) -> ToolDefinition {
    let target = spec.agents.iter().find(|agent| agent.name == handoff.to);
    let about = target.and_then(|agent| agent.description.as_deref()).unwrap_or_default();
    let usual = || format!("Hand the conversation over to {}. {about}", handoff.to).trim_end().to_owned();
    ToolDefinition {
        name: tool_name(handoff),
        description: handoff.description.clone().unwrap_or_else(usual),
        parameters: to_raw_value(&json!({"type": "object", "properties": {}})).expect("a JSON value is valid JSON"),
    }
}
