//! Which tools there are: how an entry of `spec.tools` is described to a model, and how it is built.

use std::time::Duration;

use serde_json::{Value, json, value::to_raw_value};

use super::{
    Limits, Tool, calculator, code, command::CommandTool, fetch_url, http_tool::HttpTool, mcp::Mcp, read_file,
    search_documents, sql, web_search,
};
use crate::{
    api::{self, EvalTeamSpec, SecretKeyRef},
    model::ToolDefinition,
    sandbox::Sandbox,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_OUTPUT_BYTES: u32 = 20_000;

pub const BUILT_IN: &[BuiltIn] = &[
    calculator::TOOL,
    read_file::TOOL,
    search_documents::TOOL,
    sql::TOOL,
    web_search::TOOL,
    fetch_url::TOOL,
    code::PYTHON,
    code::BASH,
];

pub struct BuiltIn {
    pub name: &'static str,
    /// What the model is told, unless the team rewords it.
    pub description: &'static str,
    /// A JSON Schema of the arguments.
    pub parameters: fn() -> Value,
    /// Starts and contacts nothing, since it also runs to check a team.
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

/// What a model is told about a tool, as far as the manifest decides it. For an MCP server that is only good to hash.
pub fn define(entry: &api::Tool) -> ToolDefinition {
    let built_in = built_in(&entry.name);
    let parameters = match (built_in, &entry.mcp, &entry.parameters) {
        (Some(tool), ..) => (tool.parameters)(),
        (_, Some(mcp), _) => json!([mcp.tools, mcp.prefix, mcp.fingerprint]),
        (.., Some(parameters)) => json!(parameters),
        _ => json!({"type": "object", "properties": {}}),
    };
    ToolDefinition {
        name: entry.name.clone(),
        description: entry.description.as_deref().or(built_in.map(|tool| tool.description)).unwrap_or_default().into(),
        parameters: to_raw_value(&parameters).expect("a JSON value is valid JSON"),
    }
}

pub(super) fn build(setup: &Setup) -> Result<Box<dyn Tool>, String> {
    match setup.entry {
        api::Tool { http: Some(settings), .. } => Ok(Box::new(HttpTool::new(settings, setup)?)),
        api::Tool { mcp: Some(settings), .. } => Ok(Box::new(Mcp::new(settings, setup)?)),
        api::Tool { program: Some(program), .. } => Ok(Box::new(CommandTool::new(program, setup)?)),
        api::Tool { name, .. } => (built_in(name).ok_or("it is not built in")?.build)(setup),
    }
}

pub(super) fn limits(entry: &api::Tool) -> Limits {
    Limits {
        timeout: entry.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.0),
        output_bytes: entry.max_output_bytes.unwrap_or(DEFAULT_OUTPUT_BYTES) as usize,
    }
}
