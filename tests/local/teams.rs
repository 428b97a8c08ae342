//! Topologies, prompts and imported teams, from the manifest to the database.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use axum::{Json, http::StatusCode, response::IntoResponse};
use evalyard::model::loopback::{Server, says};
use serde_json::{Value, json};

use crate::harness::{Project, batch, pick};

fn agents(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name, "model": {"name": name}})).collect()
}

/// Fault M7.
#[tokio::test]
async fn a_selector_team_with_a_crashed_try_counts_what_the_server_counted() {
    let project = Project::new().await;
    let (billed, solver_calls) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let counter = billed.clone();
    let server = Server::start(move |request| {
        let text = request["messages"].to_string();
        let reply = match request["model"].as_str().unwrap() {
            "selector" if text.contains("A plan.") => Some("NEXT: solver"),
            "selector" => Some("NEXT: planner"),
            "solver" if text.contains("What is") && solver_calls.fetch_add(1, Ordering::SeqCst) == 0 => None,
            "solver" => Some("FINAL ANSWER: 1001"),
            _ => Some("A plan."),
        };
        let response = reply.map(|reply| {
            counter.fetch_add(100, Ordering::SeqCst);
            let Json(mut response) = says(reply);
            response["usage"] = json!({"prompt_tokens": 80, "completion_tokens": 20});
            Json(response)
        });
        async { response.ok_or((StatusCode::BAD_REQUEST, "not this one")).into_response() }
    });
    let server = server.await.unwrap();
    let team = project.team(json!({
        "model": {"baseUrl": server.base_url, "name": "selector"},
        "topology": "Selector",
        "agents": agents(&["planner", "solver", "critic"]),
    }));

    let status = project.run(&[team, batch("sums", 1, json!({}))]).await.status();
    let billed = billed.load(Ordering::SeqCst);
    assert_eq!(
        pick(&status["tokens"], &["input", "output", "overhead", "total"]),
        json!([160, 40, billed - 200, billed])
    );
    let run = project.sql("SELECT try, success, total_tokens, overhead_tokens FROM runs").await;
    assert_eq!(run, json!([[2, true, 200, billed - 200]]));
    let picks = "SELECT selected_next_agent, selector_reason, tokens FROM events \
                 WHERE message_type = 'selector_decision' AND try = 2 ORDER BY seq";
    assert_eq!(project.sql(picks).await, json!([["planner", "NEXT: planner", null], ["solver", "NEXT: solver", null]]));
}

#[tokio::test]
async fn parallel_branches_and_an_evaluator_leave_a_gapless_trace() {
    let project = Project::new().await;
    let branches = ["a", "b", "c", "d"];
    let mut members: Vec<_> = branches.map(|name| json!({"name": name, "tools": ["calculator"]})).into();
    members.extend([
        json!({"name": "chair"}),
        json!({"name": "judge", "evaluator": {"mode": "observe", "of": ["chair"]}}),
    ]);
    let edges = branches.map(|from| json!({"from": from, "to": "chair"}));
    let team = project.team(json!({"topology": "Graph", "agents": members, "graph": {"edges": edges}}));

    let status = project.run(&[team, batch("sums", 6, json!({}))]).await.status();
    assert_eq!(pick(&status, &["passed", "endings"]), json!([6, {"finished": 6}]));
    let traces = "SELECT DISTINCT count(*), max(seq), sum(tokens) = max(total_tokens) AS adds_up, \
                  max(eval_meta ->> 'agent') AS judged FROM events JOIN runs USING (run_id) GROUP BY run_id";
    assert_eq!(project.sql(traces).await, json!([[16, 16, true, "chair"]]));
}

