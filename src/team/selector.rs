//! A model picks the next speaker.

use std::{ops::Range, time::Duration};

use super::{
    Event,
    allowance::{Allowance, Halt},
    turn::Stage,
};
use crate::{
    api::EvalTeamSpec,
    model::{Client, Fault, Message, Request},
};

/// What the selector's prompt may use beside the task's fields.
pub const FIELDS: [&str; 3] = ["roles", "participants", "history"];
/// Lets a reply give a reason that names other agents.
const MARKER: &str = "NEXT:";
const PROMPT: &str = "You lead a team that is working on a task. Its members are:\n{{ roles }}\n\n\
    The conversation so far:\n\n{{ history }}\n\n\
    Choose who speaks next, from {{ participants }}. Give your reason in one sentence, then end with \"NEXT:\" \
    followed by that one name.";

pub fn prompt(spec: &EvalTeamSpec) -> &str {
    spec.selector.as_ref().and_then(|selector| selector.prompt.as_deref()).unwrap_or(PROMPT)
}

pub fn roles(spec: &EvalTeamSpec) -> String {
    let lines = spec.speakers().map(|(_, agent)| match &agent.description {
        Some(description) => {
            format!("{}: {}", agent.name, description.split_whitespace().collect::<Vec<_>>().join(" "))
        }
        None => agent.name.clone(),
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub struct Selector {
    client: Client,
    roles: String,
    candidates: Vec<Candidate>,
    allow_repeats: bool,
    max_calls: u32,
}

struct Candidate {
    agent: usize,
    name: String,
    /// Models write an underscore as a space, or escape it as in Markdown.
    spellings: [String; 3],
}

impl Selector {
    pub fn new(spec: &EvalTeamSpec, client: Client) -> Self {
        let settings = spec.selector.clone().unwrap_or_default();
        let candidates = spec.speakers().map(|(index, agent)| Candidate {
            agent: index,
            name: agent.name.clone(),
            spellings: ["_", " ", r"\_"].map(|underscore| agent.name.replace('_', underscore)),
        });
        Self {
            client,
            roles: roles(spec),
            candidates: candidates.collect(),
            allow_repeats: settings.allow_repeated_speaker,
            max_calls: settings.max_calls,
        }
    }

    /// Its calls are metered but are on no event, which makes them overhead.
    pub async fn pick(
        &self,
        stage: &Stage<'_>,
        allowance: &mut Allowance,
        previous: Option<usize>,
        history: &str,
    ) -> Result<usize, Halt> {
        let is_allowed = |candidate: &&Candidate| self.allow_repeats || Some(candidate.agent) != previous;
        let allowed: Vec<_> = self.candidates.iter().filter(is_allowed).collect();
        let decide = |chosen: &Candidate, reason: &str, took| {
            stage.trace.event(Event::selector_decision(&chosen.name, reason, took));
            Ok(chosen.agent)
        };
        if let [only] = allowed[..] {
            return decide(only, "No other agent may speak next.", None);
        }

        let names: Vec<_> = allowed.iter().map(|candidate| format!("'{}'", candidate.name)).collect();
        let participants = format!("[{}]", names.join(", "));
        let prompt = stage.team.prompts.for_selector(stage.assignment, [&self.roles, &participants, history]);
        let mut messages = vec![Message::User(prompt.map_err(Fault::from)?)];
        let (mut took, mut last_words) = (Duration::ZERO, String::new());
        for _ in 0..self.max_calls {
            let request = Request { system: None, messages: &messages, tools: &[], attempt: stage.assignment.attempt };
            let (mut reply, time) = allowance.call(&self.client, request, stage.trace).await?;
            took += time;
            let problem = match self.named_in(&reply.text)[..] {
                [chosen] if is_allowed(&chosen) => {
                    let reason: Vec<_> = reply.reasoning.as_deref().into_iter().chain([reply.text.trim()]).collect();
                    return decide(chosen, &reason.join("\n\n"), Some(took));
                }
                [] => "That names no member.",
                [_] => "That member has just spoken.",
                _ => "That names several members.",
            };
            last_words.clone_from(&reply.text);
            reply.calls.clear();
            let correction = format!("{problem} Reply with one name from {participants} and nothing else.");
            messages.extend([Message::Assistant(reply), Message::User(correction)]);
        }
        let next = allowed.iter().find(|candidate| Some(candidate.agent) > previous).unwrap_or(&allowed[0]);
        let reason = format!(
            "Fallback: the selector gave no usable name, so the next agent in order speaks. Its last reply: {last_words}"
        );
        decide(next, &reason, Some(took))
    }

    /// A name that is only part of a longer one is not named.
    fn named_in(&self, reply: &str) -> Vec<&Candidate> {
        let text = reply.rsplit_once(MARKER).map_or(reply, |(_, rest)| rest.trim_start_matches(['*', ' ', '\n']));
        let text = if reply.contains(MARKER) { text.lines().next().unwrap_or_default() } else { text };
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut mentions: Vec<(&Candidate, Range<usize>)> = Vec::new();
        for candidate in &self.candidates {
            let places = candidate.spellings.iter().flat_map(|spelling| text.match_indices(spelling.as_str()));
            let places = places.map(|(at, found)| at..at + found.len());
            let words =
                places.filter(|at| !text[..at.start].ends_with(in_word) && !text[at.end..].starts_with(in_word));
            // A model that rambles must not make the comparison below slow.
            mentions.extend(words.take(100).map(|at| (candidate, at)));
        }
        let is_part = |at: &Range<usize>| {
            mentions.iter().any(|(_, other)| other != at && other.start <= at.start && at.end <= other.end)
        };
        let mut named: Vec<_> = mentions.iter().filter(|(_, at)| !is_part(at)).map(|(named, _)| *named).collect();
        named.dedup_by_key(|candidate| candidate.agent);
        named
    }
}
