//! One try of one run: the team works, its events stream out, and its answer is graded.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
};

use futures::FutureExt;
use jiff::Timestamp;
use tokio::{
    sync::{mpsc, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::calls::CallNote;
use crate::{
    api::BlockReason,
    dataset::Files,
    model::{Fault, Spend, Usage},
    scoring::{Failure, Scorer},
    store::{Claim, Gates, Outcome, StoredEvent, TryEnd, TryId},
    team::{Assignment, Event, MessageType, Team, Trace},
    tools::Sign,
};

/// What a try tells the writer, in order. `End` is always the last.
pub enum Note {
    Event { encoded: String, usage: Usage, is_tool_error: bool },
    Spend(Spend),
    Call(CallNote),
    CachedReply,
    Sign(Sign),
    End(Box<TryEnd>),
}

/// What the last commit said about starting model calls.
pub struct Clearance {
    /// The lease certainly holds until then.
    pub until: Instant,
    pub gates: Gates,
}

/// All that the runs of one worker share.
pub struct Runner {
    pub team: Team,
    pub scorer: Scorer,
    pub files: Arc<dyn Files>,
    pub notes: mpsc::UnboundedSender<(TryId, Note)>,
    pub drain: CancellationToken,
    pub clearance: watch::Receiver<Clearance>,
}

impl Runner {
    pub async fn run(self: Arc<Self>, claim: Claim, abort: CancellationToken) {
        let started = Instant::now();
        let trace = RunTrace { runner: &self, id: (claim.run_id, claim.r#try), events: Mutex::new(0) };
        let attempt = AssertUnwindSafe(self.attempt(&claim, &trace)).catch_unwind();
        let outcome = match abort.run_until_cancelled(attempt).await {
            Some(Ok(outcome)) => outcome,
            Some(Err(_)) => Outcome::Crashed { cause: "the worker panicked; its log has the details".into() },
            None => Outcome::Interrupted,
        };
        trace.send(Note::End(Box::new(outcome.after(started.elapsed()))));
    }

    async fn attempt(&self, claim: &Claim, trace: &RunTrace<'_>) -> Outcome {
        if let Err(failure) = self.scorer.try_out(&claim.task, &*self.files).await {
            return ungraded(failure);
        }
        let assignment = Assignment::new(&claim.task, claim.attempt, self.files.clone());
        match self.team.run(&assignment, trace).await {
            Ok(conclusion) => match self.scorer.grade(&claim.task, &conclusion.answer.text, &*self.files).await {
                Ok(grade) => Outcome::Completed { conclusion, grade },
                Err(failure) => ungraded(failure),
            },
            Err(Fault::Crash(cause)) => Outcome::Crashed { cause },
            Err(Fault::ModelUnavailable(cause)) => Outcome::Blocked(BlockReason::ModelUnavailable.because(cause)),
            Err(Fault::ToolUnavailable(cause)) => Outcome::Blocked(BlockReason::ToolUnavailable.because(cause)),
            Err(Fault::Stopped) => Outcome::Interrupted,
        }
    }
}

fn ungraded(failure: Failure) -> Outcome {
    match failure {
        Failure::Unavailable(cause) => Outcome::Blocked(BlockReason::ScorerUnavailable.because(cause)),
        failure => Outcome::Crashed { cause: format!("grading failed: {failure}") },
    }
}

pub struct RunTrace<'a> {
    pub runner: &'a Runner,
    id: TryId,
    /// Locked until the event is sent, so that events arrive in the order of their numbers.
    events: Mutex<u32>,
}

impl RunTrace<'_> {
    pub fn send(&self, note: Note) {
        // A writer that has gone has aborted its runs.
        let _ = self.runner.notes.send((self.id, note));
    }
}

impl Trace for RunTrace<'_> {
    fn event(&self, event: Event) {
        let mut seq = self.events.lock().expect("nothing panics while it is held");
        *seq += 1;
        let (run_id, r#try) = self.id;
        let encoded = StoredEvent { run_id, r#try, seq: *seq, ts: Timestamp::now(), event: &event }.encode();
        let is_tool_error = event.message_type == MessageType::ToolError;
        self.send(Note::Event { encoded, usage: event.usage(), is_tool_error });
    }

    fn sign(&self, sign: Sign) {
        self.send(Note::Sign(sign));
    }
}
