//! A request that someone else's program wrote, on its way to the team's model, and the reply on its way back.

mod history;
mod stream;

use std::collections::BTreeMap;

use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

pub use self::history::Entry;
use super::{
    Outgoing, Reply,
    chat::TOOL_SETTINGS,
    client::{PROBE, TOKENS_PER_IMAGE},
    meter::guess_tokens,
};
use crate::api::{Model, Protocol};

const LIMIT_FIELDS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

/// Kept as written, since the order of a schema's properties steers a model.
type Fields = BTreeMap<String, Box<RawValue>>;

pub struct Relayed {
    pub history: Vec<Entry>,
    protocol: Protocol,
    fields: Fields,
    tokens: u64,
    streams: bool,
    streams_usage: bool,
}

impl Relayed {
    /// The error is for the program that wrote `body`.
    pub fn read(protocol: Protocol, body: &[u8]) -> Result<Self, String> {
        let unreadable = |error| format!("the request is not a JSON object: {error}");
        let mut fields: Fields = serde_json::from_slice(body).map_err(unreadable)?;
        let request: Value = serde_json::from_slice(body).map_err(unreadable)?;
        if !request["messages"].is_array() {
            return Err("the request has no list of messages".into());
        }
        if request["n"].as_u64().is_some_and(|choices| choices > 1) {
            return Err("n is above 1, but only one reply to a request is traced; send a request for each".into());
        }
        // Only a whole reply can be retried, cached, and counted at every server.
        fields.retain(|name, _| !matches!(name.as_str(), "stream" | "stream_options"));
        Ok(Self {
            history: history::of(&request),
            protocol,
            fields,
            tokens: guess(&request),
            streams: request["stream"] == true,
            streams_usage: request["stream_options"]["include_usage"] == true,
        })
    }

    /// The request as it is sent. `limit_field` carries the most tokens of a reply.
    pub(super) fn outgoing(&self, model: &Model, limit_field: &str, attempt: u32) -> Outgoing {
        Outgoing { body: encode(self.fields.clone(), model, limit_field, attempt), tokens: self.tokens, attempt }
    }

    /// The same settings, with nothing of the task.
    pub(super) fn probe(&self, model: &Model, limit_field: &str, attempt: u32) -> Outgoing {
        let mut fields = self.fields.clone();
        // A format may need the messages to mention it.
        fields.retain(|name, _| !matches!(name.as_str(), "system" | "response_format" | "prediction"));
        fields.insert("messages".into(), raw(&json!([{"role": "user", "content": PROBE}])));
        let body = encode(fields, model, limit_field, attempt);
        Outgoing { tokens: guess_tokens(body.len()), body, attempt }
    }

    /// The media type and body that give `reply` in the form that was asked for, with the ids that its calls have now.
    pub fn response(&self, reply: &Reply, model: &str) -> (&'static str, String) {
        let mut response: Value = serde_json::from_str(&reply.body).unwrap_or_default();
        let list = if self.protocol == Protocol::OpenAI { "/choices/0/message/tool_calls" } else { "/content" };
        let items = response.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        let calls = items.filter(|item| self.protocol == Protocol::OpenAI || item["type"] == "tool_use");
        for (item, call) in calls.filter_map(Value::as_object_mut).zip(&reply.calls) {
            item.insert("id".into(), json!(call.id));
        }
        // Some servers leave these out, and some clients insist on them.
        if let Some(fields) = response.as_object_mut() {
            fields.entry("id").or_insert_with(|| json!(format!("reply-{:016x}", fastrand::u64(..))));
            fields.entry("model").or_insert_with(|| json!(model));
        }
        match self.protocol {
            _ if !self.streams => ("application/json", response.to_string()),
            Protocol::OpenAI => (stream::MEDIA_TYPE, stream::openai(response, self.streams_usage)),
            Protocol::Anthropic => (stream::MEDIA_TYPE, stream::anthropic(response)),
        }
    }
}

/// The model is always the team's. So is each setting that the team states; the others stay the program's.
fn encode(mut fields: Fields, model: &Model, limit_field: &str, attempt: u32) -> bytes::Bytes {
    // A router would take these for other models to fall back on.
    fields.retain(|name, _| !matches!(name.as_str(), "models" | "fallbacks"));
    let extra = model.extra_body.iter().flatten();
    let sets_limit = extra.clone().any(|(name, _)| LIMIT_FIELDS.contains(&name.as_str()));
    if sets_limit || model.max_tokens.is_some() || model.max_tokens_field.is_some() {
        let asked = LIMIT_FIELDS.map(|name| fields.remove(name)).into_iter().flatten().find(|it| it.get() != "null");
        let limit = model.max_tokens.map(|most| raw(&json!(most))).or(asked.filter(|_| !sets_limit));
        fields.extend(limit.map(|limit| (limit_field.to_owned(), limit)));
    }
    let stated = [
        ("model", json!(model.name)),
        ("temperature", json!(model.temperature)),
        ("seed", json!(model.seed_for(attempt))),
    ];
    fields
        .extend(stated.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| ((*name).into(), raw(value))));
    let has_tools = fields.contains_key("tools");
    let extra = extra.filter(|(name, _)| has_tools || !TOOL_SETTINGS.contains(&name.as_str()));
    fields.extend(extra.map(|(name, value)| (name.clone(), raw(value))));
    serde_json::to_vec(&fields).expect("every key is text").into()
}

fn raw(value: &Value) -> Box<RawValue> {
    to_raw_value(value).expect("every key is text")
}

fn guess(part: &Value) -> u64 {
    match part {
        Value::String(text) => guess_tokens(text.len()),
        Value::Array(items) => items.iter().map(guess).sum(),
        Value::Object(_) if matches!(part["type"].as_str(), Some("image" | "image_url")) => TOKENS_PER_IMAGE,
        Value::Object(fields) => fields.iter().map(|(name, field)| guess_tokens(name.len()) + guess(field)).sum(),
        _ => 1,
    }
}
