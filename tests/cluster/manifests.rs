//! A mistake in a manifest gets a message that names it, and costs nothing.

use serde_json::{Value, json};

use crate::harness::{Namespace, batch, condition, sums, team};

#[track_caller]
fn assert_nothing_spent(ns: &Namespace) {
    assert_eq!(ns.served(), Value::Null);
    assert!(ns.workers("jobs").is_empty());
}

#[test]
fn the_api_server_refuses_a_bad_manifest_and_says_how_to_mend_it() {
    let ns = Namespace::new("refused");
    let team_with = |field: &str, value| {
        let mut team = team(json!({}));
        team["spec"][field] = value;
        team
    };
    let batch_with = |spec| batch("sums", 1, spec);
    let cases = [
        (batch_with(json!({"atempts": 3})), r#"unknown field "spec.atempts""#),
        (batch_with(json!({"attempts": 0})), "spec.attempts"),
        (batch_with(json!({"execution": {"workers": 2}})), "workers needs mode: Pooled"),
        (batch_with(json!({"dataset": {"tasks": sums(1), "path": "tasks.jsonl"}})), "one of tasks, configMap"),
        (team_with("agents", json!([{"name": "a", "promt": "Solve."}])), r#"unknown field "spec.agents[0].promt""#),
        (team_with("agents", json!([{"name": "a"}, {"name": "a"}])), "two agents have the same name"),
        (team_with("answer", json!({"from": ["nobody"]})), "use names from spec.agents"),
        (team_with("termination", json!({"approveBy": ["solver"]})), "approveBy needs approveText"),
        (team_with("model", json!({"name": "m", "baseUrl": "scripted-model:8000"})), "http:// or https://"),
    ];
    for (manifest, expected) in cases {
        let complaint = ns.try_apply(&manifest).expect_err(expected);
        assert!(complaint.contains(expected), "{complaint}");
    }
    assert_nothing_spent(&ns);
}

#[test]
fn an_unknown_tool_is_named_by_the_team_and_its_batch() {
    let ns = Namespace::new("unknown-tool");
    let mut misspelt = team(json!({}));
    misspelt["spec"]["agents"][0]["tools"] = json!(["calculater"]);
    ns.apply(&misspelt);
    ns.apply(&batch("sums", 1, json!({})));

    let message = ns.blocked("sums", "TeamInvalid");
    assert!(message.contains("calculater") && message.contains("calculator"), "{message}");
    let status = ns.eventually("the team's status", || {
        Some(ns.get("evalteam/solver")["status"].take()).filter(|status| status["valid"] == false)
    });
    assert!(condition(&status, "Ready")["message"].to_string().contains("calculater"), "{status}");
    assert_nothing_spent(&ns);

    ns.apply(&team(json!({})));
    assert_eq!(ns.completed("sums")["passed"], 1);
}

#[test]
fn a_missing_config_map_is_named_and_read_once_it_exists() {
    let ns = Namespace::new("no-config-map");
    ns.apply(&team(json!({})));
    let dataset = json!({"name": "sums", "configMap": {"name": "questions", "key": "tasks.jsonl"}});
    ns.apply(&batch("sums", 0, json!({"dataset": dataset})));

    let message = ns.blocked("sums", "DatasetInvalid");
    assert!(message.contains("ConfigMap") && message.contains("questions"), "{message}");
    assert_nothing_spent(&ns);

    let lines: Vec<_> = sums(2).iter().map(Value::to_string).collect();
    ns.kubectl(&["create", "configmap", "questions", &format!("--from-literal=tasks.jsonl={}", lines.join("\n"))]);
    assert_eq!(ns.completed("sums")["passed"], 2);
}
