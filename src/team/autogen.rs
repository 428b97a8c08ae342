//! Turns what AutoGen AgentChat's `dump_component()` wrote into a team.

mod ending;
mod models;
mod order;
mod tools;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::template;
use crate::api::{EvalTeamSpec, canonical};

pub struct Imported {
    /// Without default values.
    pub spec: Value,
    /// What was left out or behaves differently, a sentence each.
    pub notes: Vec<String>,
}

/// An exported object: its Python class and its settings.
#[derive(Clone, Copy)]
struct Component<'a> {
    class: &'a str,
    config: &'a Value,
}

impl<'a> Component<'a> {
    fn of(exported: &'a Value) -> Option<Self> {
        Some(Self { class: exported["provider"].as_str()?.rsplit('.').next()?, config: &exported["config"] })
    }

    fn part(self, field: &str) -> Option<Self> {
        Self::of(&self.config[field])
    }

    fn parts(self, field: &str) -> impl Iterator<Item = Self> + use<'a> {
        items(&self.config[field]).filter_map(Self::of)
    }

    fn text(self, field: &str) -> &'a str {
        self.config[field].as_str().unwrap_or_default()
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The team so far.
struct Draft {
    spec: Value,
    notes: Vec<String>,
}

/// Nothing in the export is run. The team that results may still be one that [`super::validate`] refuses.
pub fn import(export: &Value) -> Result<Imported> {
    let team = Component::of(export).context("it has no \"provider\"; give the JSON of team.dump_component()")?;
    let mut draft = Draft { spec: json!({"agents": []}), notes: Vec::new() };
    let members = if team.class == "AssistantAgent" { vec![team] } else { draft.members(team)? };
    ensure!(!members.is_empty(), "it has no AssistantAgent, and no other kind of participant can be imported");

    for (index, member) in members.iter().enumerate() {
        draft.agent(*member);
        draft.tools(index, *member);
    }
    draft.order(team)?;
    draft.ending(team);
    draft.models(team, &members)?;

    let spec: EvalTeamSpec = serde_path_to_error::deserialize(draft.spec).context("a setting has the wrong type")?;
    Ok(Imported { spec: canonical::form(&spec), notes: draft.notes })
}

impl Draft {
    fn members<'a>(&mut self, team: Component<'a>) -> Result<Vec<Component<'a>>> {
        self.spec["topology"] = json!(match team.class {
            "RoundRobinGroupChat" => "RoundRobin",
            "SelectorGroupChat" => "Selector",
            "Swarm" => "Swarm",
            "GraphFlow" => "Graph",
            other =>
                bail!("{other} cannot be imported; RoundRobinGroupChat, SelectorGroupChat, Swarm and GraphFlow can"),
        });
        let (members, others): (Vec<_>, _) = team.parts("participants").partition(|it| it.class == "AssistantAgent");
        for other in others {
            let (name, class) = (other.text("name"), other.class);
            self.notes.push(format!("{name} is left out: it is a {class}, and only an AssistantAgent can be imported"));
        }
        Ok(members)
    }

    fn agent(&mut self, member: Component) {
        let (name, config) = (member.text("name"), member.config);
        let mut agent = json!({
            "name": name,
            "description": config["description"],
            "prompt": config["system_message"].as_str().map(literal),
        });
        if self.spec["topology"] == "Swarm" {
            agent["handoffs"] = items(&config["handoffs"]).map(order::handoff).collect();
        } else if items(&config["handoffs"]).next().is_some() {
            self.notes.push(format!("{name}: its handoffs are left out, since only a Swarm follows them"));
        }
        if let Some(agents) = self.spec["agents"].as_array_mut() {
            agents.push(agent);
        }
        self.context(name, member);
        if member.parts("memory").next().is_some() {
            self.notes.push(format!("{name}: its memory is left out; put what it should know in its prompt"));
        }
        if !config["structured_message_factory"].is_null() {
            self.notes.push(format!("{name}: structured output is left out; set model.extraBody.response_format"));
        }
    }

    fn context(&mut self, name: &str, owner: Component) {
        if let Some(context) = owner.part("model_context").filter(|it| it.class != "UnboundedChatCompletionContext") {
            self.notes.push(format!("{name}: its {} is left out, so it sees the whole conversation", context.class));
        }
    }
}

/// A template that gives `text`.
fn literal(text: &str) -> String {
    if template::has_tags(text) { format!("{{% raw %}}{text}{{% endraw %}}") } else { text.to_owned() }
}
