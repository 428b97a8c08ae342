use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::*;
use crate::api::{EvalBatch, EvalCampaignStatus, Phase};

/// Teams `a` and `b` on models `x` and `y`. Each edit sets the field at a path, in `campaign` or in `teams`.
fn lay_out(edits: &[(&str, Value)]) -> (EvalCampaign, Result<Vec<Cell>, String>) {
    let team = json!({"model": {"baseUrl": "http://model/v1", "name": "m"}, "agents": [{"name": "solver"}]});
    let mut all = json!({
        "campaign": {
            "template": {"dataset": {"tasks": [{"question": "1 + 1?", "answer": 2}]}},
            "matrix": {"teams": ["a", "b"], "models": [{"name": "x"}, {"name": "y"}]},
        },
        "teams": {"a": team, "b": team},
    });
    for (path, value) in edits {
        *path.split('.').fold(&mut all, |at, step| match step.parse::<usize>() {
            Ok(index) => &mut at[index],
            Err(_) => &mut at[step],
        }) = value.clone();
    }
    let campaign = EvalCampaign::new("grid", serde_json::from_value(all["campaign"].take()).unwrap());
    let inputs = Inputs { teams: serde_json::from_value(all["teams"].take()).unwrap(), tasks: None };
    let cells = cells(&campaign, &inputs, None).map_err(|block| block.message);
    (campaign, cells)
}

/// The places whose cell these edits would run.
fn rerun_by(edits: &[(&str, Value)]) -> Vec<String> {
    let before: Vec<_> = lay_out(&[]).1.unwrap().iter().map(|cell| cell.batch.name_any()).collect();
    let after = lay_out(edits).1.unwrap();
    after.iter().filter(|cell| !before.contains(&cell.batch.name_any())).map(|cell| cell.place.to_string()).collect()
}

/// The cell's object, as the operator has reported it.
fn object(cell: &Cell, phase: &str, reason: &str) -> EvalBatch {
    let ready = json!({
        "type": "Ready", "status": "False", "reason": reason, "message": "", "lastTransitionTime": "2027-01-01T00:00:00Z",
    });
    let status = serde_json::from_value(json!({"phase": phase, "conditions": [ready]})).unwrap();
    EvalBatch { status: Some(status), ..cell.batch.clone() }
}

/// What is applied and the campaign's status, when the first cells are in these phases for these reasons.
fn step(edits: &[(&str, Value)], seen: &[(&str, &str)]) -> (Vec<String>, EvalCampaignStatus) {
    let (campaign, cells) = lay_out(edits);
    let cells = cells.unwrap();
    let objects: Vec<_> = cells.iter().zip(seen).map(|(cell, (phase, reason))| object(cell, phase, reason)).collect();
    let turns = turns(&campaign, &cells, &objects.iter().collect::<Vec<_>>());
    let describe = |batch: &EvalBatch| {
        format!("{} {}", if batch.spec.suspend { "stop" } else { "run" }, &batch.name_any()["grid-".len()..][..3])
    };
    let seen = Observation { turns: &turns, spent: Spent::default(), round: None, next_round: None };
    (turns.apply.iter().map(describe).collect(), status(&campaign, Ok(&seen), Timestamp::UNIX_EPOCH))
}

const RUNNING: (&str, &str) = ("Running", "Running");
const DONE: (&str, &str) = ("Completed", "Completed");

#[test]
fn an_edit_reruns_only_the_cells_whose_conditions_it_changes() {
    assert_eq!(rerun_by(&[("teams.b.agents.0.prompt", json!("Think."))]), ["b/x", "b/y"]);
    assert_eq!(rerun_by(&[("campaign.matrix.models.1.temperature", json!(0.5))]), ["a/y", "b/y"]);
    assert_eq!(rerun_by(&[("campaign.template.dataset.tasks.0.answer", json!(3))]).len(), 4);
    assert_eq!(rerun_by(&[("campaign.template.select.limit", json!(1))]).len(), 4);
    for live in [
        ("teams.a.model.baseUrl", json!("http://elsewhere/v1")),
        ("teams.a.model.name", json!("overridden-anyway")),
        ("campaign.matrix.teams", json!(["b", "a"])),
        ("campaign.matrix.models.0.price", json!({"inputPerMillion": 1, "outputPerMillion": 2})),
        ("campaign.template.attempts", json!(3)),
        ("campaign.template.gate.pass", json!(0.5)),
        ("campaign.template.execution.parallelism", json!(1)),
        ("campaign.baseline.cell.team", json!("b")),
        ("campaign.budget.tokens", json!(5)),
        ("campaign.schedule.cron", json!("@daily")),
    ] {
        assert!(rerun_by(std::slice::from_ref(&live)).is_empty(), "{live:?}");
    }
}

#[test]
fn any_model_name_gives_a_valid_name_and_profile() {
    let cells = lay_out(&[("campaign.matrix.models.0.name", json!("Org/모델:v1.5_".repeat(18)))]).1.unwrap();
    let (name, profile) = (cells[0].batch.name_any(), cells[0].batch.spec.history.profile.clone().unwrap());
    assert!(name.len() <= 63 && name.starts_with("grid-a-org-v1-5-org") && profile.len() <= 253, "{name}");
    assert_eq!(cells[1].batch.spec.history.profile.as_deref(), Some("grid/a/y"));
}

#[test]
fn the_templates_key_does_not_follow_a_model_to_another_address() {
    let template = json!({"apiKeySecretRef": {"name": "llm", "key": "KEY"}, "temperature": 0.5});
    let edits = [("campaign.template.model", template), ("campaign.matrix.models.1.baseUrl", json!("http://other/v1"))];
    let models: Vec<_> = lay_out(&edits).1.unwrap().into_iter().filter_map(|cell| cell.batch.spec.model).collect();
    assert!(models[0].api_key_secret_ref.is_some());
    assert_eq!((&models[1].api_key_secret_ref, models[1].temperature), (&None, Some(0.5)));
}

