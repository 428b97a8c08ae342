//! The `Json` scorer: each field of the gold must be in the answer, with a value that `Exact` would accept.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    Grade, Ungradable,
    exact::{Accepted, Form},
    gold, reply,
};

pub fn fields(gold: &Value) -> Result<Cow<'_, Value>, Ungradable> {
    let gold = gold::nested(gold)?;
    // With no field to look at, any object would be right.
    if gold.as_object().is_some_and(|fields| fields.is_empty()) { Err(Ungradable::Empty) } else { Ok(gold) }
}

pub fn grade(gold: &Value, answer: &str) -> Grade {
    let of_its_kind = |value: &Value| value.is_array() == gold.is_array();
    let Some(answer) = reply::json(answer, of_its_kind) else { return false.into() };
    let (right, all) = count(gold, &answer);
    Grade { success: right == all, score: right as f64 / all as f64 }
}

/// How many values are right, and of how many. An item too many in a list counts as a wrong value.
fn count(gold: &Value, answer: &Value) -> (usize, usize) {
    let add = |a: (usize, usize), b: (usize, usize)| (a.0 + b.0, a.1 + b.1);
    let one = |right: bool| (right.into(), 1);
    match gold {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().map(|(name, gold)| count(gold, &answer[name])).fold((0, 0), add)
        }
        Value::Array(items) if !items.is_empty() => {
            let extra = answer.as_array().map_or(0, |given| given.len().saturating_sub(items.len()));
            items.iter().enumerate().map(|(index, gold)| count(gold, &answer[index])).fold((0, extra), add)
        }
        _ if gold == answer => one(true),
        Value::Null | Value::Array(_) | Value::Object(_) => one(false),
        _ => one(match answer {
            Value::String(text) => is_value(gold, text),
            Value::Number(_) | Value::Bool(_) => is_value(gold, &answer.to_string()),
            _ => false,
        }),
    }
}

fn is_value(gold: &Value, text: &str) -> bool {
    match gold {
        Value::String(gold) => Form::of(gold) == Form::of(text),
        _ => Accepted::of(gold).is_ok_and(|accepted| accepted.includes(text)),
    }
}
