//! Writes requests. What is unset is left out, because some servers refuse a null or an empty list.

use std::borrow::Cow;

use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::value::RawValue;

use crate::{
    api::{MaxTokensField, Model},
    model::{Image, Message, Reply, Request, ToolCall},
};

pub struct Encoder {
    pub max_tokens_field: &'static str,
}

impl Encoder {
    pub fn new(model: &Model) -> Self {
        let url = url::Url::parse(model.url()).ok();
        let host = url.as_ref().and_then(url::Url::domain).unwrap_or_default();
        let at_openai = host.ends_with(".openai.com") || host.ends_with(".openai.azure.com");
        let usual = if at_openai { MaxTokensField::MaxCompletionTokens } else { MaxTokensField::MaxTokens };
        Self { max_tokens_field: model.max_tokens_field.unwrap_or(usual).into() }
    }

    pub fn encode(&self, model: &Model, request: Request) -> serde_json::Result<Vec<u8>> {
        let mut json = serde_json::Serializer::new(Vec::with_capacity(2048));
        let mut body = json.serialize_map(None)?;
        body.serialize_entry("model", &model.name)?;
        body.serialize_entry("messages", &entries(request.system_or_preface(model), request.messages))?;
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
        for (field, value) in request.extra_fields(model) {
            body.serialize_entry(field, value)?;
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
        content: Cow<'a, str>,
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
fn entries<'a>((system, preface): (Option<&'a str>, Option<&'a str>), messages: &'a [Message]) -> Vec<Entry<'a>> {
    let mut entries = Vec::from_iter(system.map(|prompt| Entry::Text { role: "system", content: prompt.into() }));
    let mut parts = Vec::from_iter(preface.map(|text| Part::Text { text }));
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

/// Plain text where it can be, since some servers take no list of parts.
fn user<'a>(parts: &mut Vec<Part<'a>>) -> Option<Entry<'a>> {
    let mut content: Option<Cow<str>> = None;
    for part in parts.iter() {
        match (part, &mut content) {
            (Part::Text { text }, Some(content)) => content.to_mut().extend(["\n\n", text]),
            (Part::Text { text }, None) => content = Some((*text).into()),
            (Part::ImageUrl { .. }, _) => return Some(Entry::Parts { role: "user", content: std::mem::take(parts) }),
        }
    }
    parts.clear();
    Some(Entry::Text { role: "user", content: content? })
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
            return Self::Text { role: "assistant", content: content.unwrap_or("(no reply)").into() };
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
    fn from(call: &'a ToolCall) -> Self {
        let function = Invocation { name: call.safe_name(), arguments: call.safe_arguments().get() };
        Self { id: &call.id, function, extra_content: call.echo.as_deref() }
    }
}