#[tokio::test]
async fn a_prompt_from_a_config_map_is_frozen_as_its_text() {
    let project = Project::new().await;
    let prompts =
        |text| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "p"}, "data": {"k": text}});
    let team = project.team(json!({"agents": [{"name": "a", "promptConfigMapRef": {"name": "p", "key": "k"}}]}));
    let sums = batch("sums", 1, json!({"batchId": "fixed"}));

    project.run(&[team.clone(), sums.clone()]).await.assert_fails_saying(&["promptConfigMapRef", "no ConfigMap p"]);
    project.run(&[prompts("Add."), team.clone(), sums.clone()]).await.ok();
    project.run(&[project.team(json!({"agents": [{"name": "a", "prompt": "Add."}]})), sums.clone()]).await.ok();
    project.run(&[prompts("Guess."), team, sums]).await.assert_fails_saying(&["ConditionsChanged", "agents[0].prompt"]);
    assert_eq!(project.served().await["calls"], 1);
}

#[tokio::test]
async fn a_template_that_one_task_cannot_fill_in_is_refused_before_any_call() {
    let project = Project::new().await;
    let team = project.team(json!({"taskTemplate": "What is {{ question }} * {{ labels.factor }}?"}));
    let tasks = |labels| {
        let first = json!({"id": "t1", "question": "6", "answer": 42, "labels": {"factor": "7"}});
        let second = json!({"id": "t2", "question": "2", "answer": 6, "labels": labels});
        batch("sums", 0, json!({"dataset": {"tasks": [first, second]}}))
    };
    project.run(&[team.clone(), tasks(json!({}))]).await.assert_fails_saying(&["spec.taskTemplate", "\"t2\""]);
    assert_eq!(project.served().await, Value::Null);
    assert_eq!(project.run(&[team, tasks(json!({"factor": "3"}))]).await.status()["passed"], 2);
}

#[tokio::test]
async fn an_import_keeps_each_model_and_lists_what_it_leaves_out() {
    let project = Project::new().await;
    let part = |class: &str, config| json!({"provider": format!("autogen.{class}"), "config": config});
    let agent = |name, model| {
        let client = part("OpenAIChatCompletionClient", model);
        part("AssistantAgent", json!({"name": name, "system_message": "Fill in {{ name }}.", "model_client": client}))
    };
    let conditions = [
        part("TimeoutTermination", json!({"timeout_seconds": 90.0})),
        part("SourceMatchTermination", json!({"sources": ["b"]})),
        part("ExternalTermination", json!({})),
    ];
    let team = json!({
        "participants": [
            agent("a", json!({"model": "large", "temperature": 0.5, "top_p": 0.9, "api_key": "sk-unmasked"})),
            agent("b", json!({"model": "small", "top_p": 0.9, "base_url": project.model.base_url})),
            part("UserProxyAgent", json!({"name": "person"})),
        ],
        "termination_condition": part("OrTerminationCondition", json!({"conditions": conditions})),
    });
    project.write("My Team.json", part("RoundRobinGroupChat", team).to_string());

    let imported = project.evalyard(&["import-team", "My Team.json", "-o", "json"]).await;
    assert!(!imported.ok().contains("sk-unmasked"));
    assert!(["person is left out", "ExternalTermination is left out"].iter().all(|it| imported.stderr.contains(it)));
    let team: evalyard::api::EvalTeam = serde_json::from_value(imported.json()).unwrap();
    let models =
        team.spec.models().map(|it| json!([it.name, it.temperature, it.extra_body, it.api_key_secret_ref.is_some()]));
    assert_eq!(
        models.collect::<Value>(),
        json!([["large", 0.5, {"top_p": 0.9}, true], ["small", null, {"top_p": 0.9}, false]])
    );
    assert_eq!(pick(&imported.json()["spec"]["termination"], &["timeout", "stopAfter"]), json!(["90s", ["b"]]));
    assert_eq!(team.metadata.name.unwrap(), "my-team");

    project.write("other.json", "{}");
    project.evalyard(&["import-team", "other.json"]).await.assert_fails_saying(&["other.json", "dump_component"]);
}
