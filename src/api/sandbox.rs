//! Where code runs: a model's in the sandbox, and the user's own as a program.

use std::borrow::Cow;

use kube::KubeSchema;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Duration, SecretKeyRef};

/// Where code that a model wrote runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Sandbox {
    /// The image that the code runs in on a cluster. With no cluster, this machine's `python3` and `bash` run it.
    #[schemars(length(min = 1, max = 512))]
    pub image: String,
    /// The most time that one execution may take.
    pub timeout: Duration,
    /// The most memory that one execution may use, with all its processes.
    pub memory: Size,
    /// How much is kept of an execution's standard output, and of its standard error. The middle is left out.
    pub max_output: Size,
    /// Lets the code connect to every address that the worker can reach.
    pub network: bool,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            image: "docker.io/library/python:3.13-slim".into(),
            timeout: Duration(std::time::Duration::from_secs(60)),
            memory: Size(1 << 30),
            max_output: Size(16 << 10),
            network: false,
        }
    }
}

/// A program of your own. It is not confined, but it gets nothing of the worker's.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Program {
    /// The image that it runs in on a cluster; by default the sandbox's default image. With no cluster, it runs on this
    /// machine, in the manifest's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub image: Option<String>,
    /// The program and its arguments. No shell reads them.
    #[schemars(length(min = 1, max = 256))]
    pub command: Vec<String>,
    /// Its environment variables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub env: Vec<Variable>,
}

/// An environment variable, written as in a pod.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("has(self.value) != has(self.valueFrom)").message("set either value or valueFrom"))]
pub struct Variable {
    /// The variable's name.
    #[schemars(length(min = 1, max = 253), pattern("^[A-Za-z_][A-Za-z0-9_.-]*$"))]
    pub name: String,
    /// The value. It is stored with the results, so keep keys in `valueFrom`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Takes the value from a Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_from: Option<VariableSource>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VariableSource {
    /// With no cluster, the value is that of the environment variable named by `key`.
    pub secret_key_ref: SecretKeyRef,
}

impl Program {
    /// The variables whose values are in the manifest.
    pub fn literals(&self) -> impl Iterator<Item = (&String, &String)> {
        self.env.iter().filter_map(|variable| Some((&variable.name, variable.value.as_ref()?)))
    }

    /// The variables whose values are in Secrets.
    pub fn secrets(&self) -> impl Iterator<Item = (&String, &SecretKeyRef)> {
        self.env.iter().filter_map(|variable| Some((&variable.name, &variable.value_from.as_ref()?.secret_key_ref)))
    }

    /// This program less its keys, which do not affect results.
    pub fn without_secrets(&self) -> Self {
        Self { env: self.env.iter().filter(|variable| variable.value.is_some()).cloned().collect(), ..self.clone() }
    }
}

/// A number of bytes, such as `16Ki` or `2Gi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

const UNITS: [(&str, u64); 3] = [("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10)];
const ADVICE: &str = "must be a whole number above zero with the unit Ki, Mi or Gi, such as 512Mi";

impl std::fmt::Display for Size {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        // One spelling for each size, so that `1024Mi` and `1Gi` hash alike.
        let (unit, bytes) = UNITS.into_iter().find(|(_, bytes)| self.0.is_multiple_of(*bytes)).unwrap_or(UNITS[2]);
        write!(formatter, "{}{unit}", self.0.div_ceil(bytes))
    }
}

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = serde_json::Value::deserialize(deserializer)?;
        let in_unit = |(unit, bytes): (&str, u64)| {
            let count: std::num::NonZeroU32 = written.as_str()?.strip_suffix(unit)?.parse().ok()?;
            Some(Self(u64::from(count.get()) * bytes))
        };
        UNITS.into_iter().find_map(in_unit).ok_or_else(|| de::Error::custom(ADVICE))
    }
}

impl JsonSchema for Size {
    fn schema_name() -> Cow<'static, str> {
        "Size".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "maxLength": 16,
            "x-kubernetes-validations": [{"rule": "self.matches('^[1-9][0-9]{0,8}[KMG]i$')", "message": ADVICE}],
        })
    }
}
