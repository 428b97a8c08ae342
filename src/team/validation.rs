//! Refuses a team that could not run, before anything is spent.

mod external;
mod order;

use std::collections::HashSet;

use super::{Prompts, agent::may_answer};
use crate::{
    api::{EvalTeamSpec, Topology},
    model, tools,
};

/// Names the field, the cause and the way out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidTeam(pub String);

pub fn validate(spec: &EvalTeamSpec) -> Result<(), InvalidTeam> {
    type Check = fn(&EvalTeamSpec) -> Result<(), String>;
    let checks: &[Check] = match spec.topology {
        Topology::External => &[external::check, models, ending],
        _ => &[agents, models, tools, order::check, ending],
    };
    checks.iter().try_for_each(|check| check(spec)).map_err(InvalidTeam)?;
    Prompts::new(spec).map(drop)
}

fn agents(spec: &EvalTeamSpec) -> Result<(), String> {
    if spec.external.is_some() {
        return Err(format!("spec.external would do nothing in a {} team; set topology: External", spec.topology));
    }
    if spec.model.is_none() {
        return Err("spec.model is missing; name the model that the agents call".into());
    }
    if spec.agents.is_empty() {
        return Err("spec.agents is empty; add an agent, such as {name: solver}".into());
    }
    for (index, name) in spec.agents.iter().map(|agent| &agent.name).enumerate() {
        if name.trim().is_empty() || name.chars().count() > 64 || name.contains(char::is_control) {
            return Err(format!("spec.agents[{index}].name must be one line of 1 to 64 characters"));
        }
        if name == "user" {
            return Err(format!("spec.agents[{index}].name: user is the sender of the task; choose another name"));
        }
    }
    distinct("spec.agents", spec.agents.iter().map(|agent| &agent.name))
}

fn models(spec: &EvalTeamSpec) -> Result<(), String> {
    spec.model.iter().try_for_each(model::check).map_err(|problem| format!("spec.model.{problem}"))?;
    spec.models().enumerate().try_for_each(|(index, model)| {
        let owner = if index < spec.agents.len() { format!("agents[{index}]") } else { "selector".into() };
        model::check(&model).map_err(|problem| format!("spec.{owner}.model.{problem}"))
    })
}

fn tools(spec: &EvalTeamSpec) -> Result<(), String> {
    tools::check(spec)?;
    let known = tools::known(spec);
    among("spec.tools", spec.tools.iter().map(|tool| &tool.name), "tool", &known)?;
    let mut lists = spec.agents.iter().map(|agent| agent.tools.iter()).enumerate();
    lists.try_for_each(|(index, names)| among(&format!("spec.agents[{index}].tools"), names, "tool", &known))
}

fn ending(spec: &EvalTeamSpec) -> Result<(), String> {
    let termination = &spec.termination;
    let agents: Vec<_> = spec.speakers().map(|(_, agent)| agent.name.as_str()).collect();
    among("spec.termination.stopAfter", termination.stop_after.iter(), "agent", &agents)?;
    among("spec.termination.approveBy", termination.approve_by.iter(), "agent", &agents)?;
    among("spec.answer.from", spec.answer.from.iter(), "agent", &agents)?;
    let problem = match termination.approve_text.as_deref() {
        None if !termination.approve_by.is_empty() => {
            "termination.approveBy needs approveText; set it, such as APPROVE"
        }
        Some(text) if text.is_empty() || text.trim() != text => {
            "termination.approveText is blank or has space around it; give the word alone, such as APPROVE"
        }
        _ if termination.max_tool_rounds == 0 => {
            "termination.maxToolRounds is 0; raise it, or remove the agents' tools"
        }
        _ if spec.answer.marker.trim().is_empty() => "answer.marker is blank; remove it to use FINAL ANSWER:",
        _ => return room_for_an_answer(spec),
    };
    Err(format!("spec.{problem}"))
}

fn room_for_an_answer(spec: &EvalTeamSpec) -> Result<(), String> {
    let needed = match spec.topology {
        Topology::RoundRobin => 2 + spec.speakers().take_while(|(_, agent)| !may_answer(spec, agent)).count(),
        _ => 2,
    };
    match spec.termination.max_messages {
        limit if (limit as usize) < needed => Err(format!(
            "spec.termination.maxMessages is {limit}, so no agent that may answer would speak (the task counts as a \
             message); raise it to at least {needed}"
        )),
        _ => Ok(()),
    }
}

fn distinct<'a>(field: &str, mut names: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => Err(format!("{field} has {name:?} twice; remove or rename one")),
        None => Ok(()),
    }
}

fn among<'a>(
    field: &str,
    names: impl Iterator<Item = &'a String> + Clone,
    kind: &str,
    known: &[&str],
) -> Result<(), String> {
    let Some(unknown) = names.clone().find(|name| !known.contains(&name.as_str())) else {
        return distinct(field, names);
    };
    let likeness = |name: &str| strsim::jaro_winkler(&unknown.to_lowercase(), &name.to_lowercase());
    let nearest = known.iter().filter(|name| likeness(name) > 0.8).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let advice = nearest.map_or("use one of those".into(), |name| format!("did you mean {name:?}?"));
    Err(format!("{field}: unknown {kind} {unknown:?} (known: {}); {advice}", known.join(", ")))
}
