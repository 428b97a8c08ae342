//! One entry of a trace.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{Reply, ToolCall, Usage};

/// The most bytes of any one text in an event.
const MAX_TEXT_BYTES: usize = 64 << 10;
/// The most bytes of a name or a reason that a model or its server made up.
const MAX_LABEL_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MessageType {
    #[default]
    AgentMessage,
    ToolCall,
    ToolResult,
    ToolError,
    SelectorDecision,
    EvaluatorScore,
    FinalAnswer,
}

/// Serialises to the columns of the `events` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Event {
    pub message_type: MessageType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
    /// How long the model or the tool took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// Whether any text of this event was cut: for storage, or by a tool's cap.
    pub content_truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finish_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_read_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
    /// Whether the reply came from the reply cache.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cached: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    /// As the model wrote them, so perhaps not JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_args: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_result: Option<String>,
    /// The SHA-256 of the whole result, in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_result_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selected_next_agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eval_meta: Option<serde_json::Value>,
}

impl Event {
    /// The tokens of the model call that this event stands for. No other event has them.
    pub fn usage(&self) -> Usage {
        Usage {
            input: self.input_tokens,
            output: self.output_tokens,
            cache_read: self.cache_read_tokens,
            cache_write: self.cache_write_tokens,
            reasoning: self.reasoning_tokens,
        }
    }

    pub(super) fn task(question: &str, note: &str) -> Self {
        let mut event = Self::from_agent(MessageType::AgentMessage, "user");
        event.content = event.keep(question).map(|question| question + note);
        event
    }

    pub(super) fn message(agent: &str, reply: &Reply, took: Duration) -> Self {
        Self::from_agent(MessageType::AgentMessage, agent).with_reply(reply, took)
    }

    /// A message that came of tool calls, whose event already stands for the model call.
    pub(super) fn relayed(agent: &str, text: &str) -> Self {
        Self::from_agent(MessageType::AgentMessage, agent).with_content(text)
    }

    /// `took` is absent if no model was asked.
    pub(super) fn selector_decision(next: &str, reason: &str, took: Option<Duration>) -> Self {
        let mut event = Self::from_agent(MessageType::SelectorDecision, "selector");
        event.selected_next_agent = Some(next.to_owned());
        event.selector_reason = event.keep(reason);
        event.latency_ms = took.map(|took| took.as_millis() as u64);
        event
    }

    pub(super) fn evaluation(evaluator: &str) -> Self {
        Self::from_agent(MessageType::EvaluatorScore, evaluator)
    }

    pub(super) fn tool_call(agent: &str, call: &ToolCall) -> Self {
        let mut event = Self::about_call(MessageType::ToolCall, agent, call);
        event.tool_args = event.keep(&call.arguments);
        event
    }

    pub(super) fn tool_outcome(agent: &str, call: &ToolCall, outcome: &Result<String, String>, took: Duration) -> Self {
        let mut event = Self::about_call(MessageType::ToolResult, agent, call);
        event.latency_ms = Some(took.as_millis() as u64);
        match outcome {
            Ok(result) => {
                event.tool_result = event.keep(result);
                event.tool_result_hash = Some(hex::encode(Sha256::digest(result)));
            }
            Err(error) => {
                event.message_type = MessageType::ToolError;
                event.tool_error = event.keep(error);
            }
        }
        event
    }

    /// For a result that was cut before the agent saw it, given the hash of the whole.
    pub(super) fn cut_from(mut self, whole_hash: Option<String>) -> Self {
        self.content_truncated |= whole_hash.is_some();
        self.tool_result_hash = whole_hash.or(self.tool_result_hash);
        self
    }

    pub(super) fn final_answer(text: &str) -> Self {
        Self { message_type: MessageType::FinalAnswer, ..Self::default() }.with_content(text)
    }

    pub(super) fn with_content(mut self, text: &str) -> Self {
        self.content = self.keep(text);
        self
    }

    /// Makes this the event that stands for a model call.
    pub(super) fn with_reply(mut self, reply: &Reply, took: Duration) -> Self {
        if self.message_type == MessageType::AgentMessage || !reply.text.is_empty() {
            self.content = self.keep(&reply.text);
        }
        self.reasoning = reply.reasoning.as_deref().and_then(|reasoning| self.keep(reasoning));
        self.finish_reason = reply.finish_reason.as_deref().map(|reason| self.cut(reason, MAX_LABEL_BYTES));
        self.latency_ms = Some(took.as_millis() as u64);
        let usage = reply.billed();
        self.tokens = usage.total();
        self.input_tokens = usage.input;
        self.output_tokens = usage.output;
        self.cache_read_tokens = usage.cache_read;
        self.cache_write_tokens = usage.cache_write;
        self.reasoning_tokens = usage.reasoning;
        self.cached = reply.cached;
        self.cost_usd = reply.cost_usd;
        self
    }

    fn from_agent(message_type: MessageType, agent: &str) -> Self {
        Self { message_type, agent_name: Some(agent.to_owned()), ..Self::default() }
    }

    fn about_call(message_type: MessageType, agent: &str, call: &ToolCall) -> Self {
        let mut event = Self::from_agent(message_type, agent);
        event.tool_call_id = Some(call.id.clone());
        event.tool_name = Some(event.cut(&call.name, MAX_LABEL_BYTES));
        event
    }

    fn keep(&mut self, text: &str) -> Option<String> {
        Some(self.cut(text, MAX_TEXT_BYTES))
    }

    fn cut(&mut self, text: &str, most: usize) -> String {
        self.content_truncated |= text.len() > most;
        text[..text.floor_char_boundary(most)].to_owned()
    }
}
