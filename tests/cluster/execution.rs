//! How runs are spread over Jobs.

use serde_json::json;

use crate::harness::{Namespace, batch, team};

#[test]
fn a_job_for_each_task_never_exceeds_parallelism() {
    let ns = Namespace::new("per-task");
    ns.apply(&team(json!({"latencyMs": 400})));
    ns.apply(&batch("sums", 6, json!({"attempts": 4, "execution": {"parallelism": 3}})));

    assert_eq!(ns.completed("sums")["passed"], 24);
    assert_eq!(ns.served()["peakInFlight"], 3);
}

#[test]
fn pooled_workers_share_the_runs_and_the_parallelism() {
    let ns = Namespace::new("pooled");
    ns.apply(&team(json!({"latencyMs": 300})));
    ns.apply(&batch("sums", 120, json!({"execution": {"mode": "Pooled", "workers": 2, "parallelism": 5}})));

    assert_eq!(ns.completed("sums")["passed"], 120);
    assert_eq!(ns.workers("jobs").len(), 2);
    let served = ns.served();
    assert_eq!([&served["calls"], &served["peakInFlight"]], [240, 5]);
}

#[test]
fn a_batch_waits_for_a_team_that_is_applied_after_it() {
    let ns = Namespace::new("late-team");
    ns.apply(&batch("sums", 2, json!({})));
    let status = ns.in_phase("sums", "Pending");
    assert!(status["conditions"].to_string().contains("solver"), "{status}");

    ns.apply(&team(json!({})));
    assert_eq!(ns.completed("sums")["passed"], 2);
}

#[test]
fn the_pods_settings_reach_its_job() {
    let ns = Namespace::new("pod-settings");
    let pod = json!({
        "priorityClassName": "none-such",
        "imagePullSecrets": [{"name": "registry"}],
        "tolerations": [{"key": "gpu", "operator": "Exists"}],
    });
    ns.apply(&team(json!({})));
    ns.apply(&batch("sums", 1, json!({"execution": {"pod": pod}})));
    let job = ns.get(&ns.eventually("a Job", || ns.workers("jobs").pop()));
    for (field, value) in pod.as_object().unwrap() {
        assert_eq!(job["spec"]["template"]["spec"][field], *value);
    }
}
