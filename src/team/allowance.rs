//! The time and tokens that a run has left, and the model calls that use them up.

use std::time::Duration;

use super::{Ending, InvalidTeam, Trace};
use crate::{
    api::Termination,
    model::{Client, Completion, Fault, Reply, Request},
};

/// Why a run does not go on.
pub enum Halt {
    Ended(Ending),
    Failed(Fault),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl From<InvalidTeam> for Fault {
    fn from(InvalidTeam(problem): InvalidTeam) -> Self {
        Self::Crash(problem)
    }
}

#[derive(Clone, Copy)]
pub struct Allowance {
    /// Only answered requests and tools use it up.
    pub time: Duration,
    tokens: u64,
}

impl Allowance {
    pub fn new(termination: &Termination) -> Self {
        Self {
            time: termination.timeout.map_or(Duration::MAX, |limit| limit.0),
            tokens: termination.max_total_tokens.unwrap_or(u64::MAX),
        }
    }

    /// One reply, and how long it took.
    pub async fn call(
        &mut self,
        client: &Client,
        request: Request<'_>,
        trace: &dyn Trace,
    ) -> Result<(Reply, Duration), Halt> {
        if self.time.is_zero() {
            return Err(Halt::Ended(Ending::Timeout));
        }
        if self.tokens == 0 {
            return Err(Halt::Ended(Ending::TokenLimit));
        }
        match client.complete(request, self.time, trace).await? {
            Completion::Answered { reply, took } => {
                self.use_time(took);
                self.tokens = self.tokens.saturating_sub(reply.usage.total().unwrap_or(0));
                Ok((reply, took))
            }
            Completion::ContextOverflow => Err(Halt::Ended(Ending::ContextLimit)),
            Completion::OutOfTime => Err(Halt::Ended(Ending::Timeout)),
        }
    }

    pub fn use_time(&mut self, took: Duration) {
        self.time = self.time.saturating_sub(took);
    }

    /// Takes off what branches used that ran side by side, each from its own copy of `start`.
    pub fn charge(&mut self, start: Self, branches: impl Iterator<Item = Self>) {
        let mut longest = Duration::ZERO;
        for left in branches {
            longest = longest.max(start.time - left.time);
            self.tokens = self.tokens.saturating_sub(start.tokens - left.tokens);
        }
        self.use_time(longest);
    }
}
