//! Writes requests. Roles alternate, and no text is blank.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{json, value::RawValue};

use super::TOOL_USE;
use crate::{
    api::Model,
    model::{Message, Reply, Request, ToolCall},
};

/// The protocol requires a limit.
const DEFAULT_MAX_TOKENS: u32 = 8_192;

pub fn encode(model: &Model, request: Request) -> serde_json::Result<Vec<u8>> {
    let mut json = serde_json::Serializer::new(Vec::with_capacity(2048));
    let mut body = json.serialize_map(None)?;
    body.serialize_entry("model", &model.name)?;
    body.serialize_entry("max_tokens", &model.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS))?;
    let (system, preface) = request.system_or_preface(model);
    if let Some(system) = system {
        body.serialize_entry("system", system)?;
    }
    body.serialize_entry("messages", &turns(preface, request.messages))?;
    if !request.tools.is_empty() {
        let offers = request.tools.iter().map(|it| Offer {
            name: &it.name,
            description: &it.description,
            input_schema: &it.parameters,
        });
        body.serialize_entry("tools", &offers.collect::<Vec<_>>())?;
    } else if let withdrawn @ [_, ..] = &withdrawn_tools(request.messages)[..] {
        body.serialize_entry("tools", withdrawn)?;
        body.serialize_entry("tool_choice", &json!({"type": "none"}))?;
    }
    if let Some(temperature) = model.temperature {
        body.serialize_entry("temperature", &temperature)?;
    }
    for (field, value) in request.extra_fields(model) {
        body.serialize_entry(field, value)?;
    }
    body.end()?;
    Ok(json.into_inner())
}

#[derive(Serialize)]
struct Offer<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a RawValue,
}

/// Some servers refuse a history with tool calls unless the request defines tools.
fn withdrawn_tools(messages: &[Message]) -> Vec<serde_json::Value> {
    let calls = messages.iter().flat_map(|message| match message {
        Message::Assistant(reply) => &reply.calls[..],
        _ => &[],
    });
    let names: BTreeSet<_> = calls.map(ToolCall::safe_name).collect();
    names.into_iter().map(|name| json!({"name": name, "input_schema": {"type": "object"}})).collect()
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Vec<Block<'a>>,
    },
    #[serde(untagged)]
    Unchanged(&'a RawValue),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

fn text(text: &str) -> Block<'_> {
    Block::Text { text: if text.trim().is_empty() { "(empty)" } else { text } }
}

fn turns<'a>(preface: Option<&'a str>, messages: &'a [Message]) -> Vec<Turn<'a>> {
    let mut turns = Vec::new();
    let mut heard = Vec::from_iter(preface.map(text));
    for message in messages {
        match message {
            Message::User(said) => heard.push(text(said)),
            Message::ToolResult { call_id, text: result } => {
                heard.push(Block::ToolResult { tool_use_id: call_id, content: vec![text(result)] });
            }
            Message::Image(image) => {
                let image = Block::Image { source: Source { media_type: &image.media_type, data: &image.base64 } };
                match heard.last_mut() {
                    Some(Block::ToolResult { content, .. }) => content.push(image),
                    _ => heard.push(image),
                }
            }
            Message::Assistant(reply) => {
                turns.push(Turn { role: "user", content: std::mem::take(&mut heard) });
                turns.push(Turn { role: "assistant", content: blocks(reply) });
            }
        }
    }
    turns.push(Turn { role: "user", content: heard });
    turns.retain(|turn| !turn.content.is_empty());
    turns
}

/// Thinking is signed, and must go back in its place among the calls.
fn blocks(reply: &Reply) -> Vec<Block<'_>> {
    if reply.calls.is_empty() {
        return vec![text(&reply.text)];
    }
    let mut calls = reply.calls.iter().map(|call| Block::ToolUse {
        id: &call.id,
        name: call.safe_name(),
        input: call.safe_arguments(),
    });
    let echo = reply.echo.iter();
    let mut blocks: Vec<_> = echo
        .filter_map(|(kind, raw)| if *kind == TOOL_USE { calls.next() } else { Some(Block::Unchanged(raw)) })
        .collect();
    blocks.extend(calls);
    blocks
}
