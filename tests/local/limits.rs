//! Limits and slow-downs that all workers of a namespace share. Tests move the database's clock, not their own.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{http::StatusCode, response::IntoResponse};
use evalyard::{
    model::loopback::{Server, says},
    store::{CallReceipt, CallReport, Commit, PermitRequest},
};
use serde_json::{Value, json};

use crate::harness::{
    Project, batch, merged, script,
    worker::{Worker, queue},
};

/// Workers that hold a run of a new batch in `namespace`.
async fn workers<const N: usize>(project: &Project, namespace: &str, limits: Value) -> [Worker; N] {
    let spec = if limits.is_null() { json!({}) } else { json!({"model": {"limits": limits}}) };
    let key = queue(project, namespace, 8, spec).await;
    let mut workers = std::array::from_fn(|n| Worker::new(&project.database_url, key, &format!("w{key}-{n}")));
    workers[0].claim().await;
    project.execute("UPDATE tries SET lease_until = 'infinity'").await;
    workers
}

async fn pass(project: &Project, seconds: f64) {
    project
        .execute(&format!(
            "UPDATE endpoints SET refilled_at = refilled_at - interval '{seconds} s',
                 paused_until = paused_until - interval '{seconds} s',
                 throttled_until = throttled_until - interval '{seconds} s';
             UPDATE permits SET seen_at = seen_at - interval '{seconds} s'"
        ))
        .await;
}

async fn tell(project: &Project, worker: &mut Worker, request: PermitRequest) -> CallReceipt {
    let endpoint = format!("{}/", project.model.base_url);
    let report = CallReport { permits: vec![PermitRequest { endpoint, ..request }], ..CallReport::default() };
    worker.commit(Commit { calls: Some(&report), ..Commit::default() }).await.calls
}

fn wants(held: usize, waiting: usize) -> PermitRequest {
    PermitRequest { held, waiting, tokens_each: 100.0, ..PermitRequest::default() }
}

async fn granted(project: &Project, worker: &mut Worker, request: PermitRequest) -> usize {
    tell(project, worker, request).await.grants[0].granted
}

#[tokio::test]
async fn workers_take_turns_at_the_concurrency_and_a_dead_one_holds_nothing_past_its_lease() {
    let project = Project::new().await;
    let [mut a, mut b] = workers(&project, "default", json!({"concurrency": 3})).await;
    assert_eq!(granted(&project, &mut a, wants(0, 9)).await, 3);
    assert_eq!(granted(&project, &mut b, wants(0, 9)).await, 0);
    project.execute("UPDATE permits SET seen_at = now() + interval '1 hour'").await;
    assert_eq!(granted(&project, &mut a, wants(2, 6)).await, 1);
    assert_eq!(granted(&project, &mut a, wants(2, 5)).await, 0);
    assert_eq!(granted(&project, &mut b, wants(0, 9)).await, 1);

    pass(&project, 21.0).await;
    assert_eq!(granted(&project, &mut b, wants(1, 8)).await, 2);
}

#[tokio::test]
async fn requests_and_tokens_wait_for_their_credit_and_idleness_saves_none_up() {
    let project = Project::new().await;
    let [mut by_requests] = workers(&project, "requests", json!({"requestsPerMinute": 1})).await;
    let [mut by_tokens] = workers(&project, "tokens", json!({"tokensPerMinute": 100})).await;
    let mut seen = Vec::new();
    // The second call used 200 tokens more than was guessed.
    for (seconds, tokens_owed) in [(0.0, 0.0), (1.0, 0.0), (61.0, 0.0), (61.0, 200.0), (3600.0, 0.0)] {
        pass(&project, seconds).await;
        let request = PermitRequest { tokens_owed, ..wants(0, 9) };
        seen.push([
            granted(&project, &mut by_requests, request.clone()).await,
            granted(&project, &mut by_tokens, request).await,
        ]);
    }
    assert_eq!(seen, [[1, 1], [0, 0], [1, 1], [1, 0], [1, 1]]);
}

