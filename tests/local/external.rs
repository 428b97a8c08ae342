//! Agents that are programs or services of the user's own.

mod frameworks;
mod service;

use std::sync::{Arc, Mutex};

use axum::{Json, http::StatusCode};
use evalyard::model::loopback::{Server, says};
use serde_json::{Value, json};

use crate::harness::{Project, Ran, batch, merged, pick, script};

const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/local/external/probe.py");

fn external(project: &Project, agent: Value, spec: Value) -> Value {
    merged(project.team(json!({"topology": "External", "agents": null, "external": agent})), json!({"spec": spec}))
}

fn probe(project: &Project, behaviour: &str, spec: Value) -> Value {
    external(project, json!({"command": [frameworks::python(), PROBE, behaviour]}), spec)
}

fn one_try(name: &str) -> Value {
    batch(name, 1, json!({"execution": {"retries": 0}}))
}

#[track_caller]
fn assert_blocked(ran: &Ran, reason: &str, phrase: &str) {
    let status = ran.status();
    let stalled = status["conditions"].as_array().unwrap().iter().find(|it| it["type"] == "Stalled").unwrap();
    assert_eq!(pick(&status, &["phase", "completed", "crashed"]), json!(["Blocked", 0, 0]), "{status}");
    assert!(stalled["reason"] == reason && stalled["message"].as_str().unwrap().contains(phrase), "{stalled}");
}

async fn assert_tokens_are_the_servers(project: &Project) {
    let counted = project.sql("SELECT sum(input_tokens), sum(output_tokens), sum(overhead_tokens) FROM runs").await;
    let served = project.served().await;
    assert_eq!(counted, json!([[served["inputTokens"], served["outputTokens"], 0]]));
}

#[tokio::test]
async fn the_batchs_model_and_the_teams_settings_replace_the_programs() {
    let (project, seen) = (Project::new().await, Arc::new(Mutex::new(Vec::new())));
    let requests = seen.clone();
    let server = Server::start(move |request| {
        requests.lock().unwrap().push(request);
        async { says("FINAL ANSWER: 1001") }
    });
    let server = server.await.unwrap();
    let model = json!({"baseUrl": server.base_url, "temperature": 0.25, "seed": 3, "maxTokens": 50});
    let team = probe(&project, "once", json!({"model": model}));
    let ran = project.run(&[team, batch("sums", 1, json!({"model": {"name": "larger"}}))]).await;

    assert_eq!(pick(&ran.status(), &["passed", "formatValid"]), json!([1, 1]));
    let fields = ["model", "temperature", "seed", "max_tokens", "max_completion_tokens", "top_p"];
    assert_eq!(pick(&seen.lock().unwrap()[0], &fields), json!(["larger", 0.25, 3, 50, null, 0.5]));
    assert_eq!(project.sql("SELECT model_name, total_tokens, total_turns FROM runs").await, json!([["larger", 15, 1]]));
}

#[tokio::test]
async fn agents_that_call_side_by_side_have_each_step_traced_once() {
    let project = Project::new().await;
    assert_eq!(project.run(&[probe(&project, "parallel", json!({})), one_try("sums")]).await.status()["completed"], 1);

    let counts = "SELECT message_type, agent_name = 'user', count(*) FROM events GROUP BY 1, 2 ORDER BY 1, 2";
    let expected = json!([
        ["agent_message", false, 4],
        ["agent_message", true, 5],
        ["final_answer", null, 1],
        ["tool_call", false, 2],
        ["tool_result", false, 2],
    ]);
    assert_eq!(project.sql(counts).await, expected);
    // The server gave both calls one id.
    let paired = "SELECT r.tool_result, split_part(p.content, '] ', 2) FROM events c
        JOIN events r ON r.tool_call_id = c.tool_call_id AND r.message_type = 'tool_result'
        JOIN events p ON p.content LIKE '[System prompt of ' || c.agent_name || ']%'
        WHERE c.message_type = 'tool_call' ORDER BY 1";
    assert_eq!(project.sql(paired).await, json!([["1001 for left", "left"], ["1001 for right", "right"]]));
    assert_tokens_are_the_servers(&project).await;
}

