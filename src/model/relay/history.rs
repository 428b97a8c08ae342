//! The conversation that a request holds, in the terms of neither protocol.

use serde_json::Value;

#[derive(Debug, PartialEq, Eq)]
pub enum Entry {
    System(String),
    User { name: Option<String>, text: String },
    Assistant { calls_tools: bool },
    ToolResult { call_id: String, outcome: Result<String, String> },
}

/// The protocols use no field for two things, so one reading suits both.
pub fn of(request: &Value) -> Vec<Entry> {
    let mut entries = Vec::from_iter(text(&request["system"]).map(Entry::System));
    for message in items(&request["messages"]) {
        let content = &message["content"];
        let blocks = |kind: &'static str| items(content).filter(move |block| block["type"] == kind);
        match message["role"].as_str() {
            Some("system" | "developer") => entries.extend(text(content).map(Entry::System)),
            Some("assistant") => {
                let calls_tools = items(&message["tool_calls"]).chain(blocks("tool_use")).next().is_some();
                entries.push(Entry::Assistant { calls_tools });
            }
            Some("tool") => entries.push(result(message, "tool_call_id")),
            _ => {
                entries.extend(blocks("tool_result").map(|block| result(block, "tool_use_id")));
                let name = message["name"].as_str().map(str::to_owned);
                entries.extend(text(content).map(|text| Entry::User { name, text }));
            }
        }
    }
    entries
}

fn result(holder: &Value, id_field: &str) -> Entry {
    let text = text(&holder["content"]).unwrap_or_default();
    let outcome = if holder["is_error"] == true { Err(text) } else { Ok(text) };
    Entry::ToolResult { call_id: holder[id_field].as_str().unwrap_or_default().to_owned(), outcome }
}

/// A part that is not text, such as an image, is named by its type.
fn text(content: &Value) -> Option<String> {
    let parts = items(content).filter(|part| part["type"] != "tool_result").map(|part| match part["text"].as_str() {
        Some(text) => text.to_owned(),
        None => format!("[{}]", part["type"].as_str().unwrap_or("part")),
    });
    let text = content.as_str().map_or_else(|| parts.collect::<Vec<_>>().join("\n"), str::to_owned);
    (!text.is_empty()).then_some(text)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
