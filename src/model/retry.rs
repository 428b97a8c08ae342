//! Whether to send a failed request again, and when.

use std::time::Duration;

use reqwest::header::HeaderMap;

use super::failure::{Cause, Failure};

const FIRST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(8);
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(30 * 60);

/// How many retries, and how much time may be lost on them. A request and then the probe use up theirs within a
/// minute, so that an outage is soon named.
type Allowance = (u32, Duration);
const PASSING: Allowance = (3, Duration::from_secs(15));
const OVERLOADED: Allowance = (u32::MAX, Duration::from_secs(30));
const OUTAGE: Allowance = (5, Duration::from_secs(10));
const NONE: Allowance = (0, Duration::ZERO);

/// The failures of one call so far. Each cause has its own allowance.
#[derive(Default)]
pub struct Retries {
    pub is_probe: bool,
    /// Replaces the allowances of failures that may be the task's.
    instead: Option<Allowance>,
    passing: Tally,
    overloaded: Tally,
    unreachable: Tally,
    rate_limited: Tally,
}

#[derive(Default)]
struct Tally {
    failures: u32,
    lost: Duration,
}

impl Retries {
    pub fn of_probe() -> Self {
        Self { is_probe: true, instead: Some(OUTAGE), ..Self::default() }
    }

    pub fn of_last_chance() -> Self {
        Self { instead: Some(NONE), ..Self::default() }
    }

    /// How long to wait after a request that failed in `took`, or `None` to give up.
    pub fn delay_after(&mut self, failure: &Failure, took: Duration) -> Option<Duration> {
        let (tally, (retries, patience)) = match failure.cause {
            Cause::Transient | Cause::TimedOut => (&mut self.passing, self.instead.unwrap_or(PASSING)),
            Cause::Overloaded => (&mut self.overloaded, self.instead.unwrap_or(OVERLOADED)),
            Cause::Unreachable => (&mut self.unreachable, OUTAGE),
            Cause::RateLimited => (&mut self.rate_limited, (u32::MAX, RATE_LIMIT_PATIENCE)),
            Cause::ContextOverflow | Cause::Refused | Cause::Unavailable(_) => return None,
        };
        let backoff = FIRST_DELAY.saturating_mul(2u32.saturating_pow(tally.failures)).min(LONGEST_DELAY);
        // The jitter keeps runs that were refused together from coming back together.
        let jitter = backoff.mul_f64(fastrand::f64() / 4.0);
        let delay = failure.retry_after.map_or(backoff - jitter, |asked| asked.saturating_add(jitter));
        tally.failures += 1;
        tally.lost = tally.lost.saturating_add(took).saturating_add(delay);
        (tally.failures <= retries && tally.lost <= patience).then_some(delay)
    }
}

/// Applies what the response's headers say about retrying.
pub fn heed_headers(failure: &mut Failure, headers: &HeaderMap) {
    let header = |name| headers.get(name)?.to_str().ok();
    let millis = || Duration::try_from_secs_f64(header("retry-after-ms")?.parse::<f64>().ok()? / 1e3).ok();
    failure.retry_after = millis().or_else(|| crate::http::retry_after(header("retry-after")?));
    failure.cause = match (failure.cause, header("x-should-retry")) {
        (Cause::Refused, Some("true")) => Cause::Transient,
        (Cause::Transient | Cause::Overloaded | Cause::RateLimited, Some("false")) => Cause::Refused,
        (Cause::Transient, _) if failure.retry_after.is_some_and(|asked| !asked.is_zero()) => Cause::Overloaded,
        (cause, _) => cause,
    };
}