#[tokio::test]
async fn a_stream_is_counted_though_its_client_asked_for_no_usage() {
    let project = Project::new().await;
    project.run(&[probe(&project, "stream", json!({})), one_try("sums")]).await.ok();
    assert_eq!(project.sql("SELECT final_answer FROM runs").await, json!([["0"]]));
    assert_tokens_are_the_servers(&project).await;
}

#[tokio::test]
async fn what_cannot_be_traced_is_never_sent_and_a_run_that_reached_no_model_is_not_scored() {
    let project = Project::new().await;
    let status = project.run(&[probe(&project, "astray", json!({})), one_try("sums")]).await.status();
    let steps = project.sql("SELECT coalesce(content, tool_name) FROM events WHERE seq > 1 ORDER BY seq").await;
    assert_eq!(steps, json!([["model"], ["model"], ["404 401 400"]]));
    assert_eq!((&status["crashed"], project.served().await), (&json!(1), Value::Null));
    let error = project.sql("SELECT left(error, 39) FROM runs").await;
    assert_eq!(error, json!([["no call reached the model: n is above 1"]]));
}

#[tokio::test]
async fn a_program_with_no_model_reads_its_attachment_and_writes_its_own_events() {
    let project = Project::new().await;
    project.write("note.txt", "1001");
    project.write(
        "tasks.jsonl",
        r#"{"id": "a", "question": "Read it.", "answer": 1001, "file_name": "note.txt", "documents": ["x"]}"#,
    );
    let tasks = batch("notes", 0, json!({"dataset": {"tasks": null, "path": "tasks.jsonl"}}));
    assert_eq!(project.run(&[probe(&project, "alone", json!({"model": null})), tasks]).await.status()["passed"], 1);

    let steps = "SELECT message_type, agent_name, coalesce(content, tool_args, tool_result, left(tool_error, 20))
        FROM events WHERE seq > 1 ORDER BY seq";
    let expected = json!([
        ["tool_call", "agent", "{\"n\":1}"],
        ["tool_result", "agent", "1001"],
        ["tool_error", "evalyard", "event 3 was left out"],
        ["agent_message", "reader", "attachments attempt documents events id prompt question"],
        ["agent_message", "agent", "FINAL ANSWER: 1001"],
        ["final_answer", null, "1001"],
    ]);
    assert_eq!(project.sql(steps).await, expected);
    assert_eq!(project.sql("SELECT model_name, total_tokens, overhead_tokens FROM runs").await, json!([[null, 7, 0]]));
}

#[tokio::test]
async fn the_teams_limits_end_a_run_which_is_scored_on_what_was_said() {
    let project = Project::new().await;
    let calls = script(json!({"calls": vec![json!({"name": "calculator"}); 9]}));
    for (name, behaviour, spec, ending, passed) in [
        ("messages", "endless", json!({"termination": {"maxMessages": 3}}), "max_messages", 1),
        ("tokens", "endless", json!({"termination": {"maxTotalTokens": 1}}), "token_limit", 1),
        ("rounds", "tools", merged(calls, json!({"termination": {"maxToolRounds": 2}})), "max_tool_rounds", 0),
        ("time", "asleep", json!({"termination": {"timeout": "1s"}}), "timeout", 0),
    ] {
        let status = project.run(&[probe(&project, behaviour, spec), one_try(name)]).await.status();
        assert_eq!(pick(&status, &["endings", "passed"]), json!([{ending: 1}, passed]), "{status}");
    }
    assert_eq!(project.served().await["calls"], 2 + 1 + 3);
}

#[tokio::test]
async fn a_full_context_is_an_ending_though_the_program_dies_of_it() {
    let project = Project::new().await;
    let full = async |_| (StatusCode::BAD_REQUEST, Json(json!({"error": {"code": "context_length_exceeded"}})));
    let server = Server::start(full).await.unwrap();
    let team = probe(&project, "once", json!({"model": {"baseUrl": server.base_url}}));
    assert_eq!(project.run(&[team, one_try("sums")]).await.status()["endings"], json!({"context_limit": 1}));
}

