//! Checks a resource against its structural schema, as the API server does under strict field validation.

use regex::Regex;
use serde_json::{Map, Value};

/// What is wrong with `value`, each problem with its path. Like the API server, this drops fields that are null.
pub fn problems(value: &mut Value, schema: &Value) -> Vec<String> {
    let mut found = Vec::new();
    check(value, schema, "", &mut found);
    found
}

fn check(value: &mut Value, schema: &Value, path: &str, found: &mut Vec<String>) {
    if let Some(problem) = wrong_type(value, schema).or_else(|| out_of_bounds(value, schema)) {
        found.push(format!("{path}: {problem}"));
        return;
    }
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                check(item, &schema["items"], &format!("{path}[{index}]"), found);
            }
        }
        Value::Object(fields) if schema.is_object() && schema["x-kubernetes-preserve-unknown-fields"] != true => {
            check_fields(fields, schema, path, found);
        }
        _ => {}
    }
}

fn check_fields(fields: &mut Map<String, Value>, schema: &Value, path: &str, found: &mut Vec<String>) {
    let path_of = |name: &str| format!("{path}{}{}", if path.is_empty() { "" } else { "." }, name.escape_debug());
    let known = schema["properties"].as_object();
    fields.retain(|name, value| {
        match (known, &schema["properties"][name]) {
            (Some(known), Value::Null) => {
                found.push(format!("{}: unknown field; {}", path_of(name), advice(name, known)))
            }
            _ if value.is_null() => return false,
            (Some(_), field) => check(value, field, &path_of(name), found),
            (None, _) => check(value, &schema["additionalProperties"], &path_of(name), found),
        }
        true
    });
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    found.extend(
        required.filter(|name| !fields.contains_key(*name)).map(|name| format!("{}: required; add it", path_of(name))),
    );
}

fn advice(unknown: &str, known: &Map<String, Value>) -> String {
    let names: Vec<_> = known.iter().filter(|(_, schema)| !schema.is_null()).map(|(name, _)| name.as_str()).collect();
    let distance = |name: &str| strsim::damerau_levenshtein(&unknown.to_lowercase(), &name.to_lowercase());
    match names.iter().min_by_key(|name| distance(name)).filter(|name| distance(name) <= name.len().div_ceil(3)) {
        Some(name) => format!("did you mean {name}?"),
        None => format!("the fields here are {}", names.join(", ")),
    }
}

fn wrong_type(value: &Value, schema: &Value) -> Option<String> {
    let (right, wanted) = match schema["type"].as_str() {
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (value.is_string() || value.is_i64(), "text or a whole number")
        }
        Some("string") => (value.is_string(), "text"),
        Some("integer") => (value.is_i64(), "a whole number"),
        Some("number") => (value.is_number(), "a number"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        Some("array") => (value.is_array(), "a list"),
        Some("object") => (value.is_object(), "a mapping"),
        _ => return None,
    };
    (!right).then(|| match value {
        Value::Array(_) => format!("must be {wanted}, not a list"),
        Value::Object(_) => format!("must be {wanted}, not a mapping"),
        Value::String(text) => format!("must be {wanted}, not the text {:?}", format!("{text:.40}")),
        Value::Bool(_) | Value::Number(_) if wanted.starts_with("text") => {
            format!("must be {wanted}, not {value}; put it in quotes, with its unit if it has one")
        }
        _ => format!("must be {wanted}, not {value}"),
    })
}

fn out_of_bounds(value: &Value, schema: &Value) -> Option<String> {
    if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.contains(value)) {
        let choices: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
        return Some(format!("{value} is not known; use {}", choices.join(" or ")));
    }
    if let (Some(text), Some(pattern)) = (value.as_str(), schema["pattern"].as_str())
        && !Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
    {
        return Some(format!("{value} must match {pattern}"));
    }
    let (what, size, least, most) = match value {
        Value::Number(number) => ("it", number.as_f64()?, "minimum", "maximum"),
        Value::String(text) => ("its length", text.chars().count() as f64, "minLength", "maxLength"),
        Value::Array(items) => ("the number of items", items.len() as f64, "minItems", "maxItems"),
        Value::Object(fields) => ("the number of entries", fields.len() as f64, "minProperties", "maxProperties"),
        _ => return None,
    };
    match (schema[least].as_f64(), schema[most].as_f64()) {
        (Some(least), _) if size < least => Some(format!("{what} is {size}; make it at least {least}")),
        (_, Some(most)) if size > most => Some(format!("{what} is {size}; make it at most {most}")),
        _ => None,
    }
}
