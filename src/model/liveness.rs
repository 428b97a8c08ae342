//! Tells a server that hangs from a model that is slow, once a request is out of time. Until then nothing can: a server
//! that takes one request at a time is as silent while it works as one that hangs.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use reqwest::RequestBuilder;
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

const LEAST_PATIENCE: Duration = Duration::from_secs(20);

pub struct Liveness {
    /// How long a server that has never replied may take to give a sign of life.
    pub least_patience: Duration,
    request_timeout: Duration,
    has_replied: AtomicBool,
    /// When the last check ended, and whether it was answered. The calls that wait on a server share it.
    last_check: Mutex<Option<(Instant, bool)>>,
}

impl Liveness {
    pub fn new(request_timeout: Duration) -> Self {
        Self {
            least_patience: LEAST_PATIENCE.max(request_timeout / 30),
            request_timeout,
            has_replied: AtomicBool::default(),
            last_check: Mutex::default(),
        }
    }

    pub fn note_reply(&self) {
        self.has_replied.store(true, Ordering::Relaxed);
    }

    /// A server that has replied before may still be working on a request that was given up.
    pub fn patience(&self) -> Duration {
        let earned = if self.has_replied.load(Ordering::Relaxed) { self.request_timeout } else { Duration::ZERO };
        self.least_patience.max(earned)
    }

    /// Only silence counts against a server: one that is shutting down takes no new request, but finishes the old.
    pub async fn is_alive(&self, ping: impl Fn() -> RequestBuilder) -> bool {
        let mut last_check = self.last_check.lock().await;
        if let Some((_, alive)) = last_check.filter(|(at, _)| at.elapsed() < self.least_patience / 2) {
            return alive;
        }
        let heard = async { while ping().send().await.is_err_and(|error| error.is_timeout()) {} };
        let alive = timeout(self.patience(), heard).await.is_ok();
        *last_check = Some((Instant::now(), alive));
        alive
    }
}
