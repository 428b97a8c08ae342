//! Requests and replies, in the terms of no one protocol.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use serde_json::{Value, value::RawValue};

use super::Usage;
use crate::api::Model;

/// Fields that servers refuse in a request without tools.
pub(super) const TOOL_SETTINGS: [&str; 2] = ["tool_choice", "parallel_tool_calls"];

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: Option<&'a str>,
    /// Starts with a user message and never ends with the model's own.
    pub messages: &'a [Message],
    pub tools: &'a [ToolDefinition],
    /// Counted from 1. It varies the seed.
    pub attempt: u32,
}

impl<'a> Request<'a> {
    /// The prompt as a system message, or else as the start of the first user message.
    pub(super) fn system_or_preface(&self, model: &Model) -> (Option<&'a str>, Option<&'a str>) {
        if model.system_role { (self.system, None) } else { (None, self.system) }
    }

    /// The part of `extraBody` that goes with this request.
    pub(super) fn extra_fields<'m>(&self, model: &'m Model) -> impl Iterator<Item = (&'m String, &'m Value)> {
        let has_tools = !self.tools.is_empty();
        model
            .extra_body
            .iter()
            .flatten()
            .filter(move |(field, _)| has_tools || !TOOL_SETTINGS.contains(&field.as_str()))
    }
}

pub enum Message {
    User(String),
    /// Part of the user message or tool result before it. Several may follow one.
    Image(Image),
    /// An earlier reply of the same model.
    Assistant(Reply),
    ToolResult {
        call_id: String,
        text: String,
    },
}

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub(super) media_type: String,
    pub(super) base64: Arc<str>,
}

impl Image {
    /// Providers take `image/png`, `image/jpeg`, `image/gif` and `image/webp`.
    pub fn new(media_type: &str, bytes: &[u8]) -> Self {
        Self { media_type: media_type.to_owned(), base64: BASE64_STANDARD.encode(bytes).into() }
    }
}

/// What a model is told about a tool.
#[derive(Clone, Serialize)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    /// A JSON Schema of the arguments.
    pub parameters: Box<RawValue>,
}

#[derive(Default)]
pub struct Reply {
    /// What the model said, less its reasoning.
    pub text: String,
    pub reasoning: Option<String>,
    pub calls: Vec<ToolCall>,
    pub finish_reason: Option<String>,
    /// The model ran out of tokens before it had finished.
    pub cut_off: bool,
    pub usage: Usage,
    /// It came from the reply cache, and `usage` is what it cost when it was new.
    pub cached: bool,
    /// What it cost this run, at the price of the time.
    pub cost_usd: Option<f64>,
    /// The response as the server sent it.
    pub body: String,
    /// Fields that the provider wants back unchanged.
    pub(super) echo: Vec<(&'static str, Box<RawValue>)>,
}

pub struct ToolCall {
    /// As the provider sent it, so perhaps empty or not unique.
    pub id: String,
    pub name: String,
    /// As the model sent them, so perhaps not JSON.
    pub arguments: String,
    /// What the provider wants back unchanged beside this call.
    pub(super) echo: Option<Box<RawValue>>,
}

impl ToolCall {
    /// A call that no provider needs back.
    pub fn new(id: String, name: String, arguments: String) -> Self {
        Self { id, name, arguments, echo: None }
    }
}

/// Servers check the history too, so a malformed name or arguments would fail every later request.
impl ToolCall {
    pub(super) fn safe_name(&self) -> &str {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if (1..=64).contains(&self.name.len()) && self.name.bytes().all(plain) { &self.name } else { "unknown" }
    }

    pub(super) fn safe_arguments(&self) -> &RawValue {
        let object = |text| serde_json::from_str::<&RawValue>(text).ok().filter(|json| json.get().starts_with('{'));
        object(self.arguments.as_str()).or_else(|| object("{}")).expect("{} is an object")
    }
}

impl Reply {
    /// What it cost this run.
    pub fn billed(&self) -> Usage {
        if self.cached { Usage { input: Some(0), output: Some(0), ..Usage::default() } } else { self.usage }
    }

    /// Moves `<think>` blocks from the text to the reasoning. The chat template may have written the
    /// opening tag, and a reply that was cut off lacks the closing one.
    pub(super) fn separate_reasoning(&mut self) {
        const OPEN: &str = "<think>";
        const CLOSE: &str = "</think>";
        if !self.text.contains("think>") {
            return;
        }
        let whole = std::mem::take(&mut self.text);
        for piece in whole.split_inclusive(CLOSE) {
            let closed = piece.strip_suffix(CLOSE);
            let (said, thought) = match (closed.unwrap_or(piece).split_once(OPEN), closed) {
                (Some(parts), _) => parts,
                (None, Some(thought)) => ("", thought),
                (None, None) => (piece, ""),
            };
            self.cut_off |= closed.is_none() && piece.contains(OPEN);
            self.text.push_str(said);
            self.add_reasoning(thought);
        }
        self.text = self.text.trim().to_owned();
    }

    pub(super) fn add_reasoning(&mut self, thought: &str) {
        match (&mut self.reasoning, thought.trim()) {
            (_, "") => {}
            (Some(reasoning), thought) => reasoning.extend(["\n", thought]),
            (reasoning, thought) => *reasoning = Some(thought.to_owned()),
        }
    }
}
