//! Well-known datasets, as their authors publish them.

use serde_json::{Value, json};

use super::{
    Task,
    field::{Row, column},
};
use crate::api::{DatasetFormat, Fields};

const HUMAN_EVAL_QUESTION: &str = "Complete this Python function. Your final answer must be Python code alone: the \
whole function, with the imports that it needs.\n\n```python\n{{ prompt | trim }}\n```";

const SPIDER_QUESTION: &str = "An SQLite database has these tables:\n\n{{ schema }}\n\nWrite a query that answers this \
question: {{ question }}\n\nYour final answer must be the SQL query alone, not its result.";

/// Words in a GAIA annotator's list of tools that mean the web.
const WEB_TOOLS: [&str; 7] = ["web", "browser", "search", "internet", "wikipedia", "google", "youtube"];
/// A row of GAIA's test split that is not a task.
const GAIA_DUMMY: &str = "0-0-0-0-0";

/// The fields that a preset has unless the manifest sets them.
pub fn fields(format: Option<DatasetFormat>) -> Fields {
    let (none, set) = (Fields::default(), |field: &str| Some(field.to_owned()));
    match format {
        Some(DatasetFormat::Gaia) => {
            Fields { answer: set("Final answer"), annotator_meta: set("Annotator Metadata"), ..none }
        }
        Some(DatasetFormat::HotpotQa) => Fields { family: set("type"), documents: set("context"), ..none },
        Some(DatasetFormat::HumanEval) => Fields {
            question: set(HUMAN_EVAL_QUESTION),
            answer: set(r#"{{ {"prompt": prompt, "test": test, "entry_point": entry_point} }}"#),
            ..none
        },
        Some(DatasetFormat::Spider) => Fields {
            question: set(SPIDER_QUESTION),
            answer: set("query"),
            database: set("database/{{ db_id }}/{{ db_id }}.sqlite"),
            ..none
        },
        _ => none,
    }
}

/// Columns that give the answer away or repeat a field, and so are no labels.
pub fn hidden(format: Option<DatasetFormat>) -> &'static [&'static str] {
    match format {
        Some(DatasetFormat::Gaia) => &["file_path", "Final answer", "Annotator Metadata"],
        Some(DatasetFormat::HotpotQa) => &["answer", "supporting_facts"],
        Some(DatasetFormat::Gsm8k) => &["answer", "solution", "ground_truth"],
        Some(DatasetFormat::HumanEval) => &["canonical_solution", "solution", "test"],
        Some(DatasetFormat::Spider) => {
            &["query", "query_toks", "query_toks_no_value", "sql", "question", "question_toks"]
        }
        _ => &[],
    }
}

/// What fields cannot say. `None` if the row is not a task.
pub fn complete(format: Option<DatasetFormat>, mut task: Task, row: &Row) -> Option<Task> {
    match format {
        Some(DatasetFormat::Gaia) if task.id == GAIA_DUMMY => return None,
        Some(DatasetFormat::Gaia) => {
            let tools = task.annotator_meta.as_ref().and_then(|notes| notes["Tools"].as_str());
            let tools = tools.map(str::to_lowercase).filter(|tools| !tools.trim().is_empty());
            task.requires_web =
                task.requires_web.or(tools.map(|tools| WEB_TOOLS.iter().any(|word| tools.contains(word))));
        }
        Some(DatasetFormat::HotpotQa) => {
            let facts = column(row, "supporting_facts").map(|facts| json!({"supporting_facts": facts}));
            task.annotator_meta = task.annotator_meta.or(facts);
        }
        Some(DatasetFormat::Gsm8k) => {
            if let Value::String(solution) = &task.gold {
                let last = solution.rsplit("####").next().unwrap_or_default().trim().replace(',', "");
                // A worked solution that lacks its last line has no answer to compare with.
                task.gold = if last.parse::<f64>().is_ok() { last.into() } else { Value::Null };
            }
        }
        _ => {}
    }
    Some(task)
}
