//! The shapes of gold that several scorers share.

use std::borrow::Cow;

use serde_json::Value;

use super::Ungradable;
use crate::dataset::parse_json;

/// From 2^53 on, floats skip whole numbers.
const FIRST_INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Each answer that a flat gold accepts, as text. There is at least one, and none is blank.
pub fn accepted(gold: &Value) -> Result<Vec<Cow<'_, str>>, Ungradable> {
    let mut texts = Vec::new();
    for gold in gold.as_array().map_or(std::slice::from_ref(gold), Vec::as_slice) {
        match gold {
            Value::Array(_) | Value::Object(_) => return Err(Ungradable::Nested),
            // YAML turns an unquoted yes or no into these before we see it.
            Value::Bool(true) => texts.extend(["true", "yes"].map(Cow::from)),
            Value::Bool(false) => texts.extend(["false", "no"].map(Cow::from)),
            Value::Number(number) if number.is_f64() && number.as_f64().map(f64::abs) >= Some(FIRST_INEXACT) => {
                return Err(Ungradable::Rounded);
            }
            Value::Number(number) => texts.push(number.to_string().into()),
            Value::String(text) if text.trim().is_empty() => {}
            Value::Null | Value::String(_) => texts.push(text(gold)?.into()),
        }
    }
    if texts.is_empty() { Err(Ungradable::Empty) } else { Ok(texts) }
}

/// Refuses what stands in a file where there is no answer.
pub fn given(gold: &Value) -> Result<&Value, Ungradable> {
    match gold.as_str().map(str::trim) {
        Some("") => Err(Ungradable::Empty),
        Some("?") => Err(Ungradable::Withheld),
        _ if gold.is_null() => Err(Ungradable::Missing),
        _ => Ok(gold),
    }
}

pub fn text(gold: &Value) -> Result<&str, Ungradable> {
    match given(gold)? {
        Value::String(text) => Ok(text),
        Value::Array(_) | Value::Object(_) => Err(Ungradable::Nested),
        _ => Err(Ungradable::Not("text")),
    }
}

/// A list or an object. A CSV file can only hold one as text, so that is read too.
pub fn nested(gold: &Value) -> Result<Cow<'_, Value>, Ungradable> {
    let value = match given(gold)? {
        Value::String(text) => Cow::Owned(parse_json(text).unwrap_or_default()),
        other => Cow::Borrowed(other),
    };
    if value.is_array() || value.is_object() { Ok(value) } else { Err(Ungradable::Not("a JSON list or object")) }
}
