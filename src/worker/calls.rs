//! The writer's books on model calls: who waits for a permit or a cached reply, and what to report.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use tokio::{sync::oneshot, time::Instant};

use crate::{
    model::Call,
    store::{CallReceipt, CallReport, Gates, PermitRequest},
};

/// Keeps one commit well inside what PostgreSQL takes in a statement.
const MAX_REPLY_BYTES: usize = 16 << 20;

pub enum CallNote {
    /// Only a budget stands in the way. The answer is whether some of it is left.
    Check(oneshot::Sender<bool>),
    Wait {
        endpoint: String,
        waiter: Waiter,
    },
    /// `charged` is what its permit took from the endpoint's tokens, if it had one.
    Ended {
        endpoint: String,
        charged: Option<f64>,
        call: Call,
    },
    /// It ended with no permit to give back and no 429 to tell of.
    Counted(Call),
    Recall {
        key: String,
        found: oneshot::Sender<Option<String>>,
    },
    Remember {
        key: String,
        body: String,
    },
}

pub struct Waiter {
    pub tokens: u64,
    /// Gets the tokens that were charged, or is dropped if the budget is spent.
    pub granted: oneshot::Sender<f64>,
}

#[derive(Default)]
pub struct Calls {
    report: CallReport,
    checks: Vec<oneshot::Sender<bool>>,
    recalls: Vec<oneshot::Sender<Option<String>>>,
    lines: HashMap<String, Line>,
    reply_bytes: usize,
    urgent: bool,
    ask_at: Option<Instant>,
}

/// An endpoint at which calls wait or hold permits.
#[derive(Default)]
struct Line {
    request: PermitRequest,
    waiters: VecDeque<Waiter>,
}

impl Calls {
    pub fn record(&mut self, note: CallNote) {
        self.urgent |= !matches!(note, CallNote::Counted(_) | CallNote::Remember { .. });
        match note {
            CallNote::Check(answer) => self.checks.push(answer),
            CallNote::Wait { endpoint, waiter } => self.lines.entry(endpoint).or_default().waiters.push_back(waiter),
            CallNote::Ended { endpoint, charged, call } => {
                let request = &mut self.lines.entry(endpoint).or_default().request;
                if let Some(charged) = charged {
                    request.held -= 1;
                    request.tokens_owed += call.tokens as f64 - charged;
                    request.refusals += u32::from(call.pause.is_some());
                }
                let pauses = request.pause_seconds.into_iter().chain(call.pause.map(|pause| pause.as_secs_f64()));
                request.pause_seconds = pauses.reduce(f64::max);
                self.count(call);
            }
            CallNote::Counted(call) => self.count(call),
            CallNote::Recall { key, found } => {
                self.report.recall.push(key);
                self.recalls.push(found);
            }
            CallNote::Remember { key, body } => {
                self.reply_bytes += body.len();
                self.report.remember.insert(key, body);
            }
        }
    }

    fn count(&mut self, call: Call) {
        let counts = self.report.counts.get_or_insert_default();
        if let Some(took) = call.answered_in {
            counts.count_reply(took);
        }
        if let Some(class) = call.error {
            *counts.errors.entry(class.to_owned()).or_default() += 1;
        }
        self.report.guessed_tokens += call.guessed_tokens;
        self.report.guessed_usd += call.guessed_usd;
    }

    /// Brings [`Self::report`] up to date. Every commit names every line, which renews its permits.
    pub fn prepare(&mut self) {
        self.report.permits.clear();
        for (endpoint, Line { request, waiters }) in &mut self.lines {
            waiters.retain(|waiter| !waiter.granted.is_closed());
            request.waiting = waiters.len();
            let tokens: u64 = waiters.iter().map(|waiter| waiter.tokens).sum();
            request.tokens_each = (tokens / waiters.len().max(1) as u64).max(1) as f64;
            self.report.permits.push(PermitRequest { endpoint: endpoint.clone(), ..request.clone() });
        }
    }

    pub fn report(&self) -> &CallReport {
        &self.report
    }

    /// Answers all who asked in the last report. `open` is told first which calls need a permit from now on.
    pub fn settle(&mut self, receipt: CallReceipt, open: impl FnOnce(Gates)) {
        open(receipt.gates);
        let report = std::mem::take(&mut self.report);
        (self.reply_bytes, self.urgent, self.ask_at) = (0, false, None);
        // A run that no longer listens was stopped.
        for answer in self.checks.drain(..) {
            let _ = answer.send(!receipt.exhausted);
        }
        for (key, found) in report.recall.iter().zip(self.recalls.drain(..)) {
            let _ = found.send(receipt.recalled.get(key).cloned());
        }
        for grant in receipt.grants {
            let Some(Line { request, waiters }) = self.lines.get_mut(&grant.endpoint) else { continue };
            let was_idle = request.held + request.waiting == 0;
            let started = waiters.drain(..grant.granted).filter_map(|it| it.granted.send(request.tokens_each).ok());
            *request = PermitRequest { held: request.held + started.count(), ..PermitRequest::default() };
            if receipt.exhausted {
                waiters.clear();
            }
            if was_idle {
                self.lines.remove(&grant.endpoint);
            } else if !waiters.is_empty() {
                let due = Instant::now() + Duration::from_secs_f64(grant.ask_after_seconds);
                self.ask_at = Some(self.ask_at.map_or(due, |other| other.min(due)));
            }
        }
    }

    /// When to ask again for the calls that still wait.
    pub fn ask_at(&self) -> Option<Instant> {
        self.ask_at
    }

    pub fn is_full(&self) -> bool {
        self.reply_bytes >= MAX_REPLY_BYTES
    }

    /// A call waits for an answer, or other workers for what one has given back.
    pub fn is_urgent(&self) -> bool {
        self.urgent
    }
}
