//! The time that an agent has left. It stands still while the agent may be waiting for something that is not its own.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

pub struct Clock(watch::Sender<State>);

#[derive(Clone, Copy)]
struct State {
    /// As it was at `since`.
    left: Duration,
    since: Instant,
    holds: usize,
}

/// Stops the clock until it is dropped.
pub struct Hold<'a> {
    clock: &'a Clock,
    /// The time that was left when it began.
    pub left: Duration,
}

impl State {
    fn left(self) -> Duration {
        if self.holds > 0 { self.left } else { self.left.saturating_sub(self.since.elapsed()) }
    }
}

impl Clock {
    pub fn new(left: Duration) -> Self {
        Self(watch::Sender::new(State { left, since: Instant::now(), holds: 0 }))
    }

    pub fn hold(&self) -> Hold<'_> {
        self.change(|state| state.holds += 1);
        Hold { clock: self, left: self.0.borrow().left }
    }

    pub fn set(&self, left: Duration) {
        self.change(|state| state.left = left);
    }

    pub async fn expired(&self) {
        let mut changes = self.0.subscribe();
        loop {
            let state = *changes.borrow_and_update();
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = sleep(state.left()), if state.holds == 0 => return,
            }
        }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        self.0.send_modify(|state| {
            (state.left, state.since) = (state.left(), Instant::now());
            change(state);
        });
    }
}

impl Hold<'_> {
    /// Counts a part of this hold after all. Of holds that overlap, the longest counts.
    pub fn charge(&self, took: Duration) {
        self.clock.change(|state| state.left = state.left.min(self.left.saturating_sub(took)));
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.clock.change(|state| state.holds -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn waits_are_free_and_calls_side_by_side_cost_the_longest() {
        let (clock, hour) = (Clock::new(Duration::ZERO), Duration::from_secs(3600));
        let outer = clock.hold();
        clock.set(10 * hour);
        let (long, short) = (clock.hold(), clock.hold());
        long.charge(3 * hour);
        short.charge(hour);
        assert_eq!(clock.hold().left, 7 * hour);

        clock.hold().charge(8 * hour);
        assert!(futures::FutureExt::now_or_never(clock.expired()).is_none());
        drop((outer, long, short));
        clock.expired().await;
    }
}
