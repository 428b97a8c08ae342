//! Which entries are valid, and which of their fields are conditions.

use super::*;
use crate::team::{conditions, prompt_bundle_hash, validate};

const URL: &str = "http://127.0.0.1/tool";

#[test]
fn a_mistake_in_a_tool_is_named() {
    let http = |fields: Value| json!({"name": "t", "description": "d", "http": fields});
    let at = json!({"endpoint": {"url": URL}});
    for (tool, phrase) in [
        (json!({"name": "web_search"}), "needs a server"),
        (json!({"name": "fetch_ur"}), "did you mean \"fetch_url\"?"),
        (json!({"name": "fetch_url", "fetch": {"allow": [URL]}}), "fetch.allow has"),
        (json!({"name": "sql", "fetch": {}}), "only fetch_url"),
        (json!({"name": "sql", "mcp": at}), "choose another"),
        (json!({"name": "a b", "mcp": at}), "only letters"),
        (json!({"name": "t", "mcp": {}}), "either endpoint"),
        (json!({"name": "t", "mcp": at, "http": at}), "both http and mcp"),
        (json!({"name": "t", "http": at}), "no description"),
        (json!({"name": "t", "description": "d", "parameters": {"city": "string"}, "http": at}), "type: object"),
        (http(json!({"endpoint": {"url": URL}, "path": "{id}"})), "has no \"id\""),
        (http(json!({"endpoint": {"url": format!("http://me:{KEY}@127.0.0.1")}})), "apiKeySecretRef"),
        (http(json!({"endpoint": {"url": URL, "headers": {"Authorization": KEY}}})), "apiKeySecretRef"),
    ] {
        assert_says(&validate(&team(tool)).unwrap_err().0, phrase);
    }
}

#[test]
fn an_endpoint_is_live_and_what_a_model_sees_is_frozen() {
    let tool = json!({"name": "t", "description": "d", "http": {"endpoint": {"url": URL}}});
    let frozen = team(tool.clone());
    for (field, value, same_conditions, same_prompts) in [
        ("http", json!({"endpoint": endpoint("http://127.0.0.2")}), true, true),
        ("timeout", json!("5s"), false, true),
        ("description", json!("e"), false, false),
        ("parameters", json!({"type": "object", "required": ["a"]}), false, false),
    ] {
        let mut edited = tool.clone();
        edited[field] = value;
        let current = team(edited);
        assert_eq!(conditions(&current) == conditions(&frozen), same_conditions, "{field}");
        assert_eq!(prompt_bundle_hash(&current) == prompt_bundle_hash(&frozen), same_prompts, "{field}");
        let live = frozen.with_live_settings_of(&current);
        assert_eq!(&live, if same_conditions { &current } else { &frozen });
        assert_eq!(live.secret_refs().len(), usize::from(same_conditions));
    }
}
