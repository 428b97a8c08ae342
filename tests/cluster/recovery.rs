//! Workers, Jobs, the operator and the database come and go; the results stay whole.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::harness::{
    Namespace, SYSTEM, batch, condition, execute, kubectl, node, operator_pod, shell, sql, team, try_kubectl,
};

fn scale(workload: &str, replicas: u32) {
    kubectl(&["-n", SYSTEM, "scale", workload, &format!("--replicas={replicas}")]);
    kubectl(&["-n", SYSTEM, "rollout", "status", workload, "--timeout=3m"]);
}

fn tries(ns: &Namespace, filter: &str) -> Vec<Value> {
    sql(&format!("SELECT worker, outcome, error FROM tries WHERE namespace = '{}' AND {filter} ORDER BY try", ns.name))
}

fn busy_worker(ns: &Namespace) -> String {
    ns.eventually("a claim", || Some(tries(ns, "outcome IS NULL").pop()?["worker"].as_str()?.to_owned()))
}

#[test]
fn an_eviction_uses_up_no_retry_and_a_killed_worker_uses_one() {
    let ns = Namespace::new("dead-worker");
    ns.apply(&team(json!({"latencyMs": 120_000})));
    ns.apply(&batch("sums", 1, json!({"execution": {"retries": 0}})));
    let evicted = busy_worker(&ns);
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": evicted}});
    let path = format!("/api/v1/namespaces/{}/pods/{evicted}/eviction", ns.name);
    try_kubectl(&["create", "--raw", &path, "-f", "-"], &eviction.to_string()).unwrap();

    let killed = ns.eventually("another worker", || Some(busy_worker(&ns)).filter(|pod| *pod != evicted));
    assert!(node::signal_pod(&killed, "KILL"));
    let status = ns.completed("sums");
    assert_eq!([&status["crashed"], &status["tokens"]["incomplete"]], [&json!(1), &json!(true)]);
    let tries = tries(&ns, "true");
    assert_eq!(tries.iter().map(|it| &it["outcome"]).collect::<Vec<_>>(), ["interrupted", "lost"]);
    // Only Kubernetes knows the exit code, so the lease was not waited for.
    assert!(tries[1]["error"].as_str().unwrap().contains("exit code 137"), "{tries:?}");
}

#[test]
fn runs_that_die_with_a_pooled_worker_go_again_apart_and_use_up_no_retry() {
    let ns = Namespace::new("dead-pool");
    ns.apply(&team(json!({"latencyMs": 12_000})));
    ns.apply(&batch("sums", 2, json!({"execution": {"mode": "Pooled", "retries": 0}})));
    assert!(node::signal_pod(&busy_worker(&ns), "KILL"));
    assert_eq!(ns.completed("sums")["passed"], 2);
    assert_eq!(tries(&ns, "outcome = 'lost'").len(), 2);
    let apart = "max(started_at) >= min(ended_at) AS apart";
    assert_eq!(ns.runs(apart, "true"), [json!({"apart": true})]);
}

#[test]
fn a_frozen_worker_is_replaced_without_waiting_for_it() {
    let ns = Namespace::new("frozen");
    ns.apply(&team(json!({"latencyMs": 12_000})));
    ns.apply(&batch("sums", 1, json!({})));
    let frozen = busy_worker(&ns);
    assert!(node::signal_pod(&frozen, "STOP"));
    assert_eq!(ns.completed("sums")["passed"], 1);
    assert_eq!(tries(&ns, "true")[0]["error"], format!("worker {frozen} stopped answering"));
}

#[test]
fn deleting_finished_jobs_calls_the_model_no_more() {
    let ns = Namespace::new("deleted-jobs");
    ns.apply(&team(json!({"latencyMs": 300})));
    ns.apply(&batch("sums", 6, json!({"execution": {"parallelism": 1}})));
    ns.eventually("the batch to finish while its finished Jobs are deleted", || {
        ns.kubectl(&["delete", "jobs", "--field-selector=status.successful=1", "--wait=false", "--ignore-not-found"]);
        (ns.get("evalbatch/sums")["status"]["phase"] == "Completed").then_some(())
    });
    assert_eq!(ns.served()["calls"], 12);
}

#[test]
fn a_pod_that_exits_well_having_written_nothing_is_replaced() {
    let ns = Namespace::new("idle-exit");
    ns.apply(&team(json!({"latencyMs": 4000})));
    ns.apply(&batch("sums", 2, json!({"execution": {"parallelism": 1, "retries": 0}})));
    let busy = busy_worker(&ns);
    ns.eventually("the pod that waits for the slot", || {
        let running =
            ns.kubectl(&["get", "pods", "-levalyard.dev/batch", "--field-selector=status.phase=Running", "-oname"]);
        let mut others = running.lines().map(|pod| pod.trim_start_matches("pod/")).filter(|pod| *pod != busy);
        others.any(|pod| node::signal_pod(pod, "TERM")).then_some(())
    });
    assert_eq!(ns.completed("sums")["passed"], 2);
}

