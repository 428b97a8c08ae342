//! Reads responses. Any field may be missing or null.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::TOOL_USE;
use crate::model::{Reply, ToolCall, Usage, failure::Failure};

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    content: Option<Vec<&'a RawValue>>,
    stop_reason: Option<String>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Block<'a> {
    r#type: String,
    text: Option<String>,
    thinking: Option<String>,
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    output_tokens_details: Option<OutputDetails>,
}

#[derive(Deserialize)]
struct OutputDetails {
    thinking_tokens: Option<u32>,
}

/// The reply or the failure, and the usage if the request may have been billed.
pub fn decode(status: u16, body: &str) -> (Result<Reply, Failure>, Option<Usage>) {
    let response = match serde_json::from_str::<Response>(body) {
        Ok(response) => response,
        Err(error) => return Failure::unreadable(status, body, &error),
    };
    let usage = response.usage.and_then(usage).unwrap_or_default();
    match response {
        Response { content: Some(blocks), stop_reason, error: None, .. } if (200..300).contains(&status) => {
            match reply(&blocks, stop_reason, usage) {
                Ok(reply) => (Ok(reply), Some(usage)),
                Err(error) => (Failure::unreadable(status, body, &error).0, Some(usage)),
            }
        }
        _ => (Err(Failure::from_response(status, body)), usage.total().map(|_| usage)),
    }
}

fn usage(json: &RawValue) -> Option<Usage> {
    let counts: Counts = serde_json::from_str(json.get()).ok()?;
    let [fresh, cache_read, cache_write] =
        [counts.input_tokens, counts.cache_read_input_tokens, counts.cache_creation_input_tokens]
            .map(|tokens| tokens.map(u64::from));
    // `input_tokens` leaves out what the prompt cache read or wrote. No prompt is empty, so 0 means not counted.
    let input = fresh.map(|fresh| fresh + cache_read.unwrap_or(0) + cache_write.unwrap_or(0)).filter(|&sum| sum > 0);
    Some(Usage {
        input,
        output: counts.output_tokens.filter(|&tokens| tokens > 0 || input.is_some()).map(u64::from),
        cache_read: input.and(cache_read),
        cache_write: input.and(cache_write),
        reasoning: counts.output_tokens_details.and_then(|details| details.thinking_tokens).map(u64::from),
    })
}

fn reply(blocks: &[&RawValue], stop_reason: Option<String>, usage: Usage) -> serde_json::Result<Reply> {
    let cut_off = matches!(stop_reason.as_deref(), Some("max_tokens" | "model_context_window_exceeded"));
    let mut reply = Reply { usage, cut_off, finish_reason: stop_reason, ..Reply::default() };
    for &raw in blocks {
        let block: Block = serde_json::from_str(raw.get())?;
        match block.r#type.as_str() {
            TOOL_USE => reply.calls.push(ToolCall {
                id: block.id.unwrap_or_default(),
                name: block.name.unwrap_or_default(),
                arguments: block.input.map(|input| input.get().to_owned()).unwrap_or_default(),
                echo: None,
            }),
            "text" => {
                let text = block.text.unwrap_or_default();
                reply.text.push_str(&text);
                // The server writes blank blocks, and refuses them in a history.
                if text.trim().is_empty() {
                    continue;
                }
            }
            _ => reply.add_reasoning(block.thinking.as_deref().unwrap_or_default()),
        }
        reply.echo.push((if block.r#type == TOOL_USE { TOOL_USE } else { "other" }, raw.to_owned()));
    }
    reply.separate_reasoning();
    Ok(reply)
}