#[tokio::test]
async fn a_limit_binds_other_batches_of_the_namespace_while_its_own_is_at_work() {
    let project = Project::new().await;
    let [mut limited] = workers(&project, "default", json!({"concurrency": 2})).await;
    project
        .execute(
            "DELETE FROM mv_batch_summary; UPDATE batches SET batch_id = 'limited', name = 'limited';
             UPDATE runs SET batch_id = 'limited'",
        )
        .await;
    let [mut neighbour] = workers(&project, "default", Value::Null).await;
    let [mut stranger] = workers(&project, "other", Value::Null).await;

    assert_eq!(granted(&project, &mut limited, wants(0, 1)).await, 1);
    assert_eq!(neighbour.claim().await.calls.gates.throttled.len(), 1);
    assert_eq!(stranger.claim().await.calls.gates.throttled.len(), 0);
    assert_eq!(granted(&project, &mut neighbour, wants(0, 9)).await, 1);

    project.execute(&format!("UPDATE tries SET outcome = 'lost' WHERE batch_key = {}", limited.1.batch_key)).await;
    let receipt = tell(&project, &mut neighbour, wants(1, 8)).await;
    assert_eq!((receipt.grants[0].granted, receipt.gates.throttled.len()), (8, 0));
}

#[tokio::test]
async fn one_workers_429_pauses_and_then_paces_the_others_until_they_recover() {
    let project = Project::new().await;
    let [mut refused, mut other] = workers(&project, "default", Value::Null).await;
    assert!(other.claim().await.calls.gates.throttled.is_empty());
    tell(&project, &mut refused, PermitRequest { pause_seconds: Some(50.0), ..wants(0, 0) }).await;
    assert_eq!(other.claim().await.calls.gates.throttled.len(), 1);

    let mut seen = Vec::new();
    for seconds in [0.0, 52.0, 6.0, 30.0] {
        pass(&project, seconds).await;
        seen.push(granted(&project, &mut other, wants(0, 1000)).await);
    }
    assert!(seen[0] == 0 && seen.is_sorted_by(|slow, fast| slow < fast) && seen[3] == 1000, "{seen:?}");
    assert!(other.claim().await.calls.gates.throttled.is_empty());
}

#[tokio::test]
async fn a_command_keeps_to_the_concurrency_and_its_waits_do_not_count_toward_the_timeout() {
    let project = Project::new().await;
    let fields = json!({"model": {"limits": {"concurrency": 2}}, "termination": {"timeout": "2s"}});
    let team = project.team(merged(script(json!({"latencyMs": 100})), fields));
    let status = project.run(&[team, batch("sums", 30, json!({"execution": {"parallelism": 30}}))]).await.status();
    assert_eq!(json!([status["passed"], project.served().await["peakInFlight"]]), json!([30, 2]));
    assert_eq!(project.sql("SELECT sum(held), count(waiting_since) FROM permits").await, json!([[0, 0]]));
    let by_latency = status["modelCalls"]["byLatency"].as_array().unwrap();
    assert_eq!((&by_latency[0], by_latency.iter().filter_map(Value::as_u64).sum::<u64>()), (&json!(0), 60));
}

#[tokio::test]
async fn calls_need_no_permit_until_one_meets_a_429() {
    let project = Project::new().await;
    project.run(&[project.team(json!({})), batch("free", 5, json!({}))]).await.ok();
    assert_eq!(project.sql("SELECT FROM endpoints").await, json!([]));

    let refused = Arc::new(AtomicBool::new(false));
    let server = Server::start(move |_| {
        let status = if refused.swap(true, Ordering::Relaxed) { StatusCode::OK } else { StatusCode::TOO_MANY_REQUESTS };
        std::future::ready((status, says("FINAL ANSWER: 1")).into_response())
    });
    let server = server.await.unwrap();
    let team = project.team(json!({"model": {"baseUrl": server.base_url}}));
    let status = project.run(&[team, batch("slowed", 5, json!({}))]).await.status();
    assert_eq!(json!([status["completed"], status["modelCalls"]["errors"]]), json!([5, {"rate_limited": 1}]));
    assert_eq!(project.sql("SELECT pace IS NOT NULL FROM endpoints").await, json!([[true]]));
}
