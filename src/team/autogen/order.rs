//! Who speaks next: the selector, handoffs and the graph.

use anyhow::{Context, Result};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{Component, Draft, items};

pub fn handoff(exported: &Value) -> Value {
    let Some(target) = exported["target"].as_str() else { return json!({"to": exported}) };
    let name = exported["name"].as_str().filter(|name| *name != format!("transfer_to_{}", target.to_lowercase()));
    json!({"to": target, "name": name, "description": exported["description"], "message": exported["message"]})
}

impl Draft {
    pub(super) fn order(&mut self, team: Component) -> Result<()> {
        match team.class {
            "SelectorGroupChat" => self.selector(team),
            "GraphFlow" => self.graph(&team.config["graph"]),
            _ => Ok(()),
        }
    }

    fn selector(&mut self, team: Component) -> Result<()> {
        // The prompt is a Python format string, in which a doubled brace stands for one.
        let placeholders = Regex::new(r"\{\{|\}\}|\{(roles|participants|history)\}")?;
        let as_tag = |found: &Captures| match found.get(1) {
            Some(field) => format!("{{{{ {} }}}}", field.as_str()),
            None => found[0][..1].to_owned(),
        };
        self.spec["selector"] = json!({
            "prompt": team.config["selector_prompt"].as_str().map(|prompt| placeholders.replace_all(prompt, as_tag)),
            "allowRepeatedSpeaker": team.config["allow_repeated_speaker"] == true,
            "maxCalls": team.config["max_selector_attempts"].as_u64().unwrap_or(3),
        });
        self.context("the selector", team);
        self.notes
            .push("an export holds no selector_func or candidate_func; if you had one, the model now picks".into());
        Ok(())
    }

    fn graph(&mut self, graph: &Value) -> Result<()> {
        let nodes = graph["nodes"].as_object().context("config.graph.nodes is missing")?;
        let mut edges = Vec::new();
        for (from, node) in nodes {
            for edge in items(&node["edges"]) {
                let to = &edge["target"];
                let any = edge["activation_condition"] == "any";
                edges.push(json!({
                    "from": from,
                    "to": to,
                    "when": edge["condition"],
                    "group": Some(&edge["activation_group"]).filter(|group| *group != to && *group != "" && !any),
                    "join": if any { "any" } else { "all" },
                }));
            }
        }
        self.spec["graph"] = json!({"start": Vec::from_iter(graph["default_start_node"].as_str()), "edges": edges});
        self.notes
            .push("an export holds no callable edge condition; if you had one, set when or unless on that edge".into());
        Ok(())
    }
}
