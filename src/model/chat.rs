//! Requests and replies, in the terms of no one protocol.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use serde_json::value::RawValue;

use super::Usage;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: Option<&'a str>,
    /// Starts with a user message and never ends with the model's own.
    pub messages: &'a [Message],
    pub tools: &'a [ToolDefinition],
    /// Counted from 1. It varies the seed.
    pub attempt: u32,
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

impl Reply {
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
