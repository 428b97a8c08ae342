//! A batch's spec less what the campaign fills in. Type and schema derive from the batch's, so they cannot drift.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::{Map, Value, json};

use crate::api::EvalBatchSpec;

const PER_CELL: [&str; 3] = ["team", "teamHash", "batchId"];

/// Its `team` is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct BatchTemplate(pub EvalBatchSpec);

impl Serialize for BatchTemplate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut spec = json!(self.0);
        remove_per_cell(&mut spec);
        spec.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for BatchTemplate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut spec = Map::deserialize(deserializer)?;
        spec.insert("team".into(), "".into());
        serde_path_to_error::deserialize(Value::Object(spec)).map(Self).map_err(D::Error::custom)
    }
}

impl JsonSchema for BatchTemplate {
    fn schema_name() -> Cow<'static, str> {
        "BatchTemplate".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = EvalBatchSpec::json_schema(generator);
        if let Some(properties) = schema.get_mut("properties") {
            remove_per_cell(properties);
        }
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| name != "team");
        }
        schema
    }
}

fn remove_per_cell(fields: &mut Value) {
    if let Value::Object(fields) = fields {
        fields.retain(|name, _| !PER_CELL.contains(&name.as_str()));
    }
}
