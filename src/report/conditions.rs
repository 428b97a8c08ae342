//! What differs in the conditions of two batches.

use serde::Serialize;
use serde_json::Value;
use similar::TextDiff;

use crate::{api::canonical, store::BatchRecord};

/// Text longer than this, such as a prompt, is easier to read as a diff.
const SHORT_TEXT: usize = 60;

#[derive(Debug, Serialize)]
pub struct Difference {
    /// Such as `team.spec.agents[0].prompt`.
    pub path: String,
    /// Null if it was not set, or had its default.
    pub before: Value,
    pub after: Value,
    /// A unified diff, for prompts and other long values.
    pub diff: Option<String>,
}

pub fn differences(before: &BatchRecord, after: &BatchRecord) -> Vec<Difference> {
    let attempts = [before, after].map(|batch| Value::from(batch.settings.attempts));
    let mut changes = canonical::changes(&before.conditions, &after.conditions);
    if attempts[0] != attempts[1] {
        changes.push(("attempts".into(), &attempts[0], &attempts[1]));
    }
    let differences = changes.into_iter().map(|(path, before, after)| {
        let [old, new] = [before, after].map(as_lines);
        let is_long = |text: &String| text.len() > SHORT_TEXT || text.lines().count() > 1;
        let diff = (path.ends_with("prompt") || is_long(&old) || is_long(&new))
            .then(|| TextDiff::from_lines(&old, &new).unified_diff().context_radius(2).to_string());
        Difference { path, before: before.clone(), after: after.clone(), diff }
    });
    differences.collect()
}

fn as_lines(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => format!("{text}\n"),
        short if short.to_string().len() < SHORT_TEXT => format!("{short}\n"),
        long => format!("{long:#}\n"),
    }
}
