//! Tells a server that hangs from a model that is slow. A busy server still lists its models, or refuses to.

use std::time::Duration;

use reqwest::RequestBuilder;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep, timeout},
};

const LEAST_PATIENCE: Duration = Duration::from_secs(20);

pub struct Liveness {
    /// How long a request waits before the server is asked for a sign of life, and how long that may take.
    pub patience: Duration,
    /// When the last check ended, and whether it was answered. The calls that wait on a server share it.
    last_check: Mutex<Option<(Instant, bool)>>,
}

impl Liveness {
    /// A server that takes one request at a time is silent while it works, so patience grows with the timeout.
    pub fn new(request_timeout: Duration) -> Self {
        Self { patience: LEAST_PATIENCE.max(request_timeout / 30), last_check: Mutex::default() }
    }

    /// Ends once the server is found to hang.
    pub async fn watch(&self, ping: impl Fn() -> RequestBuilder) {
        loop {
            sleep(self.patience).await;
            if !self.is_alive(&ping).await {
                return;
            }
        }
    }

    /// Only silence counts against a server: one that is shutting down takes no new request, but finishes the old.
    pub async fn is_alive(&self, ping: impl Fn() -> RequestBuilder) -> bool {
        let mut last_check = self.last_check.lock().await;
        if let Some((_, alive)) = last_check.filter(|(at, _)| at.elapsed() < self.patience / 2) {
            return alive;
        }
        let heard = async { while ping().send().await.is_err_and(|error| error.is_timeout()) {} };
        let alive = timeout(self.patience, heard).await.is_ok();
        *last_check = Some((Instant::now(), alive));
        alive
    }
}