#[test]
fn selections_exclusions_and_baselines_shape_the_grid() {
    let edits = [
        ("campaign.template.select.limit", json!(9)),
        ("campaign.matrix.selections", json!([{"name": "add", "families": ["add"]}])),
        ("campaign.matrix.exclude", json!([{"team": "a", "model": "y"}])),
        ("campaign.baseline.cell.team", json!("b")),
    ];
    let cells = lay_out(&edits).1.unwrap();
    assert_eq!(cells.iter().map(|cell| cell.place.to_string()).collect::<Vec<_>>(), ["b/x/add", "b/y/add", "a/x/add"]);
    assert_eq!(cells[2].batch.spec.gate.baseline, cells[0].batch.spec.batch_id);
    assert_eq!(json!(cells[2].batch.spec.select), json!({"families": ["add"], "limit": 9}));
}

#[test]
fn a_matrix_that_cannot_be_meant_is_refused() {
    for (path, value, phrase) in [
        ("campaign.matrix.models.1.name", json!("x"), "an alias of its own"),
        ("campaign.matrix.models.1", json!({"temperature": 1}), "a name or an alias"),
        ("campaign.matrix.exclude", json!([{"model": "z"}]), "not in matrix.models"),
        ("campaign.matrix.exclude", json!([{}]), "is empty"),
        ("campaign.matrix.exclude", json!([{"team": "a"}, {"team": "b"}]), "leaves no cell"),
        ("campaign.matrix.teams", (0..501).map(|n| n.to_string()).collect(), "more than 1000 cells"),
    ] {
        let message = lay_out(&[(path, value)]).1.unwrap_err();
        assert!(message.contains(phrase), "{message}");
    }
}

#[test]
fn cells_take_turns_overall_and_by_model() {
    let at_most = |cells| ("campaign.maxActiveBatches", json!(cells));
    assert_eq!(step(&[at_most(2)], &[]).0, ["run a-x", "run a-y"]);
    assert_eq!(step(&[at_most(2)], &[DONE, RUNNING]).0, ["run b-x"]);
    assert_eq!(step(&[at_most(1)], &[RUNNING, RUNNING]).0, ["stop a-y"]);
    assert_eq!(step(&[at_most(1)], &[("Running", "WaitingForBaseline")]).0, ["run a-y"]);
    assert_eq!(step(&[("campaign.matrix.models.0.maxActiveBatches", json!(1))], &[RUNNING]).0, ["run a-y", "run b-y"]);
    let (changes, status) = step(&[("campaign.suspend", json!(true))], &[DONE, RUNNING]);
    assert_eq!((changes, status.phase), (vec!["stop a-y".into()], Phase::Suspended));
}

#[test]
fn a_blocked_cell_holds_up_only_what_the_same_cause_would_stop() {
    let limits = [("campaign.maxActiveBatches", json!(1)), ("campaign.maxActiveBatchesPerModel", json!(1))];
    assert_eq!(step(&limits, &[("Blocked", "ModelUnavailable"), DONE]).0, ["run b-y"]);
    assert_eq!(step(&limits, &[("Blocked", "TooManyCrashes"), DONE]).0, ["run b-x"]);
    let (changes, status) = step(&limits, &[("Blocked", "BudgetExhausted")]);
    assert_eq!((changes.len(), status.phase), (0, Phase::Blocked));
    assert_eq!((&*status.conditions[1].type_, &*status.conditions[1].reason), ("Stalled", "BudgetExhausted"));
}

#[test]
fn replaced_cells_are_deleted_unless_finished_and_recent() {
    let revision = |prompt: &str, phase, day| {
        let mut batch = object(&lay_out(&[("teams.a.agents.0.prompt", json!(prompt))]).1.unwrap()[0], phase, "");
        batch.metadata.creation_timestamp = serde_json::from_value(json!(format!("2027-01-0{day}T00:00:00Z"))).unwrap();
        batch
    };
    let earlier = [revision("1", "Completed", 1), revision("2", "Completed", 2), revision("3", "Running", 3)];
    let (campaign, cells) = lay_out(&[]);
    let cells = cells.unwrap();
    let deleted: Vec<_> = turns(&campaign, &cells, &earlier.each_ref()).delete.iter().map(|it| it.name_any()).collect();
    assert_eq!(deleted, [earlier[2].name_any(), earlier[0].name_any()]);
}

#[test]
fn a_retry_of_one_cell_is_not_undone_before_the_cell_has_seen_it() {
    let (campaign, cells) = lay_out(&[]);
    let cells = cells.unwrap();
    let mut retried = object(&cells[0], "Completed", "Completed");
    (retried.spec.retry_generation, retried.metadata.generation) = (1, Some(2));
    let is_put_back = |it: &EvalBatch| turns(&campaign, &cells, &[it]).apply[0].name_any() == it.name_any();
    assert!(!is_put_back(&retried));
    retried.status.as_mut().unwrap().observed_generation = Some(2);
    assert!(is_put_back(&retried));
}

#[test]
fn another_token_for_the_dataset_reruns_nothing() {
    let name = |secret: &str| {
        let dataset = json!({"url": "https://data.example/a.jsonl", "tokenSecretRef": {"name": secret, "key": "T"}});
        lay_out(&[("campaign.template.dataset", dataset)]).1.unwrap()[0].batch.name_any()
    };
    assert_eq!(name("old"), name("new"));
}
