//! The user's own tool as a program: arguments on its standard input, the result on its standard output.

use futures::future::{BoxFuture, FutureExt};
use serde_json::{Map, Value};
use tokio::sync::OnceCell;

use super::{Call, Context, Failure, Output, Setup, Tool};
use crate::{
    api::Program,
    model::ToolDefinition,
    sandbox::{self, Ending, Sandbox},
};

/// `EX_UNAVAILABLE` and `EX_TEMPFAIL` of sysexits.h.
const UNAVAILABLE: Ending = Ending::Exited(69);
const BUSY: Ending = Ending::Exited(75);

/// Kept beyond the cap, so that the toolbox finds a secret whole before it cuts.
const MARGIN_BYTES: usize = 16 << 10;

pub struct CommandTool {
    sandbox: Sandbox,
    program: Program,
    found: OnceCell<()>,
}

impl CommandTool {
    pub fn new(program: &Program, setup: &Setup) -> Result<Self, String> {
        for (_, secret) in program.secrets() {
            (setup.secrets)(secret)?;
        }
        Ok(Self { sandbox: setup.sandbox.clone(), program: program.clone(), found: OnceCell::new() })
    }

    async fn run(&self, call: Call<'_>) -> Result<Output, Failure> {
        let input = format!("{}\n", Value::from(call.parse::<Map<String, Value>>()?));
        let process = self.sandbox.start(&self.program, &call.context.attachments().await?).await?;
        let kept = 2 * (call.limits.output_bytes + MARGIN_BYTES);
        let sandbox::Output { ending, stdout, stderr, cut_from } = process.finish(input.as_bytes(), kept).await?;
        if ending.is_success() {
            return Ok(Output { cut_from, ..stdout.trim_end().to_owned().into() });
        }
        let has_no_answer = stdout.trim().is_empty();
        let said = if stderr.trim().is_empty() { stdout } else { stderr };
        let cause = format!("the program {ending}\n{said}").trim_end().to_owned();
        Err(match ending {
            UNAVAILABLE => Failure::Unavailable(cause),
            BUSY => Failure::Busy { cause, wait: None },
            _ if has_no_answer => Failure::Doubtful(cause),
            _ => Failure::Declined(cause),
        })
    }
}

impl Tool for CommandTool {
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        self.run(call).boxed()
    }

    fn remedy(&self) -> Option<&'static str> {
        Some("check its program, env and timeout")
    }

    /// Before the first model call nothing is spent, and the command can still be mended in place.
    fn prepare<'a>(&'a self, _: &'a Context) -> BoxFuture<'a, Result<Option<Vec<ToolDefinition>>, Failure>> {
        Box::pin(async {
            self.found.get_or_try_init(|| self.sandbox.find(&self.program)).await?;
            Ok(None)
        })
    }
}
