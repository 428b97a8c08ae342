//! Ctrl-C, and the signal with which Kubernetes ends a pod.

use std::{io, time::Duration};

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::worker::Stop;

/// Inside the 30 s that Kubernetes gives a pod, with time left to commit.
const GRACE: Duration = Duration::from_secs(20);

pub struct Signals([Signal; 3]);

impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }

    /// The first signal drains a worker. A second, or the end of the grace period, aborts it.
    pub fn into_stop(mut self) -> Stop {
        let stop = Stop::default();
        let Stop { drain, abort } = stop.clone();
        tokio::spawn(async move {
            self.next().await;
            drain.cancel();
            let _ = tokio::time::timeout(GRACE, self.next()).await;
            abort.cancel();
        });
        stop
    }
}
