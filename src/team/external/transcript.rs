//! Turns what is seen of an agent into events, each once: every request repeats the history, and the agent's own
//! events may repeat it again.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{External, journal::Written};
use crate::{
    model::{Entry, Fault, Reply, Spend, ToolCall, Usage},
    team::{Answer, Conclusion, Ending, Event, MessageType, Trace, answer, tool_use::make_unique},
};

/// Of the events that cost the agent no model call, and so are under no other limit.
const MAX_FREE_EVENTS: u32 = 50_000;
const MAX_NAME_CHARS: usize = 64;
const FIRST_AGENT: &str = "agent";

type Fingerprint = [u8; 32];

pub struct Transcript<'a> {
    team: &'a External,
    trace: &'a dyn Trace,
    /// How often each text is in the trace.
    said: HashMap<Fingerprint, usize>,
    /// How often the agent's own events have held each text.
    written: HashMap<Fingerprint, usize>,
    /// Requests name no sender, so agents are told apart by their system prompts.
    agents: HashMap<Fingerprint, String>,
    call_ids: HashSet<String>,
    /// The calls with no result yet, each with its agent and tool.
    unanswered: HashMap<String, (String, String)>,
    /// The ids that the agent made up itself, which it may use again.
    own_ids: HashSet<String>,
    answer: Answer,
    turns: u32,
    free_events: u32,
}

impl<'a> Transcript<'a> {
    pub fn new(team: &'a External, trace: &'a dyn Trace, question: &str, prompt: &str) -> Self {
        let note = format!("\n\n[Added in the task's field \"prompt\"] {}", team.instruction);
        trace.event(Event::task(question, if prompt == question { "" } else { &note }));
        Self {
            team,
            trace,
            said: [question, prompt].map(|text| (fingerprint(text), 1)).into(),
            written: HashMap::new(),
            agents: HashMap::new(),
            call_ids: HashSet::new(),
            unanswered: HashMap::new(),
            own_ids: HashSet::new(),
            answer: Answer::default(),
            turns: 0,
            free_events: 0,
        }
    }

    /// Records what is new in a request's history, and gives the name of the agent that sent it.
    pub fn hear(&mut self, history: &[Entry], named: Option<String>) -> Result<String, Fault> {
        let prompt = if let Some(Entry::System(prompt)) = history.first() { prompt.as_str() } else { "" };
        let count = self.agents.len();
        let numbered = || if count == 0 { FIRST_AGENT.into() } else { format!("{FIRST_AGENT}-{}", count + 1) };
        let agent = match named {
            Some(given) => name(&given),
            None => self.agents.entry(fingerprint(prompt)).or_insert_with(numbered).clone(),
        };

        let mut in_history = HashMap::new();
        for entry in history {
            let (sender, label, text) = match entry {
                Entry::System(text) => ("user", format!("[System prompt of {agent}] "), text),
                Entry::User { name, text } => (name.as_deref().unwrap_or("user"), String::new(), text),
                Entry::ToolResult { call_id, outcome } => {
                    if let Some(event) = self.outcome(call_id, outcome) {
                        self.emit(event);
                    }
                    continue;
                }
                Entry::Assistant { .. } => continue,
            };
            if self.is_new(text, repeat(&mut in_history, text)) {
                self.emit_free(Event::relayed(&name(sender), &(label + text)))?;
            }
        }
        Ok(agent)
    }

    /// Records a model's reply. Its calls get ids that no other call of the run has, so that each result finds its own.
    pub fn reply(&mut self, agent: &str, reply: &mut Reply, took: Duration) {
        repeat(&mut self.said, &reply.text);
        if reply.calls.is_empty() {
            self.count_message(&reply.text);
            return self.emit(Event::message(agent, reply, took));
        }
        reply.calls.iter_mut().for_each(|call| make_unique(&mut self.call_ids, &mut call.id));
        for (index, call) in reply.calls.iter().enumerate() {
            self.unanswered.insert(call.id.clone(), (agent.to_owned(), call.name.clone()));
            let event = Event::tool_call(agent, call);
            self.emit(if index == 0 { event.with_reply(reply, took) } else { event });
        }
    }

