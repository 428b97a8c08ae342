//! A model's code and the user's programs run in sidecars, apart from the worker and from each other.

use serde_json::{Value, json};

use crate::harness::{Namespace, batch, sql, team};

fn python(code: &str) -> Value {
    json!({"name": "python", "arguments": {"code": code}})
}

fn bash(command: &str) -> Value {
    json!({"name": "bash", "arguments": {"command": command}})
}

/// An agent that makes these calls, and answers with the last result.
fn coder(calls: &[Value]) -> Value {
    let tools: std::collections::BTreeSet<_> = calls.iter().map(|call| call["name"].as_str()).collect();
    let mut team = team(json!({"calls": calls}));
    team["spec"]["agents"][0]["tools"] = json!(tools);
    team
}

fn keys() -> Value {
    let keys = json!({"MODEL": "sk-planted", "TOOL": "tool-planted"});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": keys})
}

/// The result or the error of each call, run by run.
fn outcomes(ns: &Namespace) -> Vec<String> {
    let rows = sql(&format!(
        "SELECT coalesce(tool_result, tool_error) AS text FROM events
         WHERE namespace = '{}' AND message_type IN ('tool_result', 'tool_error') ORDER BY run_id, seq",
        ns.name
    ));
    rows.iter().map(|row| row["text"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn code_cannot_read_a_key_the_database_the_gold_or_another_run_nor_connect_out() {
    let ns = Namespace::new("sandbox");
    let model = ns.get("service/scripted-model")["spec"]["clusterIP"].clone();
    let calls = [
        bash("ls; echo mine >notes; env"),
        python("open('/proc/1/environ')"),
        // In a pod, the gold is only in the worker's memory.
        python("open('/proc/1/mem')"),
        python("import os; os.listdir('..')"),
        python("import os; os.listdir('/run/evalyard')"),
        python("import socket; socket.socket(socket.AF_UNIX)"),
        python(&format!("import socket; socket.create_connection(({model}, 8000))")),
        python("print(97 + len(open('notes').read().strip()))"),
    ];
    let mut team = coder(&calls);
    team["spec"]["model"]["apiKeySecretRef"] = json!({"name": "keys", "key": "MODEL"});
    ns.apply(&keys());
    ns.apply(&team);
    ns.apply(&batch("sums", 1, json!({"attempts": 2})));
    assert_eq!(ns.completed("sums")["passed"], 2);

    for run in outcomes(&ns).chunks(calls.len()) {
        assert!(run[0].contains("PATH="), "{}", run[0]);
        assert!(["notes", "sk-planted", "postgres", "EVALYARD"].iter().all(|it| !run[0].contains(it)), "{}", run[0]);
        assert!(run[1..7].iter().all(|outcome| outcome.contains("PermissionError")), "{run:#?}");
    }

    // A sidecar that ignored SIGTERM would be killed, with 137.
    let pod = ns.workers("pods").remove(0);
    let pod = ns.eventually("the pod's end", || Some(ns.get(&pod)).filter(|pod| pod["status"]["phase"] == "Succeeded"));
    assert_eq!(pod["status"]["initContainerStatuses"][1]["state"]["terminated"]["exitCode"], 0);
    assert!(!pod["spec"]["initContainers"].to_string().contains("secretKeyRef"));
}

#[test]
fn a_sandbox_image_that_cannot_be_had_is_named_until_it_is_mended() {
    let ns = Namespace::new("bad-image");
    let mut team = coder(&[python("print(101)")]);
    // Not a valid name, so that no registry is asked for it.
    team["spec"]["sandbox"] = json!({"image": "Misspelt:3"});
    ns.apply(&team);
    ns.apply(&batch("sums", 1, json!({})));
    ns.blocked_saying("sums", "PodCannotStart", "the image Misspelt:3");

    ns.apply(&coder(&[python("print(101)")]));
    assert_eq!(ns.completed("sums")["passed"], 1);
}

#[test]
fn a_team_that_runs_no_code_gets_no_sidecar() {
    let ns = Namespace::new("no-sidecar");
    ns.apply(&team(json!({})));
    ns.apply(&batch("sums", 1, json!({})));
    ns.completed("sums");
    assert_eq!(ns.get(&ns.workers("jobs")[0])["spec"]["template"]["spec"]["initContainers"], Value::Null);
}

#[test]
fn each_program_has_its_own_variables_and_socket_and_nothing_of_the_workers() {
    let ns = Namespace::new("programs");
    let tool = |name: &str, env: Value| {
        let program = json!({"command": ["bash", "-c", "cat; ls /run/evalyard | wc -l; env"], "env": env});
        json!({"name": name, "description": "Shows what it has.", "program": program})
    };
    let secret = |key: &str| json!({"name": "keys", "key": key});
    let mut team = coder(&[json!({"name": "keyed", "arguments": {"n": 1}}), json!({"name": "plain"})]);
    team["spec"]["model"]["apiKeySecretRef"] = secret("MODEL");
    team["spec"]["tools"] = json!([
        tool("keyed", json!([{"name": "TOKEN", "valueFrom": {"secretKeyRef": secret("TOOL")}}])),
        tool("plain", json!([{"name": "PLAIN", "value": "$(HOME)"}])),
    ]);
    ns.apply(&keys());
    ns.apply(&team);
    ns.apply(&batch("sums", 1, json!({})));
    ns.completed("sums");

    let [keyed, plain] = outcomes(&ns).try_into().unwrap();
    assert!(keyed.starts_with("{\"n\":1}\n1\n") && keyed.contains("TOKEN=[secret]"), "{keyed}");
    assert!(plain.contains("PLAIN=$(HOME)") && !plain.contains("TOKEN"), "{plain}");
    assert!(["planted", "postgres"].iter().all(|it| !keyed.contains(it) && !plain.contains(it)), "{keyed} {plain}");
}
