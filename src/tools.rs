//! What agents can call. A [`Toolbox`] is built once for a team, and each run calls it with a [`Context`] of its own.

pub mod calculator;
mod catalogue;
pub mod code;
mod command;
mod context;
pub mod document;
pub mod endpoint;
mod fetch_url;
mod http_tool;
pub mod image;
mod mcp;
mod parts;
pub mod patience;
mod read_file;
mod search_documents;
mod secrets;
mod sign;
mod sql;
#[cfg(test)]
mod tests;
mod toolbox;
mod validation;
mod web_search;

use std::time::Duration;

use futures::future::BoxFuture;
use serde::de::DeserializeOwned;

pub use catalogue::{BUILT_IN, BuiltIn, Setup, define};
pub use context::{Context, Materials};
pub use secrets::Secrets;
pub use sign::Sign;
pub use toolbox::{Called, Offer, Toolbox};
pub use validation::{check, fits_a_tool_name, known};

use crate::{
    model::{Image, ToolDefinition},
    sandbox,
};

/// An error about arguments may quote them, and stays in every later request.
const MAX_ARGUMENT_ERROR_CHARS: usize = 300;

/// Shared by all runs. What belongs to one run lives in [`Context::state`].
pub trait Tool: Send + Sync {
    /// Calls run concurrently. The toolbox drops the future at the timeout and cuts what is over the cap.
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>>;

    /// Runs before a run's first model call, for each agent that has the tool, with no timeout. A tool that learns its
    /// functions from a server gives them here.
    fn prepare<'a>(&'a self, _: &'a Context) -> BoxFuture<'a, Result<Option<Vec<ToolDefinition>>, Failure>> {
        Box::pin(std::future::ready(Ok(None)))
    }

    /// What comes of a call that the toolbox stopped at its timeout.
    fn timed_out<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Failure> {
        Box::pin(std::future::ready(Failure::Doubtful(call.limits.overrun())))
    }

    /// What to check when task after task has a [`Failure::Doubtful`]. `None` for a tool that depends on nothing
    /// outside the worker, so that each failure is the call's own.
    fn remedy(&self) -> Option<&'static str> {
        None
    }

    /// Whether the tool keeps to a timeout and a cap by itself, so that the toolbox must not.
    fn limits_itself(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The name that the model called.
    pub name: &'a str,
    /// As the model wrote them, so perhaps not JSON.
    pub arguments: &'a str,
    pub limits: Limits,
    pub context: &'a Context,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Duration,
    pub output_bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    pub text: String,
    /// The trace holds only the text, so that should mention them.
    pub images: Vec<Image>,
    /// If `text` was cut: the SHA-256 of the whole, in hex.
    pub cut_from: Option<String>,
}

/// Why a call has no result. No message holds a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The model is shown this, and the run goes on.
    Error(String),
    /// The same, and it shows that the tool is there, as a page's 403 does.
    Declined(String),
    /// The same, but it may be every call's, as a 500 may. The run is scored once that is ruled out.
    Doubtful(String),
    /// Every run would fail the same way, so the batch is blocked rather than scored.
    Unavailable(String),
    /// The toolbox tries again, outside the timeout, and if this lasts the tool is unavailable.
    Busy { cause: String, wait: Option<Duration> },
}

impl Failure {
    pub fn cause(self) -> String {
        let (Self::Error(cause)
        | Self::Declined(cause)
        | Self::Doubtful(cause)
        | Self::Unavailable(cause)
        | Self::Busy { cause, .. }) = self;
        cause
    }
}

impl Limits {
    fn cut(self, mut text: String) -> String {
        if text.len() > self.output_bytes {
            text.truncate(text.floor_char_boundary(self.output_bytes));
            text += &format!("\n[The output was cut after {} bytes.]", self.output_bytes);
        }
        text
    }

    async fn in_time<T>(self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        tokio::time::timeout(self.timeout, work).await.map_err(|_| self.overrun())?
    }

    fn overrun(self) -> String {
        format!("the call was stopped at its time limit of {:?}", self.timeout)
    }
}

impl Call<'_> {
    /// Models send an empty string for no arguments.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_str(if self.arguments.trim().is_empty() { "{}" } else { self.arguments }).map_err(|error| {
            Failure::Error(format!(
                "the arguments must be a JSON object that fits the tool's parameters: {:.MAX_ARGUMENT_ERROR_CHARS$}",
                error.to_string()
            ))
        })
    }
}

impl Output {
    fn with_images(text: String, images: Vec<Image>) -> Self {
        Self { images, ..text.into() }
    }
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<sandbox::Error> for Failure {
    fn from(error: sandbox::Error) -> Self {
        match error {
            sandbox::Error::Unavailable(cause) => Self::Unavailable(cause),
            sandbox::Error::Failed(cause) => Self::Error(cause),
        }
    }
}

impl From<String> for Failure {
    fn from(error: String) -> Self {
        Self::Error(error)
    }
}
