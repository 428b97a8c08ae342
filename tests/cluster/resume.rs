//! Stopping a batch and going on with it pays for nothing twice.

use serde_json::json;

use crate::harness::{Namespace, batch, question, team};

#[test]
fn a_deleted_batch_applied_again_finishes_with_no_call_for_a_completed_run() {
    let ns = Namespace::new("reapply");
    ns.apply(&team(json!({"latencyMs": 1000})));
    let manifest = |execution| batch("sums", 60, json!({"execution": execution}));
    ns.apply(&manifest(json!({"parallelism": 2})));
    ns.has_completed("sums", 3);
    ns.kubectl(&["delete", "evalbatch", "sums"]);
    ns.eventually("the workers to go", || ns.workers("pods").is_empty().then_some(()));

    let done = ns.runs("task_id::int", "status = 'completed'");
    assert!((3..60).contains(&done.len()), "{} runs were kept", done.len());
    let before = ns.served();
    ns.apply(&manifest(json!({"mode": "Pooled", "parallelism": 30})));
    let status = ns.completed("sums");

    assert_eq!([&status["completed"], &status["passed"]], [60, 60]);
    let after = ns.served();
    for run in done {
        let question = question(run["task_id"].as_u64().unwrap());
        assert_eq!([&before["questions"][&question], &after["questions"][&question]], [2, 2], "{question}");
    }
}

#[test]
fn a_suspended_batch_lets_its_runs_end_and_later_goes_on() {
    let ns = Namespace::new("suspend");
    ns.apply(&team(json!({"latencyMs": 1000})));
    ns.apply(&batch("sums", 60, json!({"execution": {"parallelism": 2}})));
    ns.has_completed("sums", 1);
    ns.edit("sums", json!({"suspend": true}));
    ns.status_when("sums", "at rest", |status| status["phase"] == "Suspended" && status["running"] == 0);
    let active = ["get", "pods", "-l", "evalyard.dev/batch", "--field-selector=status.phase=Running", "-o", "name"];
    ns.eventually("the workers to end", || ns.kubectl(&active).is_empty().then_some(()));

    let status = ns.in_phase("sums", "Suspended");
    assert!(status["pending"].as_u64() > Some(0));
    assert_eq!(ns.served()["calls"], 2 * status["completed"].as_u64().unwrap());

    ns.edit("sums", json!({"suspend": false, "execution": {"mode": "Pooled", "parallelism": 30}}));
    assert_eq!(ns.completed("sums")["passed"], 60);
    assert_eq!(ns.served()["calls"], 120);
}

#[test]
fn raising_retry_generation_reruns_only_the_crashed_runs() {
    let ns = Namespace::new("retry");
    ns.apply(&team(json!({"failOn": question(2)})));
    ns.apply(&batch("sums", 3, json!({"execution": {"retries": 0}})));
    let status = ns.completed("sums");
    assert_eq!([&status["completed"], &status["crashed"]], [2, 1]);
    assert_eq!(status["verdict"], "INCONCLUSIVE");

    ns.edit("sums", json!({"retryGeneration": 1}));
    let expected = [
        json!({"task_id": "1", "try": 1, "success": true, "status": "completed"}),
        json!({"task_id": "2", "try": 2, "success": null, "status": "crashed"}),
        json!({"task_id": "3", "try": 1, "success": true, "status": "completed"}),
    ];
    ns.completed("sums");
    assert_eq!(ns.runs("task_id, try, success, status", "true ORDER BY task_id"), expected);
}
