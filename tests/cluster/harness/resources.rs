//! Small manifests, for tests to change as they need.

use serde_json::{Value, json};

/// The name under which the scripted model counts the team's calls.
pub const MODEL: &str = "scripted";

/// The team `solver`: one agent, which makes two model calls for a sum. `script` steers the model.
pub fn team(script: Value) -> Value {
    json!({
        "apiVersion": "evalyard.dev/v1alpha1", "kind": "EvalTeam", "metadata": {"name": "solver"},
        "spec": {
            "model": {"baseUrl": "http://scripted-model:8000/v1", "name": MODEL, "extraBody": {"script": script}},
            "agents": [{"name": "solver", "prompt": "Solve the task.", "tools": ["calculator"]}],
        },
    })
}

/// A batch that gives `solver` some sums. The fields of `spec` are laid over its own.
pub fn batch(name: &str, tasks: u64, spec: Value) -> Value {
    let mut batch = json!({
        "apiVersion": "evalyard.dev/v1alpha1", "kind": "EvalBatch", "metadata": {"name": name},
        "spec": {"team": "solver", "dataset": {"name": "sums", "tasks": sums(tasks)}},
    });
    for (field, value) in spec.as_object().unwrap() {
        batch["spec"][field] = value.clone();
    }
    batch
}

/// The campaign `grid`, whose cells each give a team two sums. The fields of `spec` are laid over its own.
pub fn campaign(spec: Value) -> Value {
    let template = json!({"dataset": {"name": "sums", "tasks": sums(2)}, "execution": {"mode": "Pooled"}});
    let mut campaign = json!({
        "apiVersion": "evalyard.dev/v1alpha1", "kind": "EvalCampaign", "metadata": {"name": "grid"},
        "spec": {"template": template, "matrix": {"teams": ["solver"]}},
    });
    for (field, value) in spec.as_object().unwrap() {
        campaign["spec"][field] = value.clone();
    }
    campaign
}

/// Tasks whose ids count from "1".
pub fn sums(count: u64) -> Vec<Value> {
    (1..=count).map(|n| json!({"id": n.to_string(), "question": question(n), "answer": 100 + n})).collect()
}

pub fn question(task: u64) -> String {
    format!("What is 100 + {task}?")
}
