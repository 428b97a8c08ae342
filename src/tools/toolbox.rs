//! A team's tools, and the limits that hold for every call.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;

use super::{Call, Context, Failure, Limits, Output, Setup, Tool, catalogue};
use crate::{
    api::{EvalTeamSpec, SecretKeyRef},
    model::ToolDefinition,
    sandbox::Sandbox,
};

/// The tools that a team's agents list.
pub struct Toolbox {
    entries: Vec<Entry>,
}

struct Entry {
    name: String,
    definition: Option<ToolDefinition>,
    limits: Limits,
    tool: Box<dyn Tool>,
}

/// One function that a model may call.
pub struct Offer<'a> {
    pub definition: ToolDefinition,
    entry: &'a Entry,
}

impl Toolbox {
    pub fn new(
        team: &EvalTeamSpec,
        secrets: &dyn Fn(&SecretKeyRef) -> Result<String, String>,
        sandbox: &Sandbox,
    ) -> Result<Self, String> {
        let entries = team.used_tools().map(|entry| {
            let tool = catalogue::build(&Setup { team, entry: &entry, sandbox, secrets })
                .map_err(|problem| format!("the tool {:?}: {problem}", entry.name))?;
            Ok(Entry {
                definition: catalogue::define(&entry),
                limits: if tool.limits_itself() { Limits::NONE } else { catalogue::limits(&entry) },
                name: entry.name,
                tool,
            })
        });
        Ok(Self { entries: entries.collect::<Result<_, String>>()? })
    }

    /// What an agent that lists `names` may call in one run. An error means that a tool is unavailable.
    pub async fn offers(&self, names: &[String], _: &Context) -> Result<Vec<Offer<'_>>, String> {
        let listed = names.iter().filter_map(|name| self.entries.iter().find(|entry| entry.name == *name));
        Ok(listed.filter_map(|entry| Some(Offer { definition: entry.definition.clone()?, entry })).collect())
    }
}

impl Offer<'_> {
    /// Ends within the tool's timeout, with no more text than its cap and a note.
    pub async fn call(&self, arguments: &str, context: &Context) -> Result<Output, Failure> {
        let Entry { name, limits, tool, .. } = self.entry;
        let call = Call { name: &self.definition.name, arguments, limits: *limits, context };
        let guarded = AssertUnwindSafe(async { tool.call(call).await }).catch_unwind();
        let mut outcome = match tokio::time::timeout(limits.timeout, guarded).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => Err(Failure::Error("the tool broke on this input".into())),
            Err(_) => Err(Failure::Error(format!("the call was stopped at its time limit of {:?}", limits.timeout))),
        };
        match &mut outcome {
            Ok(Output { text, .. }) | Err(Failure::Error(text)) => cut(text, limits.output_bytes),
            Err(Failure::Unavailable(cause)) => *cause = format!("the tool {name:?}: {cause}"),
        }
        outcome
    }
}

fn cut(text: &mut String, most: usize) {
    if text.len() > most {
        text.truncate(text.floor_char_boundary(most));
        text.push_str(&format!("\n[The output was cut after {most} bytes.]"));
    }
}
