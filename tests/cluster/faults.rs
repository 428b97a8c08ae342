//! A fault outside the team blocks the batch, scores nothing, and ends when it is mended.

use serde_json::{Value, json};

use crate::harness::{Namespace, batch, team};

fn team_with_key() -> Value {
    let mut team = team(json!({"requireKey": "right"}));
    team["spec"]["model"]["apiKeySecretRef"] = json!({"name": "model-key", "key": "API_KEY"});
    team
}

fn key(value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "model-key"}, "stringData": {"API_KEY": value}})
}

#[test]
fn a_missing_key_secret_blocks_until_it_is_created() {
    let ns = Namespace::new("no-secret");
    ns.apply(&team_with_key());
    ns.apply(&batch("sums", 2, json!({})));
    ns.blocked_saying("sums", "PodCannotStart", "model-key");

    ns.apply(&key("right"));
    assert_eq!(ns.completed("sums")["passed"], 2);
}

#[test]
fn a_wrong_key_blocks_and_crashes_nothing_until_it_is_replaced() {
    let ns = Namespace::new("wrong-key");
    ns.apply(&key("mistyped-key"));
    ns.apply(&team_with_key());
    ns.apply(&batch("sums", 3, json!({"execution": {"retries": 0}})));
    let message = ns.blocked("sums", "ModelUnavailable");
    assert!(message.contains("401") && !message.contains("mistyped-key"), "{message}");
    assert!(ns.runs("task_id", "status IN ('completed', 'crashed')").is_empty());
    let is_warning = |event: &Value| event["type"] == "Warning" && event["reason"] == "ModelUnavailable";
    ns.eventually("a warning Event", || ns.events("EvalBatch").into_iter().find(is_warning));

    ns.apply(&key("right"));
    let status = ns.completed("sums");
    assert_eq!([&status["passed"], &status["crashed"]], [3, 0]);
}
