use super::*;
use crate::model::{Client, Image, Message, Reply, Request, ToolCall, Usage};

fn anthropic(mut fields: Value) -> Value {
    fields["model"]["protocol"] = "Anthropic".into();
    fields
}

fn blocks(content: Value, stop_reason: &str) -> Response {
    http(200, json!({"type": "message", "content": content, "stop_reason": stop_reason}))
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[tokio::test]
async fn the_scripted_model_plays_the_same_run_in_anthropics_protocol() {
    let server = Server::scripted().await.unwrap();
    let mut fields = anthropic(solver_and_critic());
    fields["model"]["apiKeySecretRef"] = json!({"name": "llm", "key": "KEY"});
    fields["model"]["extraBody"] = json!({"script": {"requireKey": KEY}});
    let run = observe(&team(server.base_url.trim_end_matches("/v1"), fields), "What is 6 * 7?", 1).await;
    assert_eq!(run.outcome(), (Ending::Approve, "42"));
    assert_eq!(run.events[2].tool_result.as_deref(), Some("42"));
}

#[tokio::test]
async fn thinking_stays_out_of_the_answer_and_goes_back_signed_and_in_place() {
    let thinking = json!({"type": "thinking", "thinking": "FINAL ANSWER: 1", "signature": "s"});
    let redacted = json!({"type": "redacted_thinking", "data": "d"});
    let call = |id| json!({"type": "tool_use", "id": id, "name": "calculator", "input": {"expression": "6*7"}});
    let first = json!([thinking, text(" "), call("x"), redacted, call("x")]);
    let model = json!({"seed": 7, "temperature": 0.5, "extraBody": {"tool_choice": {"type": "any"}}});
    let fields = anthropic(json!({"model": model, "termination": {"maxToolRounds": 1}}));
    let run = play(fields, move |n| match n {
        0 => blocks(first.clone(), "tool_use"),
        _ => blocks(json!([text("FINAL "), text("ANSWER: 42")]), "end_turn"),
    });
    let run = run.await;
    assert_eq!(run.outcome(), (Ending::Finished, "42"));
    assert_eq!(run.events[1].reasoning.as_deref(), Some("FINAL ANSWER: 1"));

    let [first, second] = &run.requests[..] else { panic!("{:?}", run.requests) };
    assert_eq!(json!([first["max_tokens"], first["temperature"], first["seed"]]), json!([8192, 0.5, null]));
    assert!(first["system"].is_string() && first["tools"][0]["input_schema"].is_object());
    let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": [text("42")]});
    let turns = json!([
        {"role": "user", "content": [text("Say\nAPPROVE")]},
        {"role": "assistant", "content": [thinking, call("x"), redacted, call("call00002")]},
        {"role": "user", "content": [result("x"), result("call00002")]},
    ]);
    assert_eq!(second["messages"], turns);
    assert_eq!([&first["tool_choice"]["type"], &second["tool_choice"]["type"]], ["any", "none"]);
}

#[tokio::test]
async fn anthropics_errors_are_sorted_by_what_happens_next() {
    let error = |kind, message| json!({"type": "error", "error": {"type": kind, "message": message}});
    let run = play(anthropic(json!({})), move |n| match n {
        0 => http(529, error("overloaded_error", "Overloaded")),
        1 => http(200, error("api_error", "Internal")),
        _ => blocks(json!([text("FINAL ANSWER: 5")]), "max_tokens"),
    });
    assert_eq!(run.await.outcome(), (Ending::TokenLimit, "5"));

    let run = play(anthropic(json!({})), move |_| http(400, error("invalid_request_error", "prompt is too long")));
    assert_eq!(run.await.outcome(), (Ending::ContextLimit, ""));

    let spent =
        json!({"error": {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}});
    let run = play(anthropic(json!({})), move |_| http(429, spent.clone())).await;
    assert!(matches!(run.result, Err(Fault::ModelUnavailable(_))) && run.requests.len() == 1);
}

#[tokio::test]
async fn every_dialect_of_cached_and_reasoning_tokens_is_stored_and_priced_alike() {
    let price = json!({"inputPerMillion": 1e6, "outputPerMillion": 2e6, "cacheReadPerMillion": 5e5, "cacheWritePerMillion": 4e6});
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 10});
    for (protocol, usage, cache_write, usd) in [
        (
            "OpenAI",
            json!({"prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": details,
                   "completion_tokens_details": {"reasoning_tokens": 15}}),
            Some(10),
            140.0,
        ),
        (
            "OpenAI",
            json!({"prompt_tokens": 100, "prompt_cache_hit_tokens": 60, "completion_tokens": 5, "total_tokens": 120}),
            None,
            110.0,
        ),
        (
            "Anthropic",
            json!({"input_tokens": 30, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10,
                   "output_tokens": 20, "output_tokens_details": {"thinking_tokens": 15}}),
            Some(10),
            140.0,
        ),
    ] {
        let body = json!({"choices": [{"message": {}}], "content": [], "usage": usage});
        let run =
            play(json!({"model": {"protocol": protocol, "price": price}}), move |_| http(200, body.clone())).await;
        let usage =
            Usage { input: Some(100), output: Some(20), cache_read: Some(60), cache_write, reasoning: Some(15) };
        assert_eq!((run.events[1].usage(), run.spends[0].cost_usd), (usage, Some(usd)));
    }
}

