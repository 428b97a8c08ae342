//! The rules by which the database hands out runs and takes their results.

use std::time::Duration;

use evalyard::store::{Claim, Commit, DeadWorker, Demand, LOCAL_OWNER, Outcome, TryReport};
use futures::future::join_all;
use serde_json::json;

use crate::harness::{
    MACHINE, Project, sum,
    worker::{Worker, completed, queue},
};

fn dead(name: &str, evicted: bool) -> DeadWorker {
    DeadWorker { name: name.into(), cause: "killed".into(), evicted }
}

#[tokio::test]
async fn workers_that_claim_at_once_stay_within_the_parallelism() {
    let project = Project::new().await;
    let key = queue(&project, "default", 100, json!({})).await;
    let mut workers: Vec<_> = (0..30).map(|n| Worker::new(&project.database_url, key, &format!("w{n}"))).collect();
    workers.iter_mut().for_each(|worker| worker.1.workers = 8);
    let receipts = join_all(workers.iter_mut().map(Worker::claim)).await;
    assert_eq!(receipts.iter().map(|receipt| receipt.claims.len()).sum::<usize>(), 8);
}

#[tokio::test]
async fn a_commit_that_is_sent_twice_counts_once() {
    let project = Project::new().await;
    let mut worker = Worker::new(&project.database_url, queue(&project, "default", 1, json!({})).await, "w");
    let claim = worker.claim().await.claims.remove(0);
    for outcome in [None, None, completed(true), completed(false)] {
        worker.report(&claim, outcome).await;
    }
    let stored = "SELECT success, spent_tokens, (SELECT count(*) FROM events) FROM runs, batches";
    assert_eq!(project.sql(stored).await, json!([[true, 15, 1]]));
}

#[tokio::test]
async fn a_worker_that_lost_its_claim_writes_nothing_and_is_told() {
    let project = Project::new().await;
    let key = queue(&project, "default", 1, json!({})).await;
    let [mut slow, mut next] = ["slow", "next"].map(|name| Worker::new(&project.database_url, key, name));
    let lost = slow.claim().await.claims.remove(0);
    project.store().await.release_lost_runs(key, Some(&dead("slow", false))).await.unwrap();
    let taken = next.claim().await.claims.remove(0);

    slow.report(&lost, completed(true)).await;
    let holding = vec![(lost.run_id, 1)];
    assert_eq!(slow.commit(Commit { holding: Some(holding.clone()), ..Commit::default() }).await.lost, holding);
    next.report(&taken, completed(false)).await;
    let stored = "SELECT success, events.try, usage_incomplete FROM runs, events, batches";
    assert_eq!(project.sql(stored).await, json!([[false, 2, true]]));
}

#[tokio::test]
async fn a_claim_whose_reply_was_lost_goes_back_at_the_next_renewal() {
    let project = Project::new().await;
    let mut worker = Worker::new(&project.database_url, queue(&project, "default", 1, json!({})).await, "w");
    worker.claim().await;
    assert_eq!(worker.commit(Commit { holding: Some(vec![]), ..Commit::default() }).await.demand, Demand::Queued);
    assert_eq!(project.sql("SELECT crashes FROM queue").await, json!([[0]]));
}

#[tokio::test]
async fn only_the_run_that_kills_a_worker_alone_uses_up_its_retries() {
    let project = Project::new().await;
    let key = queue(&project, "default", 3, json!({"execution": {"retries": 0}})).await;
    let (store, mut worker) = (project.store().await, Worker::new(&project.database_url, key, "w"));
    for evicted in [true, false] {
        assert_eq!(worker.claim().await.claims.len(), 3);
        store.release_lost_runs(key, Some(&dead("w", evicted))).await.unwrap();
    }
    for task in ["t1", "t2", "t3"] {
        let [claim] = &worker.claim().await.claims[..] else { panic!("{task} did not go alone") };
        match task {
            "t2" => store.release_lost_runs(key, Some(&dead("w", false))).await.unwrap(),
            _ => worker.report(claim, completed(true)).await,
        }
    }
    let results = project.sql("SELECT status, error FROM runs ORDER BY task_id").await;
    assert_eq!(results, json!([["completed", null], ["crashed", "killed"], ["completed", null]]));

    assert_eq!(store.retry_crashed(key).await.unwrap(), 1);
    assert_eq!(worker.claim().await.claims[0].task.id, "t2");
}

