//! The events that an agent writes itself, as JSON Lines.

use serde::Deserialize;
use serde_json::Value;

use super::{program::fault, transcript::Transcript};
use crate::{model::Fault, sandbox::Workspace, team::MessageType};

const MAX_LINE_BYTES: usize = 8 << 20;

/// The columns of `events` that an agent may fill.
#[derive(Deserialize)]
pub struct Written {
    pub message_type: MessageType,
    pub agent_name: Option<String>,
    pub content: Option<String>,
    pub tool_call_id: Option<String>,
    pub tool_name: Option<String>,
    #[serde(default)]
    pub tool_args: Value,
    #[serde(default)]
    pub tool_result: Value,
    #[serde(default)]
    pub tool_error: Value,
    pub selected_next_agent: Option<String>,
    pub selector_reason: Option<String>,
    pub eval_meta: Option<Value>,
    pub latency_ms: Option<u32>,
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
}

pub struct Journal {
    /// A service has none.
    workspace: Option<Workspace>,
    /// The start of a line that is still being written.
    unfinished: Vec<u8>,
    count: usize,
}

impl Journal {
    pub fn new(workspace: Option<Workspace>) -> Self {
        Self { workspace, unfinished: Vec::new(), count: 0 }
    }

    /// Records the lines that have been finished since the last call.
    pub async fn read(&mut self, transcript: &mut Transcript<'_>) -> Result<(), Fault> {
        while let Some(workspace) = &mut self.workspace {
            let part = workspace.read_journal().await.map_err(fault)?;
            if part.is_empty() {
                break;
            }
            for piece in part.split_inclusive(|&byte| byte == b'\n') {
                self.unfinished.extend(piece);
                if self.unfinished.len() > MAX_LINE_BYTES {
                    let most = MAX_LINE_BYTES >> 20;
                    return Err(Fault::Crash(format!("the program wrote an event of over {most} MiB; shorten it")));
                }
                if piece.ends_with(b"\n") {
                    self.end_line(transcript)?;
                }
            }
        }
        Ok(())
    }

    /// Records the rest, once the agent has ended.
    pub async fn finish(&mut self, transcript: &mut Transcript<'_>) -> Result<(), Fault> {
        self.read(transcript).await?;
        self.end_line(transcript)
    }

    /// An event that cannot be read is no reason to lose a run that has been paid for.
    pub fn note(&mut self, event: serde_json::Result<Written>, transcript: &mut Transcript) -> Result<(), Fault> {
        self.count += 1;
        match event {
            Ok(event) => transcript.note(event),
            Err(error) => transcript.complain("events", &format!("event {} was left out: {error}", self.count)),
        }
    }

    fn end_line(&mut self, transcript: &mut Transcript) -> Result<(), Fault> {
        let line = std::mem::take(&mut self.unfinished);
        if line.trim_ascii().is_empty() { Ok(()) } else { self.note(serde_json::from_slice(&line), transcript) }
    }
}
