//! An agent of the user's own runs in its own container.

use serde_json::{Value, json};

use crate::harness::{Namespace, batch, sql, team};

fn external(agent: Value) -> Value {
    let mut team = team(json!({"requireKey": "sk-planted"}));
    let spec = team["spec"].as_object_mut().unwrap();
    spec.remove("agents");
    spec.extend([("topology".into(), json!("External")), ("external".into(), agent)]);
    spec["model"]["apiKeySecretRef"] = json!({"name": "keys", "key": "MODEL"});
    team
}

fn start(purpose: &str, agent: Value, tasks: u64) -> Namespace {
    let ns = Namespace::new(purpose);
    let keys = json!({"MODEL": "sk-planted"});
    ns.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": keys}));
    ns.apply(&external(agent));
    ns.apply(&batch("sums", tasks, json!({"execution": {"retries": 0}})));
    ns
}

fn tool_results(ns: &Namespace) -> Vec<Value> {
    let query = format!("SELECT tool_result FROM events WHERE namespace = '{}' AND tool_result <> ''", ns.name);
    sql(&(query + " ORDER BY 1")).iter().map(|row| row["tool_result"].clone()).collect()
}

#[test]
fn the_autogen_example_is_traced_and_its_tokens_are_the_servers() {
    let ns =
        start("autogen", json!({"image": "evalyard-agents:1", "command": ["python3", "-m", "autogen_wrapper"]}), 2);
    let status = ns.completed("sums");
    assert_eq!(status["passed"], 2, "{:?}", ns.runs("error", "true"));
    assert_eq!(tool_results(&ns), ["101", "102"]);
    let served = ns.served();
    assert_eq!(
        [&status["tokens"]["input"], &status["tokens"]["output"]],
        [&served["inputTokens"], &served["outputTokens"]]
    );
}

#[test]
fn a_program_has_no_credential_and_its_events_and_crash_reach_the_worker() {
    let script =
        r#"echo '{"message_type": "tool_result", "tool_result": "seen"}' >>"$EVALYARD_EVENTS"; env >&2; exit 3"#;
    let ns = start("own-program", json!({"command": ["bash", "-c", script]}), 1);
    assert_eq!(ns.completed("sums")["crashed"], 1);
    assert_eq!(tool_results(&ns), ["seen"]);
    let error = ns.runs("error", "true")[0]["error"].as_str().unwrap().to_owned();
    assert!(error.contains("code 3") && error.contains("OPENAI_BASE_URL=http://127.0.0.1:"), "{error}");
    assert!(!error.contains("planted") && !error.contains("postgres"), "{error}");
}
