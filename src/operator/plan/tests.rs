use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{api::BlockReason, store::Hindrance};

fn name(slot: Slot) -> String {
    match slot {
        Slot::Task(position) => format!("now-{position}"),
        Slot::Pool { index, .. } => format!("now-w{index}"),
    }
}

fn worker(job: &str, state: State, seconds: i64) -> Worker {
    let (pod, age) = (Some(format!("{job}-pod")), SignedDuration::from_secs(seconds));
    Worker { job: job.into(), uid: job.into(), pod, state, age, deleting: false }
}

fn queued(tasks: std::ops::RangeInclusive<i32>, attempts: u32) -> Progress {
    Progress { queued: tasks.map(|position| (position, attempts)).collect(), ..Progress::default() }
}

fn held_by(jobs: &[&str], progress: Progress) -> Progress {
    Progress {
        in_flight: jobs.len() as u32,
        workers: jobs.iter().map(|job| format!("{job}-pod")).collect(),
        ..progress
    }
}

fn failed() -> State {
    State::Failed { cause: "out of memory".into(), evicted: false }
}

fn no_image() -> State {
    State::Starting { cause: Some("ErrImagePull".into()), patience: SignedDuration::ZERO }
}

/// The names of the Jobs to launch and to delete.
fn changes(parallelism: u32, progress: &Progress, workers: &[Worker]) -> (Vec<String>, Vec<String>) {
    let plan = plan(&Execution { parallelism, ..Execution::default() }, progress, workers, "now-", name);
    (plan.launch.into_iter().map(name).collect(), plan.delete.iter().map(|worker| worker.job.clone()).collect())
}

#[test]
fn it_fills_the_parallelism_and_starts_a_few_pods_ahead() {
    assert_eq!(changes(2, &queued(1..=9, 1), &[]).0, ["now-1", "now-2", "now-3", "now-4"]);
    assert_eq!(changes(2, &queued(1..=9, 3), &[]).0, ["now-1", "now-2", "now-3"]);
}

#[test]
fn a_slot_is_free_once_its_result_is_stored_though_its_job_still_runs() {
    let workers = [worker("now-1", State::Running, 5), worker("now-2", State::Running, 5)];
    assert_eq!(changes(1, &held_by(&["now-2"], queued(3..=9, 1)), &workers), (vec!["now-3".into()], vec![]));
}

#[test]
fn a_job_that_ended_with_its_task_still_owed_makes_way_for_another() {
    assert_eq!(changes(1, &queued(1..=1, 1), &[worker("now-1", State::Ended, 1)]), (vec![], vec!["now-1".into()]));
}

#[test]
fn a_dead_workers_runs_are_taken_back_at_once() {
    let workers = [worker("now-1", failed(), 1)];
    let plan = plan(&Execution::default(), &held_by(&["now-1"], Progress::default()), &workers, "now-", name);
    assert_eq!(plan.dead, [DeadWorker { name: "now-1-pod".into(), cause: "out of memory".into(), evicted: false }]);
    assert!(plan.stuck.is_none());
}

#[test]
fn a_worker_that_fails_at_its_start_is_not_restarted_in_a_tight_loop() {
    assert!(changes(1, &queued(1..=1, 1), &[worker("now-1", failed(), 1)]).1.is_empty());
    assert_eq!(changes(1, &queued(1..=1, 1), &[worker("now-1", failed(), 11)]).1, ["now-1"]);
}

#[test]
fn an_edit_replaces_the_jobs_that_hold_no_run() {
    let workers = [worker("old-1", State::Running, 5), worker("old-2", no_image(), 5)];
    let expected = (vec!["now-2".into()], vec!["old-2".into()]);
    assert_eq!(changes(2, &held_by(&["old-1"], queued(2..=2, 1)), &workers), expected);
}

#[test]
fn an_outage_is_probed_by_one_job_when_the_time_has_come() {
    let out = Progress { outage: Some(BlockReason::ModelUnavailable.because("no key")), ..queued(1..=9, 1) };
    assert_eq!(changes(8, &out, &[]).0, ["now-1"]);
    assert!(changes(8, &Progress { hindrance: Some(Hindrance::Outage), ..out }, &[]).0.is_empty());
}

#[test]
fn a_batch_is_stuck_only_when_no_worker_can_start() {
    let stuck = |other| {
        let workers = [worker("now-1", no_image(), 1), worker("now-2", other, 600)];
        plan(&Execution::default(), &queued(1..=2, 1), &workers, "now-", name).stuck.is_some()
    };
    assert!(stuck(no_image()));
    assert!(!stuck(State::Running));
    assert!(!stuck(State::Queued));
}

#[test]
fn a_pool_has_no_more_workers_than_runs() {
    let execution = Execution { mode: Mode::Pooled, workers: Some(5), ..Execution::default() };
    let launched = plan(&execution, &queued(1..=2, 1), &[], "now-", name).launch;
    assert_eq!(launched, [0, 1].map(|index| Slot::Pool { index, workers: 5 }));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_plan_doubles_a_job_or_deletes_one_that_is_working(
        parallelism in 1..20u32,
        paused: bool,
        jobs in prop::collection::btree_map(1..30i32, (0..4usize, any::<bool>(), any::<bool>()), 0..20),
    ) {
        let states = [State::Running, State::Ended, failed(), no_image()];
        let job = |position, outdated| format!("{}-{position}", if outdated { "old" } else { "now" });
        let workers: Vec<_> =
            jobs.iter().map(|(at, (state, old, _))| worker(&job(at, *old), states[*state].clone(), 20)).collect();
        let holders: Vec<_> =
            workers.iter().zip(jobs.values()).filter(|(_, (.., holds))| *holds).map(|(w, _)| &*w.job).collect();
        let progress = Progress { hindrance: paused.then_some(Hindrance::Paused), ..held_by(&holders, queued(1..=30, 1)) };

        let (launched, deleted) = changes(parallelism, &progress, &workers);
        let most = if paused { 0 } else { parallelism + LOOKAHEAD };
        prop_assert!(launched.len() <= most as usize);
        for worker in &workers {
            prop_assert!(!launched.contains(&worker.job));
            let working = worker.state == State::Running && holders.contains(&&*worker.job);
            prop_assert!(!(working && deleted.contains(&worker.job)));
        }
    }
}
