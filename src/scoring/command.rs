//! The `Command` scorer: the user's program reads a task and an answer, and prints a grade.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Failure, Grade, Means};
use crate::{
    api::Program,
    dataset::Task,
    sandbox::{File, Output},
};

const MAX_OUTPUT: usize = 64 << 10;

#[derive(Deserialize)]
struct Printed {
    success: bool,
    score: Option<f64>,
}

pub async fn grade(
    program: &Program,
    timeout: Duration,
    task: &Task,
    answer: &str,
    means: Means<'_>,
) -> Result<Grade, Failure> {
    let mut files = Vec::new();
    for file in task.attachments.iter().chain(&task.database) {
        files.push(File { name: file.name.clone(), content: means.files.get(file).await.map_err(Failure::Failed)? });
    }
    let input = json!({
        "prediction": answer,
        "gold": task.gold,
        "id": task.id,
        "question": task.question,
        "family": task.family,
        "labels": task.labels,
        "attachments": task.attachments.iter().map(|file| &file.name).collect::<Vec<_>>(),
        "database": task.database.as_ref().map(|file| &file.name),
    });
    let input = format!("{input}\n");
    let failed = |problem: String| Failure::Failed(format!("the scorer {:?} {problem}", program.command.join(" ")));
    let process = means.sandbox.start(program, &files).await?;
    let Ok(output) = tokio::time::timeout(timeout, process.finish(input.as_bytes(), MAX_OUTPUT)).await else {
        return Err(failed(format!("ran for more than {timeout:?}; raise scoring.timeout")));
    };
    let Output { ending, stdout, stderr, .. } = output?;
    if !ending.is_success() {
        return Err(failed(format!("{ending}, and must exit with 0 even for a wrong answer: {}", stderr.trim())));
    }
    let last_line = stdout.trim().lines().next_back().unwrap_or_default();
    match serde_json::from_str(&stdout).or_else(|_| serde_json::from_str(last_line)) {
        Ok(Printed { success, score: None }) => Ok(success.into()),
        Ok(Printed { success, score: Some(score @ 0.0..=1.0) }) => Ok(Grade { success, score }),
        _ => Err(failed(format!(
            r#"printed {:?}; its last line must be like {{"success": true, "score": 1}}, with a score from 0 to 1"#,
            format!("{last_line:.200}")
        ))),
    }
}

/// A program that can grade neither the gold nor an empty answer will not grade a model's.
pub async fn try_out(program: &Program, timeout: Duration, task: &Task, means: Means<'_>) -> Result<(), Failure> {
    let gold = match &task.gold {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    match grade(program, timeout, task, &gold, means).await {
        Err(Failure::Failed(_)) => grade(program, timeout, task, "", means).await.map(drop),
        outcome => outcome.map(drop),
    }
}
