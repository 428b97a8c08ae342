//! The commands that work on results.

use std::{
    collections::BTreeMap,
    future::ready,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{http::StatusCode, response::IntoResponse};
use evalyard::model::loopback::{Server, says};
use serde_json::{Value, json};

use crate::{
    harness::{Project, batch, pick, script},
    reading::{rows, two_batches, view},
};

#[tokio::test]
async fn retry_runs_only_what_crashed_and_judges_again_by_the_same_gate() {
    let (project, broken) = (Project::new().await, Arc::new(AtomicBool::new(true)));
    let is_broken = broken.clone();
    let model = Server::start(move |request| {
        let fails = is_broken.load(Ordering::SeqCst) && request.to_string().contains("is 2 +");
        ready(if fails { StatusCode::BAD_REQUEST.into_response() } else { says("FINAL ANSWER: 1002").into_response() })
    });
    let model = model.await.unwrap();
    let spec = json!({"execution": {"retries": 0}, "gate": {"pass": 0.9, "warn": 0.3}});
    let team = project.team(json!({"model": {"baseUrl": model.base_url}}));
    let strict = batch("strict", 3, json!({"execution": {"retries": 0}, "gate": {"pass": 0.9, "enforce": true}}));
    let ran = project.run(&[team, strict, batch("sums", 3, spec)]).await;
    assert_eq!(ran.status()["verdict"], "INCONCLUSIVE");

    broken.store(false, Ordering::SeqCst);
    let retried = view(&project, &["retry", "sums"]).await;
    assert_eq!(pick(&retried, &["retried", "crashed", "passed", "verdict"]), json!([1, 0, 1, "WARN"]));
    assert_eq!(
        project.sql("SELECT try FROM runs WHERE batch_id = 'sums' ORDER BY task_id").await,
        json!([[1], [2], [1]])
    );
    assert_eq!(view(&project, &["batches"]).await[0]["verdict"], "WARN");
    assert_eq!(view(&project, &["retry", "sums"]).await["retried"], 0);
    assert_eq!(project.evalyard(&["retry", "strict"]).await.code, Some(3));
}

#[tokio::test]
async fn an_experiment_is_concluded_from_the_paired_comparison() {
    let project = Project::new().await;
    two_batches(&project).await.ok();
    for (name, before, after, outcome) in [("up", "v1", "v2", "supported"), ("down", "v2", "v1", "refuted")] {
        let propose = ["experiment", "propose", name, "--hypothesis", "Checking helps", "--before", before];
        project.evalyard(&propose).await.ok();
        project.evalyard(&propose).await.assert_fails_saying(&["already"]);
        project.evalyard(&["experiment", "conclude", name]).await.assert_fails_saying(&["--after"]);
        assert_eq!(view(&project, &["experiment", "conclude", name, "--after", after]).await["outcome"], outcome);
    }
    let listed = view(&project, &["experiment", "list"]).await;
    assert_eq!(rows(&listed, &["name", "batchAfter"]), json!([["up", "v2"], ["down", "v1"]]));
    assert_eq!(listed[0]["paired"]["fixed"], 8);

    project
        .evalyard(&["experiment", "propose", "own", "--hypothesis", "?", "--before", "v1", "--after", "v1"])
        .await
        .ok();
    project.evalyard(&["experiment", "conclude", "own", "--after", "v2"]).await.assert_fails_saying(&["is about v1"]);
}

#[tokio::test]
async fn grounding_tells_apart_teams_that_both_pass() {
    let project = Project::new().await;
    let model = Server::start(|request: Value| {
        let cites = if request["model"] == "citing" { "\"capital of Norway\" [Oslo]" } else { "" };
        ready(match request["messages"].as_array().unwrap().last().unwrap()["role"] == "tool" {
            true => says(&format!("{cites}\nFINAL ANSWER: Oslo")),
            false => {
                let function = json!({"name": "search_documents", "arguments": r#"{"query": "Norway"}"#});
                let message =
                    json!({"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]});
                axum::Json(json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]}))
            }
        })
    });
    let model = model.await.unwrap();
    let task = json!({
        "question": "What is Norway's capital?", "answer": "Oslo",
        "documents": [{"title": "Oslo", "text": "Oslo is the capital of Norway."}, {"title": "Rome", "text": "In Italy."}],
        "annotator_meta": {"supporting_facts": [["Oslo", 0], ["Rome", 0]]},
    });
    project.write("tasks.jsonl", task.to_string());
    let team = json!({"model": {"baseUrl": model.base_url}, "agents": [{"name": "a", "tools": ["search_documents"]}]});
    let of = |name| batch(name, 0, json!({"model": {"name": name}, "dataset": {"tasks": null, "path": "tasks.jsonl"}}));
    project.run(&[project.team(team), of("silent"), of("citing")]).await.ok();

    for name in ["silent", "citing", "citing"] {
        project.evalyard(&["grounding", name]).await.ok();
    }
    project.evalyard(&["prune", "traces", "citing", "--yes"]).await.ok();
    project.evalyard(&["grounding", "citing"]).await.ok();
    let comparison = view(&project, &["compare", "silent", "citing"]).await;
    let figures = |side: &Value| pick(&side["grounding"], &["score", "quotesFound", "factsRetrieved", "factsCited"]);
    assert_eq!(figures(&comparison["baseline"]), json!([0.0, 0, 0.5, 0.0]));
    assert_eq!(figures(&comparison["candidates"][0]), json!([1.0, 1, 0.5, 0.5]));
    assert!(project.evalyard(&["report", "citing"]).await.ok().contains("1 of 1 quotes found"));
}

#[tokio::test]
async fn each_export_holds_every_run_and_the_complete_one_every_row() {
    let project = Project::new().await;
    let ran =
        project.run(&[project.team(script(json!({"accuracy": 0}))), batch("sums", 3, json!({"attempts": 2}))]).await;
    ran.ok();
    project.evalyard(&["label", "sums", "t2", "--failure-stage", "tool", "--root-cause", "misread"]).await.ok();
    let groups = view(&project, &["failures", "sums"]).await["groups"].take();
    assert_eq!(rows(&groups, &["failureStage", "runs"]), json!([[null, 4], ["tool", 2]]));

    let export = async |flags: &[&str]| project.evalyard(&[&["export", "sums"], flags].concat()).await.ok().to_owned();
    let lines = |text: String| -> Vec<Value> { text.lines().map(|line| serde_json::from_str(line).unwrap()).collect() };
    assert_eq!(
        pick(&lines(export(&[]).await)[2], &["task_id", "gold_answer", "root_cause"]),
        json!(["t2", "1002", "misread"])
    );
    let events = export(&["--events", "-o", "csv"]).await;
    let events: Vec<BTreeMap<String, String>> =
        csv::Reader::from_reader(events.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(project.sql("SELECT count(*) FROM events").await, json!([[events.len()]]));
    assert_eq!([&events[0]["task_id"], &events[0]["agent_name"]], ["t1", "user"]);
    assert_eq!(export(&["-o", "junit"]).await.matches("<failure ").count(), 6);
    assert_eq!(rows(&lines(export(&["-o", "gaia"]).await).into(), &["task_id"]), json!([["t1"], ["t2"], ["t3"]]));
    let hotpot: Value = serde_json::from_str(&export(&["-o", "hotpotqa", "--attempt", "2"]).await).unwrap();
    assert!(hotpot["answer"]["t3"].is_string() && hotpot["sp"]["t3"].is_array());

    // Any table that a later change adds for batches must be exported too, or named here.
    let all = lines(export(&["--all"]).await);
    assert_eq!(all.last().unwrap()["rows"], all.len() - 2);
    let tables = "SELECT polrelid::regclass::text FROM pg_policy WHERE polrelid <> 'mv_batch_summary'::regclass";
    for table in project.sql(tables).await.as_array().unwrap().iter().map(|row| row[0].as_str().unwrap()) {
        let exported = all.iter().filter(|line| line["table"] == table).count();
        assert_eq!(project.sql(&format!("SELECT count(*) FROM {table}")).await, json!([[exported]]), "{table}");
    }
}

#[tokio::test]
async fn prune_deletes_only_what_is_named_and_only_when_told() {
    let project = Project::new().await;
    two_batches(&project).await.ok();
    let left = "SELECT (SELECT count(DISTINCT run_id) FROM events) events, (SELECT count(*) FROM tries) tries,
        (SELECT count(*) FROM runs) runs, (SELECT count(*) FROM history) entries";
    project.evalyard(&["prune", "batches", "--yes"]).await.assert_fails_saying(&["say which"]);
    assert!(project.evalyard(&["prune", "batches", "*"]).await.ok().contains("would delete"));
    project.evalyard(&["prune", "batches", "--older-than", "1d", "--yes"]).await.ok();
    assert_eq!(project.sql(left).await, json!([[16, 16, 16, 2]]));

    project.evalyard(&["prune", "traces", "v2", "--yes"]).await.ok();
    assert_eq!(project.sql(left).await, json!([[8, 16, 16, 2]]));
    assert!(project.evalyard(&["report", "v2"]).await.ok().contains("pruned"));
    project.evalyard(&["grounding", "v2"]).await.assert_fails_saying(&["pruned"]);
    project.evalyard(&["prune", "batches", "v1", "--yes"]).await.ok();
    assert_eq!(project.sql(left).await, json!([[0, 8, 8, 1]]));
}
