//! Mistakes are named before anything is spent.

use serde_json::json;

use crate::harness::{Project, batch, merged, pick, sum};

#[tokio::test]
async fn a_mistake_in_any_batch_is_named_and_nothing_is_spent() {
    let project = Project::new().await;
    let from_map = json!({"dataset": {"tasks": null, "configMap": {"name": "nowhere", "key": "tasks.jsonl"}}});
    let cases = [
        (json!({}), json!({"atempts": 3}), ["atempts", "attempts"]),
        (json!({"agents": [{"name": "a", "tools": ["calculater"]}]}), json!({}), ["calculater", "calculator"]),
        (json!({}), from_map, ["ConfigMap nowhere", "not found"]),
        (json!({}), json!({"dataset": {"tasks": null, "path": "lost.jsonl"}}), ["lost.jsonl", "dataset.path"]),
        (json!({}), json!({"team": "solvers"}), ["no EvalTeam \"solvers\"", "\"solver\""]),
        (json!({}), json!({"teamHash": "abc"}), ["version abc", "team solver"]),
        (json!({}), json!({"batchId": "good"}), ["BatchIdInUse", "EvalBatch good"]),
        (json!({}), json!({"execution": {"workers": 2}}), ["workers", "mode: Pooled"]),
    ];
    for (team, spec, phrases) in cases {
        let resources = [project.team(team), batch("good", 1, json!({})), batch("bad", 1, spec)];
        project.run(&resources).await.assert_fails_saying(&phrases);
    }
    assert!(project.served().await.is_null());
}

#[tokio::test]
async fn tasks_come_from_a_config_map_or_from_a_path_beside_the_manifest() {
    let project = Project::new().await;
    let lines = format!("{}\n{}\n", sum(1), sum(2));
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "data": {"t.jsonl": lines}});
    let from = |name, source: serde_json::Value| batch(name, 0, json!({"dataset": source}));
    let mapped = from("mapped", json!({"tasks": null, "configMap": {"name": "m", "key": "t.jsonl"}}));
    project.write("sub/tasks.jsonl", lines);
    project.write("sub/batch.json", from("filed", json!({"tasks": null, "path": "tasks.jsonl"})).to_string());
    project.declare(&[project.team(json!({})), map, mapped]);

    project.evalyard(&["run", "-f", "eval.json", "sub/batch.json", "-n", "lab"]).await.ok();
    let summaries = project.sql("SELECT namespace, batch_id, passed FROM mv_batch_summary ORDER BY 2").await;
    assert_eq!(summaries, json!([["lab", "filed", 2], ["lab", "mapped", 2]]));
    assert_eq!(project.sql("SELECT count(*) FROM tasks").await, json!([[2]]));
}

#[tokio::test]
async fn ungradable_tasks_block_the_batch_until_they_are_accepted() {
    let project = Project::new().await;
    let spec = json!({"dataset": {"tasks": [sum(1), merged(sum(2), json!({"answer": "?"}))]}});
    let ran = project.run(&[project.team(json!({})), batch("sums", 0, spec.clone())]).await;
    ran.assert_fails_saying(&["TooManyExcluded", "1 of 2 tasks"]);
    assert!(project.served().await.is_null());

    let accepted = batch("sums", 0, merged(spec, json!({"scoring": {"maxExcluded": 0.5}})));
    let status = project.run(&[project.team(json!({})), accepted]).await.status();
    assert_eq!(pick(&status, &["total", "passed", "excluded"]), json!([1, 1, 1]));
}
