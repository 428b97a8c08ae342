//! `evalyard run`, from a manifest to a verdict.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use axum::http::StatusCode;
use evalyard::model::loopback::{Server, says};
use serde_json::json;

use crate::harness::{Project, Ran, batch, merged, pick, script, sum};

#[tokio::test]
async fn status_sql_and_the_model_server_agree() {
    let project = Project::new().await;
    let price = json!({"model": {"price": {"inputPerMillion": 2, "outputPerMillion": 10}}});
    let team = project.team(merged(script(json!({"accuracy": 0.6, "latencyMs": 20})), price));
    let ran = project.run(&[team, batch("sums", 20, json!({"attempts": 3, "execution": {"parallelism": 5}}))]).await;
    ran.ok();

    let (status, served) = (ran.status(), project.served().await);
    assert_eq!(pick(&status, &["phase", "total", "completed", "formatValid"]), json!(["Completed", 60, 60, 60]));
    assert_eq!(pick(&status["tokens"], &["input", "output"]), pick(&served, &["inputTokens", "outputTokens"]));
    assert_eq!(served["peakInFlight"], 5);
    let dollars =
        (served["inputTokens"].as_f64().unwrap() * 2.0 + served["outputTokens"].as_f64().unwrap() * 10.0) / 1e6;
    assert!((status["costUsd"].as_f64().unwrap() - dollars).abs() < 1e-9);

    let expected = json!([[status["passed"], status["passAt1"], status["tokens"]["total"]]]);
    let from_runs = "SELECT count(*) FILTER (WHERE success), avg(success::int)::float8, sum(total_tokens) FROM runs";
    assert_eq!(project.sql(from_runs).await, expected);
    assert_eq!(project.sql("SELECT passed, pass_at_1, total_tokens FROM mv_batch_summary").await, expected);
    assert_eq!(project.sql("SELECT sum(tokens) FROM events").await, json!([[status["tokens"]["total"]]]));
    assert_eq!(project.sql("SELECT verdict FROM mv_batch_summary").await, json!([["PASS"]]));
}

#[tokio::test]
async fn a_trace_holds_each_step_in_order() {
    let project = Project::new().await;
    let agents = json!([{"name": "solver", "tools": ["calculator"]}, {"name": "critic", "prompt": "Say APPROVE."}]);
    let team = json!({"agents": agents, "termination": {"approveText": "APPROVE", "approveBy": ["critic"]}});
    project.run(&[project.team(team), batch("sums", 1, json!({}))]).await.ok();

    assert_eq!(
        project.sql("SELECT seq, message_type, agent_name FROM events ORDER BY event_id").await,
        json!([
            [1, "agent_message", "user"],
            [2, "tool_call", "solver"],
            [3, "tool_result", "solver"],
            [4, "agent_message", "solver"],
            [5, "agent_message", "critic"],
            [6, "final_answer", null],
        ])
    );
    let result = "SELECT terminated_by, final_answer, gold_answer, total_turns, overhead_tokens, topology
                  FROM runs JOIN tasks USING (dataset_key, task_id) JOIN teams USING (team_id)";
    assert_eq!(project.sql(result).await, json!([["approve", "1001", "1001", 2, 0, "RoundRobin"]]));
}

#[tokio::test]
async fn verdicts_make_a_streak_that_another_scope_does_not_disturb() {
    let project = Project::new().await;
    let mut seen = Vec::new();
    for (name, accuracy, scope) in [("a", 0.0, "real"), ("b", 0.6, "real"), ("c", 1.0, "trial"), ("d", 0.6, "real")] {
        let spec = json!({"gate": {"pass": 0.95, "warn": 0.2, "enforce": true}, "history": {"scope": scope}});
        let ran = project.run(&[project.team(script(json!({"accuracy": accuracy}))), batch(name, 20, spec)]).await;
        seen.push(json!([ran.status()["streak"], ran.status()["history"]["ignored"], ran.code]));
    }
    assert_eq!(json!(seen), json!([["HARD-FAILx1", 0, 3], ["WARNx1", 0, 0], ["PASSx1", 2, 0], ["WARNx2", 1, 0]]));
}

#[tokio::test]
async fn a_named_baseline_may_come_later_in_the_file_but_must_exist() {
    let project = Project::new().await;
    let worse = batch("new", 20, merged(script(json!({"accuracy": 0.2})), json!({"gate": {"baseline": "old"}})));
    project.run(&[project.team(json!({})), worse.clone()]).await.assert_fails_saying(&["gate.baseline", "\"old\""]);
    assert!(project.served().await.is_null());

    let ran = project.run(&[project.team(json!({})), worse, batch("old", 20, json!({}))]).await;
    assert_eq!(ran.json()["items"][0]["status"]["verdict"], "HARD-FAIL");
}

