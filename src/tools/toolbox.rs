//! A team's tools, and the limits that hold for every call.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures::FutureExt;
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::{Call, Context, Failure, Limits, Output, Secrets, Setup, Sign, Tool, catalogue, mcp, patience};
use crate::{
    api::{EvalTeamSpec, SecretKeyRef},
    model::ToolDefinition,
    sandbox::Sandbox,
};

const MAX_CAUSE_CHARS: usize = 1_500;

/// The tools that a team's agents list.
pub struct Toolbox {
    entries: Vec<Entry>,
}

struct Entry {
    name: String,
    definition: ToolDefinition,
    limits: Limits,
    /// Taken out of all that the tool says.
    secrets: Secrets,
    tool: Box<dyn Tool>,
}

/// One function that a model may call.
pub struct Offer<'a> {
    pub definition: ToolDefinition,
    entry: &'a Entry,
    /// Whether a server gave the definition, rather than the manifest.
    learnt: bool,
}

/// A call that did not find its tool gone.
pub struct Called {
    /// The result, or the error that the model is shown.
    pub outcome: Result<Output, String>,
    /// Less waits for a busy server.
    pub took: Duration,
    pub sign: Option<Sign>,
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
            let values = entry.secret_refs().filter_map(|secret| secrets(secret).ok());
            Ok(Entry {
                definition: catalogue::define(&entry),
                limits: catalogue::limits(&entry),
                secrets: Secrets::new(values),
                name: entry.name.clone(),
                tool,
            })
        });
        Ok(Self { entries: entries.collect::<Result<_, String>>()? })
    }

    /// What an agent that lists `names` may call in one run. An error means that a tool is unavailable.
    pub async fn offers(&self, names: &[String], context: &Context) -> Result<Vec<Offer<'_>>, String> {
        let mut offers = Vec::<Offer>::new();
        for name in names {
            let Some(entry) = self.entries.iter().find(|entry| entry.name == *name) else { continue };
            let prepared = patience::persist(|| entry.tool.prepare(context)).await;
            let prepared = prepared.map_err(|failure| entry.blame(failure.cause()))?;
            let learnt = prepared.is_some();
            for definition in prepared.unwrap_or_else(|| vec![entry.definition.clone()]) {
                if let Some(other) = offers.iter().find(|other| other.definition.name == definition.name) {
                    return Err(format!(
                        "the tools {:?} and {name:?} both offer {:?}; set mcp.prefix or mcp.tools",
                        other.entry.name, definition.name
                    ));
                }
                offers.push(Offer { definition, entry, learnt });
            }
        }
        Ok(offers)
    }
}

impl Entry {
    fn blame(&self, cause: String) -> String {
        format!("the tool {:?}: {:.MAX_CAUSE_CHARS$}", self.name, self.secrets.hide(cause))
    }

    fn sign(&self, outcome: &Result<Output, Failure>, started: Instant) -> Option<Sign> {
        let remedy = self.tool.remedy()?;
        let (at, doubt) = match outcome {
            Ok(_) | Err(Failure::Declined(_)) => (Timestamp::now(), None),
            Err(Failure::Doubtful(cause)) => {
                let doubt = self.blame(format!(
                    "it fails in task after task; {remedy}. To score such runs, set execution.haltAfterToolFailures \
                     to 0 ({cause})"
                ));
                (Timestamp::now() - started.elapsed(), Some(doubt))
            }
            Err(_) => return None,
        };
        Some(Sign { tool: self.name.clone(), at, doubt })
    }

    /// Secrets go first, since a cut could leave half of one.
    fn present(&self, Output { text, images, mut cut_from }: Output) -> Output {
        let mut text = self.secrets.hide(text);
        if text.len() > self.limits.output_bytes && !self.tool.limits_itself() {
            cut_from.get_or_insert_with(|| hex::encode(Sha256::digest(&text)));
            text = self.limits.cut(text);
        }
        Output { text, images, cut_from }
    }
}

impl Offer<'_> {
    /// An error means that the tool is unavailable.
    pub async fn call(&self, arguments: &str, context: &Context) -> Result<Called, String> {
        let entry = self.entry;
        let call = Call { name: &self.definition.name, arguments, limits: entry.limits, context };
        let mut started = Instant::now();
        let outcome = patience::persist(|| {
            started = Instant::now();
            self.call_once(call)
        });
        let outcome = outcome.await;
        let sign = entry.sign(&outcome, started);
        let outcome = match outcome {
            Ok(output) => Ok(entry.present(output)),
            Err(Failure::Unavailable(cause) | Failure::Busy { cause, .. }) => return Err(entry.blame(cause)),
            Err(failure) => Err(entry.present(failure.cause().into()).text),
        };
        // Finding out why a call timed out is not the team's time.
        let most = if entry.tool.limits_itself() { Duration::MAX } else { entry.limits.timeout };
        Ok(Called { outcome, took: started.elapsed().min(most), sign })
    }

    async fn call_once(&self, call: Call<'_>) -> Result<Output, Failure> {
        let tool = &self.entry.tool;
        let work = AssertUnwindSafe(async { tool.call(call).await }).catch_unwind();
        let work =
            work.map(|outcome| outcome.unwrap_or_else(|_| Err(Failure::Error("the tool broke on this input".into()))));
        if tool.limits_itself() {
            return work.await;
        }
        match tokio::time::timeout(call.limits.timeout, work).await {
            Ok(outcome) => outcome,
            Err(_) => Err(tool.timed_out(call).await),
        }
    }

    /// For the trace, a line on each server that described some of `offers`, since the manifest does not show them.
    pub fn notes(offers: &[Self]) -> impl Iterator<Item = String> {
        offers.chunk_by(|a, b| a.entry.name == b.entry.name).filter(|group| group[0].learnt).map(|group| {
            let definitions: Vec<_> = group.iter().map(|offer| offer.definition.clone()).collect();
            let names: Vec<_> = definitions.iter().map(|definition| definition.name.as_str()).collect();
            let (server, fingerprint) = (&group[0].entry.name, mcp::fingerprint(&definitions));
            format!("\n\n[Tools of {server}, with the fingerprint {fingerprint}] {}", names.join(", "))
        })
    }
}
