//! Reads responses. Any field may be missing or null.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::model::{Reply, ToolCall, Usage, failure::Failure};

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    message: Option<Said<'a>>,
    finish_reason: Option<String>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Said<'a> {
    content: Option<Value>,
    refusal: Option<String>,
    reasoning: Option<Value>,
    #[serde(borrow)]
    reasoning_content: Option<&'a RawValue>,
    reasoning_details: Option<&'a RawValue>,
    tool_calls: Option<Vec<Call<'a>>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    id: Option<Value>,
    #[serde(borrow)]
    function: Option<Invocation<'a>>,
    extra_content: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
struct Invocation<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    total_tokens: Option<u32>,
    prompt_cache_hit_tokens: Option<u32>,
    prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
}

#[derive(Default, Deserialize)]
struct Details {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
    reasoning_tokens: Option<u32>,
}

/// The reply or the failure, and the usage if the request may have been billed.
pub fn decode(status: u16, body: &str, max_tokens: Option<u32>) -> (Result<Reply, Failure>, Option<Usage>) {
    let succeeded = (200..300).contains(&status);
    let response = match serde_json::from_str::<Response>(body) {
        Ok(response) => response,
        Err(error) => return Failure::unreadable(status, body, &error),
    };
    let usage = response.usage.and_then(usage).unwrap_or_default();
    match response.choices.into_iter().flatten().next() {
        Some(Choice { message: Some(said), finish_reason, error: None })
            if succeeded && !matches!(finish_reason.as_deref(), Some("error" | "network_error")) =>
        {
            (Ok(reply(said, finish_reason, usage, max_tokens)), Some(usage))
        }
        _ => (Err(Failure::from_response(status, body)), usage.total().map(|_| usage)),
    }
}

fn usage(json: &RawValue) -> Option<Usage> {
    let counts: Counts = serde_json::from_str(json.get()).ok()?;
    // No prompt is empty, so a server that says 0 did not count.
    let input = counts.prompt_tokens.filter(|&tokens| tokens > 0);
    let stated = counts.completion_tokens.filter(|&tokens| tokens > 0 || input.is_some());
    // Some servers leave reasoning out of the completion's count, though not out of the total or the bill.
    let rest = input.zip(counts.total_tokens).and_then(|(input, total)| total.checked_sub(input));
    let hidden = rest.zip(stated).map(|(rest, stated)| rest.saturating_sub(stated)).filter(|&tokens| tokens > 0);
    let [prompt, completion] =
        [counts.prompt_tokens_details, counts.completion_tokens_details].map(Option::unwrap_or_default);
    Some(Usage {
        input: input.map(u64::from),
        output: stated.max(rest).map(u64::from),
        cache_read: input.and(prompt.cached_tokens.max(counts.prompt_cache_hit_tokens)).map(u64::from),
        cache_write: input.and(prompt.cache_write_tokens).map(u64::from),
        reasoning: completion.reasoning_tokens.max(hidden).map(u64::from),
    })
}

fn reply(said: Said, finish_reason: Option<String>, usage: Usage, max_tokens: Option<u32>) -> Reply {
    let mut reply = Reply { usage, ..Reply::default() };
    match (said.reasoning_content.and_then(string), said.reasoning) {
        (Some(thought), _) | (_, Some(Value::String(thought))) => reply.add_reasoning(&thought),
        _ => {}
    }
    match said.content {
        Some(Value::String(text)) => reply.text = text,
        Some(Value::Array(parts)) => parts.iter().for_each(|part| add_part(&mut reply, part)),
        _ => {}
    }
    if reply.text.is_empty() {
        reply.text = said.refusal.unwrap_or_default();
    }
    reply.separate_reasoning();

    reply.calls = said.tool_calls.into_iter().flatten().map(ToolCall::from).collect();
    if !reply.calls.is_empty() {
        let echo = [("reasoning_content", said.reasoning_content), ("reasoning_details", said.reasoning_details)];
        reply.echo = echo.into_iter().filter_map(|(field, value)| Some((field, value?.to_owned()))).collect();
    }

    // When reasoning uses the whole budget, some servers still give `stop` as the reason.
    let budget_spent =
        usage.output.zip(max_tokens).map_or(reply.reasoning.is_some(), |(used, most)| used >= most.into());
    reply.cut_off |= matches!(finish_reason.as_deref(), Some("length" | "max_tokens" | "model_length"))
        || (budget_spent && reply.calls.is_empty() && reply.text.trim().is_empty());
    reply.finish_reason = finish_reason;
    reply
}

fn add_part(reply: &mut Reply, part: &Value) {
    if let Some("thinking" | "reasoning") = part["type"].as_str() {
        let thought = part.get("thinking").unwrap_or(part);
        let pieces = thought.as_array().map_or(std::slice::from_ref(thought), Vec::as_slice);
        pieces.iter().filter_map(text_of).for_each(|piece| reply.add_reasoning(piece));
    } else {
        reply.text.extend(text_of(part));
    }
}

fn text_of(part: &Value) -> Option<&str> {
    part.as_str().or(part["text"].as_str()).or(part["refusal"].as_str())
}

fn string(json: &RawValue) -> Option<String> {
    serde_json::from_str(json.get()).ok()
}

impl From<Call<'_>> for ToolCall {
    fn from(call: Call) -> Self {
        let Invocation { name, arguments } = call.function.unwrap_or_default();
        Self {
            id: call.id.and_then(|id| serde_json::from_value(id).ok()).unwrap_or_default(),
            name: name.unwrap_or_default(),
            arguments: arguments.map(|json| string(json).unwrap_or_else(|| json.get().to_owned())).unwrap_or_default(),
            echo: call.extra_content,
        }
    }
}