#[test]
fn the_documented_backup_restores_every_row_and_the_batch_goes_on() {
    let ns = Namespace::alone("backup");
    ns.apply(&team(json!({})));
    ns.apply(&batch("sums", 2, json!({})));
    ns.completed("sums");
    let page = std::fs::read_to_string("docs/reliability.md").unwrap();
    let blocks: Vec<_> = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let folder = tempfile::tempdir().unwrap();
    let run = |tool| shell(&format!("cd {:?}\n{}", folder.path(), blocks.iter().find(|it| it.contains(tool)).unwrap()));
    let rows = || {
        ["tasks", "runs", "tries", "events", "history"]
            .map(|table| sql(&format!("SELECT t::text FROM {table} t WHERE namespace = '{}' ORDER BY 1", ns.name)))
    };

    let before = rows();
    run("pg_dump");
    execute("TRUNCATE runs, events CASCADE");
    run("pg_restore");
    assert_eq!(rows(), before);
    ns.edit("sums", json!({"attempts": 2}));
    assert_eq!(ns.completed("sums")["passed"], 4);
    assert_eq!(ns.served()["calls"], 8);
}

#[test]
fn foreground_deletion_stops_the_spending_and_makes_no_job() {
    let ns = Namespace::new("foreground");
    ns.apply(&team(json!({"latencyMs": 1000})));
    ns.apply(&batch("sums", 200, json!({"execution": {"parallelism": 2}})));
    ns.has_completed("sums", 1);
    ns.kubectl(&["delete", "evalbatch/sums", "--cascade=foreground", "--wait=false"]);
    let jobs = || ns.kubectl(&["get", "jobs", "-o", "jsonpath={.items[*].metadata.uid}"]);
    let mut seen = HashSet::new();
    ns.eventually("the batch to go", || {
        seen.extend(jobs().split_whitespace().map(String::from));
        ns.kubectl(&["get", "evalbatches", "-o", "name"]).is_empty().then_some(())
    });
    // Those of the runs so far, and those started ahead. An operator that replaced deleted Jobs would make dozens.
    assert!(seen.len() <= ns.runs("run_id", "true").len() + 4, "{seen:?}");
    ns.eventually("the workers to go", || {
        (ns.workers("jobs").is_empty() && ns.workers("pods").is_empty()).then_some(())
    });
    assert!(ns.runs("run_id", "status = 'running'").is_empty());
    assert!(ns.served()["calls"].as_u64() < Some(100));
}

#[test]
fn jobs_that_finish_and_are_collected_while_the_operator_is_down_lose_nothing() {
    let ns = Namespace::alone("operator-down");
    ns.apply(&team(json!({"latencyMs": 700})));
    ns.apply(&batch("sums", 12, json!({"execution": {"parallelism": 2}})));
    busy_worker(&ns);
    let operator = operator_pod();
    scale("deployment/evalyard", 0);
    kubectl(&["-n", SYSTEM, "delete", "pod", &operator, "--ignore-not-found"]);
    ns.kubectl(&["wait", "--for=condition=Complete", "jobs", "--all", "--timeout=2m"]);
    ns.kubectl(&["delete", "jobs", "--all"]);
    scale("deployment/evalyard", 1);
    assert_eq!(ns.completed("sums")["passed"], 12);
    assert_eq!(ns.served()["calls"], 24);
}

#[test]
fn while_the_database_is_down_workers_keep_what_they_paid_for_and_status_says_why() {
    let ns = Namespace::alone("database-down");
    ns.apply(&team(json!({"latencyMs": 1000})));
    ns.apply(&batch("sums", 24, json!({"execution": {"mode": "Pooled", "parallelism": 2}})));
    ns.has_completed("sums", 2);
    scale("statefulset/evalyard-postgres", 0);
    let waits = |status: &Value| condition(status, "Ready")["reason"] == "DatabaseUnavailable";
    let during = ns.status_when("sums", "waiting for the database", waits);
    assert!(during["total"] == 24 && during["completed"].as_u64() >= Some(2), "{during}");
    let started = || ns.served()["questions"].as_object().unwrap().len();
    let before = started();
    // Two rounds of runs.
    std::thread::sleep(std::time::Duration::from_secs(4));
    assert!(started() == before && before < 24, "{before} had started");

    scale("statefulset/evalyard-postgres", 1);
    ns.edit("sums", json!({"execution": {"parallelism": 24}}));
    let status = ns.completed("sums");
    assert_eq!([&status["passed"], &status["tokens"]["incomplete"]], [&json!(24), &json!(false)]);
    assert_eq!(ns.served()["calls"], 48);
}
