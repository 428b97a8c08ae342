//! Tools in a worker's pod. The scripted model's Service stands in for a tool's server.

use serde_json::{Value, json};

use crate::harness::{Namespace, batch, sql, team};

const SERVER: &str = "http://scripted-model:8000";

/// Its last call fetches a page of the Service, and what that gives is its answer.
fn team_calling(path: &str) -> Value {
    let request = json!({"model": "tool", "messages": [], "script": {"requireKey": "right"}});
    let page = json!({"url": format!("{SERVER}/healthz")});
    let mut team =
        team(json!({"calls": [{"name": "ask", "arguments": request}, {"name": "fetch_url", "arguments": page}]}));
    let endpoint = json!({"url": format!("{SERVER}{path}"), "apiKeySecretRef": {"name": "tool-key", "key": "KEY"}});
    team["spec"]["tools"] = json!([{"name": "ask", "description": "Asks.", "http": {"endpoint": endpoint}}]);
    team["spec"]["agents"][0]["tools"] = json!(["ask", "fetch_url"]);
    team
}

#[test]
fn a_tool_gets_its_key_and_a_mended_address_but_cannot_fetch_from_a_service() {
    let ns = Namespace::new("tools");
    ns.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tool-key"}, "stringData": {"KEY": "right"}}));
    ns.apply(&team_calling("/healthz"));
    ns.apply(&batch("sums", 1, json!({})));
    let message = ns.blocked("sums", "ToolUnavailable");
    assert!(message.contains("endpoint.url"), "{message}");

    ns.apply(&team_calling("/v1/chat/completions"));
    let status = ns.completed("sums");
    assert_eq!([&status["completed"], &status["toolErrors"]], [1, 1]);
    assert_eq!(ns.runs("task_id", "final_answer LIKE 'Error: refused%'").len(), 1);
}

#[test]
fn a_tool_that_fails_in_pod_after_pod_blocks_the_batch_and_scores_nothing() {
    let ns = Namespace::new("gone-tool");
    let mut team = team(json!({"calls": [{"name": "fetch_url", "arguments": {"url": "http://127.0.0.1:9/"}}]}));
    team["spec"]["tools"] = json!([{"name": "fetch_url", "fetch": {"allow": ["127.0.0.1:9"]}}]);
    team["spec"]["agents"][0]["tools"] = json!(["fetch_url"]);
    ns.apply(&team);
    ns.apply(&batch("sums", 3, json!({})));
    ns.blocked_saying("sums", "ToolUnavailable", "route out");

    // A probe that fails too leaves the outage as it is, so that the next ones grow rarer.
    let since = || sql(&format!("SELECT outage_since FROM batches WHERE namespace = '{}'", ns.name));
    let before = since();
    ns.eventually("a probe", || ns.runs("run_id", "try = 2 AND status = 'pending'").pop());
    assert_eq!(since(), before);
    assert!(ns.runs("run_id", "status = 'completed'").is_empty());

    ns.edit("sums", json!({"execution": {"haltAfterToolFailures": 0}}));
    assert_eq!(ns.completed("sums")["toolErrors"], 3);
}
