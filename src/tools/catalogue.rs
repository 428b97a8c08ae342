//! Which tools there are: how an entry of `spec.tools` is described to a model, and how it is built.

use std::time::Duration;

use serde_json::{Value, value::to_raw_value};

use super::{Limits, Tool, calculator, code};
use crate::{
    api::{self, EvalTeamSpec, SecretKeyRef},
    model::ToolDefinition,
    sandbox::Sandbox,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_OUTPUT_BYTES: u32 = 20_000;

pub const BUILT_IN: &[BuiltIn] = &[calculator::TOOL, code::PYTHON, code::BASH];

pub struct BuiltIn {
    pub name: &'static str,
    /// What the model is told, unless the team rewords it.
    pub description: &'static str,
    /// A JSON Schema of the arguments.
    pub parameters: fn() -> Value,
    /// Does no I/O, since it also runs to check a team.
    pub build: fn(&Setup) -> Result<Box<dyn Tool>, String>,
}

/// What a tool is built from.
pub struct Setup<'a> {
    pub team: &'a EvalTeamSpec,
    pub entry: &'a api::Tool,
    pub sandbox: &'a Sandbox,
    /// Gives a secret's value, or says why it cannot.
    pub secrets: &'a dyn Fn(&SecretKeyRef) -> Result<String, String>,
}

fn built_in(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|tool| tool.name == name)
}

/// What a model is told about a tool, as far as the manifest decides it.
pub fn define(entry: &api::Tool) -> Option<ToolDefinition> {
    let built_in = built_in(&entry.name)?;
    Some(ToolDefinition {
        name: entry.name.clone(),
        description: entry.description.as_deref().unwrap_or(built_in.description).to_owned(),
        parameters: to_raw_value(&(built_in.parameters)()).expect("a JSON value is valid JSON"),
    })
}

pub(super) fn build(setup: &Setup) -> Result<Box<dyn Tool>, String> {
    (built_in(&setup.entry.name).ok_or("it is not built in")?.build)(setup)
}

pub(super) fn limits(entry: &api::Tool) -> Limits {
    Limits {
        timeout: entry.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.0),
        output_bytes: entry.max_output_bytes.unwrap_or(DEFAULT_OUTPUT_BYTES) as usize,
    }
}