    /// Records an event that the agent wrote, unless its model calls have shown it.
    pub fn note(&mut self, written: Written) -> Result<(), Fault> {
        let agent = name(written.agent_name.as_deref().unwrap_or(FIRST_AGENT));
        let (id, content) = (name(&written.tool_call_id.unwrap_or_default()), written.content.unwrap_or_default());
        let from_model = self.call_ids.contains(&id) && !self.own_ids.contains(&id);
        let call = ToolCall::new(id, written.tool_name.unwrap_or_default(), text(written.tool_args));
        let mut event = match written.message_type {
            MessageType::AgentMessage => {
                let nth = repeat(&mut self.written, &content);
                if !self.is_new(&content, nth) {
                    return Ok(());
                }
                self.count_message(&content);
                Event::relayed(&agent, &content)
            }
            MessageType::ToolCall if from_model => return Ok(()),
            MessageType::ToolCall => {
                self.own_ids.insert(call.id.clone());
                self.call_ids.insert(call.id.clone());
                self.unanswered.insert(call.id.clone(), (agent.clone(), call.name.clone()));
                Event::tool_call(&agent, &call)
            }
            kind @ (MessageType::ToolResult | MessageType::ToolError) => {
                let failed = kind == MessageType::ToolError;
                let outcome = if failed { Err(text(written.tool_error)) } else { Ok(text(written.tool_result)) };
                match self.outcome(&call.id, &outcome) {
                    Some(event) => event,
                    None if from_model => return Ok(()),
                    None => Event::tool_outcome(&agent, &call, &outcome, Duration::ZERO),
                }
            }
            MessageType::SelectorDecision => {
                let next = name(&written.selected_next_agent.unwrap_or_default());
                Event::selector_decision(&next, &written.selector_reason.unwrap_or_default(), None)
            }
            MessageType::EvaluatorScore => {
                Event { eval_meta: written.eval_meta, ..Event::evaluation(&agent).with_content(&content) }
            }
            MessageType::FinalAnswer => {
                return self.complain("events", "final_answer is taken from the reply; print it");
            }
        };
        event.latency_ms = written.latency_ms.map(u64::from);
        let [input, output] = [written.input_tokens, written.output_tokens].map(|tokens| tokens.map(u64::from));
        let usage = Usage { input, output, ..Usage::default() };
        // With a model, the worker has counted the calls already.
        if self.team.client.is_none() && usage.total().is_some() {
            (event.tokens, event.input_tokens, event.output_tokens) = (usage.total(), input, output);
            self.trace.record(Spend { usage, cost_usd: None, answered: true });
        }
        self.emit_free(event)
    }

    /// Shows something that the agent was refused, since it may carry on without a word.
    pub fn complain(&mut self, about: &str, problem: &str) -> Result<(), Fault> {
        let call = ToolCall::new(String::new(), about.into(), String::new());
        let event = Event::tool_outcome("evalyard", &call, &Err(problem.into()), Duration::ZERO);
        self.emit_free(Event { latency_ms: None, tool_call_id: None, ..event })
    }

    /// Takes the answer from the agent's reply alone.
    pub fn conclude_with(&mut self, reply: &str) {
        self.answer = Answer::default();
        answer::update(&mut self.answer, reply, &self.team.marker, None);
        if self.is_new(reply, 1) {
            self.turns += 1;
            self.emit(Event::relayed(FIRST_AGENT, reply.trim()));
        }
    }

    pub fn close(self, ending: Ending) -> Conclusion {
        let text = self.team.secrets.hide(self.answer.text);
        self.trace.event(Event::final_answer(&text));
        Conclusion { ending, answer: Answer { text, ..self.answer }, turns: self.turns }
    }

    fn count_message(&mut self, text: &str) {
        self.turns += 1;
        answer::update(&mut self.answer, text, &self.team.marker, None);
    }

    /// Whether the trace lacks the `nth` use of `text`. The caller then records it.
    fn is_new(&mut self, text: &str, nth: usize) -> bool {
        let times = self.said.entry(fingerprint(text)).or_default();
        nth > std::mem::replace(times, nth.max(*times))
    }

    /// The event for a call's first result. How long the tool took cannot be seen from outside.
    fn outcome(&mut self, call_id: &str, outcome: &Result<String, String>) -> Option<Event> {
        let (agent, tool) = self.unanswered.remove(call_id)?;
        let call = ToolCall::new(call_id.to_owned(), tool, String::new());
        Some(Event { latency_ms: None, ..Event::tool_outcome(&agent, &call, outcome, Duration::ZERO) })
    }

    fn emit_free(&mut self, event: Event) -> Result<(), Fault> {
        self.free_events += 1;
        if self.free_events > MAX_FREE_EVENTS {
            return Err(Fault::Crash(format!("the agent made over {MAX_FREE_EVENTS} events in one run; make fewer")));
        }
        self.emit(event);
        Ok(())
    }

    fn emit(&self, mut event: Event) {
        let Event { content, reasoning, tool_args, tool_result, tool_error, selector_reason, .. } = &mut event;
        for text in [content, reasoning, tool_args, tool_result, tool_error, selector_reason] {
            *text = text.take().map(|text| self.team.secrets.hide(text));
        }
        event.eval_meta = event.eval_meta.take().map(|meta| self.without_secrets(meta));
        self.trace.event(event);
    }

    fn without_secrets(&self, value: Value) -> Value {
        let hide = |text| self.team.secrets.hide(text);
        match value {
            Value::String(text) => hide(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.without_secrets(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(name, field)| (hide(name), self.without_secrets(field))).collect()
            }
            other => other,
        }
    }
}

fn fingerprint(text: &str) -> Fingerprint {
    Sha256::digest(text.trim()).into()
}

/// Counts one more use of `text`, and gives the count.
fn repeat(counts: &mut HashMap<Fingerprint, usize>, text: &str) -> usize {
    *counts.entry(fingerprint(text)).and_modify(|count| *count += 1).or_insert(1)
}

fn name(given: &str) -> String {
    given.chars().take(MAX_NAME_CHARS).collect()
}

fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
