//! The real frameworks and SDKs, unmodified.

use std::{env, fs, path::PathBuf};

use serde_json::{Value, json};

use super::{assert_tokens_are_the_servers, external, one_try};
use crate::harness::{Project, Ran};

pub fn python() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let python = cache.join("evalyard/frameworks/bin/python");
    assert!(python.exists(), "the agent frameworks are missing; ./dev test local installs them");
    python
}

/// The steps of the task `add`, less what the agents were told.
async fn run_example(name: &str) -> Value {
    let project = Project::new().await;
    for file in fs::read_dir("examples/external").unwrap().flatten().filter(|file| file.path().is_file()) {
        let text = fs::read_to_string(file.path()).unwrap();
        assert!(!file.path().ends_with(format!("{name}_wrapper.py")) || text.lines().count() <= 20);
        let text = text.replace("http://127.0.0.1:8000/v1", &project.model.base_url);
        project.write(file.file_name().to_str().unwrap(), text);
    }
    let mut command = project.command(&["run", "-f", &format!("{name}.yaml"), "-o", "json"]);
    let path = format!("{}:{}", python().parent().unwrap().display(), env::var("PATH").unwrap());
    let status = Ran::of(command.env("PATH", path)).await.status();
    assert_eq!(status["passed"], 2, "{}", project.sql("SELECT error FROM runs").await);
    assert_tokens_are_the_servers(&project).await;
    let steps = "SELECT message_type, agent_name, coalesce(tool_args, tool_result, content) FROM events JOIN runs
        USING (run_id) WHERE task_id = 'add' AND agent_name <> 'user' ORDER BY seq";
    project.sql(steps).await
}

fn solver_steps() -> Vec<Value> {
    vec![
        json!(["tool_call", "agent", r#"{"expression":"1847 + 2965"}"#]),
        json!(["tool_result", "agent", "4812"]),
        json!(["agent_message", "agent", "I worked out 1847 + 2965.\nFINAL ANSWER: 4812"]),
    ]
}

#[tokio::test]
async fn the_autogen_example_is_traced() {
    let steps = [solver_steps(), vec![json!(["agent_message", "agent-2", "APPROVE"])]].concat();
    assert_eq!(run_example("autogen").await, json!(steps));
}

#[tokio::test]
async fn the_langgraph_example_is_traced() {
    assert_eq!(run_example("langgraph").await, json!(solver_steps()));
}

#[tokio::test]
async fn anthropics_sdk_streams_through_a_worker_that_holds_the_key() {
    let project = Project::new().await;
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/local/external/claude.py");
    let key = json!({"name": "keys", "key": "ANTHROPIC_API_KEY"});
    let model =
        json!({"protocol": "Anthropic", "apiKeySecretRef": key, "extraBody": {"script": {"requireKey": "real"}}});
    project.declare(&[
        external(&project, json!({"command": [python(), program]}), json!({"model": model})),
        one_try("sums"),
    ]);
    let ran =
        Ran::of(project.command(&["run", "-f", "eval.json", "-o", "json"]).env("ANTHROPIC_API_KEY", "real")).await;
    assert_eq!(ran.status()["passed"], 1, "{}", project.sql("SELECT error FROM runs").await);

    let kinds = project.sql("SELECT array_agg(message_type ORDER BY seq) FROM events").await;
    assert_eq!(kinds[0][0], json!(["agent_message", "tool_call", "tool_result", "agent_message", "final_answer"]));
    assert_tokens_are_the_servers(&project).await;
}