#[tokio::test]
async fn a_batch_that_nobody_owns_hands_out_nothing() {
    let project = Project::new().await;
    let mut worker = Worker::new(&project.database_url, queue(&project, "default", 1, json!({})).await, "w");
    project.store().await.disown(LOCAL_OWNER).await.unwrap();
    let receipt = worker.claim().await;
    assert_eq!((receipt.demand, receipt.claims.len()), (Demand::Unwanted, 0));
}

#[tokio::test]
async fn status_stays_small_when_a_hundred_thousand_tasks_fail() {
    let _machine = MACHINE.lock().await;
    let project = Project::new().await;
    project.write("tasks.jsonl", (1..=100_000).map(|n| format!("{}\n", sum(n))).collect::<String>());
    let execution = json!({"parallelism": 10_000, "retries": 0, "haltAfterCrashes": 0});
    let spec = json!({"dataset": {"tasks": null, "path": "tasks.jsonl"}, "execution": execution});
    let key = queue(&project, "default", 0, spec).await;
    let mut worker = Worker::new(&project.database_url, key, "w");
    for _ in 0..10 {
        let crash = |claim: Claim| {
            let end = Outcome::Crashed { cause: format!("no luck with {}", claim.task.id) }.after(Duration::ZERO);
            TryReport { run_id: claim.run_id, r#try: 1, answered: true, end: Some(end), ..TryReport::default() }
        };
        let reports: Vec<_> = worker.claim().await.claims.into_iter().map(crash).collect();
        worker.commit(Commit { reports: reports.iter().collect(), ..Commit::default() }).await;
    }
    let status = project.evalyard(&["run", "-f", "eval.json", "-ojson"]).await.status();
    assert_eq!(status["crashed"], 100_000);
    assert!(status.to_string().len() < 3000, "{status}");
}

/// Leases cannot run out until the server has been up for one.
async fn expire(project: &Project, tries: &str) {
    project.until("SELECT pg_postmaster_start_time() + lease_length() < now()").await;
    project.execute(&format!("UPDATE tries SET lease_until = now() - interval '1 hour' WHERE {tries}")).await;
}

#[tokio::test]
async fn a_silent_workers_runs_go_back_together_so_that_none_is_blamed() {
    let project = Project::new().await;
    let key = queue(&project, "default", 2, json!({"execution": {"retries": 0}})).await;
    Worker::new(&project.database_url, key, "w").claim().await;
    project.execute("UPDATE tries SET lease_until = now() + interval '1 hour'").await;
    let store = project.store().await;
    for (position, status) in [(1, "running"), (2, "pending")] {
        expire(&project, &format!("position = {position}")).await;
        assert_eq!(store.abandoned_batches().await.unwrap(), [key]);
        store.release_lost_runs(key, None).await.unwrap();
        assert_eq!(project.sql("SELECT status FROM runs").await, json!([[status], [status]]));
    }
}

#[tokio::test]
async fn a_command_that_waits_for_a_slot_takes_over_from_one_that_died() {
    let project = Project::new().await;
    let key = queue(&project, "default", 3, json!({"execution": {"parallelism": 1}})).await;
    let [mut dead, mut waiting] = ["dead", "waiting"].map(|name| Worker::new(&project.database_url, key, name));
    dead.claim().await;
    assert_eq!(waiting.claim().await.demand, Demand::Queued);
    expire(&project, "true").await;
    let claims = waiting.commit(Commit { holding: Some(vec![]), claim: true, ..Commit::default() }).await.claims;
    assert_eq!((&*claims[0].task.id, claims[0].r#try), ("t1", 2));

    // One that slept past its own lease keeps its runs.
    expire(&project, "true").await;
    waiting.commit(Commit { holding: Some(vec![(claims[0].run_id, 2)]), ..Commit::default() }).await;
    assert_eq!(project.sql("SELECT status, try FROM runs").await, json!([["running", 2]]));
}
