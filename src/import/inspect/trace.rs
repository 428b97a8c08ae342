//! A sample's messages, model calls and tool calls as events.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    items,
    log::{Event, Sample, Usage},
};

const LONE_AGENT: &str = "assistant";

/// Without the final answer. A scorer's model calls are not the team's, and count as overhead.
pub fn events(sample: &Sample) -> Vec<Value> {
    if !sample.events.iter().any(|event| event.event == "model") {
        return sample.messages.iter().flat_map(|message| of_message(sample, message, LONE_AGENT)).collect();
    }
    // What the model was told has no event of its own, so it goes before the reply that follows it.
    let told = |messages: &[Value]| -> Vec<_> {
        let told = messages.iter().filter(|message| is_told(message));
        told.flat_map(|message| of_message(sample, message, LONE_AGENT)).collect()
    };
    let (opening, mut rest) = sample.messages.split_at(sample.messages.iter().take_while(|it| is_told(it)).count());
    let mut events = told(opening);
    // Who acts in each span; nobody, if a scorer does.
    let mut actors = HashMap::<&str, Option<&str>>::new();
    for event in &sample.events {
        let actor = |span: Option<&str>| span.and_then(|span| actors.get(span).copied()).unwrap_or(Some(LONE_AGENT));
        let mut new = match (event.event.as_str(), actor(event.span_id.as_deref())) {
            ("step", _) if event.r#type == "scorer" => break,
            ("span_begin", _) => {
                let outer = actor(event.parent_id.as_str());
                let inner = match event.r#type.as_str() {
                    Some("scorers" | "scorer") => None,
                    Some("agent") => outer.and(event.name.as_str()),
                    _ => outer,
                };
                actors.extend(event.id.as_str().map(|id| (id, inner)));
                continue;
            }
            // A call that failed has no reply.
            ("model", Some(agent)) if event.error.is_null() && event.output["choices"][0].is_object() => {
                let id = &event.output["choices"][0]["message"]["id"];
                if let Some(place) = rest.iter().position(|message| !id.is_null() && message["id"] == *id) {
                    events.extend(told(&rest[..place]).into_iter().map(|told| at(told, json!(event.timestamp))));
                    rest = &rest[place..];
                }
                of_model_call(sample, event, agent)
            }
            ("tool", Some(agent)) => {
                vec![outcome(sample, agent, &event.id, &event.function, &event.result, &event.error)]
            }
            _ => continue,
        };
        new[0]["latency_ms"] = json!(event.working_time.as_f64().map(|seconds| seconds * 1e3));
        let ended = event.completed.as_str().or(event.timestamp.as_deref());
        events.extend(new.into_iter().map(|new| at(new, json!(ended))));
    }
    events
}

fn is_told(message: &Value) -> bool {
    message["role"] == "system" || message["role"] == "user"
}

fn at(mut event: Value, time: Value) -> Value {
    event["ts"] = time;
    event
}

/// The first event stands for the call, and has its tokens.
fn of_model_call(sample: &Sample, event: &Event, agent: &str) -> Vec<Value> {
    let choice = &event.output["choices"][0];
    let mut events = of_message(sample, &choice["message"], agent);
    let (first, cached) = (&mut events[0], event.cache == "read");
    first["cached"] = cached.into();
    first["finish_reason"] = match choice["stop_reason"].as_str() {
        Some("max_tokens" | "model_length") => "length".into(),
        reason => reason.into(),
    };
    if let Ok(usage) = Usage::deserialize(&event.output["usage"])
        && !cached
    {
        first["tokens"] = usage.total().into();
        first["input_tokens"] = (usage.total() - usage.output_tokens).into();
        first["output_tokens"] = usage.output_tokens.into();
        first["cache_read_tokens"] = usage.input_tokens_cache_read.into();
        first["cache_write_tokens"] = usage.input_tokens_cache_write.into();
        first["reasoning_tokens"] = usage.reasoning_tokens.into();
        first["cost_usd"] = usage.total_cost.into();
    }
    events
}

/// At least one event.
fn of_message(sample: &Sample, message: &Value, agent: &str) -> Vec<Value> {
    let content = &message["content"];
    if message["role"] == "tool" {
        return vec![outcome(
            sample,
            agent,
            &message["tool_call_id"],
            &message["function"],
            content,
            &message["error"],
        )];
    }
    let agent = message["role"].as_str().filter(|_| is_told(message)).unwrap_or(agent);
    let calls = items(&message["tool_calls"]).map(|call| {
        json!({
            "message_type": "tool_call", "agent_name": agent, "tool_call_id": call["id"], "tool_name": call["function"],
            "tool_args": sample.resolved(&call["arguments"]).to_string(),
        })
    });
    let (mut events, text): (Vec<_>, _) = (calls.collect(), sample.text(content));
    if events.is_empty() {
        events.push(json!({"message_type": "agent_message", "agent_name": agent, "content": text}));
    } else if !text.is_empty() {
        events[0]["content"] = text.into();
    }
    // Redacted reasoning is ciphertext.
    let thoughts = items(content).filter(|part| part["type"] == "reasoning");
    let thoughts =
        thoughts.map(|part| sample.text(&part[if part["redacted"] == true { "summary" } else { "reasoning" }]));
    events[0]["reasoning"] = thoughts.reduce(|all, next| format!("{all}\n{next}")).into();
    events
}

fn outcome(sample: &Sample, agent: &str, call_id: &Value, tool: &Value, result: &Value, error: &Value) -> Value {
    let mut event =
        json!({"message_type": "tool_error", "agent_name": agent, "tool_call_id": call_id, "tool_name": tool});
    if error.is_null() {
        let result = sample.text(result);
        event["message_type"] = "tool_result".into();
        event["tool_result_hash"] = hex::encode(Sha256::digest(&result)).into();
        event["tool_result"] = result.into();
    } else {
        event["tool_error"] = sample.text(&error["message"]).into();
    }
    event
}
