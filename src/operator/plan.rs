//! Which Jobs a batch should have. The database decides what is owed; a Job is only a way to get a worker.

use jiff::SignedDuration;

use super::{
    jobs::Slot,
    workers::{State, Worker},
};
use crate::{
    api::{Execution, Mode},
    store::{DeadWorker, Progress},
};

/// The most pods that wait, already started, for a slot to come free.
pub const LOOKAHEAD: u32 = 8;

/// Keeps one pass short, so that status stays fresh while a wide batch starts.
const LAUNCHES_PER_PASS: usize = 64;

/// How long a worker that failed before it claimed anything stays, so that it is not restarted in a tight loop.
const RESTART_AFTER: SignedDuration = SignedDuration::from_secs(10);

#[derive(Debug, Default)]
pub struct Plan<'a> {
    /// Workers whose runs go back to the queue.
    pub dead: Vec<DeadWorker>,
    pub delete: Vec<&'a Worker>,
    pub launch: Vec<Slot>,
    /// Set when no worker can start; this one shows why.
    pub stuck: Option<&'a Worker>,
}

/// `name` gives the Job name of a slot, and `prefix` starts the name of each Job that is up to date.
pub fn plan<'a>(
    execution: &Execution,
    progress: &Progress,
    workers: &'a [Worker],
    prefix: &str,
    name: impl Fn(Slot) -> String,
) -> Plan<'a> {
    let wanted: Vec<_> = wanted_slots(execution, progress).into_iter().map(|slot| (name(slot), slot)).collect();
    let is_wanted = |worker: &Worker| wanted.iter().any(|(name, _)| *name == worker.job);
    let nothing_may_start = progress.hindrance.is_some() || !progress.owes_runs();
    let mut plan = Plan::default();

    for worker in workers.iter().filter(|worker| !worker.deleting) {
        let holds_runs = worker.pod.as_ref().is_some_and(|pod| progress.workers.contains(pod));
        let outdated = !worker.job.starts_with(prefix);
        let delete = match &worker.state {
            State::Ended | State::Failed { .. } if holds_runs => {
                plan.dead.push(dead(worker));
                true
            }
            _ if holds_runs => false,
            // A Job cannot run again, so it makes way for one of the same name.
            State::Ended => is_wanted(worker),
            State::Failed { evicted, .. } => is_wanted(worker) && (*evicted || worker.age >= RESTART_AFTER),
            State::Starting { cause: Some(_), .. } | State::Queued => outdated || nothing_may_start,
            State::Starting { cause: None, patience } => outdated || nothing_may_start && worker.age >= *patience,
            // To Kubernetes, a frozen worker or one on a lost node runs for good.
            State::Running => outdated || worker.pod.as_ref().is_some_and(|pod| progress.silent.contains(pod)),
        };
        if delete {
            plan.delete.push(worker);
        }
    }

    let missing = wanted.iter().filter(|(name, _)| workers.iter().all(|worker| worker.job != *name));
    plan.launch = missing.map(|(_, slot)| *slot).take(LAUNCHES_PER_PASS).collect();

    // While any worker gets through, a full cluster or a tight quota only slows the batch.
    let hopes = workers.iter().filter(|worker| !worker.deleting && is_wanted(worker));
    if progress.in_flight == 0 && hopes.clone().all(is_stuck) {
        plan.stuck = hopes.min_by_key(|worker| &worker.job);
    }
    plan
}

/// The slots that have a queued run which could start soon.
fn wanted_slots(execution: &Execution, progress: &Progress) -> Vec<Slot> {
    if progress.hindrance.is_some() || progress.is_probing() {
        return Vec::new();
    }
    let mut slots: Vec<_> = match execution.mode {
        Mode::Pooled => {
            let workers = execution.workers.unwrap_or(1).min(execution.parallelism);
            let queued: u32 = progress.queued.iter().map(|(_, runs)| runs).sum();
            let useful = if queued == 0 { 0 } else { workers.min(queued + progress.in_flight) };
            (0..useful).map(|index| Slot::Pool { index, workers }).collect()
        }
        Mode::PerTask => {
            let mut free = execution.parallelism.saturating_sub(progress.in_flight);
            let fills_a_slot = |(_, runs): &&(i32, u32)| {
                let was_free = free > 0;
                free = free.saturating_sub(*runs);
                was_free
            };
            let at_once = progress.queued.iter().take_while(fills_a_slot).count();
            let ahead = LOOKAHEAD.min(execution.parallelism) as usize;
            progress.queued.iter().take(at_once + ahead).map(|(position, _)| Slot::Task(*position)).collect()
        }
    };
    if progress.outage.is_some() {
        slots.truncate(1);
    }
    slots
}

fn dead(worker: &Worker) -> DeadWorker {
    let (cause, evicted) = match &worker.state {
        State::Failed { cause, evicted } => (cause.clone(), *evicted),
        _ => ("the worker exited without a result".into(), false),
    };
    DeadWorker { name: worker.pod.clone().unwrap_or_default(), cause, evicted }
}

fn is_stuck(worker: &Worker) -> bool {
    match &worker.state {
        State::Starting { patience, .. } => worker.age >= *patience,
        State::Failed { evicted, .. } => !evicted,
        State::Queued | State::Running | State::Ended => false,
    }
}

#[cfg(test)]
mod tests;
