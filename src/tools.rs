//! What agents can call.

pub mod calculator;

use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    /// What the model is told, unless the team rewords it.
    fn description(&self) -> &str;

    /// A JSON Schema of the arguments.
    fn parameters(&self) -> Value;

    /// Takes the arguments as the model wrote them. An error is shown to the model, and the run goes on.
    fn call<'a>(&'a self, arguments: &'a str) -> BoxFuture<'a, Result<String, String>>;
}

pub const BUILT_IN: &[&dyn Tool] = &[&calculator::Calculator];

pub fn built_in(name: &str) -> Option<&'static dyn Tool> {
    BUILT_IN.iter().copied().find(|tool| tool.name() == name)
}

/// Models send an empty string for no arguments.
fn parse_arguments<T: DeserializeOwned>(arguments: &str) -> Result<T, String> {
    serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments })
        .map_err(|error| format!("the arguments must be a JSON object that fits the tool's parameters: {error}"))
}
