//! MCP, against a server made with the official Python SDK.

use std::{env, path::PathBuf, process::Stdio};

use axum::Json;
use evalyard::model::loopback::{Server, says};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::{calling, outcomes};
use crate::harness::{Project, Ran, batch, merged};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/local/tools/notes_server.py");

fn python() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let python = cache.join("evalyard/mcp/bin/python");
    assert!(python.exists(), "the MCP SDK is missing; ./dev test local installs it");
    python
}

fn over_stdio() -> Value {
    let token = json!({"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "notes", "key": "NOTES_TOKEN"}}});
    json!({"program": {"command": [python(), SERVER], "env": [token]}})
}

async fn over_http() -> (Child, Value) {
    let mut server =
        Command::new(python()).args([SERVER, "http"]).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    (server, json!({"endpoint": {"url": format!("http://127.0.0.1:{port}/mcp")}}))
}

async fn run(project: &Project, mcp: &Value, team: Value, tasks: u32) -> Ran {
    let tools = json!({"agents": [{"name": "solver", "tools": ["notes"]}], "tools": [{"name": "notes", "mcp": mcp}]});
    project.declare(&[project.team(merged(team, tools)), batch("notes", tasks, json!({}))]);
    Ran::of(project.command(&["run", "-f", "eval.json"]).env("NOTES_TOKEN", "token-not-for-logs")).await
}

fn note_taking(last: &str) -> Value {
    let add = |text| ("notes_add", json!({"text": text}));
    calling(&[add(json!("a")), add(json!("b")), ("refuse", json!({})), (last, json!({}))])
}

#[tokio::test]
async fn each_run_has_a_stdio_server_of_its_own_whose_secret_stays_out_of_the_trace() {
    let project = Project::new().await;
    run(&project, &over_stdio(), note_taking("variables"), 2).await.ok();
    let each = ["a", "a b", "Error: Error executing tool refuse: not today", "[secret] None"];
    assert_eq!(outcomes(&project).await, [each, each].concat());
}

#[tokio::test]
async fn a_server_on_streamable_http_is_held_to_the_fingerprint_that_the_trace_shows() {
    let (project, (_server, mcp)) = (Project::new().await, over_http().await);
    let pinned = |fingerprint: &str| merged(mcp.clone(), json!({"fingerprint": fingerprint}));
    let refused = run(&project, &pinned("0"), note_taking("picture"), 1).await;
    refused.assert_fails_saying(&["ToolUnavailable", "mcp.fingerprint"]);
    assert_eq!(project.served().await, Value::Null);

    let fingerprint = &refused.stderr.split("have the fingerprint ").nth(1).unwrap()[..16];
    run(&project, &pinned(fingerprint), note_taking("picture"), 1).await.ok();
    assert_eq!(outcomes(&project).await, ["a", "a b", "Error: Error executing tool refuse: not today", "[image]"]);
    let task = project.sql("SELECT content FROM events WHERE agent_name = 'user'").await.to_string();
    assert!(task.contains(&format!("{fingerprint}] die, meet, notes_add, picture")), "{task}");
}

#[tokio::test]
async fn calls_in_one_reply_run_together_and_reach_the_model_in_order_with_their_images() {
    let project = Project::new().await;
    let (sender, mut requests) = tokio::sync::mpsc::unbounded_channel();
    let model = Server::start(move |request: Value| {
        let call = |name, arguments: Value| json!({"function": {"name": name, "arguments": arguments.to_string()}});
        let calls = [
            call("my_meet", json!({"name": "a"})),
            call("my_picture", json!({})),
            call("my_meet", json!({"name": "b"})),
        ];
        let is_first = !request["messages"].to_string().contains("tool_call_id");
        sender.send(request).unwrap();
        let reply = Json(json!({"choices": [{"message": {"tool_calls": calls}}]}));
        std::future::ready(if is_first { reply } else { says("FINAL ANSWER: 1001") })
    });
    let model = model.await.unwrap();
    let choice = json!({"prefix": "my_", "tools": [{"name": "meet", "description": "Waits."}, {"name": "picture"}]});
    run(&project, &merged(over_stdio(), choice), json!({"model": {"baseUrl": model.base_url}}), 1).await.ok();

    let (first, second) = (requests.recv().await.unwrap(), requests.recv().await.unwrap());
    let offered: Vec<_> = first["tools"].as_array().unwrap().iter().map(|it| &it["function"]["description"]).collect();
    assert_eq!(offered, ["Waits.", "Gives an image."]);
    assert_eq!(first["tools"][0]["function"]["parameters"]["required"], json!(["name"]));
    let said: Vec<_> = second["messages"].as_array().unwrap()[3..].iter().map(|it| &it["content"]).collect();
    let image = json!([{"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw=="}}]);
    assert_eq!(json!(said), json!(["a", "[image]", "b", image]));
}

#[tokio::test]
async fn a_server_that_is_gone_blocks_the_batch_and_scores_nothing() {
    let (project, (_server, http)) = (Project::new().await, over_http().await);
    let missing = json!({"program": {"command": ["no-such-mcp-server"]}});
    for (mcp, phrase) in [(missing, "no-such-mcp-server"), (over_stdio(), "out of ink"), (http, "is gone")] {
        let ran = run(&project, &mcp, calling(&[("die", json!({}))]), 1).await;
        ran.assert_fails_saying(&["ToolUnavailable", "\"notes\"", phrase]);
    }
    assert_eq!(project.sql("SELECT count(*) FROM runs WHERE status IN ('completed', 'crashed')").await, json!([[0]]));
}
