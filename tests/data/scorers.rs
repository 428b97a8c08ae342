//! `evalyard score` gives the labels that were published.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::data;

fn rows(file: &str) -> Vec<Value> {
    fs::read_to_string(data(file)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The indexes of the rows whose grade is not their `label`.
fn disagreements(scorer: &str, rows: &[Value]) -> Vec<usize> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, rows.iter().map(|row| format!("{row}\n")).collect::<String>()).unwrap();
    let ran = Command::new(env!("CARGO_BIN_EXE_evalyard"))
        .args(["score", "--scorer", scorer])
        .arg(file.path())
        .output()
        .unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    let grades: Vec<Value> =
        serde_json::Deserializer::from_slice(&ran.stdout).into_iter().map(Result::unwrap).collect();
    (0..rows.len()).filter(|&index| grades[index]["success"] != rows[index]["label"]).collect()
}

#[test]
fn numeric_gives_every_gsm8k_solution_its_label() {
    let mut solutions = Vec::new();
    for (task, row) in rows("gsm8k/test.jsonl").iter().zip(rows("gsm8k/example_model_solutions.jsonl")) {
        for model in ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"] {
            solutions.push(json!({"gold": task["answer"], "prediction": row[model]["solution"], "label": row[model]["is_correct"]}));
        }
    }
    assert_eq!((solutions.len(), disagreements("Numeric", &solutions)), (5276, vec![]));
}

#[test]
fn hotpot_qa_gives_every_answer_its_label() {
    let mut answers = rows("hotpotqa/reflexion_labelled_answers.jsonl");
    answers.iter_mut().for_each(|row| row["label"] = row["is_correct"].take());
    assert_eq!((answers.len(), disagreements("HotpotQa", &answers)), (189, vec![]));
}

#[test]
fn tests_give_every_human_eval_solution_its_label_but_one_that_forgets_an_import() {
    let solution = |row: &Value| json!({"gold": row, "prediction": row["solution"], "label": row["is_solved"]});
    let solutions: Vec<_> = rows("humaneval/reflexion_gpt4_solutions.jsonl").iter().map(solution).collect();
    assert_eq!((solutions.len(), disagreements("Tests", &solutions)), (164, vec![133]));
}

#[test]
fn each_spider_query_passes_against_itself_and_fails_with_other_rows() {
    let tasks: Vec<Value> = serde_json::from_slice(&fs::read(data("spider/dev_sample.json")).unwrap()).unwrap();
    let mut queries = Vec::new();
    for task in &tasks {
        let (name, gold) = (task["db_id"].as_str().unwrap(), task["query"].as_str().unwrap());
        let database = data(&format!("spider/database/{name}/{name}.sqlite"));
        for (prediction, label) in [(gold, true), ("SELECT name FROM sqlite_schema", false)] {
            queries.push(json!({"gold": gold, "prediction": prediction, "database": database, "label": label}));
        }
    }
    assert_eq!((tasks.len(), disagreements("Sql", &queries)), (157, vec![]));
}
