//! Writes requests. What is unset is left out, because some servers refuse a null or an empty list.

use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::value::RawValue;

use crate::{
    api::{MaxTokensField, Model},
    model::{Image, Message, Reply, Request, ToolCall},
};

/// Fields that `extraBody` may not set, each with the reason.
const RESERVED: [(&str, &str); 7] = [
    ("model", "set the model's name instead"),
    ("messages", "Evalyard writes them; set an agent's prompt instead"),
    ("tools", "list them under an agent's tools instead"),
    ("temperature", "set it beside the model's name, so that it is recorded"),
    ("seed", "set it beside the model's name, so that attempts differ"),
    ("stream", "Evalyard reads whole replies; remove it"),
    ("n", "only one reply is read; set the batch's attempts instead"),
];

/// Fields that servers refuse in a request without tools.
const TOOL_SETTINGS: [&str; 2] = ["tool_choice", "parallel_tool_calls"];

/// Refuses an `extraBody` that would contradict the rest of a request.
pub fn check(model: &Model) -> Result<(), String> {
    let limits = ["max_tokens", "max_completion_tokens"].map(|field| (field, "maxTokens is set too; remove one"));
    let mut reserved = RESERVED.into_iter().chain(limits.into_iter().filter(|_| model.max_tokens.is_some()));
    match reserved.find(|(field, _)| model.extra_body.as_ref().is_some_and(|extra| extra.contains_key(*field))) {
        Some((field, advice)) => Err(format!("extraBody.{field} cannot be set: {advice}")),
        None => Ok(()),
    }
}

pub struct Encoder {
    max_tokens_field: &'static str,
}

impl Encoder {
    pub fn new(model: &Model, url: &url::Url) -> Self {
        let at_openai =
            url.domain().is_some_and(|host| host.ends_with(".openai.com") || host.ends_with(".openai.azure.com"));
        let usual = if at_openai { MaxTokensField::MaxCompletionTokens } else { MaxTokensField::MaxTokens };
        Self { max_tokens_field: model.max_tokens_field.unwrap_or(usual).into() }
    }

    pub fn encode(&self, model: &Model, request: Request) -> serde_json::Result<Vec<u8>> {
        let mut json = serde_json::Serializer::new(Vec::with_capacity(2048));
        let mut body = json.serialize_map(None)?;
        body.serialize_entry("model", &model.name)?;
        let system = request.system.map(|content| Entry::Text { role: "system", content });
        body.serialize_entry("messages", &entries(system, request.messages))?;
        if !request.tools.is_empty() {
            body.serialize_entry("tools", &List(request.tools.iter().map(|function| Function { function })))?;
        }
        if let Some(temperature) = model.temperature {
            body.serialize_entry("temperature", &temperature)?;
        }
        if let Some(seed) = model.seed_for(request.attempt) {
            body.serialize_entry("seed", &seed)?;
        }
        if let Some(max_tokens) = model.max_tokens {
            body.serialize_entry(self.max_tokens_field, &max_tokens)?;
        }
        for (field, value) in model.extra_body.iter().flatten() {
            if !request.tools.is_empty() || !TOOL_SETTINGS.contains(&field.as_str()) {
                body.serialize_entry(field, value)?;
            }
        }
        body.end()?;
        Ok(json.into_inner())
    }
}

struct List<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Function<T> {
    function: T,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
enum Entry<'a> {
    Text {
        role: &'static str,
        content: &'a str,
    },
    Parts {
        role: &'static str,
        content: Vec<Part<'a>>,
    },
    Calls {
        role: &'static str,
        content: Option<&'a str>,
        tool_calls: Vec<Call<'a>>,
        #[serde(flatten, serialize_with = "as_fields")]
        echo: &'a [(&'static str, Box<RawValue>)],
    },
    Result {
        role: &'static str,
        tool_call_id: &'a str,
        content: &'a str,
    },
}

fn as_fields<S: Serializer>(fields: &[(&'static str, Box<RawValue>)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(name, value)| (name, value)))
}

/// Between two replies come the tools' results and then one user message: chat templates need the roles to
/// alternate, and only a user message can hold an image.
fn entries<'a>(system: Option<Entry<'a>>, messages: &'a [Message]) -> Vec<Entry<'a>> {
    let mut entries = Vec::from_iter(system);
    let mut parts = Vec::new();
    for message in messages {
        match message {
            Message::User(text) => parts.push(Part::Text { text }),
            Message::Image(image) => parts.push(Part::ImageUrl { image_url: DataUrl { url: image } }),
            Message::ToolResult { call_id, text } => {
                entries.push(Entry::Result { role: "tool", tool_call_id: call_id, content: text });
            }
            Message::Assistant(reply) => entries.extend(user(&mut parts).into_iter().chain([reply.into()])),
        }
    }
    entries.extend(user(&mut parts));
    entries
}

fn user<'a>(parts: &mut Vec<Part<'a>>) -> Option<Entry<'a>> {
    let entry = match parts[..] {
        [] => return None,
        [Part::Text { text }] => Entry::Text { role: "user", content: text },
        _ => Entry::Parts { role: "user", content: std::mem::take(parts) },
    };
    parts.clear();
    Some(entry)
}

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: DataUrl<'a> },
}

#[derive(Clone, Serialize)]
struct DataUrl<'a> {
    #[serde(serialize_with = "as_data_url")]
    url: &'a Image,
}

fn as_data_url<S: Serializer>(image: &Image, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("data:{};base64,{}", image.media_type, image.base64))
}

impl<'a> From<&'a Reply> for Entry<'a> {
    fn from(reply: &'a Reply) -> Self {
        let content = Some(reply.text.as_str()).filter(|text| !text.trim().is_empty());
        if reply.calls.is_empty() {
            // Several servers refuse a blank message.
            return Self::Text { role: "assistant", content: content.unwrap_or("(no reply)") };
        }
        let tool_calls = reply.calls.iter().map(Call::from).collect();
        Self::Calls { role: "assistant", content, tool_calls, echo: &reply.echo }
    }
}

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Invocation<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a RawValue>,
}

#[derive(Clone, Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> From<&'a ToolCall> for Call<'a> {
    /// Servers check the history too, so a malformed name or arguments would fail every later request.
    fn from(call: &'a ToolCall) -> Self {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        let name =
            if (1..=64).contains(&call.name.len()) && call.name.bytes().all(plain) { &call.name } else { "unknown" };
        let is_object =
            serde_json::from_str::<&RawValue>(&call.arguments).is_ok_and(|json| json.get().starts_with('{'));
        let arguments = if is_object { &call.arguments } else { "{}" };
        Self { id: &call.id, function: Invocation { name, arguments }, extra_content: call.echo.as_deref() }
    }
}
