//! The `Tests` scorer: the task's Python tests must run to their end on the answer, in the sandbox.
//!
//! The tests are gold. They travel on standard input and are never in a file that a team's code could find.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Failure, Ungradable, gold, reply};
use crate::{
    api,
    sandbox::{Output, Sandbox},
};

const RUNNER: &str = include_str!("task_tests.py");

#[derive(Serialize)]
pub struct Tests<'a> {
    test: String,
    /// The start of the function, which an answer may go on from.
    prompt: &'a str,
    /// The function to hand to the tests' `check`.
    entry_point: Option<&'a str>,
}

/// What the runner printed after the token.
#[derive(PartialEq)]
enum Report {
    Passed,
    Failed,
    /// The tests cannot run, whatever the answer.
    Broken(String),
}

impl<'a> Tests<'a> {
    pub fn of(gold: &'a Value) -> Result<Self, Ungradable> {
        let (test, prompt, entry_point) = match gold {
            Value::Object(_) => (&gold["test"], gold["prompt"].as_str(), gold["entry_point"].as_str()),
            _ => (gold, None, None),
        };
        if gold.is_object() && test.is_null() {
            return Err(Ungradable::Not("test code, or an object with it in `test`"));
        }
        let pieces = test.as_array().map_or(std::slice::from_ref(test), Vec::as_slice);
        let test = pieces.iter().map(gold::text).collect::<Result<Vec<_>, _>>()?.join("\n");
        if test.is_empty() {
            return Err(Ungradable::Empty);
        }
        Ok(Self { test, prompt: prompt.unwrap_or_default(), entry_point })
    }

    pub async fn pass(&self, answer: &str, sandbox: &Sandbox, limits: &api::Sandbox) -> Result<bool, Failure> {
        let blocks = reply::code(answer, &["python", "python3", "py"]);
        Ok(self.run(&blocks, sandbox, limits).await? == Report::Passed)
    }

    /// Runs the tests on no answer, where what goes wrong cannot be an answer's fault.
    pub async fn try_out(&self, sandbox: &Sandbox, limits: &api::Sandbox) -> Result<(), Failure> {
        match self.run(&[], sandbox, limits).await? {
            Report::Failed => Ok(()),
            Report::Passed => Err(Ungradable::Not("a test that an empty answer fails").into()),
            Report::Broken(cause) => Err(Failure::Failed(format!(
                "its tests cannot run ({cause}); mend them, or set scoring.image to one that has what they need"
            ))),
        }
    }

    async fn run(&self, blocks: &[String], sandbox: &Sandbox, limits: &api::Sandbox) -> Result<Report, Failure> {
        // An answer that exits early cannot have printed this.
        let token = format!("{:032x}", fastrand::u128(..));
        let input = json!({"tests": self, "blocks": blocks, "token": token}).to_string();
        let folder = sandbox.folder(limits, &[]).await?;
        let Output { ending, stdout, stderr, .. } = folder.run(&["python3", "-c", RUNNER], input.as_bytes()).await?;
        let mut reports = stdout.lines().filter_map(|line| line.strip_prefix(&token));
        if reports.next().is_none() {
            let cause =
                format!("python3 {ending} before it ran any test, and the Tests scorer needs it: {}", stderr.trim());
            return Err(Failure::Unavailable(cause));
        }
        Ok(match reports.next() {
            Some("passed") => Report::Passed,
            Some(cause) => Report::Broken(cause.into()),
            None => Report::Failed,
        })
    }
}
