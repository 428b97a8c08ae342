//! Read-only queries on a task's database.

use futures::future::{BoxFuture, FutureExt};
use serde::Deserialize;
use serde_json::json;

use super::{BuiltIn, Call, Failure, Output, Tool};
use crate::dataset::sqlite::{self, Cell, QueryError, Rows};

/// Left free for the line that says that rows were left out.
const NOTE_BYTES: usize = 100;
/// An error may quote the whole query.
const MAX_ERROR_CHARS: usize = 500;

pub const TOOL: BuiltIn = BuiltIn {
    name: "sql",
    description: "Runs one read-only SQLite query on the task's database, and gives the rows as CSV. To see the \
                  tables, use: SELECT sql FROM sqlite_schema",
    parameters: || {
        json!({
            "type": "object",
            "properties": {"query": {"type": "string", "description": "One SELECT statement"}},
            "required": ["query"],
        })
    },
    build: |_| Ok(Box::new(Sql)),
};

struct Sql;

#[derive(Deserialize)]
struct Arguments {
    query: String,
}

impl Tool for Sql {
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        query(call).boxed()
    }

    /// Waiting behind the slow queries of other runs must not use up this one's time.
    fn limits_itself(&self) -> bool {
        true
    }
}

async fn query(call: Call<'_>) -> Result<Output, Failure> {
    let Arguments { query } = call.parse()?;
    let file = call.context.task.database.as_ref().ok_or_else(|| Failure::Error("this task has no database".into()))?;
    // No row takes less than two bytes.
    let limits = sqlite::Limits { timeout: call.limits.timeout, max_rows: call.limits.output_bytes / 2 };
    match sqlite::query(call.context.read(file).await?, &query, limits).await {
        Ok(rows) => Ok(call.limits.cut(show(&rows, call.limits.output_bytes.saturating_sub(NOTE_BYTES))).into()),
        Err(error @ QueryError::Database(_)) => Err(Failure::Unavailable(format!("{error}; mend {}", file.name))),
        Err(error) => Err(format!("{:.MAX_ERROR_CHARS$}", error.to_string()).into()),
    }
}

/// As many whole rows as fit in `room`, but at least one.
fn show(found: &Rows, room: usize) -> String {
    let mut text = found.columns.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(",");
    let mut shown = 0;
    for row in &found.rows {
        let line = row.iter().map(field).collect::<Vec<_>>().join(",");
        if shown > 0 && text.len() + line.len() >= room {
            break;
        }
        text.extend(["\n", &line]);
        shown += 1;
    }
    if found.truncated || shown < found.rows.len() {
        text += &format!("\n[There are more than these {shown} rows. Narrow the query, or use OFFSET.]");
    } else if shown == 0 {
        text += "\n[No rows.]";
    }
    text
}

fn field(cell: &Cell) -> String {
    match cell {
        Cell::Null => "NULL".into(),
        Cell::Integer(number) => number.to_string(),
        Cell::Real(number) => format!("{number:?}"),
        Cell::Text(text) => quoted(text),
        Cell::Blob(bytes) => format!("[blob of {} bytes]", bytes.len()),
    }
}

/// Also quotes what would pass for a null or for another string, since a query must match text exactly.
fn quoted(text: &str) -> String {
    let is_plain = !matches!(text, "" | "NULL") && text.trim() == text && !text.contains([',', '"', '\n', '\r']);
    if is_plain { text.to_owned() } else { format!("\"{}\"", text.replace('"', "\"\"")) }
}
