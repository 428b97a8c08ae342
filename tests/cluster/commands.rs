//! The commands, with nothing but a kubeconfig.

use evalyard::api::Summary;
use serde_json::{Value, json};

use crate::harness::{Namespace, batch, condition, kubectl_eval, question, team};

#[test]
fn a_kubeconfig_is_enough_to_read_label_and_retry_a_live_batch() {
    let ns = Namespace::new("commands");
    let eval = |args: &[&str]| -> Value {
        serde_json::from_str(&kubectl_eval(&[args, &["-n", &ns.name, "-o", "json"]].concat())).unwrap()
    };
    ns.apply(&team(json!({"failOn": question(2)})));
    ns.apply(&batch("sums", 3, json!({"execution": {"retries": 0, "mode": "Pooled"}})));
    let status = ns.completed("sums");
    assert!(condition(&status, "GatePassed")["message"].as_str().unwrap().contains("script.failOn"));

    let report = eval(&["report", "sums"]);
    // As numbers, since the API server writes 1.0 as 1.
    let figures = |view: &Value| serde_json::from_value::<Summary>(view.clone()).unwrap();
    assert_eq!((figures(&report), &report["verdict"]), (figures(&status), &status["verdict"]));
    assert_eq!(eval(&["label", "sums", "2", "--failure-stage", "model"])[0]["failureStage"], "model");

    assert_eq!(eval(&["retry", "sums"])["retried"], 1);
    ns.eventually("a second try", || (ns.runs("try", "task_id = '2'") == [json!({"try": 2})]).then_some(()));
    assert_eq!(ns.runs("task_id", "try = 1").len(), 2);
    assert_eq!(eval(&["trace", "sums", "2"])["tries"][0]["outcome"], "crashed");
    assert_eq!(eval(&["prune", "batches", "sums", "--yes"])[0]["deleted"], false);
}
