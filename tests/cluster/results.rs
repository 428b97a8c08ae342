//! What a finished batch reports.

use serde_json::{Value, json};

use crate::harness::{Namespace, batch, condition, sums, team};

#[test]
fn status_sql_metrics_and_the_model_server_agree() {
    let ns = Namespace::new("agree");
    ns.apply(&team(json!({"accuracy": 0.6})));
    ns.apply(&batch("sums", 20, json!({"attempts": 3})));
    let status = ns.completed("sums");

    assert_eq!(ns.workers("jobs").len(), 20);
    assert_eq!([&status["total"], &status["completed"], &status["crashed"]], [60, 60, 0]);
    let passed = status["passed"].as_f64().unwrap();
    assert!(0.0 < passed && passed < 60.0, "the script should get some right and some wrong");
    assert_eq!(status["passAt1"].as_f64(), Some(passed / 60.0));
    assert!(status["interval"]["low"].as_f64().unwrap() < passed / 60.0);
    assert!(status["interval"]["high"].as_f64().unwrap() > passed / 60.0);
    assert_eq!(condition(&status, "Ready")["status"], "True");

    let (tokens, served) = (&status["tokens"], ns.served());
    assert_eq!(served["calls"], 120);
    assert_eq!([&tokens["input"], &tokens["output"]], [&served["inputTokens"], &served["outputTokens"]]);
    assert_eq!(tokens["overhead"], 0);

    let columns = "count(*) AS runs, count(*) FILTER (WHERE success) AS passed, sum(total_tokens) AS tokens";
    let stored = ns.runs(columns, "status = 'completed'");
    assert_eq!(stored, [json!({"runs": 60, "passed": status["passed"], "tokens": tokens["total"]})]);

    // The metrics follow the status by way of the operator's watch.
    let runs = |state| ns.metric("evalyard_batch_runs", &[("batch", "sums"), ("team", "solver"), ("state", state)]);
    ns.eventually("the metrics", || (runs("completed") == [60.0]).then_some(()));
    assert_eq!(["pending", "running", "crashed"].map(runs), [[0.0]; 3]);
    assert_eq!(ns.metric("evalyard_batch_passed_runs", &[]), [passed]);
    assert_eq!(ns.metric("evalyard_batch_pass_at_1_ratio", &[]), [passed / 60.0]);
    for kind in ["input", "output", "overhead"] {
        assert_eq!(ns.metric("evalyard_batch_tokens", &[("kind", kind)]), [tokens[kind].as_f64().unwrap()]);
    }

    let table = ns.kubectl(&["get", "evalbatches"]);
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..7], ["sums", "solver", "Completed", "60", "60", "0", &format!("{:.3}", passed / 60.0)]);

    ns.kubectl(&["delete", "evalbatch", "sums"]);
    ns.eventually("the series to go", || runs("completed").is_empty().then_some(()));
}

#[test]
fn verdicts_make_a_streak_that_another_scope_does_not_disturb() {
    let ns = Namespace::new("streak");
    ns.apply(&team(json!({})));
    let run = |name: &str, right: usize, scope: &str| -> Value {
        let mut tasks = sums(5);
        tasks[right..].iter_mut().for_each(|task| task["answer"] = json!(-1));
        let spec = json!({
            "dataset": {"name": "sums", "tasks": tasks},
            "gate": {"pass": 0.8, "warn": 0.5},
            "history": {"profile": "nightly", "scope": scope},
            "execution": {"mode": "Pooled"},
        });
        ns.apply(&batch(name, 0, spec));
        ns.completed(name)
    };

    assert_eq!(run("iter21", 1, "operational")["streak"], "HARD-FAILx1");
    assert_eq!(run("iter22", 3, "operational")["streak"], "WARNx1");
    assert_eq!(run("trial", 5, "scratch")["streak"], "PASSx1");
    let last = run("iter23", 3, "operational");
    assert_eq!(last["streak"], "WARNx2");
    let history = &last["history"];
    assert_eq!(history["streakLabels"], json!(["iter22", "iter23"]));
    assert_eq!([&history["previousDistinct"], &history["transition"]], ["HARD-FAIL", "WARN->WARN"]);
    assert_eq!([&history["runs"], &history["ignored"]], [3, 1]);
    assert_eq!(ns.completed("iter22")["streak"], "WARNx1");

    let labels = [("profile", "nightly"), ("scope", "operational"), ("verdict", "WARN")];
    ns.eventually("the streak's metric", || (ns.metric("evalyard_profile_streak", &labels) == [2.0]).then_some(()));
    ns.eventually("the team's status", || {
        let status = ns.get("evalteam/solver")["status"].take();
        (status["latestBatch"] == "iter23" && status["streak"] == "WARNx2").then_some(())
    });
}

#[test]
fn the_example_runs_to_approval_and_leaves_events() {
    let ns = Namespace::new("example");
    ns.apply_example("sums.yaml");
    let status = ns.completed("sums");

    assert_eq!(status["endings"], json!({"approve": 24}));
    let is_completion = |event: &Value| event["reason"] == "Completed";
    ns.eventually("an Event for the end", || ns.events("EvalBatch").into_iter().find(is_completion));
}
