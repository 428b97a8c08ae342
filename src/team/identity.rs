//! What makes two teams the same experiment.

use serde_json::{Value, json};

use super::agent::Role;
use crate::api::{EvalTeamSpec, Tool, Topology, canonical};

/// The canonical form of everything that affects results, in the shape of the spec.
pub fn conditions(spec: &EvalTeamSpec) -> Value {
    let mut relevant = spec.clone();
    relevant.tools = spec.used_tools().filter(|tool| *tool != Tool::named(&tool.name)).collect();
    relevant.termination.approve_by.sort();
    relevant.answer.from.sort();
    for agent in &mut relevant.agents {
        agent.model = None;
        match spec.topology {
            Topology::RoundRobin => agent.description = None,
        }
    }

    let mut form = canonical::form(&relevant);
    form["model"] = spec.model.conditions();
    // What counts is the model that results, since a live field of an override can drop `extraBody`.
    for (index, model) in spec.models().map(|model| model.conditions()).enumerate() {
        if model != form["model"] {
            form["agents"][index]["model"] = model;
        }
    }
    form
}

/// Stands for the prompts as they are sent, the tools as they are described, and the topology.
pub fn prompt_bundle_hash(spec: &EvalTeamSpec) -> String {
    let roles = spec.agents.iter().map(|agent| Role::new(spec, agent));
    let agents: Vec<_> =
        roles.map(|role| json!({"name": role.name, "prompt": role.system, "tools": role.definitions})).collect();
    canonical::hash(&json!({"topology": spec.topology, "agents": agents}))
}
