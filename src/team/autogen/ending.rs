//! Termination conditions.

use serde_json::{Value, json};

use super::{Component, Draft, items};
use crate::api::Termination;

impl Draft {
    pub(super) fn ending(&mut self, team: Component) {
        self.spec["termination"] = json!({});
        if let Some(turns) = team.config["max_turns"].as_u64() {
            self.limit("maxMessages", turns.saturating_add(1));
            if team.class == "GraphFlow" {
                self.notes.push("max_turns now counts each agent of a parallel round; check maxMessages".into());
            }
        }
        if let Some(condition) = team.part("termination_condition") {
            self.condition(condition);
        }
        let termination = &mut self.spec["termination"];
        let has_conditions = termination != &json!({});
        if has_conditions && termination["approveText"].is_null() && team.class != "GraphFlow" {
            termination["finishOnAnswer"] = false.into();
        }
        if termination["maxMessages"].is_null() && team.class != "AssistantAgent" {
            let limit = Termination::default().max_messages;
            self.notes.push(format!("it had no limit on messages, and now has {limit}; see termination.maxMessages"));
        }
    }

    fn condition(&mut self, condition: Component) {
        let config = condition.config;
        match condition.class {
            "OrTerminationCondition" => condition.parts("conditions").for_each(|part| self.condition(part)),
            "MaxMessageTermination" if let Some(limit) = config["max_messages"].as_u64() => {
                self.limit("maxMessages", limit);
                if config["include_agent_event"] == true {
                    self.notes.push("include_agent_event is left out: tool calls do not count as messages".into());
                }
            }
            "TextMentionTermination" => self.mention(condition.text("text")),
            "HandoffTermination" => self.include("handoffTo", &config["target"]),
            "SourceMatchTermination" => items(&config["sources"]).for_each(|source| self.include("stopAfter", source)),
            "TimeoutTermination" if let Some(seconds) = config["timeout_seconds"].as_f64() => {
                self.spec["termination"]["timeout"] = format!("{seconds}s").into();
            }
            "TokenUsageTermination" => {
                if let Some(limit) = config["max_total_token"].as_u64() {
                    self.limit("maxTotalTokens", limit);
                }
                for field in ["max_prompt_token", "max_completion_token"].into_iter().filter(|it| !config[it].is_null())
                {
                    self.notes
                        .push(format!("{field} is left out; termination.maxTotalTokens limits both kinds together"));
                }
            }
            "AndTerminationCondition" => {
                let parts: Vec<_> = condition.parts("conditions").map(|part| part.class).collect();
                self.notes.push(format!("{} is left out: a run ends at the first condition met", parts.join(" & ")));
            }
            other => self.notes.push(format!("{other} is left out: termination has nothing like it")),
        }
    }

    fn mention(&mut self, text: &str) {
        let word = &mut self.spec["termination"]["approveText"];
        self.notes.push(if word.is_null() {
            *word = text.trim().into();
            format!(
                "{text:?} now ends a run only as a sentence or line of its own, at the start or end of a reply. An \
                 export does not say whose word counts: set termination.approveBy, which also keeps those agents from \
                 giving the answer"
            )
        } else {
            format!("the stop word {text:?} is left out: a team has one, and it is {word}")
        });
    }

    fn limit(&mut self, field: &str, limit: u64) {
        let current = &mut self.spec["termination"][field];
        *current = current.as_u64().map_or(limit, |other| other.min(limit)).into();
    }

    fn include(&mut self, field: &str, name: &Value) {
        let list = &mut self.spec["termination"][field];
        *list = items(list).filter(|other| *other != name).chain([name]).cloned().collect();
    }
}
