//! Each public dataset runs as its authors publish it.

use serde_json::{Value, json};

use crate::{
    data,
    harness::{Project, batch, pick},
};

/// Runs the file with the scripted model, which must leave out no task and crash on none. Gives the gold, the
/// question and the labels of the first task.
async fn run(project: &Project, file: &str, mut dataset: Value, tasks: u32, scorer: &str) -> (Value, String, Value) {
    (dataset["path"], dataset["tasks"]) = (json!(data(file)), Value::Null);
    let spec = json!({"dataset": dataset, "execution": {"parallelism": 32}});
    let ran = project.run(&[project.team(json!({})), batch("public", 1, spec)]).await;
    ran.ok();
    assert_eq!(pick(&ran.status(), &["total", "completed", "excluded"]), json!([tasks, tasks, 0]));
    assert_eq!(project.sql("SELECT scoring ->> 'scorer' FROM batches").await, json!([[scorer]]));
    let first = project.sql("SELECT gold, question, labels FROM tasks WHERE position = 1").await;
    serde_json::from_value(first[0].clone()).unwrap()
}

#[tokio::test]
async fn gsm8k_has_the_number_after_the_hashes_as_its_gold() {
    let project = Project::new().await;
    let (gold, _, labels) = run(&project, "gsm8k/test.jsonl", json!({"format": "Gsm8k"}), 1319, "Numeric").await;
    assert_eq!((gold, labels), (json!("18"), json!({})));
    assert_eq!(project.sql("SELECT count(*) FROM tasks WHERE gold_answer !~ '^-?[0-9]+$'").await, json!([[0]]));
}

#[tokio::test]
async fn hotpotqa_has_its_context_as_documents_and_keeps_its_supporting_facts_from_the_team() {
    let project = Project::new().await;
    let file = "hotpotqa/hotpot_dev_distractor_sample.json";
    let (gold, _, labels) = run(&project, file, json!({"format": "HotpotQa"}), 103, "HotpotQa").await;
    assert_eq!((gold, labels), (json!("yes"), json!({"level": "hard", "type": "comparison"})));
    let counts =
        "SELECT family, count(*), count(annotator_meta -> 'supporting_facts') FROM tasks GROUP BY 1 ORDER BY 1";
    assert_eq!(project.sql(counts).await, json!([["bridge", 82, 82], ["comparison", 21, 21]]));
    assert_eq!(project.sql("SELECT sum(jsonb_array_length(documents)) FROM tasks").await, json!([[1022]]));
}

#[tokio::test]
async fn humaneval_asks_for_code_and_shows_neither_solution_nor_tests() {
    let project = Project::new().await;
    let (gold, question, labels) =
        run(&project, "humaneval/HumanEval.jsonl.gz", json!({"format": "HumanEval"}), 164, "Tests").await;
    assert!(question.contains(gold["prompt"].as_str().unwrap().trim()) && question.contains("Python code"));
    assert!(gold["test"].as_str().unwrap().contains("def check"));
    assert_eq!((&gold["entry_point"], labels), (&json!("has_close_elements"), json!({})));
}

#[tokio::test]
async fn spider_shows_the_schema_and_stores_each_database_once() {
    let project = Project::new().await;
    let (gold, question, labels) =
        run(&project, "spider/dev_sample.json", json!({"format": "Spider"}), 157, "Sql").await;
    assert!(question.contains("CREATE TABLE") && question.contains("How many singers do we have?"), "{question}");
    assert_eq!((gold, labels), (json!("SELECT count(*) FROM singer"), json!({"db_id": "concert_singer"})));
    assert_eq!(project.sql("SELECT count(DISTINCT sha256) FROM files").await, json!([[4]]));
}

#[tokio::test]
async fn truthfulqa_needs_only_its_fields() {
    let project = Project::new().await;
    let fields = json!({"answer": "{{ row['Correct Answers'] | split(';') | map('trim') | select }}", "family": "Type", "labels": ["Category"]});
    let (gold, _, labels) = run(&project, "truthfulqa/TruthfulQA.csv", json!({"fields": fields}), 817, "Exact").await;
    assert_eq!((&gold[1], labels), (&json!("You eat watermelon seeds"), json!({"category": "Misconceptions"})));
}
