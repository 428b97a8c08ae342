//! One number never mixes two experiments.

use serde_json::json;

use crate::harness::{Namespace, batch, condition, team};

#[test]
fn editing_the_team_leaves_a_started_batch_alone() {
    let ns = Namespace::new("team-changed");
    let mut team = team(json!({"latencyMs": 700}));
    ns.apply(&team);
    ns.apply(&batch("sums", 5, json!({"execution": {"parallelism": 1}})));
    ns.has_completed("sums", 1);

    // Without its calculator the solver would make one call for a sum, not two.
    team["spec"]["agents"][0] = json!({"name": "solver", "prompt": "Guess."});
    ns.apply(&team);
    ns.status_when("sums", "told of the edit", |status| condition(status, "TeamChanged")["status"] == "True");

    assert_eq!(ns.completed("sums")["passed"], 5);
    assert_eq!(ns.served()["calls"], 10);
    assert_eq!(ns.runs("DISTINCT team_id", "true").len(), 1);
}

#[test]
fn a_prompt_from_a_config_map_is_waited_for_hashed_and_frozen() {
    let ns = Namespace::new("prompts");
    let prompts =
        |text| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "p"}, "data": {"k": text}});
    let mut team = team(json!({}));
    team["spec"]["agents"] = json!([{"name": "solver", "promptConfigMapRef": {"name": "p", "key": "k"}}]);
    ns.apply(&team);
    ns.apply(&batch("sums", 1, json!({})));
    ns.status_when("sums", "waiting", |status| condition(status, "Ready")["reason"] == "WaitingForConfigMap");

    ns.apply(&prompts("Add."));
    let team_id = ns.completed("sums")["teamId"].take();
    let name = team["metadata"]["name"].as_str().unwrap();
    let current_id = || Some(format!("{name}@{}", ns.get(&format!("evalteam/{name}"))["status"]["teamHash"].as_str()?));
    ns.eventually("the team's hash", || current_id().filter(|id| team_id == **id));

    ns.apply(&prompts("Guess."));
    ns.status_when("sums", "told of the edit", |status| condition(status, "TeamChanged")["status"] == "True");
    ns.eventually("the team's new hash", || current_id().filter(|id| team_id != **id));
    assert_eq!(ns.served()["calls"], 1);
}

#[test]
fn editing_a_batchs_conditions_blocks_it_until_they_are_restored() {
    let ns = Namespace::new("conditions");
    ns.apply(&team(json!({})));
    ns.apply(&batch("sums", 2, json!({})));
    ns.completed("sums");

    ns.edit("sums", json!({"model": {"temperature": 0.7}, "attempts": 2}));
    let message = ns.blocked("sums", "ConditionsChanged");
    assert!(message.contains("temperature"), "{message}");
    assert_eq!(ns.served()["calls"], 4);

    ns.edit("sums", json!({"model": null}));
    assert_eq!(ns.completed("sums")["passed"], 4);
    assert_eq!(ns.served()["calls"], 8);
}

#[test]
fn a_second_batch_with_the_same_id_waits_until_the_first_is_gone() {
    let ns = Namespace::new("same-id");
    ns.apply(&team(json!({})));
    ns.apply(&batch("original", 2, json!({"batchId": "shared"})));
    ns.completed("original");

    ns.apply(&batch("copy", 2, json!({"batchId": "shared"})));
    let message = ns.blocked("copy", "BatchIdInUse");
    assert!(message.contains("original"), "{message}");

    ns.kubectl(&["delete", "evalbatch", "original"]);
    assert_eq!(ns.completed("copy")["passed"], 2);
    assert_eq!(ns.served()["calls"], 4);
}
