use serde_json::{Value, json};

use super::json_of;
use crate::harness::{Project, batch, pick, script};

/// Leaves a batch `sums` with a file, a label, scores and an experiment, and returns its export.
async fn exported(project: &Project) -> String {
    let task =
        |n: u32| json!({"id": n, "question": format!("What is {n} + 1000?"), "answer": n + 1000, "file": "a.txt"});
    project.write("a.txt", "attached");
    project.write("tasks.json", json!((1..=6).map(task).collect::<Vec<_>>()).to_string());
    let dataset = json!({"tasks": null, "path": "tasks.json", "fields": {"attachments": "file"}});
    let spec = json!({"attempts": 2, "dataset": dataset});
    project.run(&[project.team(script(json!({"accuracy": 0.5}))), batch("sums", 0, spec)]).await.ok();
    project.evalyard(&["rescore", "sums", "--scorer", "Numeric"]).await.ok();
    project.evalyard(&["grounding", "sums"]).await.ok();
    project
        .execute(
            "UPDATE runs SET root_cause = 'noted', cost_usd = 0.12345678901234567890123;
             INSERT INTO experiments (namespace, name, hypothesis, expected, batch_before)
             VALUES ('default', 'idea', 'It helps.', 'better', 'sums')",
        )
        .await;
    let export = project.evalyard(&["export", "sums", "--all"]).await.ok().to_owned();
    project.write("sums.jsonl", &export);
    export
}

/// The rows of an export, less what belongs to its database.
fn content(export: &str) -> Vec<Value> {
    let lines = export.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut lines: Vec<_> = lines.collect();
    for row in lines.iter_mut().filter_map(|line| line.get_mut("row")?.as_object_mut()) {
        for key in ["namespace", "owner", "dataset_key", "batch_key", "run_id", "event_id", "entry_id"] {
            row.remove(key);
        }
    }
    lines.sort_by_key(|line| (line["table"] == "scores").then(|| line.to_string()));
    lines
}

#[tokio::test]
async fn an_export_comes_back_with_every_row_and_resumes_under_its_own_manifest() {
    let project = Project::new().await;
    let export = exported(&project).await;
    for table in ["files", "events", "scores", "grounding", "history", "experiments"] {
        assert!(export.contains(&format!(r#"{{"table":"{table}""#)), "{table}");
    }
    for new in [true, false] {
        assert_eq!(json_of(&project, &["import", "sums.jsonl", "-n", "copy"]).await["batches"][0]["new"], new);
    }
    let again = project.evalyard(&["export", "sums", "--all", "-n", "copy"]).await;
    assert_eq!(content(again.ok()), content(&export));
    assert!(again.stdout.contains("0.12345678901234567890123"));

    let served = project.served().await;
    project.evalyard(&["run", "-f", "eval.json", "-n", "copy"]).await.ok();
    assert_eq!(project.served().await, served);

    project.evalyard(&["import", "sums.jsonl", "--prefix", "old-"]).await.ok();
    let compared = json_of(&project, &["compare", "old-sums", "sums"]).await;
    assert_eq!(pick(&compared["candidates"][0]["paired"], &["tasks", "difference"]), json!([6, 0.0]));
}

#[tokio::test]
async fn a_cut_export_stores_nothing_and_one_of_runs_alone_keeps_the_figures() {
    let project = Project::new().await;
    let export = exported(&project).await;
    let lines: Vec<_> = export.lines().collect();
    project.write("cut.jsonl", lines[..lines.len() - 1].join("\n"));
    project.evalyard(&["import", "cut.jsonl", "-n", "copy"]).await.assert_fails_saying(&["cut.jsonl", "cut short"]);
    assert_eq!(project.sql("SELECT count(*) FROM datasets WHERE namespace = 'copy'").await, json!([[0]]));

    project.write("runs.jsonl", project.evalyard(&["export", "sums"]).await.ok());
    project.evalyard(&["import", "runs.jsonl", "-n", "copy"]).await.ok();
    let figures = ["team", "total", "passed", "interval", "totalTokens"];
    let original = json_of(&project, &["batches"]).await;
    assert_eq!(pick(&json_of(&project, &["batches", "-n", "copy"]).await[0], &figures), pick(&original[0], &figures));
}
