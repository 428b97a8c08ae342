//! What makes two teams the same experiment.

use serde_json::{Value, json};

use super::{handoff, prompts, selector};
use crate::{
    api::{EvalTeamSpec, External, Tool, Topology, canonical},
    tools,
};

/// The canonical form of everything that affects results, in the shape of the spec.
pub fn conditions(spec: &EvalTeamSpec) -> Value {
    let mut relevant = spec.clone();
    relevant.tools =
        spec.used_tools().map(Tool::without_live_settings).filter(|tool| *tool != Tool::named(&tool.name)).collect();
    if !spec.used_tools().any(|tool| tools::code::is_sandboxed(&tool)) {
        relevant.sandbox = Default::default();
    }
    relevant.external = spec.external.as_ref().map(External::without_secrets);
    relevant.termination.approve_by.sort();
    relevant.termination.stop_after.sort();
    relevant.termination.handoff_to.sort();
    relevant.answer.from.sort();
    if let Some(selector) = &mut relevant.selector {
        selector.model = None;
    }
    for agent in &mut relevant.agents {
        agent.model = None;
        match spec.topology {
            Topology::Selector | Topology::Swarm if agent.evaluator.is_none() => {}
            _ => agent.description = None,
        }
    }

    let mut form = canonical::form(&relevant);
    if let Some(model) = &spec.model {
        form["model"] = model.conditions();
    }
    // What counts is the model that results, since a live field of an override can drop `extraBody`.
    for (index, model) in spec.models().map(|model| model.conditions()).enumerate() {
        if model != form["model"] {
            let owner = if index < spec.agents.len() { &mut form["agents"][index] } else { &mut form["selector"] };
            owner["model"] = model;
        }
    }
    form
}

/// Stands for the prompts as they are sent, the tools as they are described, and the topology.
pub fn prompt_bundle_hash(spec: &EvalTeamSpec) -> String {
    let agents = spec.agents.iter().map(|agent| {
        let tools = agent.tools.iter().map(|name| tools::define(&spec.tool(name)));
        let tools: Vec<_> = tools.chain(agent.handoffs.iter().map(|it| handoff::define(spec, it))).collect();
        json!({"name": agent.name, "prompt": prompts::system_source(spec, agent), "tools": tools})
    });
    let mut bundle = json!({"topology": spec.topology, "agents": agents.collect::<Value>()});
    if let Some(template) = &spec.task_template {
        bundle["task"] = json!(template);
    }
    match spec.topology {
        Topology::Selector => bundle["selector"] = json!([selector::prompt(spec), selector::roles(spec)]),
        Topology::Graph => bundle["graph"] = canonical::form(&spec.graph.clone().unwrap_or_default()),
        Topology::External => {
            bundle["external"] = json!([conditions(spec)["external"], prompts::answer_sentence(spec)]);
        }
        Topology::RoundRobin | Topology::Swarm => {}
    }
    canonical::hash(&bundle)
}
