//! A real Prometheus scrapes the operator, with the chart's rules and the dashboard's queries.

use serde_json::{Value, json};

use crate::harness::{Namespace, SYSTEM, batch, campaign, fetch, question, team};

const RULES: &str = include_str!("../../charts/evalyard/files/alerts.yaml");
const DASHBOARD: &str = include_str!("../../charts/evalyard/files/dashboard.json");

fn start_prometheus(ns: &Namespace) {
    let targets = json!([{"targets": [format!("evalyard.{SYSTEM}.svc:8080")]}]);
    let config = json!({
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": ["alerts.yaml"],
        "scrape_configs": [{"job_name": "evalyard", "static_configs": targets}],
    });
    let metadata = json!({"name": "prometheus", "labels": {"app": "prometheus"}});
    let files = json!({"prometheus.yaml": config.to_string(), "alerts.yaml": RULES});
    ns.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": files}));
    let service = json!({"selector": metadata["labels"], "ports": [{"port": 9090}]});
    ns.apply(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service}));
    ns.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {
        "securityContext": {"runAsNonRoot": true, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [{"name": "config", "configMap": {"name": "prometheus"}}, {"name": "data", "emptyDir": {}}],
        "containers": [{
            "name": "prometheus",
            "image": "prom/prometheus:v2.42.0",
            "args": ["--config.file=/config/prometheus.yaml", "--storage.tsdb.path=/data"],
            "volumeMounts": [{"name": "config", "mountPath": "/config"}, {"name": "data", "mountPath": "/data"}],
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        }],
    }}));
}

fn query(ns: &Namespace, expression: &str) -> Option<Vec<Value>> {
    let expression: String = url::form_urlencoded::byte_serialize(expression.as_bytes()).collect();
    let answer = fetch(&ns.name, "prometheus:9090", &format!("api/v1/query?query={expression}")).ok()?;
    serde_json::from_str::<Value>(&answer).unwrap()["data"]["result"].as_array().cloned()
}

#[track_caller]
fn series(ns: &Namespace, expression: &str) -> Vec<Value> {
    ns.eventually(expression, || query(ns, expression).filter(|series| !series.is_empty()))
}

#[test]
fn every_dashboard_query_has_data_and_a_crashing_batch_fires_its_alert() {
    let ns = Namespace::new("monitoring");
    start_prometheus(&ns);
    let mut solver = team(json!({}));
    solver["spec"]["model"]["price"] = json!({"inputPerMillion": 1, "outputPerMillion": 2});
    ns.apply(&solver);
    let budget = json!({"tokens": 1_000_000});
    ns.apply(&campaign(json!({"budget": budget})));
    ns.apply(&batch("paused", 1, json!({"suspend": true, "budget": budget})));
    let failing = json!({"extraBody": {"script": {"failOn": question(1)}}});
    let execution = json!({"mode": "Pooled", "retries": 0});
    ns.apply(&batch("crashing", 2, json!({"attempts": 3, "model": failing, "execution": execution})));

    let here = format!("namespace=\"{}\"", ns.name);
    let firing = series(&ns, &format!("ALERTS{{{here}, alertname=\"EvalyardBatchCrashing\", alertstate=\"firing\"}}"));
    assert_eq!(firing.iter().map(|alert| &alert["metric"]["batch"]).collect::<Vec<_>>(), ["crashing"]);

    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row");
    for target in panels.flat_map(|panel| panel["targets"].as_array().unwrap()) {
        let expression = target["expr"].as_str().unwrap().replace("$namespace", &ns.name).replace("$batch", ".*");
        series(&ns, &expression.replace("$__rate_interval", "5m"));
    }
    series(&ns, &format!("evalyard_batch_run_duration_seconds_count{{{here}, batch=\"crashing\"}} == 3"));

    ns.kubectl(&["delete", "evalbatch", "crashing"]);
    series(&ns, &format!("absent({{__name__=~\"evalyard_.*\", {here}, batch=\"crashing\"}})"));
}
