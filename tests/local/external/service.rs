//! An agent that is running already.

use axum::{Json, http::StatusCode};
use evalyard::model::loopback::Server;
use serde_json::{Value, json};

use super::{assert_blocked, assert_tokens_are_the_servers, external, one_try};
use crate::harness::{Project, batch};

fn team(project: &Project, service: &Server) -> Value {
    external(project, json!({"url": format!("{}/messages", service.base_url)}), json!({}))
}

#[tokio::test]
async fn a_service_is_posted_each_task_and_calls_the_model_at_the_runs_address() {
    let project = Project::new().await;
    let service = Server::start(async |task: Value| {
        let client = evalyard::http::builder(false).unwrap().no_proxy().build().unwrap();
        let url = format!("{}/chat/completions", task["env"]["OPENAI_BASE_URL"].as_str().unwrap());
        let request = json!({"messages": [{"role": "user", "content": task["prompt"]}]});
        let said: Value = client.post(url).json(&request).send().await.unwrap().json().await.unwrap();
        let events = json!([{"message_type": "evaluator_score", "content": "Fine."}]);
        Json(json!({"reply": said["choices"][0]["message"]["content"], "events": events}))
    });
    let service = service.await.unwrap();
    assert_eq!(project.run(&[team(&project, &service), batch("sums", 5, json!({}))]).await.status()["passed"], 5);

    let kinds = "SELECT DISTINCT array_agg(message_type ORDER BY seq) FROM events GROUP BY run_id";
    assert_eq!(
        project.sql(kinds).await,
        json!([[["agent_message", "agent_message", "evaluator_score", "final_answer"]]])
    );
    assert_tokens_are_the_servers(&project).await;
}

#[tokio::test]
async fn a_services_error_is_a_crash_and_its_outage_blocks_the_batch() {
    let project = Project::new().await;
    let broken = Server::start(async |_| (StatusCode::INTERNAL_SERVER_ERROR, "KeyError")).await.unwrap();
    assert_eq!(project.run(&[team(&project, &broken), one_try("broken")]).await.status()["crashed"], 1);
    assert_eq!(project.sql("SELECT error FROM runs").await[0][0], "the agent's service answered HTTP 500\nKeyError");

    for (name, code, phrase) in [("key", 401, "external.apiKeySecretRef"), ("down", 503, "is down")] {
        let service = Server::start(move |_| async move { StatusCode::from_u16(code).unwrap() }).await.unwrap();
        assert_blocked(&project.run(&[team(&project, &service), one_try(name)]).await, "ToolUnavailable", phrase);
    }
}
