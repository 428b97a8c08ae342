//! What only shows over several passes: whether a worker's silence is its own fault.

use std::time::{Duration, Instant};

use super::workers::{State, Worker};
use crate::store::Progress;

/// Passes come every few seconds, so after a gap this long the database may have been out of everyone's reach.
const BLIND_AFTER: Duration = Duration::from_secs(10);
/// A whole lease.
const SPARE_FOR: Duration = Duration::from_secs(20);
/// Longer than a worker takes to give up on the database, which says more than its replacement would.
const IDLE_FOR: Duration = Duration::from_secs(90);

#[derive(Clone, Default)]
pub struct Vigil {
    last_pass: Option<Instant>,
    spared_until: Option<Instant>,
    standstill: Option<(Standstill, Instant)>,
}

/// Runs that may start and pods that could take them, while nothing is in flight.
#[derive(Clone, PartialEq)]
struct Standstill {
    queued: Vec<(i32, u32)>,
    pods: Vec<String>,
}

impl Vigil {
    /// Whether to take back the runs whose lease has run out. The database knows when it has restarted, but not when
    /// it was cut off; then its workers need time to come back with what they have paid for.
    pub fn may_take_back(&mut self, progress: &Progress, now: Instant) -> bool {
        let was_blind = self.last_pass.replace(now).is_some_and(|last| now - last > BLIND_AFTER);
        // A slow operator is blind before every pass, so a reprieve is never prolonged.
        let reprieve = self.spared_until.or(was_blind.then(|| now + SPARE_FOR));
        self.spared_until = reprieve.filter(|&until| progress.expired && now < until);
        progress.expired && self.spared_until.is_none()
    }

    /// The pods that have long left free runs unclaimed. One that froze before its first claim has no lease to lose.
    pub fn idlers(&mut self, progress: &Progress, workers: &[Worker], now: Instant) -> Vec<String> {
        if progress.in_flight > 0 || progress.hindrance.is_some() || !progress.owes_runs() {
            self.standstill = None;
            return Vec::new();
        }
        let running = workers.iter().filter(|worker| worker.state == State::Running);
        let mut pods: Vec<_> = running.filter_map(|worker| worker.pod.clone()).collect();
        pods.sort();
        let seen = Standstill { queued: progress.queued.clone(), pods };
        self.standstill.take_if(|(before, _)| *before != seen);
        let (standstill, since) = self.standstill.get_or_insert((seen, now));
        if now - *since >= IDLE_FOR { standstill.pods.clone() } else { Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each pass is its second, and whether a lease has run out.
    fn takings(passes: &[(u64, bool)]) -> Vec<u64> {
        let (mut vigil, start) = (Vigil::default(), Instant::now());
        let takes = |&(second, expired): &(u64, bool)| {
            let progress = Progress { expired, ..Progress::default() };
            vigil.may_take_back(&progress, start + Duration::from_secs(second)).then_some(second)
        };
        passes.iter().filter_map(takes).collect()
    }

    #[test]
    fn a_lease_that_runs_out_in_plain_sight_is_taken_back_at_once() {
        assert_eq!(takings(&[(0, false), (3, true)]), [3]);
    }

    #[test]
    fn workers_get_a_lease_to_come_back_in_after_the_database_was_out_of_reach() {
        assert!(takings(&[(0, false), (60, true), (63, true), (66, false)]).is_empty());
        assert_eq!(takings(&[(0, false), (60, true), (69, true), (78, true), (81, true)]), [81]);
    }

    #[test]
    fn a_slow_operator_still_takes_runs_back() {
        assert_eq!(takings(&[(0, false), (15, true), (30, true), (45, true)]), [45]);
    }

    #[test]
    fn a_pod_is_an_idler_only_while_nothing_moves() {
        let (mut vigil, start) = (Vigil::default(), Instant::now());
        let workers = [Worker {
            job: "job".into(),
            uid: "uid".into(),
            pod: Some("pod".into()),
            state: State::Running,
            age: Default::default(),
            deleting: false,
        }];
        let mut pass = |second, front, in_flight| {
            let progress = Progress { queued: vec![(front, 1)], in_flight, ..Progress::default() };
            vigil.idlers(&progress, &workers, start + Duration::from_secs(second))
        };
        for (second, front, in_flight) in [(0, 1, 0), (100, 2, 0), (200, 2, 1), (300, 2, 0), (380, 2, 0)] {
            assert!(pass(second, front, in_flight).is_empty(), "{second}");
        }
        assert_eq!(pass(390, 2, 0), ["pod"]);
    }
}
