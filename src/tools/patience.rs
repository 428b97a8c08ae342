//! Waiting for a tool's server that is busy.

use std::time::Duration;

use super::Failure;

/// For a server that names no wait.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(3)];
/// A rate limit that lasts longer is a quota.
const MAX_WAIT: Duration = Duration::from_secs(300);

/// Tries again while the failure is [`Failure::Busy`], and in the end gives up with that.
pub async fn persist<T, F: Future<Output = Result<T, Failure>>>(mut attempt: impl FnMut() -> F) -> Result<T, Failure> {
    let (mut pauses, mut left) = (PAUSES.into_iter(), MAX_WAIT);
    let mut least = PAUSES[0];
    loop {
        let outcome = attempt().await;
        let Err(Failure::Busy { wait, .. }) = &outcome else { return outcome };
        let pause = wait.map(|wait| wait.max(least)).or_else(|| pauses.next());
        let Some(pause) = pause.filter(|pause| *pause <= left) else { return outcome };
        left -= pause;
        // A server that keeps asking for no wait at all is not asked at full speed.
        least = least.mul_f32(1.5);
        // Runs that were refused together do not come back together.
        tokio::time::sleep(pause.mul_f32(1.0 + fastrand::f32() / 4.0)).await;
    }
}
