//! No batch waits in silence, and one that waits costs nothing.

use serde_json::{Value, json};

use crate::harness::{Namespace, SYSTEM, batch, kubectl, node, operator_pod, team, try_kubectl};

#[test]
fn an_unschedulable_pod_is_named_and_mended_in_the_batch() {
    let ns = Namespace::new("unschedulable");
    ns.apply(&team(json!({})));
    ns.apply(&batch("sums", 2, json!({"execution": {"pod": {"nodeSelector": {"gpu": "none-such"}}}})));
    ns.blocked_saying("sums", "PodCannotStart", "Unschedulable");
    ns.edit("sums", json!({"execution": {"pod": null}}));
    assert_eq!(ns.completed("sums")["passed"], 2);
}

#[test]
fn a_quota_of_no_pods_or_no_jobs_is_named_and_lifting_it_resumes_the_batch() {
    let ns = Namespace::new("quota");
    ns.apply(&team(json!({})));
    for (name, resource) in [("pods", "pods"), ("jobs", "count/jobs.batch")] {
        ns.kubectl(&["create", "quota", "none", &format!("--hard={resource}=0")]);
        ns.eventually("the quota", || ns.get("quota/none")["status"]["used"].as_object().map(drop));
        ns.apply(&batch(name, 2, json!({})));
        ns.blocked_saying(name, "PodCannotStart", "exceeded quota: none");
        ns.kubectl(&["delete", "quota/none"]);
        assert_eq!(ns.completed(name)["passed"], 2);
    }
}

#[test]
fn a_bad_worker_image_is_named_and_mended_in_the_operator() {
    let ns = Namespace::alone("bad-image");
    let change = |command: &[&str]| {
        kubectl(&[&["-n", SYSTEM], command].concat());
        kubectl(&["-n", SYSTEM, "rollout", "status", "deployment/evalyard", "--timeout=3m"]);
    };
    change(&["set", "env", "deployment/evalyard", "EVALYARD_WORKER_IMAGE=localhost/none-such:1"]);
    ns.apply(&team(json!({})));
    ns.apply(&batch("sums", 2, json!({})));
    ns.blocked_saying("sums", "PodCannotStart", "localhost/none-such:1");
    change(&["rollout", "undo", "deployment/evalyard"]);
    assert_eq!(ns.completed("sums")["passed"], 2);
}

#[test]
fn thousands_of_unrelated_jobs_and_pods_cost_the_operator_no_memory() {
    let ns = Namespace::alone("bystanders");
    // Each is large and never runs. Cached, they would take 40 MB.
    let metadata = |n: u32| json!({"name": format!("other-{n}"), "labels": (0..150).map(|label| (format!("{label:063}"), json!("x".repeat(63)))).collect::<Value>()});
    let spec = &ns.get("deployment/scripted-model")["spec"]["template"]["spec"];
    let mut gated = spec.clone();
    (gated["schedulingGates"], gated["restartPolicy"]) = (json!([{"name": "never"}]), json!("Never"));
    let job = json!({"managedBy": "example.com/nobody", "template": {"spec": gated}});
    let pair = |n| {
        [
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata(n), "spec": gated}),
            json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata(n), "spec": job}),
        ]
    };
    let others = json!({"apiVersion": "v1", "kind": "List", "items": (0..1000).flat_map(pair).collect::<Value>()});

    let before = node::kilobytes(&operator_pod());
    try_kubectl(&["-n", &ns.name, "create", "--validate=false", "-f", "-"], &others.to_string()).unwrap();
    let after = node::kilobytes(&operator_pod());
    for collection in ["/apis/batch/v1/namespaces/NS/jobs", "/api/v1/namespaces/NS/pods"] {
        ns.eventually(collection, || try_kubectl(&["delete", "--raw", &collection.replace("NS", &ns.name)], "").ok());
    }
    assert!(after < before + 8000, "from {before} kB to {after} kB");
}

#[test]
fn a_dead_endpoint_is_named_and_mended_in_the_team() {
    let ns = Namespace::new("dead-endpoint");
    let mut lost = team(json!({}));
    lost["spec"]["model"]["baseUrl"] = "http://no-such-service:8000/v1".into();
    ns.apply(&lost);
    ns.apply(&batch("sums", 2, json!({"execution": {"retries": 0}})));
    let message = ns.blocked("sums", "ModelUnavailable");
    assert!(message.contains("no-such-service"), "{message}");
    ns.apply(&team(json!({})));
    assert_eq!(ns.completed("sums")["passed"], 2);
}

#[test]
fn a_batch_that_is_finished_suspended_or_blocked_is_not_written_to() {
    let ns = Namespace::new("idle");
    ns.apply(&team(json!({})));
    ns.apply(&batch("done", 1, json!({})));
    ns.apply(&batch("suspended", 1, json!({"suspend": true})));
    ns.apply(&batch("blocked", 1, json!({"dataset": {"configMap": {"name": "none", "key": "tasks.jsonl"}}})));
    ns.apply(&batch("probing", 1, json!({"model": {"extraBody": {"script": {"requireKey": "right"}}}})));
    ns.blocked("probing", "ModelUnavailable");
    ns.completed("done");
    ns.in_phase("suspended", "Suspended");
    ns.blocked("blocked", "DatasetInvalid");

    let versions = || ns.kubectl(&["get", "evalbatches", "-o", "jsonpath={.items[*].metadata.resourceVersion}"]);
    let before = versions();
    std::thread::sleep(std::time::Duration::from_secs(60));
    assert_eq!(versions(), before);
    assert_eq!(ns.runs("run_id", "batch_id = 'probing' AND try > 1").len(), 1);
}

#[test]
fn a_resource_that_cannot_be_read_says_so_and_stops_no_other() {
    let ns = Namespace::alone("unreadable");
    ns.apply(&team(json!({})));
    // As if it had been stored under a looser version of the CRD.
    let allow_generations_up_to = |most: u64| {
        let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/retryGeneration/maximum";
        let patch = json!([{"op": "replace", "path": path, "value": most}]).to_string();
        kubectl(&["patch", "crd/evalbatches.evalyard.dev", "--type=json", "-p", &patch]);
    };
    allow_generations_up_to(1 << 40);
    ns.eventually("the looser CRD", || ns.try_apply(&batch("odd", 1, json!({"retryGeneration": 1_u64 << 40}))).ok());
    allow_generations_up_to(1_000_000);
    ns.apply(&batch("sums", 1, json!({})));
    assert!(ns.blocked("odd", "BatchInvalid").contains("cannot be read"));
    assert_eq!(ns.completed("sums")["passed"], 1);
}

#[test]
fn the_longest_name_and_any_task_id_give_valid_distinct_jobs() {
    let ns = Namespace::new("names");
    let long = "x".repeat(300);
    let ids = ["a/b:c".to_owned(), "질문 하나".into(), format!("{long}1"), format!("{long}2")];
    let tasks: Vec<Value> = ids.iter().map(|id| json!({"id": id, "question": "What is 1 + 1?", "answer": 2})).collect();
    ns.apply(&team(json!({})));
    let names = ["1", "2"].map(|end| format!("{}.{}{end}", "a".repeat(37), "b.".repeat(107)));
    for name in &names {
        assert_eq!(name.len(), 253);
        ns.apply(&batch(name, 0, json!({"dataset": {"tasks": tasks}})));
    }
    for name in &names {
        assert_eq!(ns.completed(name)["passed"], 4);
    }
    assert_eq!(ns.workers("jobs").len(), 8);
}
