//! How a run's model calls get their permits and cached replies: by notes to the writer, which asks the database.

use futures::future::BoxFuture;
use tokio::{sync::oneshot, time::Instant};

use super::{
    calls::{CallNote, Waiter},
    run::{Note, RunTrace},
};
use crate::model::{Ask, Cache, Call, Fault, Meter, Permit, Spend};

/// A longer response is not worth its room in the cache.
const MAX_CACHED_BYTES: usize = 1 << 20;

impl Meter for RunTrace<'_> {
    fn permit<'a>(&'a self, ask: Ask<'a>) -> BoxFuture<'a, Result<Permit<'a>, Fault>> {
        Box::pin(async move {
            let ticket = self.runner.drain.run_until_cancelled(self.admit(ask)).await;
            let mut ticket = ticket.flatten().ok_or(Fault::Stopped)?;
            Ok(Box::new(move |call| ticket.hand_in(call)) as Permit)
        })
    }

    fn record(&self, spend: Spend) {
        self.send(Note::Spend(spend));
    }

    fn cache(&self) -> Option<&dyn Cache> {
        Some(self)
    }
}

impl RunTrace<'_> {
    /// `None` if the budget is spent, or the writer has gone.
    async fn admit<'a>(&'a self, Ask { endpoint, tokens }: Ask<'a>) -> Option<Ticket<'a>> {
        // While the lease is in doubt, the run may be someone else's, or the reply impossible to store.
        let mut clearance = self.runner.clearance.clone();
        let (budgeted, throttled) = {
            let gates = &clearance.wait_for(|clearance| Instant::now() < clearance.until).await.ok()?.gates;
            (gates.budgeted, gates.throttled.iter().any(|name| name == endpoint))
        };
        let mut ticket = Ticket { trace: self, endpoint, pending: None, charged: None };
        if throttled {
            let (granted, pending) = oneshot::channel();
            self.send(Note::Call(CallNote::Wait { endpoint: endpoint.to_owned(), waiter: Waiter { tokens, granted } }));
            ticket.charged = Some(ticket.pending.insert(pending).await.ok()?);
        } else if budgeted {
            let (answer, some_left) = oneshot::channel();
            self.send(Note::Call(CallNote::Check(answer)));
            some_left.await.ok().filter(|&some_left| some_left)?;
        }
        Some(ticket)
    }
}

/// A call's place at its endpoint. Dropping it gives back a permit, even one that arrived just as the run stopped.
struct Ticket<'a> {
    trace: &'a RunTrace<'a>,
    endpoint: &'a str,
    pending: Option<oneshot::Receiver<f64>>,
    charged: Option<f64>,
}

impl Ticket<'_> {
    fn hand_in(&mut self, call: Call) {
        self.pending = None;
        self.trace.send(Note::Call(match self.charged.take() {
            None if call.pause.is_none() => CallNote::Counted(call),
            charged => CallNote::Ended { endpoint: self.endpoint.to_owned(), charged, call },
        }));
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if let Some(pending) = &mut self.pending {
            pending.close();
            self.charged = self.charged.or(pending.try_recv().ok());
        }
        if self.charged.is_some() {
            self.hand_in(Call::default());
        }
    }
}

impl Cache for RunTrace<'_> {
    fn recall(&self, key: String) -> BoxFuture<'_, Result<Option<String>, Fault>> {
        Box::pin(async {
            let (found, body) = oneshot::channel();
            self.send(Note::Call(CallNote::Recall { key, found }));
            let body = body.await.map_err(|_| Fault::Stopped)?;
            Ok(body.inspect(|_| self.send(Note::CachedReply)))
        })
    }

    fn remember(&self, key: String, body: &str) {
        if body.len() <= MAX_CACHED_BYTES {
            self.send(Note::Call(CallNote::Remember { key, body: body.to_owned() }));
        }
    }
}