#[tokio::test]
async fn a_crash_keeps_the_end_of_standard_error_but_no_secret() {
    let project = Project::new().await;
    let env = json!([{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "PLANTED"}}}]);
    project.declare(&[probe(&project, "broken", json!({"external": {"env": env}})), one_try("sums")]);
    let ran =
        Ran::of(project.command(&["run", "-f", "eval.json", "-o", "json"]).env("PLANTED", "planted-token-123")).await;
    assert_eq!(ran.status()["crashed"], 1);
    let error = project.sql("SELECT error FROM runs").await[0][0].as_str().unwrap().to_owned();
    assert!(error.starts_with("the program exited with code 1") && error.ends_with("no luck with [secret]"), "{error}");
    let written = "SELECT coalesce(selector_reason, eval_meta #>> '{keys,0}') FROM events WHERE seq > 1";
    assert_eq!(project.sql(written).await, json!([["[secret]"], ["[secret]"]]));
}

#[tokio::test]
async fn a_fault_outside_the_program_blocks_the_batch_however_the_program_exits() {
    let project = Project::new().await;
    let down = Server::start(async |_| StatusCode::BAD_GATEWAY).await.unwrap();
    for (name, behaviour, spec, reason, phrase) in [
        ("key", "careless", script(json!({"requireKey": "other"})), "ModelUnavailable", "check the key"),
        ("down", "impatient", json!({"model": {"baseUrl": down.base_url}}), "ModelUnavailable", "502"),
        ("none", "careless", json!({"model": null}), "ModelUnavailable", "set spec.model"),
        ("other", "careless", json!({"model": {"protocol": "Anthropic"}}), "ModelUnavailable", "protocol: OpenAI"),
        ("absent", "", json!({"external": {"command": ["no-such-agent"]}}), "ToolUnavailable", "cannot start"),
    ] {
        assert_blocked(&project.run(&[probe(&project, behaviour, spec), one_try(name)]).await, reason, phrase);
    }
}

#[tokio::test]
async fn a_spent_budget_interrupts_the_run_and_a_changed_program_cannot_resume_it() {
    let project = Project::new().await;
    let budgeted =
        |tokens: u32| merged(one_try("sums"), json!({"spec": {"batchId": "b", "budget": {"tokens": tokens}}}));
    let team = probe(&project, "careless", json!({}));
    assert_blocked(&project.run(&[team.clone(), budgeted(1)]).await, "BudgetExhausted", "budget");

    for (field, value) in [("image", json!("other:2")), ("env", json!([{"name": "MODE", "value": "fast"}]))] {
        let changed = merged(team.clone(), json!({"spec": {"external": {field: value}}}));
        project.run(&[changed, budgeted(9_000)]).await.assert_fails_saying(&[&format!("external.{field}")]);
    }
    assert_eq!(project.run(&[team, budgeted(9_000)]).await.status()["completed"], 1);
}

#[tokio::test]
async fn settings_that_would_do_nothing_or_escape_the_trace_are_refused() {
    let project = Project::new().await;
    for (spec, phrase) in [
        (json!({"agents": [{"name": "a"}]}), "spec.agents would do nothing"),
        (json!({"external": null}), "spec.external is missing"),
        (json!({"external": {"url": "http://127.0.0.1:1"}}), "either command or url"),
        (json!({"external": {"env": [{"name": "OPENAI_BASE_URL", "value": "x"}]}}), "Evalyard sets OPENAI_BASE_URL"),
        (json!({"topology": "RoundRobin", "agents": [{"name": "a"}]}), "set topology: External"),
        (json!({"topology": null, "external": null, "model": null, "agents": [{"name": "a"}]}), "spec.model is"),
    ] {
        project.run(&[probe(&project, "once", spec), one_try("sums")]).await.assert_fails_saying(&[phrase]);
    }
}
