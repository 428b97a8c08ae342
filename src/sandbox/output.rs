//! What a process printed, and how it ended.

use std::{collections::VecDeque, os::unix::process::ExitStatusExt, process::ExitStatus};

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::api::{Duration, Size};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
    /// If `stdout` passed its cap, so that a note stands for its middle: the SHA-256 of all of it, in hex.
    pub cut_from: Option<String>,
}

/// It displays as the end of a sentence: "the code *exited with code 1*".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    OutOfMemory(Size),
    TooManyProcesses(usize),
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(|| Self::Signalled(status.signal().unwrap_or_default()), Self::Exited)
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self::Exited(code) => write!(formatter, "exited with code {code}"),
            Self::Signalled(number) => match Signal::try_from(number) {
                Ok(signal) => write!(formatter, "was killed by {signal}"),
                Err(_) => write!(formatter, "was killed by signal {number}"),
            },
            Self::TimedOut(limit) => write!(formatter, "was stopped at its time limit of {:?}", limit.0),
            Self::OutOfMemory(limit) => write!(formatter, "was stopped at its memory limit of {limit}"),
            Self::TooManyProcesses(limit) => write!(formatter, "was stopped at its limit of {limit} processes"),
        }
    }
}

/// The start and the end of a stream, in bounded memory.
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    head_size: usize,
    tail_size: usize,
    left_out: usize,
    whole: Sha256,
}

impl Capture {
    pub fn both_ends(size: usize) -> Self {
        Self { head_size: size / 2, ..Self::tail(size - size / 2) }
    }

    pub fn tail(size: usize) -> Self {
        Self {
            head: Vec::new(),
            tail: VecDeque::new(),
            head_size: 0,
            tail_size: size,
            left_out: 0,
            whole: Sha256::new(),
        }
    }

    /// Reads to the end, so that the writer is never held up. Cancelling it loses nothing.
    pub async fn drain(&mut self, stream: &mut (impl AsyncRead + Unpin)) {
        let mut buffer = Vec::with_capacity(32 << 10);
        while let Ok(1..) = stream.read_buf(&mut buffer).await {
            self.whole.update(&buffer);
            let (head, tail) = buffer.split_at(buffer.len().min(self.head_size - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            let excess = self.tail.len().saturating_sub(self.tail_size);
            self.tail.drain(..excess);
            self.left_out += excess;
            buffer.clear();
        }
    }

    pub fn cut_from(&self) -> Option<String> {
        (self.left_out > 0).then(|| hex::encode(self.whole.clone().finalize()))
    }

    pub fn into_text(mut self) -> String {
        if self.left_out > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
