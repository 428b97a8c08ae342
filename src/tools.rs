//! What agents can call. A [`Toolbox`] is built once for a team, and each run calls it with a [`Context`] of its own.

pub mod calculator;
mod catalogue;
pub mod code;
mod context;
pub mod image;
mod toolbox;

use std::time::Duration;

use futures::future::BoxFuture;
use serde::de::DeserializeOwned;

pub use catalogue::{BUILT_IN, BuiltIn, Setup, define};
pub use context::{Context, Materials};
pub use toolbox::{Offer, Toolbox};

use crate::{model::Image, sandbox};

/// An error about arguments may quote them, and stays in every later request.
const MAX_ARGUMENT_ERROR_CHARS: usize = 300;

/// Shared by all runs. What belongs to one run lives in [`Context::state`].
pub trait Tool: Send + Sync {
    /// Calls run concurrently. The toolbox drops the future at the timeout and cuts what is over the cap.
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>>;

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
}

/// Why a call has no result. No message holds a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The model is shown this, and the run goes on.
    Error(String),
    /// Every run would fail the same way, so the batch is blocked rather than scored.
    Unavailable(String),
}

impl Limits {
    const NONE: Self = Self { timeout: Duration::MAX, output_bytes: usize::MAX };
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

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { text, images: Vec::new() }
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