#[tokio::test]
async fn crashes_lower_only_the_rate_of_all_and_make_the_verdict_inconclusive() {
    let project = Project::new().await;
    let doomed = (3..=10).map(|n| json!({"question": format!("What is {n} + 777?"), "answer": 0}));
    let tasks: Vec<_> = [sum(1), merged(sum(2), json!({"answer": 0}))].into_iter().chain(doomed).collect();
    let spec = json!({"dataset": {"tasks": tasks}, "execution": {"retries": 1}});
    let status = project.run(&[project.team(script(json!({"failOn": "777"}))), batch("some", 0, spec)]).await.status();
    let figures = ["crashed", "passAt1", "passAt1OfAll", "verdict", "streak"];
    assert_eq!(pick(&status, &figures), json!([8, 0.5, 0.1, "INCONCLUSIVE", null]));
    let crashes = "SELECT DISTINCT try, terminated_by, success, error LIKE '%500%' FROM runs WHERE status = 'crashed'";
    assert_eq!(project.sql(crashes).await, json!([[2, "error", null, true]]));

    let spec = json!({"execution": {"retries": 0, "parallelism": 10}});
    let status = project.run(&[project.team(script(json!({"failOn": "What"}))), batch("all", 10, spec)]).await.status();
    assert_eq!(pick(&status, &figures), json!([10, null, null, "INCONCLUSIVE", null]));
}

#[tokio::test]
async fn crashes_in_a_row_halt_the_batch() {
    let project = Project::new().await;
    let spec = json!({"execution": {"retries": 0, "parallelism": 1, "haltAfterCrashes": 2}});
    let ran = project.run(&[project.team(script(json!({"failOn": "What"}))), batch("sums", 9, spec)]).await;
    ran.assert_fails_saying(&["TooManyCrashes", "500"]);
    assert_eq!(pick(&ran.status(), &["phase", "crashed", "pending"]), json!(["Blocked", 2, 7]));
}

#[tokio::test]
async fn a_wrong_key_blocks_the_batch_and_the_right_one_finishes_it() {
    let project = Project::new().await;
    let key = json!({"model": {"apiKeySecretRef": {"name": "llm", "key": "TEST_MODEL_KEY"}}});
    let team = project.team(merged(script(json!({"requireKey": "right"})), key));
    project.run(&[team, batch("sums", 50, json!({}))]).await.assert_fails_saying(&["TEST_MODEL_KEY", "not set"]);

    let with_key =
        async |key| Ran::of(project.command(&["run", "-f", "eval.json", "-ojson"]).env("TEST_MODEL_KEY", key)).await;
    let ran = with_key("sk-wrong-secret").await;
    ran.assert_fails_saying(&["ModelUnavailable"]);
    assert_eq!(pick(&ran.status(), &["crashed", "pending"]), json!([0, 50]));
    assert_eq!(project.sql("SELECT count(*) FROM tries").await, json!([[8]]));
    assert!(!format!("{ran:?}{}", project.sql("SELECT * FROM tries, batches").await).contains("wrong-secret"));

    assert_eq!(with_key("right").await.status()["passed"], 50);
}

#[tokio::test]
async fn an_exhausted_quota_costs_one_call_a_slot_and_crashes_nothing() {
    let (project, calls) = (Project::new().await, Arc::new(AtomicU32::new(0)));
    let count = calls.clone();
    let model = Server::start(move |_| {
        count.fetch_add(1, Ordering::SeqCst);
        std::future::ready((
            StatusCode::TOO_MANY_REQUESTS,
            json!({"error": {"type": "insufficient_quota"}}).to_string(),
        ))
    });
    let model = model.await.unwrap();
    let ran =
        project.run(&[project.team(json!({"model": {"baseUrl": model.base_url}})), batch("sums", 50, json!({}))]).await;
    ran.assert_fails_saying(&["ModelUnavailable", "no quota"]);
    assert_eq!(pick(&ran.status(), &["crashed", "pending"]), json!([0, 50]));
    assert_eq!(calls.load(Ordering::SeqCst), 8);
}

#[tokio::test]
async fn any_reply_can_be_stored() {
    let project = Project::new().await;
    // As text, since no Rust string can hold half of a surrogate pair.
    let reply = says("'); DROP TABLE runs; --\nFINAL ANSWER: a\0b HALF").0.to_string().replace("HALF", r"\ud83d");
    let model = Server::start(move |_| std::future::ready(reply.clone())).await.unwrap();
    project.run(&[project.team(json!({"model": {"baseUrl": model.base_url}})), batch("sums", 1, json!({}))]).await.ok();
    assert_eq!(project.sql("SELECT final_answer, success FROM runs").await, json!([["a\u{fffd}b \u{fffd}", false]]));
}

#[tokio::test]
async fn init_and_run_work_with_no_database_given() {
    let project = Project::new().await;
    project.evalyard(&["init", "--provider", "ollama", "--base-url", &project.model.base_url]).await.ok();
    let ran = Ran::of(project.command(&["run", "-f", "evalyard.yaml"]).env_remove("EVALYARD_DATABASE_URL")).await;
    assert!(ran.ok().contains("PASSx1"), "{ran:#?}");
    assert!(ran.stderr.contains(&*project.path("data/evalyard").to_string_lossy()), "{ran:#?}");
}
