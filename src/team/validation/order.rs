//! Refuses a topology that names the wrong agents, or in which an agent could never speak.

use super::{among, distinct};
use crate::{
    api::{EvalTeamSpec, EvaluatorMode, Join, Topology},
    team::{graph::Graph, handoff},
};

pub fn check(spec: &EvalTeamSpec) -> Result<(), String> {
    let speakers: Vec<_> = spec.speakers().map(|(_, agent)| agent.name.as_str()).collect();
    if speakers.is_empty() {
        return Err("spec.agents holds only evaluators; add an agent whose replies they can score".into());
    }
    let has_handoffs = spec.agents.iter().any(|agent| !agent.handoffs.is_empty());
    for (field, is_set, topology) in [
        ("spec.selector", spec.selector.is_some(), Topology::Selector),
        ("spec.graph", spec.graph.is_some(), Topology::Graph),
        ("an agent's handoffs", has_handoffs, Topology::Swarm),
        ("spec.termination.handoffTo", !spec.termination.handoff_to.is_empty(), Topology::Swarm),
    ] {
        if is_set && spec.topology != topology {
            return Err(format!("{field} would do nothing in a {} team; set topology: {topology}", spec.topology));
        }
    }
    evaluators(spec, &speakers)?;
    match spec.topology {
        Topology::RoundRobin | Topology::External => Ok(()),
        Topology::Selector if speakers.len() < 2 => {
            Err("spec.topology: a Selector needs two agents to choose from; add one, or use RoundRobin".into())
        }
        Topology::Selector => Ok(()),
        Topology::Swarm => swarm(spec, &speakers),
        Topology::Graph => graph(spec, &speakers),
    }
}

fn evaluators(spec: &EvalTeamSpec, speakers: &[&str]) -> Result<(), String> {
    for (index, agent) in spec.agents.iter().enumerate() {
        let Some(evaluator) = &agent.evaluator else { continue };
        among(&format!("spec.agents[{index}].evaluator.of"), evaluator.of.iter(), "agent", speakers)?;
        if evaluator.mode == EvaluatorMode::Observe && evaluator.max_revisions.is_some() {
            return Err(format!(
                "spec.agents[{index}].evaluator.maxRevisions needs mode: gate; set that, or remove it"
            ));
        }
        if !agent.handoffs.is_empty() {
            return Err(format!("spec.agents[{index}].handoffs: an evaluator takes no turn to hand over; remove them"));
        }
    }
    Ok(())
}

fn swarm(spec: &EvalTeamSpec, speakers: &[&str]) -> Result<(), String> {
    let exits = &spec.termination.handoff_to;
    if let Some(name) = exits.iter().find(|name| spec.agents.iter().any(|agent| agent.name == **name)) {
        return Err(format!("spec.termination.handoffTo: {name:?} is an agent; list it in stopAfter instead"));
    }
    let targets: Vec<_> = speakers.iter().copied().chain(exits.iter().map(String::as_str)).collect();
    for (index, agent) in spec.speakers() {
        let field = format!("spec.agents[{index}].handoffs");
        among(&field, agent.handoffs.iter().map(|handoff| &handoff.to), "agent", &targets)
            .map_err(|problem| format!("{problem} (a name in termination.handoffTo ends the run instead)"))?;
        let tools: Vec<_> = agent.handoffs.iter().map(handoff::tool_name).collect();
        if let Some(name) = tools.iter().find(|name| !name.chars().all(crate::tools::fits_a_tool_name)) {
            return Err(format!("{field}: {name:?} cannot name a tool; use only ASCII letters, digits, _ and -"));
        }
        distinct(&field, tools.iter().chain(&agent.tools))?;
    }
    Ok(())
}

fn graph(spec: &EvalTeamSpec, speakers: &[&str]) -> Result<(), String> {
    let declared = spec.graph.as_ref().ok_or("spec.graph is missing; list its edges, such as {from: a, to: b}")?;
    among("spec.graph.start", declared.start.iter(), "agent", speakers)?;
    for (index, edge) in declared.edges.iter().enumerate() {
        for (end, name) in [("from", &edge.from), ("to", &edge.to)] {
            among(&format!("spec.graph.edges[{index}].{end}"), [name].into_iter(), "agent", speakers)?;
        }
        if edge.join == Join::Any && edge.group.is_some() {
            return Err(format!("spec.graph.edges[{index}]: with join: any it waits for no group; remove one of them"));
        }
    }
    if !spec.termination.finish_on_answer {
        return Err(
            "spec.termination.finishOnAnswer would do nothing, since a graph ends at its sinks; remove it".into()
        );
    }
    let reachable = Graph::new(spec).reachable();
    match spec.speakers().find(|(index, _)| !reachable.contains(index)) {
        Some((_, agent)) => Err(format!(
            "spec.graph: {:?} can never speak. Give it an edge or list it in start; if it waits for an edge that \
             loops back to it, set join: any on that edge",
            agent.name
        )),
        None => Ok(()),
    }
}
