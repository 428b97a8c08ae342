//! What a worker knows and the database does not yet. Nothing leaves it until a commit has succeeded.

use std::collections::HashMap;

use tokio_util::sync::CancellationToken;

use super::{calls::Calls, run::Note};
use crate::store::{Commit, TryId, TryReport};

/// Keeps one commit well inside what PostgreSQL takes in a statement.
const MAX_EVENT_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Ledger {
    pub calls: Calls,
    tries: HashMap<TryId, HeldTry>,
    events: Vec<String>,
    event_bytes: usize,
    has_result: bool,
}

struct HeldTry {
    report: TryReport,
    changed: bool,
    abort: CancellationToken,
}

impl Ledger {
    pub fn open(&mut self, (run_id, r#try): TryId, abort: CancellationToken) {
        let report = TryReport { run_id, r#try, ..TryReport::default() };
        self.tries.insert((run_id, r#try), HeldTry { report, changed: false, abort });
    }

    /// Notes of a try that was lost are dropped, but its calls still give back their permits.
    pub fn record(&mut self, id: TryId, note: Note) {
        let report = self.tries.get_mut(&id).map(|held| {
            held.changed |= !matches!(note, Note::Call(_));
            &mut held.report
        });
        match (note, report) {
            (Note::Call(note), _) => self.calls.record(note),
            (_, None) => {}
            (Note::CachedReply, Some(report)) => report.cached_replies += 1,
            (Note::Sign(sign), Some(report)) => report.add_sign(sign),
            (Note::Event { encoded, usage, is_tool_error }, Some(report)) => {
                report.events += 1;
                report.tool_errors += u32::from(is_tool_error);
                add(&mut report.input_tokens, usage.input);
                add(&mut report.output_tokens, usage.output);
                self.event_bytes += encoded.len();
                self.events.push(encoded);
            }
            (Note::Spend(spend), Some(report)) => {
                add(&mut report.tokens, spend.usage.input);
                add(&mut report.tokens, spend.usage.output);
                add(&mut report.cost_usd, spend.cost_usd);
                report.usage_incomplete |= spend.usage.input.is_none() || spend.usage.output.is_none();
                report.answered |= spend.answered;
            }
            (Note::End(end), Some(report)) => {
                report.end = Some(*end);
                self.has_result = true;
            }
        }
    }

    pub fn commit(&mut self, renew: bool, claim: bool) -> Commit<'_> {
        self.calls.prepare();
        let open = self.tries.iter().filter(|(_, held)| held.report.end.is_none());
        Commit {
            events: &self.events,
            reports: self.tries.values().filter(|held| held.changed).map(|held| &held.report).collect(),
            holding: renew.then(|| open.map(|(id, _)| *id).collect()),
            claim,
            calls: Some(self.calls.report()),
        }
    }

    /// Forgets what the last [`Self::commit`] held, and abandons the tries that were `lost`.
    pub fn settle(&mut self, lost: &[TryId]) {
        for held in lost.iter().filter_map(|id| self.tries.remove(id)) {
            tracing::warn!(run = held.report.run_id, "another worker has taken over the run");
            held.abort.cancel();
        }
        self.tries.retain(|_, held| {
            held.changed = false;
            held.report.end.is_none()
        });
        self.events.clear();
        (self.event_bytes, self.has_result) = (0, false);
    }

    pub fn is_empty(&self) -> bool {
        self.tries.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.event_bytes >= MAX_EVENT_BYTES || self.calls.is_full()
    }

    /// A result frees its slot only once it is committed.
    pub fn is_urgent(&self) -> bool {
        self.has_result || self.calls.is_urgent() || self.is_full()
    }
}

/// A sum stays unknown until one of its terms is known.
fn add<T: std::ops::AddAssign + Default>(sum: &mut Option<T>, term: Option<T>) {
    if let Some(term) = term {
        *sum.get_or_insert_default() += term;
    }
}
