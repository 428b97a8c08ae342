//! Lengths of time as manifests spell them.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const ADVICE: &str = "must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m";

/// A length of time above zero, such as `90s` or `1h30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Duration(pub std::time::Duration);

impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // One spelling for each length, so that `60s` and `1m` hash alike.
        let millis = self.0.as_millis();
        let units = [(3_600_000, "h"), (60_000, "m"), (1_000, "s")];
        let (size, unit) = units.into_iter().find(|(size, _)| millis.is_multiple_of(*size)).unwrap_or((1, "ms"));
        serializer.collect_str(&format_args!("{}{unit}", millis / size))
    }
}

impl<'de> Deserialize<'de> for Duration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::Value::deserialize(deserializer)?
            .as_str()
            .and_then(|text| text.parse::<kube::core::Duration>().ok())
            .filter(|parsed| !parsed.is_negative())
            .map(|parsed| Self(parsed.into()))
            .filter(|length| length.0.as_millis() > 0)
            .ok_or_else(|| de::Error::custom(ADVICE))
    }
}

impl JsonSchema for Duration {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "maxLength": 32,
            "x-kubernetes-validations": [{
                "rule": "self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')",
                "message": ADVICE,
            }],
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn equal_lengths_have_one_spelling() {
        for (written, canonical) in [("60s", "1m"), ("1h30m", "90m"), ("1.5s", "1500ms")] {
            let length: Duration = serde_json::from_value(json!(written)).unwrap();
            assert_eq!(json!(length), canonical);
        }
    }

    #[test]
    fn a_length_needs_a_unit_and_a_size() {
        for written in [json!(30), json!("30"), json!("0s"), json!("-5s"), json!("soon")] {
            let error = serde_json::from_value::<Duration>(written).unwrap_err();
            assert_eq!(error.to_string(), ADVICE);
        }
    }
}
