//! The columns that are read from another harness, whatever types it gave them.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::Value;

use self::Kind::{Count, Flag, Integer, Json, Real, SmallCount, Text, Time};
use super::Notes;

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Integer,
    Count,
    /// One that fits an `integer` column.
    SmallCount,
    Real,
    Flag,
    Time,
    Json,
}

/// The names of a table's columns, by kind.
pub type Columns = &'static [(Kind, &'static [&'static str])];

pub const TASKS: Columns = &[
    (Text, &["task_id", "question", "gold_answer", "file_name", "family"]),
    (Flag, &["requires_web"]),
    (Json, &["annotator_meta", "labels"]),
];

pub const TEAMS: Columns = &[
    (Text, &["team_id", "name", "topology", "prompt_bundle_hash"]),
    (Json, &["agents", "config_full"]),
    (Time, &["created_at"]),
];

pub const RUNS: Columns = &[
    (Text, &["run_id", "batch_id", "team_id", "task_id", "model_name", "status", "terminated_by", "final_answer"]),
    (Text, &["error", "failure_stage", "root_cause"]),
    (SmallCount, &["attempt", "max_messages", "total_turns", "tool_errors"]),
    (Count, &["total_tokens", "input_tokens", "output_tokens", "overhead_tokens", "latency_ms"]),
    (Integer, &["seed"]),
    (Real, &["temperature", "score", "cost_usd"]),
    (Flag, &["success", "format_valid"]),
    (Time, &["started_at", "ended_at", "created_at"]),
];

pub const EVENTS: Columns = &[
    (Text, &["message_type", "agent_name", "content", "reasoning", "finish_reason", "tool_call_id", "tool_name"]),
    (Text, &["tool_args", "tool_result", "tool_result_hash", "tool_error", "selected_next_agent", "selector_reason"]),
    (Count, &["latency_ms", "tokens", "input_tokens", "output_tokens"]),
    (Count, &["cache_read_tokens", "cache_write_tokens", "reasoning_tokens"]),
    (SmallCount, &["seq"]),
    (Real, &["cost_usd"]),
    (Flag, &["content_truncated", "cached"]),
    (Time, &["ts"]),
    (Json, &["eval_meta"]),
];

/// Seconds since 1970 reach this in the year 5138, and milliseconds passed it in 1973.
const MILLISECONDS_FROM: f64 = 1e11;

pub fn names(columns: Columns) -> impl Iterator<Item = &'static str> {
    columns.iter().flat_map(|(_, names)| names.iter().copied())
}

/// A copy of those `columns` in which `row` has a value.
pub fn only(row: &Value, columns: Columns) -> Value {
    names(columns).filter(|name| !row[name].is_null()).map(|name| (name, row[name].clone())).collect()
}

/// An object of those `columns` that `row` has, each in our type. A value that has no such reading is noted.
pub fn conform(mut row: Value, columns: Columns, zone: &TimeZone, notes: &mut Notes) -> Value {
    let mut conformed = serde_json::Map::new();
    for (kind, name) in columns.iter().flat_map(|(kind, names)| names.iter().map(move |name| (kind, *name))) {
        let Some(value) = row.get_mut(name).map(Value::take).filter(|value| !value.is_null()) else { continue };
        match kind.read(value, zone) {
            Some(value) => drop(conformed.insert(name.into(), value)),
            None => notes.count(format!("values of {name} that make no sense, stored as NULL")),
        }
    }
    conformed.into()
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn flag(value: &Value) -> Option<bool> {
    match text(value).trim().to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" | "1.0" => Some(true),
        "false" | "f" | "no" | "n" | "0" | "0.0" => Some(false),
        _ => None,
    }
}

pub fn real(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

fn integer(value: &Value) -> Option<i64> {
    let rounded = || real(value).filter(|number| number.abs() < i64::MAX as f64).map(|number| number.round() as i64);
    value.as_i64().or_else(|| value.as_str()?.trim().parse().ok()).or_else(rounded)
}

/// To the microsecond, as PostgreSQL keeps it.
pub fn time(value: &Value, zone: &TimeZone) -> Option<Timestamp> {
    let microseconds = match (real(value), value.as_str()) {
        (Some(number), _) => (number * if number < MILLISECONDS_FROM { 1e6 } else { 1e3 }).round() as i64,
        (None, text) => {
            let text = text?.trim();
            text.parse().or_else(|_| zone.to_timestamp(text.parse::<DateTime>()?)).ok()?.as_microsecond()
        }
    };
    Timestamp::from_microsecond(microseconds).ok()
}

impl Kind {
    fn read(self, value: Value, zone: &TimeZone) -> Option<Value> {
        Some(match self {
            Text if value.is_string() => value,
            Text => text(&value).into(),
            Integer => integer(&value)?.into(),
            Count => u64::try_from(integer(&value)?).ok()?.into(),
            SmallCount => integer(&value).filter(|count| (0..i32::MAX.into()).contains(count))?.into(),
            Real => real(&value)?.into(),
            Flag => flag(&value)?.into(),
            Time => time(&value, zone)?.to_string().into(),
            Json => value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_of_a_moment_is_the_same_moment() {
        let zone = TimeZone::get("Asia/Tokyo").unwrap();
        let spellings = json!([
            "2026-06-10T12:00:00.5Z",
            "2026-06-10 14:00:00.5+02",
            "2026-06-10T21:00:00.5",
            1781092800.5,
            1781092800500_i64
        ]);
        for spelling in spellings.as_array().unwrap() {
            assert_eq!(time(spelling, &zone), "2026-06-10T12:00:00.5Z".parse().ok(), "{spelling}");
        }
    }

    #[test]
    fn a_value_with_no_reading_is_dropped_and_noted() {
        let mut notes = Notes::default();
        let row = json!({"task_id": 7, "success": 1, "latency_ms": 12.6, "total_tokens": -1, "score": "NaN"});
        let conformed = conform(row, RUNS, &TimeZone::UTC, &mut notes);
        assert_eq!(conformed, json!({"task_id": "7", "success": true, "latency_ms": 13}));
        assert_eq!(notes.lines().len(), 2);
    }
}
