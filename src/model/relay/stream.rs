//! A whole response, written as the server-sent events that would have streamed it.

use serde_json::{Value, json};

pub const MEDIA_TYPE: &str = "text/event-stream";

/// The chunk with the usage has no choice, which breaks clients that did not ask for it.
pub fn openai(mut response: Value, with_usage: bool) -> String {
    let (mut choice, usage) = (take(&mut response, "/choices/0"), take(&mut response, "/usage"));
    let mut delta = take(&mut choice, "/message");
    delta["role"] = json!("assistant");
    let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
    for (index, call) in calls.filter_map(Value::as_object_mut).enumerate() {
        call.insert("index".into(), json!(index));
    }
    response["object"] = json!("chat.completion.chunk");
    let chunk = |choices: Value, usage: Value| {
        let mut chunk = response.clone();
        (chunk["choices"], chunk["usage"]) = (choices, usage);
        format!("data: {chunk}\n\n")
    };
    let said = json!([{"index": 0, "delta": delta, "logprobs": choice["logprobs"], "finish_reason": null}]);
    let ended = json!([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"].as_str().unwrap_or("stop")}]);
    let counted = if with_usage && !usage.is_null() { chunk(json!([]), usage) } else { String::new() };
    [chunk(said, Value::Null), chunk(ended, Value::Null), counted, "data: [DONE]\n\n".into()].concat()
}

pub fn anthropic(mut message: Value) -> String {
    let blocks = std::mem::replace(&mut message["content"], json!([]));
    let stop = json!({"stop_reason": message["stop_reason"].take(), "stop_sequence": message["stop_sequence"].take()});
    let usage = message["usage"].clone();
    if let Some(so_far) = message.pointer_mut("/usage/output_tokens") {
        *so_far = json!(0);
    }
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, mut block) in blocks.as_array().into_iter().flatten().cloned().enumerate() {
        let mut deltas = Vec::new();
        for field in ["text", "thinking", "signature"] {
            if let Some(whole) = block.get_mut(field) {
                deltas.push(json!({"type": format!("{field}_delta"), field: std::mem::replace(whole, json!(""))}));
            }
        }
        if let Some(input) = block.get_mut("input") {
            let whole = std::mem::replace(input, json!({})).to_string();
            deltas.push(json!({"type": "input_json_delta", "partial_json": whole}));
        }
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.extend([json!({"type": "message_delta", "delta": stop, "usage": usage}), json!({"type": "message_stop"})]);
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or(""))).collect()
}

fn take(holder: &mut Value, pointer: &str) -> Value {
    holder.pointer_mut(pointer).map(Value::take).unwrap_or_default()
}
