//! A user's program while it runs.

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::{Ending, Error, Output, output::Capture};

pub struct Process {
    /// Dropping it ends the program's input.
    pub stdin: Box<dyn AsyncWrite + Send + Sync + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Sync + Unpin>,
    /// Ready once the program has ended and `stdout` has been read or dropped. Dropping it kills the program and its
    /// children.
    pub exit: BoxFuture<'static, Result<Exit, Error>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub ending: Ending,
    /// The end of its standard error.
    pub stderr: String,
}

impl Process {
    /// Gives the program all its input and waits for its end, keeping `max_output` bytes of what it prints.
    /// The caller sets the time limit, by dropping the future.
    pub async fn finish(self, input: &[u8], max_output: usize) -> Result<Output, Error> {
        let Self { stdin, mut stdout, exit } = self;
        let mut printed = Capture::both_ends(max_output);
        let ((), (), exit) = tokio::join!(feed(stdin, input), printed.drain(&mut stdout), exit);
        let Exit { ending, stderr } = exit?;
        Ok(Output { ending, cut_from: printed.cut_from(), stdout: printed.into_text(), stderr })
    }
}

pub(super) async fn feed(mut stdin: impl AsyncWrite + Unpin, input: &[u8]) {
    // A process is free to end without reading its input.
    let _ = stdin.write_all(input).await;
}
