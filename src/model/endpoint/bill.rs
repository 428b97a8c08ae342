//! Accounts for one request, however it ends.

use std::time::Duration;

use tokio::time::Instant;

use crate::{
    api::Price,
    model::{
        Call, Meter, Permit, Reply, Spend, Usage,
        failure::{Cause, Failure},
        meter::guess_tokens,
    },
};

/// Records on drop, so that a request which is abandoned in flight is still counted, and its permit given back.
pub struct Bill<'a> {
    meter: &'a dyn Meter,
    permit: Option<Permit<'a>>,
    price: Option<Price>,
    guessed_input: u64,
    sent: Instant,
    call: Call,
    /// `None` once it is known that the request cost nothing.
    pub usage: Option<Usage>,
    /// A probe's reply is no part of any run, so the batch can still be mended in place after it.
    pub is_probe: bool,
}

impl<'a> Bill<'a> {
    pub fn new(meter: &'a dyn Meter, permit: Permit<'a>, price: Option<Price>, guessed_input: u64) -> Self {
        let (sent, call, usage) = (Instant::now(), Call::default(), Some(Usage::default()));
        Self { meter, permit: Some(permit), price, guessed_input, sent, call, usage, is_probe: false }
    }

    /// There is no outcome if the run ran out of time.
    pub fn close(mut self, outcome: Option<&Result<Reply, Failure>>) {
        match outcome {
            Some(Ok(reply)) => {
                self.call.answered_in = Some(self.sent.elapsed());
                if reply.usage.input.is_none() || reply.usage.output.is_none() {
                    self.guess_the_rest(reply);
                }
            }
            Some(Err(failure)) => {
                self.call.error = Some(failure.cause.into());
                self.call.pause =
                    (failure.cause == Cause::RateLimited).then(|| failure.retry_after.unwrap_or(Duration::ZERO));
            }
            None => {}
        }
    }

    fn guess_the_rest(&mut self, reply: &Reply) {
        let unless_known = |known: Option<u64>, guess| Some(if known.is_some() { 0 } else { guess });
        let guess = Usage {
            input: unless_known(reply.usage.input, self.guessed_input),
            output: unless_known(reply.usage.output, guess_tokens(reply.body.len())),
            ..Usage::default()
        };
        self.call.guessed_tokens = guess.total().unwrap_or(0);
        // A call with any usage unknown has no recorded cost, so the guess stands for all of it.
        let whole =
            Usage { input: reply.usage.input.or(guess.input), output: reply.usage.output.or(guess.output), ..guess };
        self.call.guessed_usd = self.price.and_then(|price| whole.cost_usd(price)).unwrap_or(0.0);
    }
}

impl Drop for Bill<'_> {
    fn drop(&mut self) {
        if let Some(usage) = self.usage {
            let cost_usd = self.price.and_then(|price| usage.cost_usd(price));
            self.meter.record(Spend { usage, cost_usd, answered: self.call.answered_in.is_some() && !self.is_probe });
            self.call.tokens = usage.total().unwrap_or(0) + self.call.guessed_tokens;
        }
        if let Some(permit) = self.permit.take() {
            permit(self.call);
        }
    }
}