#[tokio::test]
async fn without_a_system_role_the_prompt_starts_the_first_message() {
    let fields = json!({"model": {"systemRole": false}, "agents": [{"name": "a", "prompt": "FINAL ANSWER:"}]});
    let run = play(fields, |_| says("")).await;
    assert_eq!(run.requests[0]["messages"], json!([{"role": "user", "content": "FINAL ANSWER:\n\nSay\nAPPROVE"}]));
}

#[tokio::test]
async fn a_tools_image_goes_where_each_protocol_allows_one() {
    // The server says back what it got, as one tool call.
    let server = Server::start(async |request| {
        let said = request["messages"].to_string();
        let call = json!({"id": "x", "type": "tool_use", "name": "t", "function": {"name": "t"}});
        Json(json!({"content": [text(&said), call], "choices": [{"message": {"content": said, "tool_calls": [call]}}]}))
    });
    let server = server.await.unwrap();
    let as_url = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,YWJj"}});
    let as_source = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "YWJj"}});
    let result = json!({"type": "tool_result", "tool_use_id": "x", "content": [text("See."), as_source]});
    for (protocol, last) in [("OpenAI", as_url), ("Anthropic", result)] {
        let model = spec(&server.base_url, json!({"model": {"protocol": protocol}})).model;
        let client = Client::new(model::http_client(&[], None).unwrap(), model.unwrap(), None).unwrap();
        let complete = async |messages: &[Message]| -> Reply {
            let request = Request { system: None, messages, tools: &[], attempt: 1 };
            match client.complete(request, std::time::Duration::MAX, &Recorder::default()).await.unwrap() {
                model::Completion::Answered { reply, .. } => reply,
                _ => panic!("no reply"),
            }
        };
        let asked = complete(&[Message::User("?".into())]).await;
        let [ToolCall { id, .. }] = &asked.calls[..] else { panic!("no call") };
        let result = Message::ToolResult { call_id: id.clone(), text: "See.".into() };
        let image = Message::Image(Image::new("image/png", b"abc"));
        let reply = complete(&[Message::User("?".into()), Message::Assistant(asked), result, image]).await;
        let sent: Vec<Value> = serde_json::from_str(&reply.text).unwrap();
        assert_eq!(sent.last(), Some(&json!({"role": "user", "content": [last]})));
    }
}

#[test]
fn a_key_does_not_follow_a_model_to_another_provider() {
    let model = json!({"name": "m", "apiKeySecretRef": {"name": "llm", "key": "KEY"}});
    let model: crate::api::Model = serde_json::from_value(model).unwrap();
    let over = serde_json::from_value(json!({"protocol": "Anthropic"})).unwrap();
    assert_eq!(model.with(&over).api_key_secret_ref, None);
}
