//! The form of a spec that is hashed and compared. It holds no default value, so a release that
//! adds a field changes no hash and reruns nothing.

use std::{
    any::TypeId,
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, PoisonError},
};

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Part of every hash. Changing it reruns every batch.
const VERSION: &str = "evalyard/1\n";

/// `value` as JSON, less each field that is null, empty or at its default. Free-form objects, such
/// as `extraBody`, are kept whole.
pub fn form<T: Serialize + JsonSchema + 'static>(value: &T) -> Value {
    let mut form = serde_json::json!(value);
    drop_defaults(&mut form, &schema::<T>());
    form
}

/// Made once for each type, since that takes far longer than all else that is done with a spec.
fn schema<T: JsonSchema + 'static>() -> Arc<Value> {
    static MADE: Mutex<BTreeMap<TypeId, Arc<Value>>> = Mutex::new(BTreeMap::new());
    let make = || {
        let generator = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true).into_generator();
        Arc::new(generator.into_root_schema_for::<T>().to_value())
    };
    MADE.lock().unwrap_or_else(PoisonError::into_inner).entry(TypeId::of::<T>()).or_insert_with(make).clone()
}

/// Sixteen hex digits that stand for `value`.
pub fn hash(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    let digest = Sha256::new().chain_update(VERSION).chain_update(sorted.to_string()).finalize();
    hex::encode(&digest[..8])
}

/// The paths at which two forms differ, such as `agents[0].prompt`.
pub fn differences(before: &Value, after: &Value) -> Vec<String> {
    changes(before, after).into_iter().map(|(path, ..)| path).collect()
}

/// A path, and what each of two forms has there.
type Change<'a> = (String, &'a Value, &'a Value);

pub fn changes<'a>(before: &'a Value, after: &'a Value) -> Vec<Change<'a>> {
    fn walk<'a>(path: String, before: &'a Value, after: &'a Value, found: &mut Vec<Change<'a>>) {
        match (before, after) {
            _ if before == after => {}
            (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
                for (index, (before, after)) in before.iter().zip(after).enumerate() {
                    walk(format!("{path}[{index}]"), before, after, found);
                }
            }
            (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
                let objects = [before, after].into_iter().filter_map(Value::as_object);
                for key in objects.flat_map(|object| object.keys()).collect::<BTreeSet<_>>() {
                    let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                    walk(path, &before[key], &after[key], found);
                }
            }
            _ => found.push((path, before, after)),
        }
    }
    let mut found = Vec::new();
    walk(String::new(), before, after, &mut found);
    found
}

fn drop_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| drop_defaults(item, &schema["items"])),
        Value::Object(fields) => fields.retain(|name, field| {
            let Some(schema) = schema["properties"].get(name) else {
                drop_defaults(field, &schema["additionalProperties"]);
                return true;
            };
            if field.is_null() || schema.get("default") == Some(field) {
                return false;
            }
            drop_defaults(field, schema);
            !field.as_array().is_some_and(Vec::is_empty) && !field.as_object().is_some_and(|fields| fields.is_empty())
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Spec {
        #[serde(default)]
        rounds: u32,
        seed: Option<u32>,
        #[serde(default)]
        parts: Vec<Part>,
        extra: Option<serde_json::Map<String, Value>>,
    }

    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Part {
        name: String,
        #[serde(default)]
        shown: bool,
    }

    fn form_of(spec: Value) -> Value {
        form(&serde_json::from_value::<Spec>(spec).unwrap())
    }

    #[test]
    fn defaults_are_left_out_at_every_depth() {
        let spec = json!({"rounds": 0, "parts": [{"name": "a", "shown": false}], "extra": {}});
        assert_eq!(form_of(spec), json!({"parts": [{"name": "a"}]}));
    }

    #[test]
    fn free_form_values_and_explicit_zeroes_are_kept() {
        let spec = json!({"seed": 0, "extra": {"stop": [], "user": null}});
        assert_eq!(form_of(spec.clone()), spec);
    }

    #[test]
    fn differences_name_their_paths() {
        let before = json!({"parts": [{"name": "a"}], "seed": 1});
        let after = json!({"parts": [{"name": "b"}], "seed": 1, "model": {"name": "m"}});
        assert_eq!(differences(&before, &after), ["model.name", "parts[0].name"]);
    }
}
