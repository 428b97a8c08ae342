//! The scripted model in Anthropic's protocol. Like the real server, it insists on a version and a limit.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{Move, Request};

/// The request as if it had come in OpenAI's protocol.
pub fn read(headers: &HeaderMap, body: &[u8]) -> Result<Request, String> {
    let mut request: Value = serde_json::from_slice(body).map_err(|error| error.to_string())?;
    if !headers.contains_key("anthropic-version") || !request["max_tokens"].is_u64() {
        return Err("the header anthropic-version and the field max_tokens are required".into());
    }
    let mut messages = vec![json!({"role": "system", "content": request["system"]})];
    for turn in items(&request["messages"]) {
        let blocks = |kind: &'static str| items(&turn["content"]).filter(move |block| block["type"] == kind);
        messages.extend(blocks("tool_result").map(|result| json!({"role": "tool", "content": result["content"]})));
        if blocks("tool_result").next().is_none() || blocks("text").next().is_some() {
            let calls = blocks("tool_use").next();
            messages.push(json!({"role": turn["role"], "content": turn["content"], "tool_calls": calls}));
        }
    }
    let offered = items(&request["tools"]).filter(|_| request["tool_choice"]["type"] != "none");
    request["tools"] = offered.map(|tool| json!({"function": tool})).collect();
    request["messages"] = messages.into();
    serde_json::from_value(request).map_err(|error| error.to_string())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The fields of a response that hold the move.
pub fn content(next: Move, call_id: &str) -> String {
    let (block, reason) = match next {
        Move::Say(text) => (json!({"type": "text", "text": text}), "end_turn"),
        Move::Call { name, arguments } => {
            (json!({"type": "tool_use", "id": call_id, "name": name, "input": arguments}), "tool_use")
        }
    };
    format!(r#""content":[{block}],"stop_reason":"{reason}""#)
}

pub fn response(content: &str, input: usize, output: usize) -> String {
    let usage = format!(r#"{{"input_tokens":{input},"output_tokens":{output}}}"#);
    format!(r#"{{"type":"message","role":"assistant",{content},"usage":{usage}}}"#)
}
