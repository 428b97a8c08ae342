//! Budgets stop spending, score nothing that they cut short, and can be raised.

use axum::Json;
use evalyard::{
    api::Budget,
    model::loopback::{Server, says},
};
use serde_json::{Value, json};

use crate::harness::{Project, batch, merged, pick};

/// Two agents on `server`, so a run makes two calls. A token costs a cent.
fn pair(project: &Project, server: &Server) -> Value {
    let model = json!({"baseUrl": server.base_url, "price": {"inputPerMillion": 1e4, "outputPerMillion": 1e4}});
    project.team(json!({"model": model, "agents": [{"name": "a"}, {"name": "b"}]}))
}

/// Each call takes 15 tokens.
async fn model() -> Server {
    Server::start(async |_| says("FINAL ANSWER: 1001")).await.unwrap()
}

#[tokio::test]
async fn a_run_that_the_budget_cuts_short_is_not_scored_and_goes_again_once_it_is_raised() {
    let (project, server) = (Project::new().await, model().await);
    let run = async |budget| {
        let spec = json!({"budget": budget, "execution": {"parallelism": 1, "retries": 0}});
        project.run(&[pair(&project, &server), batch("sums", 4, spec)]).await
    };
    let figures = ["batchId", "phase", "completed", "crashed", "pending", "costUsd"];

    let ran = run(json!({"tokens": 40})).await;
    ran.assert_fails_saying(&["BudgetExhausted", "40 tokens"]);
    assert_eq!(pick(&ran.status(), &figures), json!(["sums", "Blocked", 1, 0, 3, 0.45]));
    assert_eq!(pick(&run(json!({"tokens": 40})).await.status(), &figures), pick(&ran.status(), &figures));
    assert_eq!(pick(&run(json!({"usd": 0.7})).await.status(), &figures), json!(["sums", "Blocked", 2, 0, 2, 0.75]));
    // The last call passes the budget, and leaves nothing to block.
    assert_eq!(pick(&run(json!({"usd": 1.3})).await.status(), &figures), json!(["sums", "Completed", 4, 0, 0, 1.35]));
}

#[tokio::test]
async fn the_overshoot_is_at_most_the_calls_in_flight_whatever_the_number_of_workers() {
    let (project, server) = (Project::new().await, model().await);
    let spec = json!({"budget": {"tokens": 600}, "execution": {"parallelism": 6}});
    project
        .run(&[pair(&project, &server), batch("sums", 90, merged(spec.clone(), json!({"suspend": true})))])
        .await
        .ok();
    project.declare(&[pair(&project, &server), batch("sums", 90, spec)]);
    futures::future::join_all([(); 3].map(|()| project.evalyard(&["run", "-f", "eval.json"]))).await;
    let spent = project.sql("SELECT spent_tokens, calls_answered * 15 FROM batches").await;
    assert!((600..600 + 6 * 15).contains(&spent[0][0].as_u64().unwrap()) && spent[0][0] == spent[0][1], "{spent}");
}

#[tokio::test]
async fn a_server_that_reports_no_usage_still_uses_up_the_budget() {
    let project = Project::new().await;
    let server = Server::start(async |_| Json(json!({"choices": [{"message": {"content": "FINAL ANSWER: 1"}}]})));
    let server = server.await.unwrap();
    let ran = project.run(&[pair(&project, &server), batch("sums", 90, json!({"budget": {"usd": 5}}))]).await;
    ran.assert_fails_saying(&["BudgetExhausted", "$5"]);
    assert_eq!(pick(&ran.status()["tokens"], &["total", "incomplete"]), json!([0, true]));
}

#[tokio::test]
async fn dollars_are_refused_unless_every_model_has_a_price() {
    let (project, server) = (Project::new().await, model().await);
    let agents = json!([{"name": "a"}, {"name": "b", "model": {"name": "unpriced"}}]);
    let team = merged(pair(&project, &server), json!({"spec": {"agents": agents}}));
    let ran = project.run(&[team, batch("sums", 1, json!({"budget": {"usd": 1}}))]).await;
    ran.assert_fails_saying(&["budget.usd", "unpriced"]);
}

#[tokio::test]
async fn batches_that_share_a_budget_stop_together() {
    let (project, server) = (Project::new().await, model().await);
    let store = project.store().await;
    let sharing = |name| {
        let batch = batch(name, 2, json!({"execution": {"parallelism": 1}}));
        merged(batch, json!({"metadata": {"annotations": {Budget::SHARED_ANNOTATION: "grid"}}}))
    };
    let run = async |tokens| {
        store.set_shared_budget("default", "grid", Budget { tokens: Some(tokens), usd: None }).await.unwrap();
        let ran = project.run(&[pair(&project, &server), sharing("one"), sharing("two")]).await;
        let shared = store.shared_budget("default", "grid").await.unwrap();
        (ran.status()["phase"].take(), shared.spent_tokens, shared.spent_usd, shared.exhausted)
    };
    assert_eq!(run(70).await, (json!("Blocked"), 75, 0.75, true));
    assert_eq!(run(500).await, (json!("Completed"), 135, 1.35, false));
}
